// Package landing moves a target branch and records that it moved, in an order
// that is safe against a crash at any point and a holder that wakes too late.
// It decides nothing about what to merge.
package landing

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/ledger"
)

// Site is where a landing happens.
type Site struct {
	// Plan holds the tasks' progress, and Repo the target with its lock. Often they are one store.
	Plan, Repo *gitstate.Store
	Target     string
	// Contains reports whether commit is tip or one of its ancestors.
	Contains func(ctx context.Context, tip, commit gitstate.Hash) (bool, error)
}

// TryLock takes the target's merge lock. If another holder has it, that lock is
// returned with [gitstate.ErrLocked], after being broken if it is abandoned.
func (s Site) TryLock(ctx context.Context, holder gitstate.Runner, lease time.Duration, abandoned func(*gitstate.Lock) bool) (lock *gitstate.Lock, broken bool, err error) {
	if lock, err = s.Repo.Acquire(ctx, s.Target, holder, lease); !errors.Is(err, gitstate.ErrLocked) {
		return lock, false, err
	}
	other, readErr := s.Repo.Lock(s.Target)
	if readErr != nil {
		return nil, false, readErr
	}
	if other == nil || !abandoned(other) {
		return other, false, err
	}
	if breakErr := s.Repo.Break(ctx, other); breakErr != nil {
		return nil, false, breakErr
	}
	return other, true, err
}

// Delivery is sealed work that has been merged and verified.
type Delivery struct {
	// Change has the lock, the moves, the notes and the work refs to drop.
	gitstate.Change
	Finishes []*ledger.Finish
	// Conditions change nothing. If one of them is refused, the target does not move.
	Conditions []gitstate.Op
	// Move, if set, moves the target in a way that cannot share an update with the lock.
	Move func() error
}

// Land moves the target and finishes the tasks. After [gitstate.ErrUnreachable]
// either may have happened, and only [Site.Lapse] can tell.
func (s Site) Land(ctx context.Context, d Delivery, lease time.Duration) error {
	var begins, finishes []gitstate.Op
	for _, finish := range d.Finishes {
		finishes = append(finishes, finish)
		begin := &ledger.BeginLanding{Holder: finish.Holder, Commit: finish.Commit, Landing: ledger.Landing{Target: s.Target, Lock: d.Unlock.ID}}
		if finish.Landed.Commit != "" {
			begin.Result = &finish.Landed
		}
		begins = append(begins, begin)
	}
	if s.Plan == s.Repo && d.Move == nil {
		d.Ops = slices.Concat(d.Conditions, finishes, d.Ops)
		return s.Plan.Commit(ctx, d.Change)
	}
	if err := s.Plan.Commit(ctx, gitstate.Change{Ops: slices.Concat(d.Conditions, begins)}); err != nil {
		return err
	}
	if err := s.move(ctx, d, lease); err != nil {
		return err
	}
	return s.Plan.Commit(ctx, gitstate.Change{Ops: finishes})
}

func (s Site) move(ctx context.Context, d Delivery, lease time.Duration) error {
	if d.Move == nil {
		return s.Repo.Commit(ctx, d.Change)
	}
	if err := s.Repo.Renew(ctx, d.Unlock, lease); err != nil {
		return err
	}
	if err := d.Move(); err != nil {
		return err
	}
	err := s.Repo.Commit(ctx, d.Change)
	if errors.Is(err, gitstate.ErrLockLost) { // Too late to matter: the target has moved.
		d.Unlock = nil
		return s.Repo.Commit(ctx, d.Change)
	}
	return err
}

// Lapse returns the operation that takes a task from the runner that holds it. If that runner
// had begun to land it, its lock is broken first, so that what the target then has is final.
func (s Site) Lapse(ctx context.Context, key ledger.Key, p *ledger.Progress) (op *ledger.Lapse, err error) {
	op = &ledger.Lapse{Holder: ledger.Holder{Key: key, Attempt: p.Claim.Attempt}}
	if p.Landing != nil {
		op.Lock = p.Landing.Lock
		op.Landed, err = s.Settle(ctx, p)
	}
	return op, err
}

// Settle makes sure that nothing more can land under the lock with which a task began
// to land. It then returns where the task has landed, or nil if it has not.
func (s Site) Settle(ctx context.Context, p *ledger.Progress) (*ledger.Landed, error) {
	target := p.Landing.Target
	s.Repo.Track(target)
	if err := s.Repo.Release(ctx, &gitstate.Lock{ID: p.Landing.Lock, Target: target}); err != nil {
		return nil, err
	}
	if err := s.Repo.Fetch(ctx); err != nil {
		return nil, err
	}
	tip, err := s.Repo.Branch(target)
	if err != nil {
		return nil, err
	}
	result, proof := &ledger.Landed{Target: target, Commit: tip, NoChanges: p.Commit == p.Base}, p.Commit
	if p.Landing.Result != nil { // A squashed or rebased landing does not contain the sealed commit.
		result, proof = p.Landing.Result, p.Landing.Result.Commit
	}
	if landed, err := s.Contains(ctx, tip, proof); err != nil || !landed {
		return nil, err
	}
	return result, nil
}
