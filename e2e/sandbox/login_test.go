//go:build e2e

package sandbox_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/testkit/mockmodel"
)

func madeUpJWT(expiry int64) string {
	claims := fmt.Sprintf(`{"exp": %d, "https://api.openai.com/auth": {"chatgpt_account_id": "acct", "chatgpt_plan_type": "pro"}}`, expiry)
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
}

func TestTwoTasksRenewALoginAtOnceAndItStillWorksOutside(t *testing.T) {
	t.Parallel()
	old, renewed := madeUpJWT(1000), madeUpJWT(time.Now().Add(10*time.Hour).Unix())
	for name, c := range map[string]struct {
		file, login string
		outside     []string
	}{
		"claude": {".claude/.credentials.json",
			`{"claudeAiOauth": {"accessToken": "` + old + `", "refreshToken": "refresh-0", "expiresAt": 1000, "scopes": ["user:inference"], "subscriptionType": "max"}}`,
			[]string{"-p", "hello"}},
		"codex": {".codex/auth.json",
			`{"tokens": {"id_token": "` + old + `", "access_token": "` + old + `", "refresh_token": "refresh-0", "account_id": "acct"}, "last_refresh": "2020-01-01T00:00:00Z"}`,
			[]string{"exec", "hello"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, model := newUser(t, "timeout"), mockmodel.Start(t)
			model.Script = kit.Obedient
			u.UseAgentWithKey(name, model.URL, "")
			u.Write(".codex/config.toml", fmt.Sprintf("model = 'mock-model'\nmodel_provider = 'mock'\nanalytics.enabled = false\n"+
				"[model_providers.mock]\nname = 'mock'\nbase_url = '%s/v1'\nrequires_openai_auth = true\n", model.URL))
			u.Write(c.file, c.login)
			var renewals, reuses atomic.Int64
			u.StandInForLogins(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if n := renewals.Load(); !strings.Contains(string(body), fmt.Sprint("refresh-", n)) || !renewals.CompareAndSwap(n, n+1) {
					reuses.Add(1)
					http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
					return
				}
				time.Sleep(3 * time.Second) // The other task gets as far as renewing meanwhile.
				fmt.Fprintf(w, `{"id_token": %q, "access_token": %[1]q, "refresh_token": "refresh-%d", "expires_in": 36000, "scope": "user:inference"}`, renewed, renewals.Load())
			})
			model.Accepts = func(key string) bool { return key == renewed }
			repo := u.Repo("app", map[string]string{"tasks.yaml": `
defaults: {agent: ` + name + `, sandbox: true, max_attempts: 1, timeout: 2m}
tasks: [{id: a, instructions: "RUN: touch a"}, {id: b, instructions: "RUN: touch b"}]
`})
			// A renewal that keeps failing looks like an outage, which a run waits out.
			if out, err := u.Command(repo, "timeout", "-s", "INT", "90", "bloom", "run", "--jobs", "2").CombinedOutput(); err != nil {
				t.Fatalf("%v:\n%s", err, out)
			}

			wantIn(t, u.Run(repo, name, c.outside...), mockmodel.Done)
			wantIn(t, u.Run(u.Home, "cat", c.file), "refresh-1")
			if renewals.Load() != 1 || reuses.Load() != 0 {
				t.Errorf("the login was renewed %d times, and a spent token was sent %d times", renewals.Load(), reuses.Load())
			}
		})
	}
}

func TestClaudeKeepsTheGatewayOfItsSettings(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{
		"a token":  `{"env": {"ANTHROPIC_BASE_URL": "%s", "ANTHROPIC_AUTH_TOKEN": "%s"}}`,
		"a helper": `{"env": {"ANTHROPIC_BASE_URL": "%s"}, "apiKeyHelper": "echo %s"}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, gateway := newUser(t), mockmodel.Start(t)
			gateway.Script = kit.Obedient
			u.Install(kit.Tool(t, "agents/node_modules/.bin/claude"))
			u.Env = append(u.Env, "CLAUDE_CONFIG_DIR="+u.Path("work"))
			u.Write("work/settings.json", fmt.Sprintf(settings, gateway.URL, realKey))
			u.Write("work/.credentials.json", `{"claudeAiOauth": {"accessToken": "personal"}}`)
			repo := u.Repo("app", map[string]string{"tasks.yaml": `
tasks: [{id: a, agent: claude, sandbox: true, max_attempts: 1, instructions: "RUN: { env; cat ~/.claude/.credentials.json; } > seen"}]
`})
			run(t, u, repo, "a")

			seen := u.Run(repo, "git", "show", "bloom/plan/default:seen")
			if key := gateway.Requests()[0].Key; key != realKey || strings.Contains(seen, realKey) || strings.Contains(seen, "personal") {
				t.Errorf("the gateway got the key %q, and the agent saw:\n%s", key, seen)
			}
		})
	}
}

func TestCodexGetsItsProvidersKeyAndItsLoginShellKeepsPATH(t *testing.T) {
	t.Parallel()
	u, model := newUser(t), mockmodel.Start(t)
	model.Script = kit.Obedient
	u.UseAgentWithKey("codex", model.URL, realKey)
	u.Write("bin/mytool", "#!/bin/sh\necho found\n")
	u.Run(u.Home, "chmod", "+x", "bin/mytool")
	repo := u.Repo("app", map[string]string{"tasks.yaml": `tasks: [{id: a, agent: codex, sandbox: true, max_attempts: 1, instructions: "RUN: mytool > seen; env >> seen"}]`})
	run(t, u, repo, "a")

	seen := u.Run(repo, "git", "show", "bloom/plan/default:seen")
	if key := model.Requests()[0].Key; key != realKey || strings.Contains(seen, realKey) || !strings.HasPrefix(seen, "found") {
		t.Errorf("the model got the key %q, and the agent saw:\n%s", key, seen)
	}
}

func TestATasksHomeFollowsTheUsersFiles(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Env = append(u.Env, "CODEX_HOME="+u.Path("work"), "ANTHROPIC_API_KEY="+realKey)
	u.Write(".codex/auth.json", "personal")
	u.Write("work/auth.json", "moved")
	u.Write("work/AGENTS.md", "advice")
	u.Write(".local/share/opencode/auth.json", `{"openrouter": {"key": "another provider"}}`)
	repo := u.Repo("app", map[string]string{"tasks.yaml": "tasks: [{id: a, agent: shell, sandbox: true, max_attempts: 1, instructions: exit 1}]"})
	try(u, repo, "run") // This leaves the task a work tree and a HOME.
	look := func(agent, command string) string {
		return u.Run(repo, "bloom", "sandbox", "--task", "a", "--agent", agent, "--", "sh", "-c", command)
	}

	wantIn(t, look("codex", "cat ~/.codex/auth.json ~/.codex/AGENTS.md"), "movedadvice")
	u.Run(u.Home, "rm", "work/AGENTS.md")
	look("codex", "test ! -e ~/.codex/AGENTS.md")
	wantIn(t, look("opencode", "cat ~/.local/share/opencode/auth.json"), "another provider")
}

func TestASignInThatCannotWorkIsRefusedBeforeTheTaskStarts(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Write("bin/claude", "#!/bin/sh\ntouch $BLOOM_TASK; bloom done $BLOOM_TASK; echo '{\"type\": \"result\", \"is_error\": false}'\n")
	u.Run(u.Home, "chmod", "+x", "bin/claude")
	u.Env = append(u.Env, "CLAUDE_CODE_USE_BEDROCK=1")
	repo := u.Repo("app", map[string]string{"tasks.yaml": "tasks: [{id: in, sandbox: true, instructions: Work.}, {id: out, instructions: Work.}]"})
	out, _ := try(u, repo, "run")

	wantIn(t, out, "claude cannot work in the sandbox, since Bedrock needs")
	u.Run(repo, "git", "show", "bloom/plan/default:out")
	if task := u.Run(repo, "bloom", "show", "in", "--json"); strings.Contains(task, `"outcome"`) {
		t.Errorf("the task was started: %s", task)
	}
}

func TestClaudeFetchesFromAnAllowedHostWithOnlyAKey(t *testing.T) {
	t.Parallel()
	u, model := newUser(t), mockmodel.Start(t)
	model.Script = kit.Obedient
	u.UseAgentWithKey("claude", model.URL, realKey)
	u.Env = append(u.Env, "ENABLE_TOOL_SEARCH=false") // The scripted model cannot search for a tool.
	u.StandInForLogins(http.NotFound)                 // It plays the host, and has no page.
	repo := u.Repo("app", map[string]string{"tasks.yaml": `
defaults: {agent: claude, sandbox: {hosts: [example.openai.com], env: [ENABLE_TOOL_SEARCH]}, max_attempts: 1}
tasks:
  - id: a
    instructions: |
      TOOL: WebFetch {"url": "https://example.openai.com/page", "prompt": "Read it"}
      RUN: touch a
`})
	run(t, u, repo, "a")

	if requests := model.Requests(); !requests[len(requests)-1].Contains("tool", "404") {
		t.Errorf("the host was not reached:\n%s", u.Run(repo, "bloom", "logs", "a"))
	}
}
