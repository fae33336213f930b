package shellquote_test

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bloom/action/internal/testkit/property"
	"github.com/bloom/action/internal/text/shellquote"
)

func TestShellReadsWordsBack(t *testing.T) {
	word := rapid.StringOf(rapid.RuneFrom([]rune("a1-=/ '\"\\$`!*?~#;&|<>(){}[]\n\té")))
	property.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(word, 1, 20).Draw(t, "words")
		got, err := exec.Command("sh", "-c", `printf '%s\0' `+shellquote.Join(words...)).Output()
		if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(got) != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}
