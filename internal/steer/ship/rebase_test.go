package ship

import (
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// commits reads a history, oldest first: a1 and a2 are landings of the task a, -a takes that out, ^ is a catch-up and me a person's commit.
func commits(history string) (list []git.Commit) {
	for name := range strings.FieldsSeq(history) {
		message := name
		switch {
		case name == "^":
			message = git.WithTrailer(name, land.CatchUpTrailer+": main")
		case name[0] == '-':
			message = git.WithTrailer(name, ledger.RejectedTrailer+": p/"+name[1:])
		case name != "me":
			message = git.WithTrailer(name, ledger.TaskTrailer+": p/"+name[:1])
		}
		list = append(list, git.Commit{Message: message})
	}
	return list
}

func subjects(list []git.Commit) string {
	var names []string
	for _, c := range list {
		names = append(names, c.Subject())
	}
	return strings.Join(names, " ")
}

func TestOnlyWhatATaskLandedAfterItsLastRejectionIsReplayed(t *testing.T) {
	for history, want := range map[string]string{
		"a1 me ^ b1":     "a1 me b1",
		"a1 a2 b1 -a":    "b1",
		"me a1 -a a2":    "me a2",
		"a1 -a a2 -a a3": "a3",
	} {
		newestFirst := commits(history)
		slices.Reverse(newestFirst)
		if got := subjects(withoutRejected(newestFirst)); got != want {
			t.Errorf("of %q it keeps %q, want %q", history, got, want)
		}
	}
}

func TestATasksCommitsAreGroupedAndAPersonsAreNot(t *testing.T) {
	for gather, want := range map[bool]string{true: "a1 a2 a3, me, me, b1", false: "a1 a2, me, me, b1, a3"} {
		var groups []string
		for _, group := range groupByTask(commits("a1 a2 me me b1 a3"), gather) {
			groups = append(groups, subjects(group))
		}
		if got := strings.Join(groups, ", "); got != want {
			t.Errorf("with gather %v the groups are %q, want %q", gather, got, want)
		}
	}
}
