package promptstore

import (
	"testing"

	"github.com/bloom/action/dynprompt"
)

func TestWhatLoosensAPrompt(t *testing.T) {
	scope := func(patterns ...string) dynprompt.Frontmatter { return dynprompt.Frontmatter{Scope: patterns} }
	for name, test := range map[string]struct {
		before, after dynprompt.Frontmatter
		loosens       bool
	}{
		"the same scope":       {scope("a", "!a/b"), scope("a", "!a/b"), false},
		"a first scope":        {scope(), scope("a"), false},
		"fewer patterns":       {scope("a", "b"), scope("b"), false},
		"another pattern":      {scope("a"), scope("a", "b"), true},
		"no scope":             {scope("a"), scope(), true},
		"no exception":         {scope("a", "!a/b"), scope("a"), true},
		"leaving the mode ask": {dynprompt.Frontmatter{Mode: "ask"}, dynprompt.Frontmatter{Mode: "edit"}, true},
		"an expiry":            {scope("a"), dynprompt.Frontmatter{Scope: []string{"a"}, ExpiresAfter: "2030-01-01"}, true},
	} {
		if how := loosening(test.before, test.after, true); (how != "") != test.loosens {
			t.Errorf("%s: got %q", name, how)
		}
	}
}
