package compiler_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/internal/testkit/property"
)

var (
	markerLine = regexp.MustCompile(`^(\s*<!-- @(if \w+|endif) -->)+\s*$`)
	marker     = regexp.MustCompile(`<!-- @(?:if \w+|endif) -->`)
	opening    = regexp.MustCompile(`^<!-- @if (\w+) -->`)
	variable   = regexp.MustCompile(`\{\{[A-Za-z_][\w-]*\}\}`)
)

// reference compiles the slow and obvious way: it rewrites the innermost
// conditional until none is left. A NUL keeps a marker's place, so that the
// text on its two sides cannot join into a variable.
func reference(template string, options compiler.Options) (text string, ok bool) {
	for line := range strings.Lines(template) {
		if markerLine.MatchString(line) {
			line = strings.Join(marker.FindAllString(line, -1), "")
		}
		text += line
	}
	for strings.Contains(text, endif) {
		before, after, _ := strings.Cut(text, endif)
		start := strings.LastIndex(before, "<!-- @if ")
		if start < 0 {
			return "", false
		}
		match := opening.FindStringSubmatch(before[start:])
		text = before[:start] + "\x00"
		if options.Capabilities.Has(compiler.Capability(match[1])) {
			text += before[start+len(match[0]):] + "\x00"
		}
		text += after
	}
	if marker.MatchString(text) {
		return "", false
	}
	text = variable.ReplaceAllStringFunc(text, func(written string) string {
		if value, ok := options.Variables[strings.Trim(written, "{}")]; ok {
			return value
		}
		return written
	})
	return strings.ReplaceAll(text, "\x00", ""), true
}

func TestAgreesWithReference(t *testing.T) {
	filler := rapid.SampledFrom([]string{"", "\n", "\n", "\r\n", " ", "\t", "word", "é", "{{A}}", "{{B}}", "{{UNSET}}", "{{", "B", "}}", "$", "```", "<!-- note -->"})
	capability := rapid.SampledFrom(compiler.AllCapabilities()[:4])
	property.Check(t, func(t *rapid.T) {
		var template strings.Builder
		depth := 0
		open := func() {
			template.WriteString("<!-- @if " + string(capability.Draw(t, "condition")) + " -->" + filler.Draw(t, "text"))
			depth++
		}
		for range rapid.IntRange(0, 100).Draw(t, "depth") {
			open()
		}
		for _, move := range rapid.SliceOf(rapid.IntRange(0, 4)).Draw(t, "moves") {
			switch {
			case move == 0 && depth < 100:
				open()
			case move == 1 && depth > 0:
				template.WriteString(endif)
				depth--
			default:
				template.WriteString(filler.Draw(t, "text"))
			}
		}
		for range depth + rapid.SampledFrom([]int{0, 0, 0, 0, 0, 0, 1, -1}).Draw(t, "imbalance") {
			template.WriteString(endif + filler.Draw(t, "text"))
		}
		options := compiler.Options{
			Capabilities: compiler.Capabilities{Supports: rapid.SliceOf(capability).Draw(t, "supports")},
			Variables:    gitAgent.Variables,
		}
		want, ok := reference(template.String(), options)
		got, err := compiler.Template{Text: template.String()}.Compile(options)
		if ok != (err == nil) || got.Text != want {
			t.Fatalf("%q: got %q, %v; want %q, valid %t", template.String(), got.Text, err, want, ok)
		}
	})
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{ifGit + "\n{{A}}\n" + endif, `\\\{{B}}`, "<!-- @if", endif, "{{{{", "plain"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		template := compiler.Template{Text: text}
		got, err := template.Compile(gitAgent)
		if (err == nil) != (template.Check() == nil) {
			t.Fatalf("validity depends on the agent: %v", err)
		}
		if mistake, ok := errors.AsType[*compiler.SyntaxError](err); ok && (mistake.Line < 1 || mistake.Line > 1+strings.Count(text, "\n")) {
			t.Fatalf("%v names a line that is not there", err)
		}
		if !strings.Contains(text, "{{") && !strings.Contains(text, "<!--") && got.Text != text {
			t.Fatalf("plain text became %q", got.Text)
		}
	})
}
