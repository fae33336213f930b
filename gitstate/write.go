package gitstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bloom/action/internal/system/git"
)

// ErrBranchMoved is returned when a branch is no longer where a [Move] expects it.
var ErrBranchMoved = errors.New("the branch has moved")

// Move takes a branch from one commit to another. An empty From creates the
// branch, and an empty To deletes it.
type Move struct {
	Branch   string
	From, To Hash
}

// Change is a set of things that happen together or not at all.
type Change struct {
	Ops   []Op
	Moves []Move
	// Unlock is given up by the change, which fails with [ErrLockLost] if that lock
	// is no longer held. This is the fence that keeps a stale holder from landing.
	Unlock *Lock
	// Renew has further locks that must still be held. The change renews them for Lease.
	Renew []*Lock
	Lease time.Duration
	// DropWork deletes, by name, the work refs that still hold the given commits.
	DropWork map[string]Hash
}

// refPlan returns the updates, beside the logs', that a write needs. It is asked
// again after every lost race. Names are those under which this clone reads the refs.
type refPlan func(d *draft) ([]git.RefUpdate, error)

// Do applies operations to this clone, all or none. With a remote, they stay
// queued until the next [Store.Sync] or [Store.Commit].
func (s *Store) Do(ctx context.Context, ops ...Op) error {
	stamped, err := s.stamp(ops)
	if err != nil {
		return err
	}
	return s.writeLocal(ctx, stamped, nil)
}

// Commit applies a change where it counts: on the remote if there is one, along
// with everything queued. After an error other than a refusal, [ErrBranchMoved]
// or [ErrLockLost], the remote may or may not have accepted it.
func (s *Store) Commit(ctx context.Context, change Change) error {
	stamped, err := s.stamp(change.Ops)
	if err != nil {
		return err
	}
	return s.writeAgreed(ctx, stamped, func(d *draft) ([]git.RefUpdate, error) { return s.updatesFor(d, change) })
}

func (s *Store) updatesFor(d *draft, change Change) ([]git.RefUpdate, error) {
	var updates []git.RefUpdate
	if change.Unlock != nil {
		held, err := s.stillHeld(change.Unlock)
		if err != nil {
			return nil, err
		}
		updates = append(updates, git.RefUpdate{Name: s.lockRef(held.Target), Old: held.commit})
	}
	for _, lock := range change.Renew {
		held, err := s.stillHeld(lock)
		if err != nil {
			return nil, err
		}
		renewal, err := s.writeLock(d, *held, held.commit, change.Lease)
		if err != nil {
			return nil, err
		}
		updates = append(updates, renewal...)
	}
	for _, move := range change.Moves {
		tip, err := s.Branch(move.Branch)
		if err != nil {
			return nil, err
		}
		if tip != move.From {
			return nil, fmt.Errorf("%s: %w", move.Branch, ErrBranchMoved)
		}
		if move.From != move.To {
			updates = append(updates, git.RefUpdate{Name: s.branchRef(move.Branch), Old: move.From, New: move.To})
		}
	}
	dropped, err := s.dropWork(change.DropWork)
	return append(updates, dropped...), err
}

func (s *Store) writeAgreed(ctx context.Context, ops []pending, plan refPlan) error {
	if s.Shared() {
		return s.publish(ctx, ops, plan, false)
	}
	return s.writeLocal(ctx, ops, plan)
}

func (s *Store) writeLocal(ctx context.Context, ops []pending, plan refPlan) error {
	return s.update(ctx, func(d *draft) (updates []git.RefUpdate, err error) {
		// Branches go first: if git dies halfway, work that landed unrecorded is found later.
		if plan != nil {
			if updates, err = plan(d); err != nil {
				return nil, err
			}
		}
		tips, err := s.applyAll(d, ops)
		return append(updates, slices.DeleteFunc(tips, func(u git.RefUpdate) bool { return u.Old == u.New })...), err
	})
}

// applyAll returns, in the order of logs, where each stands in this clone and where ops would take it.
func (s *Store) applyAll(d *draft, ops []pending) ([]git.RefUpdate, error) {
	tips := make([]git.RefUpdate, len(logs))
	for i, log := range logs {
		tip, err := s.db.Ref(s.localRef(log))
		if err != nil {
			return nil, err
		}
		tips[i] = git.RefUpdate{Name: s.localRef(log), Old: tip, New: tip}
	}
	for _, p := range ops {
		tip := &tips[slices.Index(logs, p.op.Log())]
		var err error
		if tip.New, err = d.apply(tip.New, p); err != nil {
			return nil, err
		}
	}
	return tips, nil
}

// update moves this clone's refs as plan says. Bloom's processes take turns, but
// a push into this repository does not, so a lost race is decided again.
func (s *Store) update(ctx context.Context, plan refPlan) error {
	release, err := s.db.Exclusive(ctx, writeTurn)
	if err != nil {
		return err
	}
	defer release()
	for {
		d := s.newDraft()
		updates, err := plan(d)
		if err != nil || len(updates) == 0 {
			return err
		}
		if err := s.db.WriteObjects(ctx, d.objects); err != nil {
			return err
		}
		if err = s.db.UpdateRefs(ctx, updates); err == nil || !s.lostRace(updates) {
			return err
		}
	}
}

// lostRace reports whether someone else has moved a ref that updates count on.
func (s *Store) lostRace(updates []git.RefUpdate) bool {
	return slices.ContainsFunc(updates, func(u git.RefUpdate) bool {
		now, err := s.db.Ref(u.Name)
		return err == nil && now != u.Old
	})
}
