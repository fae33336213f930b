package repos

import "testing"

func TestATemplateIsFilledUnderTheHeadingsThatAsk(t *testing.T) {
	for template, want := range map[string]string{
		"## What and why\n<!-- Say it -->\n\n## How to test":             "## What and why\n\nSUMMARY\n\n## How to test\n\nPASSED",
		"## Describe your tests\r\n## What this PR does\r\n":             "## Describe your tests\n\nPASSED\n\n## What this PR does\n\nSUMMARY",
		"## What is the current behavior?\n## What is the new behavior?": "## What is the current behavior?\n## What is the new behavior?\n\nSUMMARY",
		"## What type of change?\n- [ ] Fix":                             "SUMMARY\n\n## What type of change?\n- [ ] Fix",
		"## What?\n## Summary":                                           "## What?\n\nSUMMARY\n\n## Summary",
	} {
		if got := inTemplate(template, "SUMMARY", []string{"PASSED"}); got != want+"\n\n## From Bloom\n\n" {
			t.Errorf("%q is filled as %q, want %q", template, got, want)
		}
	}
	if got := inTemplate("", "SUMMARY", []string{"PASSED"}); got != "SUMMARY\n\n" {
		t.Errorf("with no template: %q", got)
	}
}
