package agent

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/internal/system/confined"
	"github.com/bloom/action/internal/testkit/property"
	"github.com/bloom/action/internal/testkit/scratch"
)

func load(t testing.TB, agents string) (*Registry, error) {
	t.Helper()
	overlay := Overlay{File: "config.yaml"}
	if err := yaml.Unmarshal([]byte(agents), &overlay.Agents); err != nil {
		t.Fatal(err)
	}
	return Load(overlay)
}

func define(t testing.TB, name, agents string) *Definition {
	t.Helper()
	registry, err := load(t, agents)
	if err != nil {
		t.Fatal(err)
	}
	d, err := registry.Get(name)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestBuiltins(t *testing.T) {
	for name, want := range map[string][3]bool{ // resumes, reports cost, takes MCP
		"claude": {true, true, true}, "codex": {true, false, true}, "copilot": {true, false, true}, "opencode": {true, true, true},
		"gemini": {true, false, false}, "cline": {false, true, true}, "goose": {true, false, false}, "shell": {},
	} {
		d := define(t, name, "")
		if got := [3]bool{d.Capabilities().Has(compiler.SessionResume), d.ReportsCost(), d.TakesMCP()}; got != want {
			t.Errorf("%s: %v, want %v", name, got, want)
		}
	}
}

func TestOverlayChangesOnlyItsKeys(t *testing.T) {
	d := define(t, "codex", "codex: {mode: strict, program: /opt/codex, extra_args: [--oss], strict: {allows: Little.}}")
	l, err := d.prepare(Turn{Dir: "/w", GitDirs: []string{"/g", "/g/w"}, Model: "{{dir}}", Session: someUUID}, nil, d.ExtraArgs)
	want := "/opt/codex exec --json -C /w --sandbox workspace-write --add-dir /g --add-dir /g/w --model {{dir}} --oss resume " + someUUID + " -"
	if got := strings.Join(l.spec.Argv, " "); got != want || err != nil || d.Allows() != "Little." {
		t.Errorf("got %s (%v), allowed %q", got, err, d.Allows())
	}
}

func TestEveryMistakeIsReportedWithItsLine(t *testing.T) {
	_, err := load(t, `
claude:
  mdoe: strict
  silence_timeout: soon
cline:
  mode: strict
a:
  command: my-agent --yes
b:
  command: [b, "{{mdoel}}"]
  capabilities: [supportsGti]
  stderr: [{match: "(", means: retrying}]
c:
  description: nothing to run
d:
  command: [d, {{prompt}}]
e: &e {<<: *e}
`)
	for _, want := range []string{
		`config.yaml:3: agent claude: unknown key "mdoe"; did you mean "mode"?`, ":4: agent claude: silence_timeout must be a duration",
		":6: agent cline: mode: cline has no strict mode", ":8: agent a: command must be a list",
		`:10: agent b: command: unknown placeholder {{mdoel}}; did you mean "model"?`, ":11: agent b: capabilities", ":12: agent b: stderr",
		":14: agent c: command: must start with the program", ":16: agent d: command must be a list", "refers to itself",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in:\n%v", want, err)
		}
	}
}

func TestCheck(t *testing.T) {
	claude := define(t, "claude", "claude: {program: sh}")
	if err := claude.check(os.Environ(), 0); err == nil || !strings.Contains(err.Error(), "ordinary user") {
		t.Errorf("as root: %v", err)
	}
	if err := claude.check(os.Environ(), 1000); err != nil {
		t.Errorf("as a user: %v", err)
	}
	got := define(t, "codex", "").Run(t.Context(), Turn{Env: []string{"PATH=" + t.TempDir()}})
	if got.Outcome != Unavailable || !strings.Contains(got.Detail, "npm install") {
		t.Errorf("not installed: %+v", got)
	}
}

func TestShell(t *testing.T) {
	shell, dir, scratch := define(t, "shell", ""), t.TempDir(), t.TempDir()
	var log strings.Builder
	got := shell.Run(t.Context(), Turn{
		Dir: dir, ScratchDir: scratch, Log: &log,
		Env:    []string{"PATH=" + os.Getenv("PATH"), "GITHUB_TOKEN=withheld-value", "MY_KEY=private-value"},
		Prompt: "# " + strings.Repeat("x", 300<<10) + "\ncat\n" + `printf '\033[31m%s\n' "[$GITHUB_TOKEN] $MY_KEY"; echo 401 Unauthorized >&2; false; echo unreached`,
	})
	if got.Outcome != Failed || got.Detail != "exit status 1: 401 Unauthorized" || log.String() != "[] [redacted]\n401 Unauthorized\n" {
		t.Errorf("got %+v, log %q", got, &log)
	}
	for _, dir := range []string{dir, scratch} {
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	}
}

func TestMinimalDefinitionReadsThePromptWhole(t *testing.T) {
	got := define(t, "mine", "mine: {command: [wc, -c]}").Run(t.Context(), Turn{Prompt: strings.Repeat("x", 300000)})
	if got.Outcome != Finished || strings.TrimSpace(got.Text) != "300000" {
		t.Errorf("got %+v", got)
	}
}

func TestSilenceAndStop(t *testing.T) {
	if got := define(t, "shell", "shell: {silence_timeout: 50ms}").Run(t.Context(), Turn{Prompt: "sleep 60"}); got.Outcome != Silent {
		t.Errorf("silent: %+v", got)
	}
	ctx, stop := context.WithCancelCause(t.Context())
	got := define(t, "shell", "").Run(ctx, Turn{
		Prompt:   "trap 'exit 0' TERM; echo ready; sleep 60 & wait",
		OnOutput: func(string, OutputKind) { stop(errors.New("timed out")) },
	})
	if got.Outcome != Stopped || got.Detail != "timed out" {
		t.Errorf("stopped: %+v", got)
	}
}

func TestASecretSplitBetweenEventsIsHidden(t *testing.T) {
	d := define(t, "mine", "mine: {command: [cat], events: [{text_delta: d}]}")
	got := d.Run(t.Context(), Turn{
		Env:    []string{"PATH=" + os.Getenv("PATH"), "MY_KEY=private-value"},
		Prompt: `{"d":"it is priv"}` + "\n" + `{"d":"ate\u002dvalue"}`,
	})
	if got.Text != "it is [redacted]" {
		t.Errorf("got %+v", got)
	}
}

func TestInteractiveArgv(t *testing.T) {
	argv, err := define(t, "claude", "").InteractiveArgv(Conversation{Prompt: "--help me", Session: someUUID})
	if want := []string{"claude", "--resume", someUUID, "--", "--help me"}; !slices.Equal(argv, want) {
		t.Errorf("got %q, %v", argv, err)
	}
	if _, err := define(t, "cline", "").InteractiveArgv(Conversation{Session: someUUID}); err == nil {
		t.Error("cline resumed")
	}
}

func TestEnviron(t *testing.T) {
	got := Environ([]string{"HOME=/h", "GH_TOKEN=1", "GITHUB_TOKEN=2", "INPUT_MAX-AGENTS=3", "GIT_DIR=.", "GIT_AUTHOR_NAME=a"}, []string{"GH_TOKEN"})
	if want := []string{"HOME=/h", "GH_TOKEN=1", "GIT_AUTHOR_NAME=a"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestLinesAreBoundedAndLoseNothingWhenSplit(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var got, want strings.Builder
		w := &lineWriter{limit: 8, split: true, line: func(line []byte) {
			if got.Write(line); len(line) > 8 {
				t.Fatalf("line %q", line)
			}
		}}
		for _, chunk := range rapid.SliceOf(rapid.StringOf(rapid.RuneFrom([]rune("aé世\n")))).Draw(t, "chunks") {
			_, _ = io.WriteString(w, chunk)
			want.WriteString(strings.ReplaceAll(chunk, "\n", ""))
		}
		if w.Close(); got.String() != want.String() {
			t.Fatalf("got %q", &got)
		}
	})
}

func BenchmarkFlood(b *testing.B) {
	shell := define(b, "shell", "")
	b.SetBytes(100_000_000)
	for b.Loop() {
		shell.Run(b.Context(), Turn{Prompt: "yes 'a line of a build log, of about the usual length for one' | head -c 100000000"})
	}
}

func TestASignInThatCannotWorkInTheSandboxIsRefused(t *testing.T) {
	const keyring, typedKey = `cli_auth_credentials_store = "keyring"` + "\n", `{"security": {"auth": {"selectedType": "gemini-api-key"}}}`
	for _, c := range []struct{ agent, file, content, variable, want string }{
		{"claude", "", "", "", ""},
		{"claude", "", "", "CLAUDE_CODE_USE_BEDROCK=1", "Bedrock"},
		{"claude", "", "", "CLAUDE_CODE_USE_BEDROCK=0", ""},
		{"claude", ".claude/settings.json", `{"env": {"CLAUDE_CODE_USE_VERTEX": 1}}`, "", "Vertex"},
		{"codex", ".codex/config.toml", keyring, "", "keyring"},
		{"codex", ".codex/config.toml", keyring, "CODEX_API_KEY=k", ""},
		{"codex", ".codex/config.toml", keyring + "model_provider = 'a'\n[model_providers.a]\nbase_url = 'https://a.test'\nenv_key = 'A'", "A=k", ""},
		{"gemini", ".gemini/settings.json", typedKey, "", "keyring"},
		{"gemini", ".gemini/settings.json", typedKey, "GEMINI_API_KEY=k", ""},
		{"gemini", ".gemini/.env", "export GOOGLE_GENAI_USE_VERTEXAI='true'", "", "Vertex"},
		{"copilot", ".copilot/config.json", `{"loggedInUsers": [{"login": "a"}]}`, "", "keyring"},
		{"copilot", ".copilot/config.json", `{"copilotTokens": {"https://github.com:a": "t"}}`, "", ""},
	} {
		home := t.TempDir()
		t.Setenv("HOME", home)
		if c.file != "" {
			scratch.Must(t, confined.Dir(home).WriteFile(c.file, []byte(c.content), 0o600))
		}
		err := define(t, c.agent, "").fitsSandbox([]string{c.variable})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestNoPromptStopsAnAgentThatTakesItAsAnArgument(t *testing.T) {
	d := define(t, "a", `a: {command: [sh, -c, 'case $0 in Your*) file=${0#*file }; wc -c <"${file%%. Read*}";; *) echo "$0";; esac', "{{prompt}}"]}`)
	for prompt, want := range map[string]string{"left\x00right\xff": "left\u2400right\uFFFD", strings.Repeat("x", 200_000): "200000"} {
		if got := d.Run(t.Context(), Turn{Dir: t.TempDir(), Prompt: prompt}); got.Outcome != Finished || strings.TrimSpace(got.Text) != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestAnActionsRunnerCanFindAnAgent(t *testing.T) {
	if got := Environ([]string{"RUNNER_TEMP=/t", "RUNNER_TRACKING_ID=1"}, nil); !slices.Equal(got, []string{"RUNNER_TRACKING_ID=1"}) {
		t.Errorf("the agent gets %v", got)
	}
}
