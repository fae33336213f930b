package why_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
	"github.com/bloom/action/internal/view/why"
)

func TestLinesAreTracedThroughASquashToTheirTasks(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}, {id: b}]")
	// The same text from two tasks can be told apart only by where it is.
	c.Land("a", `printf 'same\nof a\n' >>README`)
	c.Land("b", `printf 'of b\nsame\n' >>README`)
	c.Sh("git merge -q --squash bloom/plan/default; git commit -qm Squashed; echo uncommitted >>README")

	origins, err := why.Of(t.Context(), c.Workspace, c.Home.Repo, "README", 0)
	scratch.Must(t, err)
	var got []string
	for _, origin := range origins {
		who := "commit " + origin.Subject
		if origin.Task != nil {
			who = "task " + origin.Task.ID
		}
		got = append(got, fmt.Sprint(origin.Lines, " ", who))
	}
	if want := []string{"[1] commit Start", "[2 3] task a", "[4 5] task b", "[6] commit "}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := why.Of(t.Context(), c.Workspace, c.Home.Repo, "README", 7); !scratch.Says(err, "has only 6 lines") {
		t.Errorf("a line beyond the end gives %v", err)
	}
}
