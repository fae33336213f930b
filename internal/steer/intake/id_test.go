package intake

import (
	"slices"
	"strings"
	"testing"
)

func TestAnIDIsMadeOfTheFirstWords(t *testing.T) {
	for text, want := range map[string]string{
		"Fix the login page\nIt is slow": "fix-login-page",
		"Don't crash on Ünïcode!":        "dont-crash-on-unicode",
		"--force ../../x.lock":           "force-x-lock",
		"ログインを直す":                        "task",
		strings.Repeat("x", 99):          strings.Repeat("x", maxID),
		strings.Repeat("word ", 99):      "word-word-word-word-word-word",
	} {
		if got := idFor(text, "task"); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestATakenIDGetsANumber(t *testing.T) {
	got, err := freeID("fix", func(id string) (bool, error) { return slices.Contains([]string{"fix", "fix-2"}, id), nil })
	if got != "fix-3" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
