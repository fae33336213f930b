package brief

import "testing"

func TestATemplateThatNobodyHasFilledInIsBlank(t *testing.T) {
	for text, want := range map[string]bool{
		"": true,
		"# Goals\r\n\r\n<!-- Say what\nyou want. -->\n## Risks\n": true,
		"# Goals\n<!-- never closed\ntext":                        true,
		"# Goals\nBe fast.\n":                                     false,
		"<!-- a --> Be fast. <!-- b -->":                          false,
	} {
		if Blank(text) != want {
			t.Errorf("Blank(%q) is %v", text, !want)
		}
	}
}
