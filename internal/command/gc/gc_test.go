package gc_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/bloom/action/internal/command/gc"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
	"github.com/bloom/action/internal/work/worktree"
)

func collect(t *testing.T, c *testclone.Clone, dryRun bool) *gc.Result {
	t.Helper()
	result, err := gc.Collect(t.Context(), c.Project, dryRun)
	scratch.Must(t, err)
	return result
}

// names returns the last part of each item's name.
func names(items []gc.Item) (list []string) {
	for _, item := range items {
		list = append(list, filepath.Base(item.Name))
	}
	return list
}

func TestABranchGoesOnlyIfItIsBloomsAndHasLandedAndNobodyNeedsIt(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: done}, {id: waiting, base_branch: bloom/task/default/base}]")
	c.Land("done", "touch done")
	c.Sh(`for name in users bloom/task/default/base bloom/task/default/waiting bloom/task/default/removed; do git branch $name; done
		git branch bloom/task/default/unlanded $(git commit-tree -m Unlanded -p main main^{tree})
		git checkout -qb bloom/task/default/checked-out`)
	const list = "git branch --format='%(refname:lstrip=-1)'"

	before := c.Sh(list)
	foretold := collect(t, c, true)
	if after := c.Sh(list); after != before {
		t.Errorf("a dry run leaves only\n%s", after)
	}
	result := collect(t, c, false)
	if left := c.Sh(list); left != "default\nbase\nchecked-out\nunlanded\nwaiting\nmain\nusers" {
		t.Errorf("the branches that are left are\n%s", left)
	}
	if !slices.Equal(names(result.Removed), []string{"done", "removed"}) || !slices.Equal(names(result.Kept), []string{"unlanded"}) || !reflect.DeepEqual(result, foretold) {
		t.Errorf("it reports %+v, and the dry run %+v", result, foretold)
	}
}

func TestAFinishedPlansBranchStaysUntilItIsShipped(t *testing.T) {
	const branch = "bloom/plan/default"
	c := testclone.New(t, "tasks: [{id: a}]")
	c.Land("a", "touch a")
	if collect(t, c, false); c.Tip(branch) == "" {
		t.Fatal("the only branch with the work is gone")
	}
	c.Sh("git merge -q " + branch)
	if result := collect(t, c, false); c.Tip(branch) != "" {
		t.Errorf("the shipped branch stays: %+v", result)
	}
}

func TestAWorktreeGoesOnlyIfNothingWouldBeLost(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: waiting}]")
	trees := map[string]struct {
		script string
		stays  bool
	}{
		"clean":     {"", false},
		"waiting":   {"", true},
		"untracked": {"touch new", true},
		"committed": {"git commit -qm Own --allow-empty", true},
		"damaged":   {"echo nonsense >../.git-dirs/damaged/bloom-state.json", true},
	}
	for id, test := range trees {
		tree, err := c.Env.Pool.New(t.Context(), c.Home, worktree.Checkout{Path: c.Home.WorktreeDir(c.Key(id)), Branch: id, Commit: c.Tip("main")})
		scratch.Must(t, err)
		scratch.Sh(t, tree.Top, test.script)
	}
	result := collect(t, c, false)
	for id, test := range trees {
		if _, err := os.Stat(filepath.Join(c.Home.WorktreeDir(c.Key(id)), "README")); (err == nil) != test.stays {
			t.Errorf("the tree %s stays: %v", id, err == nil)
		}
	}
	if kept := names(result.Kept); !slices.Equal(kept, []string{"committed", "damaged", "untracked"}) {
		t.Errorf("it lists %v as kept", kept)
	}
}

func TestOnlyALockThatHasExpiredIsBroken(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}]")
	for target, lease := range map[string]time.Duration{"held": time.Hour, "expired": -time.Hour} {
		_, err := c.Store().Acquire(t.Context(), target, c.Env.Self, lease)
		scratch.Must(t, err)
	}
	collect(t, c, false)
	if locks, err := c.Store().Locks(); err != nil || len(locks) != 1 || locks[0].Target != "held" {
		t.Errorf("the locks that are left are %+v (%v)", locks, err)
	}
}
