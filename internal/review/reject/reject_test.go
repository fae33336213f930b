package reject_test

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/review/reject"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

const branch = "bloom/plan/default"

func TestRejectingTakesOutDependentsAndLeavesTheWorkBetweenThem(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}, {id: other}, {id: b, depends_on: [a]}, {id: unstarted, depends_on: [b]}]")
	c.Land("a", "echo a >shared")
	c.Land("other", "touch other")
	c.Land("b", "echo b >shared") // So a can be undone only after b.
	want := []string{"a: taken off " + branch + ", and reopened", "b: taken off " + branch + ", and reopened"}

	before := c.Sh("git for-each-ref")
	result, err := reject.Reject(t.Context(), c.Project, reject.Request{Task: "a", DryRun: true}, io.Discard)
	scratch.Must(t, err)
	if after := c.Sh("git for-each-ref"); !slices.Equal(result.Lines(), want) || after != before {
		t.Fatalf("a dry run says %q, and turns the refs\n%s\ninto\n%s", result.Lines(), before, after)
	}

	result, err = reject.Reject(t.Context(), c.Project, reject.Request{Task: "a", Review: "Wrong"}, io.Discard)
	scratch.Must(t, err)
	if files := c.Files(branch); !slices.Equal(result.Lines(), want) || files != "README other tasks.yaml" {
		t.Errorf("it says %q, and leaves %s", result.Lines(), files)
	}
	for id, done := range map[string]bool{"a": false, "b": false, "other": true} {
		if status := c.Progress(id).Status; (status == plan.Done) != done {
			t.Errorf("%s is %s", id, status)
		}
	}
	redo, err := c.Work("a").Saved(c.Progress("a"))
	scratch.Must(t, err)
	if got := c.Sh("git rev-parse " + string(redo) + "^; git show " + string(redo) + ":shared"); got != string(c.Tip(branch))+"\na" {
		t.Errorf("a does not go on from its old change on top of the target, but from\n%s", got)
	}
}

func TestWorkIsNotTakenOffARewrittenTarget(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}]")
	c.Land("a", "touch a")
	c.Sh("git branch -f " + branch + " $(git commit-tree -m Squashed -p main " + branch + "^{tree})")
	tip := c.Tip(branch)
	_, err := reject.Reject(t.Context(), c.Project, reject.Request{Task: "a", Review: "Wrong"}, io.Discard)
	if !scratch.Says(err, "its history was rewritten") || c.Tip(branch) != tip || c.Progress("a").Status != plan.Done {
		t.Errorf("rejecting gives %v, and a is %s", err, c.Progress("a").Status)
	}
	if locks, err := c.Store().Locks(); len(locks) > 0 || err != nil {
		t.Errorf("%d locks are left (%v)", len(locks), err)
	}
}

func TestARejectionThatWasCutShortIsFinishedUnlessItsTargetHasMovedOn(t *testing.T) {
	for _, test := range []struct {
		name string
		// meanwhile is the subject of the commit that the target is at when the rejection is found, and afterwards that of its tip in the end.
		meanwhile, afterwards string
		reopened              bool
	}{
		{"before the move", "Merge a", "Revert", true},
		{"after the move", "Revert", "Revert", true},
		{"before a person's commit", "Theirs", "Theirs", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := testclone.New(t, "tasks: [{id: a}]")
			landed := c.Land("a", "touch a")
			commits := map[string]git.Hash{"Merge a": landed}
			for _, subject := range []string{"Revert", "Theirs"} {
				commits[subject] = git.Hash(c.Sh("git commit-tree -m " + subject + " -p " + branch + " main^{tree}"))
			}
			c.Record(&ledger.PlanRemovals{OnPlan: ledger.OnPlan{Plan: "default"}, Removals: []ledger.Removal{{
				Branch: branch, From: landed, To: commits["Revert"], Reopens: []*ledger.Reopen{{Key: c.Key("a"), Landed: landed, Review: "Wrong"}},
			}}})
			c.Sh("git branch -f " + branch + " " + string(commits[test.meanwhile]))

			scratch.Must(t, reject.Finish(t.Context(), c.Project))
			round, err := c.Adopted().Round()
			scratch.Must(t, err)
			p := c.Progress("a")
			if c.Tip(branch) != commits[test.afterwards] || (p.Status != plan.Done) != test.reopened || len(round.Removals) > 0 {
				t.Errorf("the target is at %s of %v, a is %s, and %d removals are left", c.Tip(branch), commits, p.Status, len(round.Removals))
			}
			if warned := strings.Contains(strings.Join(p.WarningTexts(), ""), "reject again"); warned == test.reopened {
				t.Errorf("the warnings are %q", p.WarningTexts())
			}
		})
	}
}
