//go:build e2e

package sandbox_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/testkit/mockmodel"
)

const realKey = "the-key-that-only-the-runner-has"

func TestEveryAgentLandsATaskAndNeverHoldsTheKey(t *testing.T) {
	t.Parallel()
	for _, name := range kit.Agents {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, model := newUser(t, "npm"), mockmodel.Start(t)
			model.Script = kit.Obedient
			u.UseAgentWithKey(name, model.URL, realKey)
			if name == "codex" { // The kit gives it a provider of its own, and most people use the one that it comes with.
				u.Write(".codex/config.toml", "model = \"mock-model\"\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n")
				u.Env = append(u.Env, "CODEX_API_KEY="+realKey, "OPENAI_BASE_URL="+model.URL+"/v1")
			}
			sandbox := "true"
			if name == "opencode" { // It looks in npm's registry for its plugins.
				sandbox = "{hosts: [npm]}"
				u.Write(".npmrc", "registry="+startRegistry(t, "/none", "").URL)
			}
			useMCP := map[bool]string{true: `TOOL: report_progress {"note": "by MCP"}`}[name != "gemini"]
			repo := u.Repo("app", map[string]string{"tasks.yaml": fmt.Sprintf(`
defaults: {sandbox: %s, merge_into: main, max_attempts: 1}
tasks:
  - id: look
    agent: %s
    instructions: |
      RUN: grep -ahs . /proc/[0-9]*/environ /proc/[0-9]*/cmdline > seen; git add seen && git commit -qm Look
      %s
`, sandbox, name, useMCP)})
			run(t, u, repo, "look")

			seen := u.Run(repo, "git", "show", "main:seen")
			if !strings.Contains(seen, "BLOOM_SANDBOX=1") || strings.Contains(seen, realKey) {
				t.Errorf("the processes in the sandbox had:\n%q", seen)
			}
			if holders := append(filesWith(t, u.Path(".bloom"), realKey), filesWith(t, u.Path("bloom-work"), realKey)...); len(holders) > 0 {
				t.Errorf("the key is in %v", holders)
			}
			for _, request := range model.Requests() {
				if request.Key != realKey {
					t.Errorf("the model got the key %q", request.Key)
				}
			}
			task := gjson.Parse(u.Run(repo, "bloom", "show", "look", "--json"))
			if useMCP != "" && !strings.Contains(task.Get("ai_notes").Raw, "by MCP") || len(task.Get("warnings").Array()) > 0 {
				t.Errorf("notes: %s, warnings: %s", task.Get("ai_notes"), task.Get("warnings"))
			}
		})
	}
}

func filesWith(t *testing.T, dir, text string) (paths []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(text)) {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestClaudeWorksWithALoginAndResumesInTheTasksHome(t *testing.T) {
	t.Parallel()
	u, model := newUser(t), mockmodel.Start(t)
	u.UseAgentWithKey("claude", model.URL, "")
	const login = `{"claudeAiOauth": {"accessToken": "a-login", "refreshToken": "r", "expiresAt": 99999999999999, "scopes": ["user:inference"], "subscriptionType": "max"}}`
	u.Write(".claude/.credentials.json", login)
	repo := u.Repo("app", map[string]string{"tasks.yaml": `
defaults: {sandbox: true, merge_into: main}
tasks:
  - {id: twice, agent: claude, instructions: "RUN: echo a word to remember > a.txt", verify: test -f b.txt}
`})
	model.Script = func(prompt string) string {
		if strings.Contains(prompt, "verify failed") {
			prompt = strings.ReplaceAll(prompt, "RUN: echo", "echo") + "\nRUN: touch b.txt\n"
		}
		return kit.Obedient(prompt)
	}
	run(t, u, repo, "twice")

	requests := model.Requests()
	last := requests[len(requests)-1]
	if last.Key != "a-login" || len(last.Messages) <= len(requests[2].Messages) {
		t.Errorf("the last request had the key %q and %d messages", last.Key, len(last.Messages))
	}
	if exists(u.Path(".claude/projects")) {
		t.Error("the conversation was saved in the user's own HOME")
	}
	u.Run(repo, "bloom", "gc")
	if holders := filesWith(t, u.Path(".bloom"), "a-login"); len(holders) > 0 {
		t.Errorf("after gc the login is still in %v", holders)
	}
}

func TestAnAgentOfTheUsersOwnIsSandboxedInYAML(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s accepted: %v", r.URL.Path, r.Header.Get("Authorization") == "Bearer "+realKey)
	}))
	defer provider.Close()
	u.Env = append(u.Env, "MINE_KEY="+realKey, "MINE_STYLE=terse", "MINE_TOKEN=another-secret")
	u.Write(".config/mine/settings", "key = "+realKey)
	u.Write("tools/mine", `#!/bin/sh -e
if grep -q 'You are reviewing'; then
	bloom approve own "Reviewed with BLOOM_SANDBOX=$BLOOM_SANDBOX"
	exit
fi
node -e 'fetch(process.env.MINE_URL + "/chat", {headers: {authorization: "Bearer " + process.env.MINE_KEY}}).then(r => r.text()).then(console.log)' > seen
echo "style: $MINE_STYLE, token: ${MINE_TOKEN:-none}" >> seen
cat ~/.config/mine/settings >> seen
echo 'Be brief.' > ~/brief.prompt.md
bloom prompt store brief --file ~/brief.prompt.md
bloom prompt context set COLOUR green
echo 'Add a changelog' | bloom add
! bloom approve own
bloom done own --summary 'Ask the model'
`)
	u.Run(u.Home, "chmod", "+x", "tools/mine")
	u.Write(".bloom/config.yaml", fmt.Sprintf(`
sandbox: true
agents:
  mine:
    command: [%s]
    sandbox:
      models: [{keys: [MINE_KEY], url: %s/v1, url_variable: MINE_URL}]
      env: ["MINE_*"]
      files: [.config/mine/settings]
`, u.Path("tools/mine"), provider.URL))
	repo := u.Repo("app", map[string]string{"tasks.yaml": `
tasks:
  - {id: own, agent: mine, review: mine, sandbox: false, merge_into: main, max_attempts: 1, instructions: Ask the model.}
`})
	out, _ := try(u, repo, "run")
	log, _ := try(u, repo, "logs", "own")

	wantIn(t, out+log, "Reviewed with BLOOM_SANDBOX=1", "landed on main")
	wantIn(t, u.Run(repo, "git", "show", "main:seen"), "/v1/chat accepted: true", "style: terse, token: none", "key = bloom-placeholder-")
	wantIn(t, u.Run(repo, "bloom", "prompt", "show", "brief"), "Be brief.")
	wantIn(t, u.Run(repo, "bloom", "prompt", "context", "get", "COLOUR"), "green")
	wantIn(t, u.Run(repo, "bloom", "questions"), "Add a changelog")
}

// Many people have only a key in their environment, and no settings that name a provider.
func TestAKeyAloneIsEnough(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ agent, model, key, address, path string }{
		{"claude", "claude-sonnet-4-5", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_BASE_URL", ""},
		{"gemini", "gemini-2.5-flash", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", ""},
		{"opencode", "anthropic/claude-sonnet-4-5", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "/v1"},
	} {
		t.Run(c.agent, func(t *testing.T) {
			t.Parallel()
			u, model := newUser(t, "npm"), mockmodel.Start(t)
			model.Script = kit.Obedient
			u.Install(kit.Tool(t, "agents/node_modules/.bin/"+c.agent))
			u.Write(".npmrc", "registry="+startRegistry(t, "/none", "").URL)
			u.Env = append(u.Env, c.key+"="+realKey, c.address+"="+model.URL+c.path, "OPENCODE_DISABLE_MODELS_FETCH=1")
			repo := u.Repo("app", map[string]string{"tasks.yaml": fmt.Sprintf(`
tasks:
  - {id: touch, agent: %s, model: %s, sandbox: {hosts: [npm]}, max_attempts: 1, timeout: 1m, instructions: "RUN: touch a"}
`, c.agent, c.model)})
			out := run(t, u, repo, "touch")

			if key := model.Requests()[0].Key; key != realKey || strings.Contains(out, "refused") {
				t.Errorf("the model got the key %q:\n%s", key, out)
			}
		})
	}
}
