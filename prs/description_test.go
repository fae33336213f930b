package prs

import (
	"strings"
	"testing"
)

func TestADescriptionKeepsWhatPeopleWrite(t *testing.T) {
	for _, c := range []struct{ name, earlier, ours, theirs, want string }{
		{"untouched", "a||b", "x||b|c", "a||b", "x||b|c"},
		{"a line below one that is replaced", "a||b", "x||b", "a|Closes #7||b", "x|Closes #7||b"},
		{"lines around it", "a||b", "a||c", "@ann ![x](y)|a||b|end", "@ann ![x](y)|a||c|end"},
		{"a ticked box", "a|- [ ] d|b", "x|- [ ] d|y", "a|- [x] d|b", "x|- [x] d|y"},
		{"both change a line", "a||b", "x||y", "mine||b", "mine||y"},
		{"a deleted line", "a|b|c", "a|b|c|d", "a|c", "a|c|d"},
		{"all rewritten", "a||b", "a||n|b", "mine||too", "mine||too"},
		{"saved by a browser", "a|b", "a|c", "a\r|b", "a\r|c"},
		{"written, and not recorded", "a|b", "a|b|c", "a|b|c", "a|b|c"},
	} {
		text := func(lines string) string { return strings.ReplaceAll(lines, "|", "\n") }
		if got := mergeLines(lineIDs(strings.Split(c.earlier, "|")), text(c.ours), text(c.theirs)); got != text(c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, text(c.want))
		}
	}
}
