package compiler_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/compiler"
)

const (
	ifGit = "<!-- @if supportsGit -->"
	ifLSP = "<!-- @if supportsLSP -->"
	endif = "<!-- @endif -->"
)

var gitAgent = compiler.Options{
	Capabilities: compiler.Capabilities{Supports: []compiler.Capability{compiler.Git}},
	Task:         compiler.Task{ID: "api"},
	Variables:    map[string]string{"A": "{{B}} $& " + endif, "B": "b", "EMPTY": "", "TASK_ID": "other", "my-var": "mine"},
}

func TestCompile(t *testing.T) {
	const foreign = "${{ github.sha }} ${{matrix}} {{ a.b }} {{ B }} {{path/to/x}} ${input:x} <!-- @iffy --> \\n {{"
	for _, test := range []struct {
		name, template, want string
		unset                []string
	}{
		{"a marker takes its line", "a\n  " + ifGit + " \nb\n" + endif + "\nc\n", "a\nb\nc\n", nil},
		{"CRLF", "a\r\n" + ifLSP + "\r\nb\r\n" + endif + "\r\nc", "a\r\nc", nil},
		{"markers that share a line", ifGit + ifGit + "\nb\n" + endif + " " + endif + "\n", "b\n", nil},
		{"inline", "a " + ifGit + "b" + endif + ifLSP + "c" + endif + " d\n", "a b d\n", nil},
		{"enabled inside disabled", ifLSP + ifGit + "x" + endif + "y" + endif, "", nil},
		{"a hundred deep", strings.Repeat(ifGit, 100) + "x" + strings.Repeat(endif, 100), "x", nil},
		{"inside a fence", "```\n" + ifLSP + "\nx\n" + endif + "\n```", "```\n```", nil},
		{"without spaces", "<!--@if supportsGit-->x<!--@endif-->", "x", nil},
		{"values are text", "{{A}}", "{{B}} $& " + endif, nil},
		{"an empty value keeps its line", "{{EMPTY}}\n", "\n", nil},
		{"the task wins", "{{TASK_ID}}", "api", nil},
		{"neighbouring punctuation", "{{{B}}} ${{B}} {{my-var}}", "{b} $b mine", nil},
		{"escapes", `\` + ifLSP + ` \{{B}} \\{{B}}`, ifLSP + ` {{B}} \b`, nil},
		{"other languages' braces", foreign, foreign, nil},
		{"unset", "{{X}} {{Y}} {{X}}" + ifLSP + "{{Z}}" + endif, "{{X}} {{Y}} {{X}}", []string{"X", "Y"}},
		{"settings as conditions", "<!-- @if specialInstructions -->x" + endif, "", nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			got, err := compiler.Template{Text: test.template}.Compile(gitAgent)
			if err != nil || got.Text != test.want || !slices.Equal(got.Unset, test.unset) {
				t.Errorf("got %q, unset %q, error %v; want %q, unset %q", got.Text, got.Unset, err, test.want, test.unset)
			}
		})
	}
}

func TestMistakes(t *testing.T) {
	for template, want := range map[string]string{
		"\n<!-- @if supportsWebSearch -->":               "t.md:line 42: Unclosed conditional @if supportsWebSearch: missing @endif",
		ifGit + endif + "\n" + endif:                     "t.md:line 42: Unexpected @endif: no matching @if found",
		ifLSP + "<!-- @if webSearch -->" + endif + endif: `t.md:line 41: Unknown capability "webSearch"; did you mean "supportsWebSearch"?`,
		"<!-- @if supportsTime -->" + endif:              `t.md:line 41: Unknown capability "supportsTime"`,
		"<!-- @if !supportsGit -->" + endif:              "t.md:line 41: Malformed conditional: write <!-- @if capabilityName -->, with one name",
		ifGit + "<!-- @endif supportsGit -->":            "t.md:line 41: Malformed @endif: write <!-- @endif -->",
		ifGit + "<!-- @else -->" + endif:                 "t.md:line 41: Unexpected @else: a conditional has only @if and @endif",
		strings.Repeat(ifGit+"\n", 101):                  "t.md:line 141: Conditionals are nested more than 100 deep",
	} {
		err := compiler.Template{Name: "t.md", Text: template, LinesBefore: 40}.Check()
		if _, ok := errors.AsType[*compiler.SyntaxError](err); !ok || err.Error() != want {
			t.Errorf("%.60q: got %v, want %s", template, err, want)
		}
	}
}

func TestLengthCountsCharacters(t *testing.T) {
	options := compiler.Options{Capabilities: compiler.Capabilities{MaxPromptLength: 3}}
	if _, err := (compiler.Template{Text: "äöü"}).Compile(options); err != nil {
		t.Error(err)
	}
	_, err := compiler.Template{Text: "äöüßé"}.Compile(options)
	if want := "the prompt has 5 characters, 2 more than the agent's maxPromptLength of 3"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestSections(t *testing.T) {
	got, err := compiler.Template{Text: ifLSP + "\n## Navigation\n" + ifGit + "x" + endif + "\n## More\n" + endif}.Compile(gitAgent)
	want := []compiler.Section{
		{Title: "Navigation", Condition: "supportsLSP", Line: 1},
		{Title: "Git operations", Condition: "supportsGit", Line: 3, Enabled: true},
	}
	if err != nil || !slices.Equal(got.Sections, want) {
		t.Errorf("got %+v, %v; want %+v", got.Sections, err, want)
	}
}

func BenchmarkCompile(b *testing.B) {
	template := compiler.Template{Text: strings.Repeat(ifGit+"\nCommit the work on {{TASK_ID}} in small steps.\n"+endif+"\n", 1000)}
	b.SetBytes(int64(len(template.Text)))
	for b.Loop() {
		if _, err := template.Compile(gitAgent); err != nil {
			b.Fatal(err)
		}
	}
}
