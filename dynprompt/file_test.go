package dynprompt

import (
	"reflect"
	"strings"
	"testing"
)

const everyField = `---
agent: "executor"
description: "Implement auth"
mode: "agent"
version: 7
created_by: "Coordinator"
plan_id: "plan_abc123"
phase: "Phase 2: Implementation"
step_indices: [2, 3]
expires_after: "plan_completion"
scope: ["src/auth/**"]
tools: ['search', 'edit'] # for Copilot
---

Use {{architectureContext}}.
`

func TestParseEveryField(t *testing.T) {
	file, err := Parse("a.prompt.md", []byte(everyField))
	if err != nil {
		t.Fatal(err)
	}
	want := Frontmatter{
		Agent: "executor", Description: "Implement auth", Mode: "agent", Version: 7, CreatedBy: "Coordinator", PlanID: "plan_abc123",
		Phase: "Phase 2: Implementation", StepIndices: []int{2, 3}, ExpiresAfter: "plan_completion", Scope: []string{"src/auth/**"},
	}
	if !reflect.DeepEqual(file.Frontmatter, want) {
		t.Errorf("got %+v, want %+v", file.Frontmatter, want)
	}
}

var copilotFiles = map[string]string{
	"Explain ${input:topic} in ${file}.":                        "Explain ${input:topic} in ${file}.",
	"---\n---\nBody":                                            "Body",
	"---\n# nothing yet\n---\nBody":                             "Body",
	"---\nA rule, then text.":                                   "---\nA rule, then text.",
	"\ufeff---\r\nmode: ask\r\n---\r\nBody\r\n":                 "Body\n",
	"````prompt\n---\nagent: agent\n---\n```go\nx\n```\n````\n": "```go\nx\n```\n",
	"```\n---\nmode: edit\n---\nBody\n```":                      "Body\n",
	"```sh\nls\n```\nthen\n```sh\npwd\n```":                     "```sh\nls\n```\nthen\n```sh\npwd\n```",
	"---\ntools: [a/*]\nmodel: GPT-5\nargument-hint: '[file]'\nversion: 1.2.0\n---\nBody": "Body",
	"---\ndescription: |\n  one\n  ---\n  two\nagent:\n---\nBody":                         "Body",
	"---\nexpires_after: Plan_Completion\nstep_indices: 2\n---\nBody":                     "Body",
	"---\nexpires_after: 2030-01-31\nphase: 2\n---\nBody":                                 "Body",
}

func TestParseFilesAsPeopleWriteThem(t *testing.T) {
	for text, body := range copilotFiles {
		if file, err := Parse("a.prompt.md", []byte(text)); err != nil {
			t.Errorf("%q: %v", text, err)
		} else if file.Body.Text != body {
			t.Errorf("%q: the body is %q, want %q", text, file.Body.Text, body)
		}
	}
}

func TestParseMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"---\nmode: agnet\n---\n":                                `p:line 2: mode must be agent, ask or edit, not "agnet"; did you mean "agent"?`,
		"\n```prompt\n---\na: 1\nstep_indices: [0]\n---\nx\n```": "p:line 5: step_indices must be a list",
		"---\nexpires_after: 2030-02-31\n---\n":                  "p:line 2: expires_after must be plan_completion",
		"---\nversion: two\n---\n":                               "p:line 2: version must be a number",
		"---\nscope: ['[']\n---\n":                               "p:line 2: scope has the malformed pattern",
		"---\nmode: ask\nmode: edit\n---\n":                      `p:line 3: the key "mode" is set twice`,
		"---\na: 1\nb: c: d\n---\n":                              "p:line 3: the frontmatter is not valid YAML",
		"---\na: 1\nmode:\u00a0ask\n---\n":                       "p:line 3: the frontmatter is not valid YAML: a no-break space follows",
		"---\nscope:\n\t- a\n---\n":                              "p:line 3: the frontmatter is not valid YAML: a tab indents",
		"---\na: \x1b[1mb\n---\n":                                "p:line 2: the frontmatter is not valid YAML: this line has a terminal's colour codes",
		"---\n- a\n---\n":                                        "p:line 2: the frontmatter must be keys and values",
		"---\nmode: ask\nBody":                                   "p:line 1: the frontmatter has no closing ---",
		"---\nmode: ask\n---\n\n<!-- @endif -->":                 "p:line 5: Unexpected @endif",
		"a\nb\xff":                                               "p:line 2: byte 0xff is not UTF-8",
	} {
		if _, err := Parse("p", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyField)
	for text := range copilotFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse("p", []byte(text))
		if err != nil {
			return
		}
		want, body := file.Frontmatter, file.Body.Text
		want.PlanID = "shop"
		op, err := NewStore(Draft{ID: "p", File: file}, Plan{ID: "shop"})
		if err != nil {
			return
		}
		again, err := Parse("p", []byte(op.Content))
		if err != nil || again.Body.Text != body || !reflect.DeepEqual(again.Frontmatter, want) {
			t.Fatalf("storing changed the prompt: %+v, %v", again, err)
		}
	})
}
