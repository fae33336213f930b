package drafts

import (
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/work/change"
)

func TestNoWriterReplacesTextThatItHasNotSeen(t *testing.T) {
	store := Store(t.TempDir() + "/drafts")
	for _, step := range []struct{ previous, text, want string }{
		{"", "one", "one"},
		{"", "one", "one"}, // The reply was lost, and the page tries again.
		{"one", "two", "two"},
		{"one", "", "two"},
		{"one", "three", "three two"},
		{"two", "", "three"},
	} {
		draft := Draft{ID: "../a", Commit: git.Hash(strings.Repeat("a", 40)), Comment: change.Comment{Path: "a", Line: 1, Text: step.text}}
		_, err := store.Save(t.Context(), draft, step.previous)
		scratch.Must(t, err)
		all, err := store.All()
		scratch.Must(t, err)
		var texts []string
		for _, stored := range all {
			texts = append(texts, stored.Text)
		}
		if slices.Sort(texts); strings.Join(texts, " ") != step.want {
			t.Fatalf("after %+v the drafts are %q", step, texts)
		}
	}
	if err := store.Check([]string{"../a"}); !scratch.Says(err, "sent or discarded") {
		t.Errorf("a draft that is gone gives %v", err)
	}
	if _, err := store.Save(t.Context(), Draft{ID: "b", Commit: "--output=x", Comment: change.Comment{Path: "a", Line: 1}}, ""); !scratch.Says(err, "needs an id, a commit") {
		t.Errorf("a draft with no commit gives %v", err)
	}
}
