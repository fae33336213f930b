package gitstate_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/simworld"
)

// slowNetwork reports that its first push has failed, and keeps it to deliver later.
type slowNetwork struct {
	git.Database
	inFlight []git.RefUpdate
}

func (n *slowNetwork) Push(ctx context.Context, remote string, updates []git.RefUpdate) error {
	if n.inFlight == nil {
		n.inFlight = updates
		return errors.New("timed out")
	}
	return n.Database.Push(ctx, remote, updates)
}

func TestALatePushDoesNotBringBackABrokenLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world := simworld.New(0)
		remote, options := world.NewRemote(), gitstate.Options{Remote: "origin"}
		process, ctx := world.Start(t.Context(), "runners")
		defer process.End()
		network := &slowNetwork{Database: world.NewClone(remote, 0).View(process)}
		holder, other := gitstate.New(network, options), gitstate.New(world.NewClone(remote, 0).View(process), options)
		lock, err := holder.Acquire(ctx, "main", gitstate.Runner{ID: "holder"}, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(other.Release(ctx, lock), network.Push(ctx, "origin", network.inFlight)); err != nil {
			t.Fatal(err)
		}
		if err := holder.Commit(ctx, gitstate.Change{Unlock: lock}); !errors.Is(err, gitstate.ErrLockLost) {
			t.Errorf("the holder of a broken lock got through the fence: %v", err)
		}
	})
}
