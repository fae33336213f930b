package prompts_test

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/prompts"
)

func TestCapabilityMappingMatchesTheCode(t *testing.T) {
	testedIn := map[string][]string{}
	for _, name := range prompts.CoreNames() {
		text, _ := prompts.Core(name)
		result, err := compiler.Template{Name: name, Text: text}.Compile(compiler.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, section := range result.Sections {
			testedIn[section.Condition] = append(testedIn[section.Condition], name+".md")
		}
	}
	var want strings.Builder
	for _, c := range compiler.AllCapabilities() {
		fmt.Fprintf(&want, "| `%s` | `@if %[1]s` | %s | %s |\n", c, c.Description(), cmp.Or(strings.Join(testedIn[string(c)], ", "), "none"))
	}
	page, err := os.ReadFile("core/CAPABILITY_MAPPING.md")
	if err != nil {
		t.Fatal(err)
	}
	if _, rows, _ := strings.Cut(string(page), "|---|\n"); rows != want.String() {
		t.Errorf("the rows of CAPABILITY_MAPPING.md should be:\n%s", &want)
	}
}
