package issues

import (
	"strings"
	"testing"
)

func TestOnlyWhatTheForgeShowsReachesTheAgent(t *testing.T) {
	for markdown, want := range map[string]string{
		"Fix <!-- hidden --> it":                           "Fix  it",
		"<!--\r\nhidden\r\n\r\nhidden\r\n-->\r\nFix it":    "Fix it",
		"Fix it\n\n<!-- hidden\n\nnever closed":            "Fix it",
		"<details>\n<!-- hidden -->Fix it\n</details>":     "<details>\nFix it\n</details>",
		"- Fix\n  <!-- hidden -->\n- it":                   "- Fix\n  \n- it",
		"Keep `<!-- this -->`\n\n```\n<!-- this -->\n```":  "Keep `<!-- this -->`\n\n```\n<!-- this -->\n```",
		"<div>\n<!-- hidden\n\nhidden\n\n-->\n</div>\nFix": "<div>\n\n</div>\nFix",
	} {
		if got := visible(markdown); got != want {
			t.Errorf("%q gives %q, want %q", markdown, got, want)
		}
	}
}

func FuzzVisibleOnlyTakesOutComments(f *testing.F) {
	f.Add("a <!-- b --> c\n\n> <!-- d\n> e -->\n\n    <!-- f -->")
	f.Fuzz(func(t *testing.T, markdown string) {
		got, whole := visible(markdown), strings.TrimSpace(strings.ReplaceAll(markdown, "\r\n", "\n"))
		if len(got) > len(whole) || !strings.Contains(markdown, "<!--") && got != whole {
			t.Errorf("%q gives %q", markdown, got)
		}
	})
}
