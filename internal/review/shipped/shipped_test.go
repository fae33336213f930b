package shipped_test

import (
	"slices"
	"testing"

	"github.com/bloom/action/internal/review/shipped"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

const (
	twoTasks = "tasks: [{id: a}, {id: b}]"
	branch   = "bloom/plan/default"
)

// notice returns the shipments so far, and the tasks that have yet to be shipped.
func notice(t *testing.T, c *testclone.Clone) ([]ledger.Shipment, []string) {
	t.Helper()
	round, err := shipped.Notice(t.Context(), c.Project, c.Adopted())
	scratch.Must(t, err)
	pending, err := shipped.Pending(t.Context(), c.Project, c.Adopted(), round)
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
	if kept, err := c.Store().Work(shipped.WorkDir); err != nil || kept[shipped.WorkDir+"default/"+tip.Short()] != tip {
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
