// Package land is the one way in which Bloom moves a branch. A transaction takes the branches' merge
// locks, keeps them while the new commits are verified, and then moves each branch and records that
// it moved, in an order that is safe against a crash at any point and a holder that wakes too late.
//
// Landing tasks, rejecting, catching up and shipping all use it. It decides nothing about what to merge.
package land

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/work/job"
)

// Target is a branch in one repository.
type Target struct {
	Store  *gitstate.Store
	Branch string
}

// Manager begins one runner's transactions. It is safe for concurrent use.
type Manager struct {
	Runner job.Runner
	// Dead reports whether a runner is known to have ended.
	Dead func(gitstate.Runner) bool
	// Changes returns a channel that receives when a process on this machine changes a store's refs.
	Changes func(context.Context, *gitstate.Store) <-chan struct{}

	// turns lets one of the runner's transactions at a time ask for a target's lock. A lock
	// in the runner's name that none of them holds was therefore left behind, and can be broken.
	turns sync.Map // Target → chan struct{}
}

// Txn is a transaction. It is not safe for concurrent use.
type Txn struct {
	*Manager
	// task names the task in the events about locks. It is empty for work on a plan as a whole.
	task string
	held []*hold
}

// Begin returns a transaction that holds no lock yet. End it with [Txn.Unlock] or [Txn.Abandon].
func (m *Manager) Begin(task string) *Txn { return &Txn{Manager: m, task: task} }

// Move is one branch's part of a transaction.
type Move struct {
	Target
	// Change is made in the target's repository. Unless By is set, it has the branch's move among its own.
	Change gitstate.Change
	// By moves the branch in a way that cannot share an update with the lock, as a checkout or a forge does.
	By func() error
	// Record is what the plan's state says of the move. It is nil if the state says nothing.
	Record Record
	// Conditions change nothing. If one of them is refused, the branch does not move.
	Conditions []gitstate.Op
}

// Record is the operations that record a move in the plan's state.
type Record interface {
	// Intent announces a move that is about to be made under a lock, so that [Settle] can find out how it ended.
	Intent(branch, lock string) []gitstate.Op
	// Result records the move. announced says that its intent has been recorded.
	Result(announced bool) []gitstate.Op
}

// Verify calls check while it keeps the transaction's locks alive. If one is lost, it stops check and returns [gitstate.ErrLockLost].
func (t *Txn) Verify(ctx context.Context, check func(context.Context) error) error {
	locked, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	held := slices.Clone(t.held)
	defer job.Every(locked, t.Runner.Heartbeat(), func(context.Context) {
		for _, h := range held {
			// A renewal that is cut short would be in doubt, so it does not stop with the ticker.
			if err := h.Store.Renew(locked, h.lock, t.Runner.Lease); errors.Is(err, gitstate.ErrLockLost) {
				lose(err)
			}
		}
	})()
	err := check(locked)
	if cause := context.Cause(locked); err != nil && errors.Is(cause, gitstate.ErrLockLost) {
		return cause
	}
	return err
}

// Commit makes the moves in order, and gives up the lock of each branch that has moved. A branch moves only
// if the transaction still has all its locks in that repository. After [gitstate.ErrUnreachable]
// a move may or may not have happened, and only [Settle] can tell.
func (t *Txn) Commit(ctx context.Context, moves ...Move) error {
	for _, move := range moves {
		h := t.holdOf(move.Target)
		if h == nil {
			return fmt.Errorf("%s: %w", move.Branch, gitstate.ErrLockLost)
		}
		move.Change.Unlock, move.Change.Lease = h.lock, t.Runner.Lease
		for _, other := range t.held {
			if other != h && other.Store == h.Store {
				move.Change.Renew = append(move.Change.Renew, other.lock)
			}
		}
		if err := t.commit(ctx, move); err != nil {
			return err
		}
		t.forget(h)
	}
	return nil
}

func (t *Txn) commit(ctx context.Context, move Move) error {
	state := t.Runner.State
	if move.Record == nil {
		return t.moveBranch(ctx, move)
	}
	if state == move.Store && move.By == nil { // The branch, its lock and the record all change in one update.
		move.Change.Ops = slices.Concat(move.Conditions, move.Record.Result(false), move.Change.Ops)
		return state.Commit(ctx, move.Change)
	}
	if err := t.Runner.Commit(ctx, slices.Concat(move.Conditions, move.Record.Intent(move.Branch, move.Change.Unlock.ID))...); err != nil {
		return err
	}
	if err := t.moveBranch(ctx, move); err != nil {
		return err
	}
	return t.Runner.Commit(ctx, move.Record.Result(true)...)
}

func (t *Txn) moveBranch(ctx context.Context, move Move) error {
	if move.By == nil {
		return move.Store.Commit(ctx, move.Change)
	}
	renewal := gitstate.Change{Renew: append(move.Change.Renew, move.Change.Unlock), Lease: move.Change.Lease}
	if err := move.Store.Commit(ctx, renewal); err != nil {
		return err
	}
	if err := move.By(); err != nil {
		return err
	}
	move.Change.Renew = nil
	err := move.Store.Commit(ctx, move.Change)
	if errors.Is(err, gitstate.ErrLockLost) { // Losing the lock no longer matters, since the branch has moved.
		move.Change.Unlock = nil
		return move.Store.Commit(ctx, move.Change)
	}
	return err
}
