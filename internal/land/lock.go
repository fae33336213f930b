package land

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/system/proc"
)

// hold is a merge lock that a transaction has.
type hold struct {
	Target
	lock *gitstate.Lock
}

// Holds reports whether the transaction has a target's lock, as far as it knows.
func (t *Txn) Holds(target Target) bool { return t.holdOf(target) != nil }

func (t *Txn) holdOf(target Target) *hold {
	if i := slices.IndexFunc(t.held, func(h *hold) bool { return h.Target == target }); i >= 0 {
		return t.held[i]
	}
	return nil
}

// Lock waits for a target's merge lock, unless the transaction has it already. While another holder
// has the lock, it calls stillWanted after each look, and gives up with that function's error.
func (t *Txn) Lock(ctx context.Context, target Target, stillWanted func(context.Context) error) error {
	if t.Holds(target) {
		return nil
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case t.turn(target) <- struct{}{}:
	}
	lock, err := t.waitForLock(ctx, target, stillWanted)
	if err != nil {
		<-t.turn(target)
		return err
	}
	t.held = append(t.held, &hold{target, lock})
	return nil
}

// TryLock is [Txn.Lock] for a move that can as well be made later. It returns [gitstate.ErrLocked] in place of waiting.
func (t *Txn) TryLock(ctx context.Context, target Target) error {
	if len(t.turn(target)) > 0 {
		return gitstate.ErrLocked
	}
	return t.Lock(ctx, target, func(context.Context) error { return gitstate.ErrLocked })
}

func (m *Manager) turn(target Target) chan struct{} {
	turn, _ := m.turns.LoadOrStore(target, make(chan struct{}, 1))
	return turn.(chan struct{})
}

func (t *Txn) waitForLock(ctx context.Context, target Target, stillWanted func(context.Context) error) (*gitstate.Lock, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var released <-chan struct{}
	waiting := false
	for pause := 50 * time.Millisecond; ; pause = max(pause, min(2*pause, time.Second)) {
		lock, broken, err := t.acquire(ctx, target, waiting)
		switch {
		case err == nil:
			t.tell(event.MergeLockAcquired, lock)
			return lock, nil
		case !errors.Is(err, gitstate.ErrLocked):
			return nil, err
		case broken:
			t.tell(event.MergeLockTimeout, lock)
			continue
		case !waiting:
			waiting = true
			t.tell(event.MergeLockWaiting, cmp.Or(lock, &gitstate.Lock{Target: target.Branch}))
			if !target.Store.Shared() { // A remote announces nothing, and can only be asked again.
				released = t.Changes(ctx, target.Store)
				continue
			}
			pause = target.Store.PollInterval()
			if err := t.pushQueued(ctx, target); err != nil {
				return nil, err
			}
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-released:
		case <-time.After(pause/2 + rand.N(pause)):
		}
		if err := target.Store.FetchUnlessNewer(ctx, pause/2); err != nil {
			return nil, err
		}
		if err := stillWanted(ctx); err != nil {
			return nil, err
		}
	}
}

func (t *Txn) tell(what event.Type, lock *gitstate.Lock) {
	t.Runner.Events(event.Event{Type: what, Task: t.task, Target: lock.Target, Message: proc.ID{Host: lock.Holder.Host}.Hostname()})
}

// acquire takes a target's lock. If another holder has it, that lock is returned with [gitstate.ErrLocked], after
// being broken if it is abandoned. upToDate spares the remote a question about a lock that has just been seen there.
func (t *Txn) acquire(ctx context.Context, target Target, upToDate bool) (lock *gitstate.Lock, broken bool, err error) {
	if lock, err = target.Store.Lock(target.Branch); upToDate && err == nil && lock != nil && !t.leftBehind(lock) {
		return lock, false, gitstate.ErrLocked
	}
	if lock, err = target.Store.Acquire(ctx, target.Branch, t.Runner.Self, t.Runner.Lease); !errors.Is(err, gitstate.ErrLocked) {
		return lock, false, err
	}
	other, readErr := target.Store.Lock(target.Branch)
	if readErr != nil || other == nil || !t.leftBehind(other) {
		return other, false, cmp.Or(readErr, err)
	}
	return other, true, cmp.Or(target.Store.Break(ctx, other), err)
}

// leftBehind reports whether nobody holds a lock. The caller has the target's turn, so no other transaction of this runner can.
func (t *Txn) leftBehind(lock *gitstate.Lock) bool {
	return lock.Holder.ID == t.Runner.Self.ID || t.Dead(lock.Holder) || !lock.Expires.After(t.Runner.Now())
}

// pushQueued lets the lock's holder see this runner's sealed work, which it may then land together with its own.
func (t *Txn) pushQueued(ctx context.Context, target Target) error {
	queued, err := t.Runner.State.Queued()
	if len(queued) == 0 || target.Store != t.Runner.State {
		return err
	}
	return t.Runner.State.Sync(ctx)
}

// Unlock gives up the locks that the transaction still has. It can take them again afterwards.
func (t *Txn) Unlock(ctx context.Context) error {
	defer t.Abandon()
	var errs []error
	for _, h := range t.held {
		errs = append(errs, h.Store.Release(ctx, h.lock))
	}
	return errors.Join(errs...)
}

// Abandon forgets the transaction's locks without asking a remote that does not answer. They expire, or this runner breaks them later.
func (t *Txn) Abandon() {
	for len(t.held) > 0 {
		t.forget(t.held[0])
	}
}

func (t *Txn) forget(h *hold) {
	t.held = slices.DeleteFunc(t.held, func(other *hold) bool { return other == h })
	<-t.turn(h.Target)
}
