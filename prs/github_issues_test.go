package prs

import (
	"errors"
	"slices"
	"testing"
	"time"
)

func TestTheBodyAtAMomentIsCertainOrUnknown(t *testing.T) {
	second := func(n int) time.Time { return time.Unix(int64(n), 0) }
	version := func(n int, text string) revision { return revision{EditedAt: second(n), Diff: &text} }
	deleted := version(5, "deleted")
	deleted.DeletedAt = new(second(30))
	for name, c := range map[string]struct {
		revisions []revision // newest first
		want      string
	}{
		"never edited":                       {nil, "now"},
		"edited before":                      {[]revision{version(9, "now"), version(1, "first")}, "now"},
		"edited after":                       {[]revision{version(11, "now"), version(5, "then"), version(1, "first")}, "then"},
		"opened in the same second":          {[]revision{version(11, "now"), version(10, "first")}, "first"},
		"edited in the same second":          {[]revision{version(10, "now"), version(1, "first")}, ""},
		"the original is not listed":         {[]revision{version(10, "now")}, ""},
		"two edits in one second":            {[]revision{version(11, "now"), version(5, "a"), version(5, "b")}, ""},
		"that revision was deleted":          {[]revision{version(11, "now"), deleted, version(1, "first")}, ""},
		"so many edits that some are missed": {append(slices.Repeat([]revision{version(11, "now")}, maxHistory-1), version(1, "first")), ""},
	} {
		history := issueHistory{Body: "now"}
		if len(c.revisions) > 0 {
			history.UserContentEdits.Nodes, history.LastEditedAt = c.revisions, &c.revisions[0].EditedAt
		}
		got, err := history.bodyAt(second(10))
		if got != c.want || errors.Is(err, ErrTextUnknown) != (c.want == "") {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, c.want)
		}
	}
}
