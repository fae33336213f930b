package compiler_test

import (
	"testing"

	"github.com/bloom/action/compiler"
)

func TestFillChangesOnlyTheGivenVariables(t *testing.T) {
	for text, want := range map[string]string{
		"{{a}} and {{b}}":   "{{a}}! and {{b}}",
		"{{{a}}} { {{ a }}": "{{{a}}!} { {{ a }}",
		`\{{a}} \\{{a}}`:    `\{{a}} \{{a}}!`,
		"<!-- @if supportsGit -->{{a}}<!-- @endif -->": "<!-- @if supportsGit -->{{a}}!<!-- @endif -->",
	} {
		if got := (compiler.Template{Text: text}).Fill(map[string]string{"a": "{{a}}!"}); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
