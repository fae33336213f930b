package ship_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer/ship"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
	"github.com/bloom/action/internal/work"
)

const (
	twoTasks = "tasks: [{id: a}, {id: b}]"
	branch   = "bloom/plan/default"
)

// notice returns the shipments so far, and the tasks that have yet to be shipped.
func notice(t *testing.T, c *testclone.Clone) ([]ledger.Shipment, []string) {
	t.Helper()
	c.Adopted()
	scratch.Must(t, ship.Advance(t.Context(), c.Project, land.Machine{Env: c.Env, Log: io.Discard}.Engine()))
	round, err := c.Adopted().Round()
	scratch.Must(t, err)
	pending, err := shipment.Pending(t.Context(), c.Project, c.Adopted(), round)
	scratch.Must(t, err)
	return round.Shipments, pending
}

func TestWorkThatIsCopiedBitByBitIsShippedByTheCommitThatCompletesIt(t *testing.T) {
	c := testclone.New(t, twoTasks)
	c.Land("a", "echo a >a")
	tip := c.Land("b", "echo b >b")

	c.Sh("echo a >a; git add a; git commit -qm Half")
	if shipments, pending := notice(t, c); len(shipments) > 0 || !slices.Equal(pending, []string{"a", "b"}) || c.Tip(branch) != tip {
		t.Fatalf("with half of the work on main, %+v is shipped and %v is pending", shipments, pending)
	}

	c.Sh("echo b >b; git add b; git commit -qm Whole")
	whole := c.Tip("main")
	c.Sh("echo later >b; git commit -qam Later; echo b >b; git commit -qam 'Whole again'")
	if shipments, pending := notice(t, c); len(shipments) != 1 || shipments[0].Commit != whole || len(pending) > 0 {
		t.Fatalf("%+v is shipped and %v is pending, want one shipment at %s", shipments, pending, whole)
	}
	if c.Tip(branch) != c.Tip("main") {
		t.Error("the plan's branch has not followed main")
	}
	if kept, err := c.Store().Work(shipment.WorkDir); err != nil || kept[shipment.WorkDir+"default/"+tip.Short()] != tip {
		t.Errorf("no ref has the commits that the branch had, only %v (%v)", kept, err)
	}
}

func TestABranchWithNewerWorkStaysWhereItIs(t *testing.T) {
	c := testclone.New(t, twoTasks)
	c.Land("a", "echo a >a")
	c.Sh("git merge -q --no-ff -m Ship " + branch)
	notice(t, c)
	tip := c.Land("b", "echo b >b")
	c.Sh("git commit -qm Later --allow-empty")
	if shipments, pending := notice(t, c); len(shipments) != 1 || !slices.Equal(pending, []string{"b"}) || c.Tip(branch) != tip {
		t.Errorf("%+v is shipped, %v is pending, and the branch has gone from %s to %s", shipments, pending, tip.Short(), c.Tip(branch).Short())
	}
}

func TestABranchThatIsCheckedOutDoesNotFollow(t *testing.T) {
	c := testclone.New(t, twoTasks)
	tip := c.Land("a", "echo a >a")
	c.Sh("git merge -q --no-ff -m Ship " + branch + "; git checkout -q " + branch)
	if shipments, _ := notice(t, c); len(shipments) != 1 || c.Tip(branch) != tip {
		t.Errorf("%+v is shipped, and the branch has gone from %s to %s", shipments, tip.Short(), c.Tip(branch).Short())
	}
}

// Merging such a branch changes nothing, just as it does once its work is shipped.
func TestWorkThatCancelsItselfOutIsNotTakenForShipped(t *testing.T) {
	c := testclone.New(t, twoTasks)
	c.Land("a", "echo a >a")
	c.Land("b", "rm a")
	c.Sh("touch other; git add other; git commit -qm Other")
	if shipments, pending := notice(t, c); len(shipments) > 0 || len(pending) != 2 {
		t.Errorf("%+v is shipped and %v is pending", shipments, pending)
	}
}

func TestAShipThatIsUndoneIsPendingAgainAndCanBeShippedAgain(t *testing.T) {
	for _, style := range []plan.LandStyle{plan.Merge, plan.Squash} {
		for name, test := range map[string]struct {
			person string
			undone bool
		}{
			"reset":         {"git reset -q --hard HEAD^", true},
			"revert":        {"git revert --no-edit -m 1 HEAD", true},
			"revert, twice": {"git revert --no-edit -m 1 HEAD; git revert --no-edit HEAD", false},
			"a new message": {"git commit -q --amend -m Reworded", false},
			"an edit of it": {"echo later >a; git commit -qam Later", false},
		} {
			t.Run(string(style)+"/"+name, func(t *testing.T) {
				c := testclone.New(t, "tasks: [{id: a}]")
				c.Land("a", "echo a >a")
				engine := land.Machine{Env: c.Env, Log: io.Discard}.Engine()
				_, err := ship.Ship(t.Context(), engine, ship.Request{Land: style})
				scratch.Must(t, err)
				c.Sh(test.person + "; touch mine; git add mine; git commit -qm Mine")
				if _, pending := notice(t, c); (len(pending) > 0) != test.undone {
					t.Fatalf("%v is pending", pending)
				}
				_, err = ship.Ship(t.Context(), engine, ship.Request{Land: style})
				scratch.Must(t, err)
				if _, pending := notice(t, c); len(pending) > 0 || c.Files("main") != "README a mine tasks.yaml" {
					t.Errorf("%v is pending, and main has %s", pending, c.Files("main"))
				}
			})
		}
	}
}

func TestAPullRequestIsNotOfferedWithACommitThatWasTakenBack(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}]")
	c.Sh("touch secret; git add secret; git commit -qm Oops")
	tip := c.Land("a", "echo a >a")
	scratch.Must(t, work.Observe(t.Context(), c.Home, "main", c.Tip("main")))
	c.Sh("git reset -q --hard HEAD~")
	_, err := ship.Ship(t.Context(), land.Machine{Env: c.Env, Log: io.Discard}.Engine(), ship.Request{Pull: true})
	if !strings.Contains(fmt.Sprint(err), "(Oops), which was taken off main and must not come back") || c.Tip(branch) != tip {
		t.Errorf("the branch has gone from %s to %s, and the error is %v", tip.Short(), c.Tip(branch).Short(), err)
	}
}
