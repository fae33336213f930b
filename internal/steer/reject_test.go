package steer_test

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/steer/reject"
	"github.com/bloom/action/internal/steer/ship"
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
	result, err := command(c).Reject(t.Context(), steer.Rejection{Task: "a", DryRun: true})
	scratch.Must(t, err)
	if after := c.Sh("git for-each-ref"); strings.Join(result.Lines(), "\n") != strings.ReplaceAll(strings.Join(want, "\n"), ": ", ": would be ") || after != before {
		t.Fatalf("a dry run says %q, and turns the refs\n%s\ninto\n%s", result.Lines(), before, after)
	}

	result, err = command(c).Reject(t.Context(), steer.Rejection{Task: "a", Review: "Wrong"})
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
	_, err := command(c).Reject(t.Context(), steer.Rejection{Task: "a", Review: "Wrong"})
	if !scratch.Says(err, "in other commits than it landed with") || c.Tip(branch) != tip || c.Progress("a").Status != plan.Done {
		t.Errorf("rejecting gives %v, and a is %s", err, c.Progress("a").Status)
	}
	if locks, err := c.Store().Locks(); len(locks) > 0 || err != nil {
		t.Errorf("%d locks are left (%v)", len(locks), err)
	}
}

func command(c *testclone.Clone) steer.Command {
	return steer.Command{Project: c.Project, Log: io.Discard}
}

func TestARejectionThatWasCutShortIsFinishedWhereverItsTargetIs(t *testing.T) {
	for name, meanwhile := range map[string]string{"before the move": "", "after the move": "Revert", "before a person's commit": "Theirs"} {
		t.Run(name, func(t *testing.T) {
			c := testclone.New(t, "tasks: [{id: a}]")
			landed := c.Land("a", "touch a")
			commits := map[string]string{
				"":       string(landed),
				"Revert": c.Sh("git commit-tree -m Revert -m 'Bloom-Rejected: default/a' -p " + branch + " main^{tree}"),
				"Theirs": c.Sh("git commit-tree -m Theirs -p " + branch + " " + branch + "^{tree}"),
			}
			request, err := reject.Request(c.Adopted(), ledger.Rejection{Task: "a", Review: "Wrong"})
			scratch.Must(t, err)
			c.Record(request, &ledger.BeginMove{OnPlan: request.OnPlan, Move: ledger.Move{
				Branch: branch, From: landed, To: git.Hash(commits["Revert"]), Lock: "gone",
				Reopens: []*ledger.Reopen{{Key: c.Key("a"), Rejection: request.ID, Landed: landed, Review: "Wrong"}},
			}})
			c.Sh("git branch -f " + branch + " " + commits[meanwhile])
			pending := steer.Pending{Project: c.Project, Engine: land.Machine{Env: c.Env, Log: io.Discard}.Engine()}
			scratch.Must(t, pending.Do(t.Context(), request.ID))
			round, err := c.Adopted().Round()
			scratch.Must(t, err)
			c.Sh("git merge-base --is-ancestor " + commits[meanwhile] + " " + branch)
			if p := c.Progress("a"); c.Files(branch) != "README tasks.yaml" || p.Status != plan.Ready || len(p.Notes) != 1 || len(round.Moves)+len(round.Rejections) > 0 {
				t.Errorf("the target has %s, a is %s with the notes %v, and the round is %+v", c.Files(branch), p.Status, p.Notes, round)
			}
		})
	}
}

func TestAnAgentMayNotMoveThePlansBranches(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}]")
	c.Land("a", "touch a")
	c.Attempt = ledger.Holder{Key: c.Key("a"), Attempt: "a-1"}
	_, rejectErr := command(c).Reject(t.Context(), steer.Rejection{Task: "a", Review: "Wrong"})
	_, shipErr := command(c).Ship(t.Context(), ship.Request{})
	_, catchUpErr := command(c).CatchUp(t.Context())
	_, _, closeErr := command(c).Close(t.Context())
	for _, err := range []error{rejectErr, shipErr, catchUpErr, closeErr} {
		if !scratch.Says(err, "is for people") {
			t.Errorf("the command gives %v", err)
		}
	}
}
