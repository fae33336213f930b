package target_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/review/target"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

func TestAMoveNeverUndoesWhatAPersonDidAfterTheLockWasTaken(t *testing.T) {
	for name, test := range map[string]struct{ branch, person, refusal string }{
		"a branch that was reset":   {"other", "git branch -f other main^", "somebody else got there first"},
		"a checkout that was reset": {"main", "git reset -q --hard main^", "somebody else got there first"},
		"an edit in the checkout":   {"main", "echo edit >README", "commit or stash"},
	} {
		t.Run(name, func(t *testing.T) {
			c := testclone.New(t, "tasks: [{id: a}]")
			c.Sh("git commit -qm Second --allow-empty; git branch other; git checkout -qb next; echo next >README; git commit -qam Next; git checkout -q main")
			finish := gitstate.Change{Ops: []gitstate.Op{&ledger.SetStatus{Key: c.Key("a"), Status: plan.Done}}}
			session := target.Open(c.Project, io.Discard)
			defer session.Close(t.Context())
			locked, err := session.Lock(t.Context(), c.Home, test.branch)
			scratch.Must(t, err)
			c.Sh(test.person)
			theirs := c.Tip(test.branch)

			if err := locked.Move(t.Context(), c.Tip("next"), finish); !scratch.Says(err, test.refusal) {
				t.Errorf("moving gives %v", err)
			}
			lock, err := c.Store().Lock(test.branch)
			if c.Tip(test.branch) != theirs || c.Progress("a").Status == plan.Done || lock != nil || err != nil {
				t.Errorf("the branch has gone from %s to %s, a is %s, and the lock is %v (%v)", theirs, c.Tip(test.branch), c.Progress("a").Status, lock, err)
			}
		})
	}
}

// cancelOnWrite is a log that ends a wait as soon as that is announced.
type cancelOnWrite context.CancelFunc

func (cancel cancelOnWrite) Write(text []byte) (int, error) {
	cancel()
	return len(text), nil
}

func TestALockIsWaitedForUnlessItHasExpired(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}]")
	for branch, test := range map[string]struct {
		lease time.Duration
		want  error
	}{"held": {time.Hour, context.Canceled}, "expired": {-time.Hour, nil}} {
		_, err := c.Store().Acquire(t.Context(), branch, c.Env.Self, test.lease)
		scratch.Must(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		session := target.Open(c.Project, cancelOnWrite(cancel))
		if _, err := session.Lock(ctx, c.Home, branch); !errors.Is(err, test.want) {
			t.Errorf("locking %s gives %v", branch, err)
		}
		session.Close(t.Context())
	}
	if locks, err := c.Store().Locks(); err != nil || len(locks) != 1 || locks[0].Target != "held" {
		t.Errorf("the locks that are left are %+v (%v)", locks, err)
	}
}
