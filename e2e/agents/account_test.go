//go:build e2e

package agents_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/agent"
)

func TestARefusalInUnknownWordsBlocksNoTask(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusBadRequest, http.StatusPaymentRequired, http.StatusForbidden} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			forEach(t, kit.Agents, "", func(t *testing.T, s *scene) {
				s.model.Fault, s.model.Wording = func(int) int { return status }, "The tenant is asleep"
				repo := s.Repo("app", map[string]string{"tasks.yaml": "tasks: [{id: a, agent: " + s.def.Name + ", max_attempts: 1, instructions: Work.}]"})
				code, turns := s.run(repo, func() { t.Error("it counts as a passing limit") })
				task := gjson.Parse(s.Run(repo, "bloom", "show", "a", "--json"))
				if code != 1 || task.Get("status").Str == "blocked" || task.Get("attempts").Int() != 0 || len(s.model.Requests()) == 0 {
					t.Errorf("exit %d, and the turns were %q: %s", code, turns, task)
				}
			})
		})
	}
}

func TestClaudesAccountErrors(t *testing.T) {
	t.Parallel()
	const expired = `{"claudeAiOauth": {"accessToken": "old", "refreshToken": "", "expiresAt": 1000, "scopes": ["user:inference"]}}`
	for name, c := range map[string]struct {
		status         int
		wording, login string
		env            []string
	}{
		"an expired login": {status: http.StatusUnauthorized, wording: "OAuth token has expired.", login: expired, env: []string{"ANTHROPIC_API_KEY="}},
		"a lapsed plan": {
			status: http.StatusForbidden, wording: "OAuth authentication is currently not allowed for this organization.",
			env: []string{"ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN=dummy"},
		},
		"no extra usage":   {status: http.StatusBadRequest, wording: "You're out of extra usage. Add more and keep going."},
		"a spending limit": {status: http.StatusBadRequest, wording: "You have reached your specified workspace API usage limits. You will regain access on 2099-02-01 at 00:00 UTC."},
		"forbidden":        {status: http.StatusForbidden, wording: "Request not allowed"},
		"no AWS login":     {env: []string{"CLAUDE_CODE_USE_BEDROCK=1", "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true"}},
	} {
		t.Run(name, func(t *testing.T) {
			forEach(t, []string{"claude"}, "", func(t *testing.T, s *scene) {
				s.model.Fault, s.model.Wording = func(int) int { return c.status }, c.wording
				s.Env = append(append(s.Env, c.env...), "ANTHROPIC_BEDROCK_BASE_URL="+s.model.URL)
				if c.login != "" {
					s.Write(".claude/.credentials.json", c.login)
				}
				s.turn(t.Context(), agent.Turn{Prompt: "SAY: hello"}, agent.Unauthorized)
			})
		})
	}
}

func TestAConversationThatIsTooLongIsGivenUp(t *testing.T) {
	forEach(t, []string{"claude", "codex", "copilot", "gemini"}, "", func(t *testing.T, s *scene) {
		s.model.Wording = map[string]string{
			"claude":  "prompt is too long: 250000 tokens > 200000 maximum",
			"codex":   "Your input exceeds the context window of this model.",
			"copilot": "This model's maximum context length is 128000 tokens.",
			"gemini":  "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
		}[s.def.Name]
		full := false
		s.model.Fault = func(int) int { return map[bool]int{true: http.StatusBadRequest}[full] }
		first := s.turn(t.Context(), agent.Turn{Prompt: "SAY: hello"}, agent.Finished)
		full = true
		s.turn(t.Context(), agent.Turn{Prompt: "SAY: more", Session: first.Session}, agent.SessionLost)
	})
}

func TestNoByteInAPromptStopsACLI(t *testing.T) {
	forEach(t, kit.Agents, "", func(t *testing.T, s *scene) {
		var prompt strings.Builder
		prompt.WriteString("Review this.\n@@ -1 +1 @@\n+@missing/file @../.. @/ !ls /quit\n+")
		for b := range 256 {
			prompt.WriteByte(byte(b))
		}
		s.turn(t.Context(), agent.Turn{Prompt: prompt.String() + "\nThe end of the diff."}, agent.Finished)
		if !s.lastRequest().Contains("user", "The end of the diff.") {
			t.Error("the model did not get the whole prompt")
		}
	})
}
