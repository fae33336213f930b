package briefing_test

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/internal/agent/briefing"
)

func request() briefing.Request {
	return briefing.Request{
		AgentName:    "ada",
		Capabilities: compiler.Capabilities{Supports: compiler.AllCapabilities()},
		CLI:          "/bin/bloom",
		TasksFile:    "tasks.yaml",
		Task: briefing.Task{
			ID: "api", Title: "Add the endpoint", Branch: "feature/api",
			Instructions: "Keep {{TASK_ID}} and <!-- @endif --> as typed.", AcceptanceCriteria: []string{"It answers 200"},
		},
		Documents: []briefing.Document{{Name: "PRD.md", Text: "Sell socks."}},
	}
}

func compose(t *testing.T, r briefing.Request, want, unwanted []string) briefing.Prompt {
	t.Helper()
	prompt, err := briefing.Compose(r)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range want {
		if !strings.Contains(prompt.Text, text) {
			t.Errorf("%q is missing from:\n%s", text, prompt.Text)
		}
	}
	for _, text := range unwanted {
		if strings.Contains(prompt.Text, text) {
			t.Errorf("%q should not be in:\n%s", text, prompt.Text)
		}
	}
	return prompt
}

func TestFirstTurn(t *testing.T) {
	r := request()
	prompt := compose(t, r, []string{
		`agent "ada"`, "on branch feature/api", "Sell socks.", r.Task.Instructions, "- It answers 200",
		"\n/bin/bloom done api\n", "\n/bin/bloom ask ada 'Your question' --task api\n",
	}, []string{"\n\n\n", "## Scope", "step done"})
	if len(prompt.Unset) > 0 {
		t.Errorf("the core templates leave %q unset", prompt.Unset)
	}
}

func TestResumedTurnHoldsOnlyWhatIsNew(t *testing.T) {
	r := request()
	r.Resumed = true
	r.Step = &briefing.Step{ID: "api.2", Instruction: "Add the tests.", Number: 2, Total: 3}
	r.Prompts = []briefing.TaskPrompt{{ID: "old", Body: "Seen before.", Delivered: true}, {ID: "new", Version: 2, Body: "Revised."}}
	r.Answers = []briefing.Answer{{Question: "Port?", Answer: "8080"}}
	r.Interjections = []string{"Use chi."}
	r.Feedback = []briefing.Feedback{{Kind: briefing.CheckFailed, Detail: "```\n# Report"}}
	r.Conflicts = []string{"go.mod"}
	compose(t, r,
		[]string{"Step 2 of 3", "Add the tests.", "new, version 2", "Revised.", "Answer: 8080", "Use chi.", "````\n```\n# Report\n````", "- go.mod", "bloom step done api.2\n"},
		[]string{"Seen before.", "Sell socks.", "as typed", "## Capabilities", "bloom done"})
}

func TestCommandsSurviveAnyID(t *testing.T) {
	r := request()
	r.Task.ID, r.AgentName = "-it's", "-a"
	compose(t, r, []string{
		`bloom done -- '-it'\''s'`,
		`would help' -- '-it'\''s'`,
		`bloom ask --task='-it'\''s' -- -a 'Your question'`,
	}, nil)
}

func TestTaskPromptVariables(t *testing.T) {
	r := request()
	r.Context = map[string]string{"a": "context", "b": "context"}
	r.Task.Vars = map[string]string{"a": "task"}
	r.Prompts = []briefing.TaskPrompt{{
		ID: "auth", Scope: []string{"go.mod", "src/auth/**", "src/auth/x*.go"}, Defaults: map[string]string{"b": "default", "c": "default"},
		Body: "{{a}} {{b}} {{c}} in {{scopeDirs}}.",
	}}
	compose(t, r, []string{"task context default in src/auth/."}, nil)

	r.Prompts[0].Body = "{{missing}}"
	if _, err := briefing.Compose(r); err == nil || !strings.Contains(err.Error(), `prompt "auth" needs a value for {{missing}}`) {
		t.Errorf("got %v", err)
	}
	if prompt, err := briefing.Preview(r); err != nil || len(prompt.Unset) != 1 {
		t.Errorf("preview: unset %q, error %v", prompt.Unset, err)
	}
}

func TestOverrides(t *testing.T) {
	r := request()
	r.Overrides = fstest.MapFS{"quality.md": {Data: []byte("\ufeffTabs, {{AGENT_NAME}}.\r\n")}}
	compose(t, r, []string{"\n\nTabs, ada.\n\n## Git"}, []string{"## Quality"})

	r.Overrides = fstest.MapFS{"git.md": {Data: []byte("\n<!-- @endif -->")}}
	if _, err := briefing.Compose(r); err == nil || !strings.HasPrefix(err.Error(), ".bloom/prompts/git.md:line 2: ") {
		t.Errorf("got %v", err)
	}
}

func TestLengthLimitCoversTheWholePrompt(t *testing.T) {
	r := request()
	length := utf8.RuneCountInString(compose(t, r, nil, nil).Text)
	r.Capabilities.MaxPromptLength = 10
	_, err := briefing.Compose(r)
	if tooLong, ok := errors.AsType[*compiler.LengthError](err); !ok || tooLong.Length != length {
		t.Errorf("got %v, want a length of %d", err, length)
	}
}
