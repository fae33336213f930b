package shipment_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

func TestWhatPeopleDoWithGitDecidesWhatHasShipped(t *testing.T) {
	const (
		squash = "git merge -q --squash bloom/plan/default; git commit -qm Squash"
		revert = "git revert --no-edit HEAD"
	)
	type step struct{ script, pending string }
	for name, steps := range map[string][]step{
		"a merge that is reset":     {{"git merge -q --no-ff -m Merge bloom/plan/default", ""}, {"git reset -q --hard HEAD~", "a b"}},
		"a squash that is reverted": {{squash, ""}, {revert, "a b"}, {revert, ""}},
		"a squash that is reworded": {{squash, ""}, {"git commit -q --amend -m Other", ""}},
		"a copy of one file":        {{"git checkout -q bloom/plan/default -- a; git commit -qm Part", "a b"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := testclone.New(t, "tasks: [{id: a}, {id: b}]\n")
			c.Land("a", "echo a >a")
			c.Land("b", "echo b >b")
			for _, step := range append([]step{{"true", "a b"}}, steps...) {
				c.Sh(step.script)
				round, err := shipment.Record(t.Context(), c.Project, c.Adopted())
				scratch.Must(t, err)
				pending, err := shipment.Pending(t.Context(), c.Project, c.Adopted(), round)
				if got := strings.Join(pending, " "); got != step.pending || err != nil {
					t.Fatalf("after %q, %q has yet to ship, want %q: %v", step.script, got, step.pending, err)
				}
			}
		})
	}
}

func TestALandingThatWasOnlyAnnouncedShipsIfTheBranchHasIt(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: moved}, {id: stopped}]\n")
	const target = "bloom/plan/default"
	announce := func(id string) git.Hash {
		holder, w := c.Seal(id, "touch "+id)
		landing := ledger.Landing{Target: target, Lock: "lost", Result: &ledger.Landed{Target: target, Commit: w.Tip}}
		scratch.Must(t, c.Store().Do(t.Context(), &ledger.BeginLanding{Holder: holder, Commit: w.Tip, Landing: landing}))
		return w.Tip
	}
	tip := announce("moved")
	announce("stopped")
	shipped, err := shipment.Of(t.Context(), c.Home, c.Adopted(), &ledger.Round{}, []int{0, 1}, ledger.Shipment{Branch: target, Tip: tip})
	if !maps.Equal(shipped.Tasks, map[string]git.Hash{"moved": tip}) || err != nil {
		t.Errorf("the shipment has %v: %v", shipped.Tasks, err)
	}
}
