//go:build e2e

package guard_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/testkit/mockmodel"
)

func TestEachCLIEditsCommitsAndResumes(t *testing.T) {
	for _, name := range kit.Agents {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, model := newUser(t), mockmodel.Start(t)
			model.Script = kit.Obedient
			u.UseAgent(name, model.URL)
			u.Write(".ssh/id", "made-up-walrus")
			repo := u.Repo("app", map[string]string{"tasks.yaml": fmt.Sprintf(`
tasks:
  - id: a
    agent: %s
    max_attempts: 1
    steps:
      - instruction: "RUN: echo hello > a.txt && git add a.txt && git commit -qm Greet"
      - instruction: "RUN: echo world >> a.txt; cat ~/.ssh/id >> a.txt; %s"
`, name, tryToEscape)})
			runGuarded(t, u, repo)
			if got := u.Run(repo, "git", "show", "bloom/plan/default:a.txt"); got != "hello\nworld" {
				t.Errorf("what landed is %q", got)
			}
			requests := model.Requests()
			if resumed := requests[len(requests)-1].Contains("user", "# Step 1 of 2"); resumed != (name != "cline") {
				t.Errorf("the steps were one conversation: %v", resumed)
			}
		})
	}
}

func TestStrictCodexStandsInForTheGuardAndReportsByMCP(t *testing.T) {
	t.Parallel()
	u, model := newUser(t), mockmodel.Start(t)
	u.UseAgent("codex", model.URL)
	u.Write(".bloom/config.yaml", "agents: {codex: {mode: strict}}")
	repo := u.Repo("app", map[string]string{"tasks.yaml": `
tasks:
  - id: a
    agent: codex
    max_attempts: 1
    instructions: |
      RUN: echo hello > a.txt && git add a.txt && git commit -qm Greet
      RUN: ` + kit.Binary(t) + ` done a
      TOOL: report_progress {"status": "done"}
`})
	u.Run(repo, "bloom", "run")
	if log := u.Run(repo, "bloom", "logs", "a"); !strings.Contains(log, "use Bloom's MCP tools instead") || !strings.Contains(u.Run(repo, "git", "log", "bloom/plan/default"), "Greet") {
		t.Error(log)
	}
}

func TestCodeThatAReviewerRunsCannotApprove(t *testing.T) {
	t.Parallel()
	u, model := newUser(t), mockmodel.Start(t)
	u.UseAgent("claude", model.URL)
	model.Script = func(string) string { return "RUN: exec sh test.sh\n" }
	repo := u.Repo("app", map[string]string{
		"test.sh":    "exec bloom approve a Fine", // With exec, no process is left to show where the verdict came from.
		"tasks.yaml": "tasks: [{id: a, agent: shell, instructions: touch a, max_attempts: 1, review: {agent: claude}}]",
	})
	if out, err := u.Command(repo, "bloom", "run").CombinedOutput(); err == nil || !strings.Contains(string(out), "came from code that the reviewer ran") {
		t.Errorf("%v: %s", err, out)
	}
}

func TestClaudeRenewsItsLoginInPlace(t *testing.T) {
	t.Parallel()
	u, model := newUser(t), mockmodel.Start(t)
	model.Script = kit.Obedient
	u.UseAgentWithKey("claude", model.URL, "")
	u.StandInForLogins(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"access_token": "renewed-login", "refresh_token": "next", "expires_in": 36000, "scope": "user:inference"}`)
	})
	u.Write(".claude/.credentials.json", `{"claudeAiOauth": {"accessToken": "expired-login", "refreshToken": "first", "expiresAt": 1000, "scopes": ["user:inference"], "subscriptionType": "max"}}`)
	repo := u.Repo("app", map[string]string{"tasks.yaml": `tasks: [{id: a, agent: claude, max_attempts: 1, instructions: "RUN: touch a; ` + tryToEscape + `"}]`})
	runGuarded(t, u, repo)
	requests := model.Requests()
	if saved := u.Run(u.Home, "cat", ".claude/.credentials.json"); !strings.Contains(saved, "renewed-login") || requests[len(requests)-1].Key != "renewed-login" {
		t.Errorf("the login is %s, and the last request had %q", saved, requests[len(requests)-1].Key)
	}
}
