package gitstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
)

const lockDir = "locks/"

var (
	// ErrLocked is returned when someone else holds the merge lock.
	ErrLocked = errors.New("the merge lock is taken")
	// ErrLockLost is returned to a holder whose lock was broken.
	ErrLockLost = errors.New("the merge lock was lost")
)

// Lock is the right to move one branch. Its expiry only tells others when to
// break it: safety comes from [Change.Unlock].
type Lock struct {
	ID      string    `json:"id"`
	Target  string    `json:"target"`
	Holder  Runner    `json:"holder"`
	Expires time.Time `json:"expires"`

	ref    string
	commit Hash
}

func (s *Store) lockRef(target string) string { return s.agreedPrefix() + lockDir + slug.Of(target) }

// Lock returns the lock on a branch as last fetched, or nil.
func (s *Store) Lock(target string) (*Lock, error) {
	hash, err := s.db.Ref(s.lockRef(target))
	if err != nil || hash == "" {
		return nil, err
	}
	return s.readLock(s.lockRef(target), hash)
}

// Locks returns every lock as last fetched.
func (s *Store) Locks() ([]*Lock, error) { return readMarkers(s, lockDir, s.readLock) }

func (s *Store) readLock(ref string, hash Hash) (*Lock, error) {
	lock, err := readMarker[Lock](s, hash)
	lock.ref, lock.commit = ref, hash
	return &lock, err
}

// Acquire takes the lock on a branch if it is free, and otherwise returns [ErrLocked].
func (s *Store) Acquire(ctx context.Context, target string, holder Runner, lease time.Duration) (*Lock, error) {
	lock := &Lock{Target: target, Holder: holder}
	var tried []string
	return lock, s.writeAgreed(ctx, nil, func(d *draft) ([]git.RefUpdate, error) {
		current, err := s.Lock(target)
		switch {
		case err != nil:
			return nil, err
		case current == nil:
			// Each try has an id of its own. A push that arrives late could otherwise bring back a lock that has been broken.
			lock.ID = newID()
			tried = append(tried, lock.ID)
			return s.writeLock(d, *lock, "", lease)
		case slices.Contains(tried, current.ID): // Only the reply was lost.
			lock.ID = current.ID
			return nil, nil
		}
		return nil, fmt.Errorf("%s: %w", target, ErrLocked)
	})
}

// Renew puts off a held lock's expiry, or returns [ErrLockLost].
func (s *Store) Renew(ctx context.Context, lock *Lock, lease time.Duration) error {
	return s.Commit(ctx, Change{Renew: []*Lock{lock}, Lease: lease})
}

func (s *Store) writeLock(d *draft, lock Lock, old Hash, lease time.Duration) ([]git.RefUpdate, error) {
	lock.Expires = s.Now().Add(lease).UTC()
	hash, err := addMarker(s, d, "Lock "+lock.Target, lock)
	return []git.RefUpdate{{Name: s.lockRef(lock.Target), Old: old, New: hash}}, err
}

// Release makes sure that the lock with this target and id is no longer held, by anyone's hand.
func (s *Store) Release(ctx context.Context, lock *Lock) error {
	if err := s.Commit(ctx, Change{Unlock: lock}); !errors.Is(err, ErrLockLost) {
		return err
	}
	return nil
}

// Break removes a lock that was read from the store, unless it has been renewed or replaced since.
func (s *Store) Break(ctx context.Context, lock *Lock) error {
	return s.remove(ctx, map[string]Hash{lock.ref: lock.commit})
}

// remove deletes those of the refs that still hold the given hashes.
func (s *Store) remove(ctx context.Context, refs map[string]Hash) error {
	return s.writeAgreed(ctx, nil, func(*draft) (updates []git.RefUpdate, err error) {
		for name, hash := range refs {
			now, err := s.db.Ref(name)
			if err != nil {
				return nil, err
			}
			if now == hash && now != "" {
				updates = append(updates, git.RefUpdate{Name: name, Old: hash})
			}
		}
		return updates, nil
	})
}

func (s *Store) stillHeld(lock *Lock) (*Lock, error) {
	current, err := s.Lock(lock.Target)
	if err == nil && (current == nil || current.ID != lock.ID) {
		err = fmt.Errorf("%s: %w", lock.Target, ErrLockLost)
	}
	return current, err
}
