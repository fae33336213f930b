package gitstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/system/git"
)

// DamageError reports a log that has vanished from the remote or gone backwards there.
type DamageError struct {
	Remote, Ref string
	Vanished    bool
}

func (e *DamageError) Error() string {
	what := "has gone backwards on"
	if e.Vanished {
		what = "has vanished from"
	}
	return fmt.Sprintf("%s %s %s (a `git push --mirror` does that); run `bloom sync --restore` in the clone that synced last", e.Ref, what, e.Remote)
}

var errBehindFetch = errors.New("fetched operations have not been taken in yet")

func (s *Store) checkIntegrated() error {
	for _, log := range logs {
		_, fetched, seen, err := s.tips(log)
		if err != nil {
			return err
		}
		if fetched != seen {
			return errBehindFetch
		}
	}
	return nil
}

func (s *Store) tips(log Log) (local, fetched, seen Hash, err error) {
	local, localErr := s.db.Ref(s.localRef(log))
	fetched, fetchedErr := s.db.Ref(fetchedPrefix + string(log))
	seen, seenErr := s.db.Ref(seenPrefix + string(log))
	return local, fetched, seen, errors.Join(localErr, fetchedErr, seenErr)
}

// integrate puts each local log on top of the remote's, given the updates that
// the remote has just accepted, if any. It returns the ids of the operations that arrived.
func (s *Store) integrate(ctx context.Context, accepted []git.RefUpdate, why intent) (map[string]bool, error) {
	var r replay
	err := s.update(ctx, func(d *draft) ([]git.RefUpdate, error) {
		r = replay{store: s, draft: d, intent: why, arrived: map[string]bool{}}
		updates, err := s.mirror(accepted)
		if err != nil {
			return nil, err
		}
		for _, log := range logs {
			local, remote, seen, err := s.tips(log)
			if err != nil {
				return nil, err
			}
			if i := slices.IndexFunc(accepted, func(u git.RefUpdate) bool { return u.Name == fetchedPrefix+string(log) }); i >= 0 {
				remote = accepted[i].New
			}
			if remote == seen && local != "" {
				continue
			}
			tip, err := r.rebase(log, local, remote, seen)
			if err != nil {
				return nil, err
			}
			updates = append(updates,
				git.RefUpdate{Name: s.localRef(log), Old: local, New: tip},
				git.RefUpdate{Name: seenPrefix + string(log), Old: seen, New: remote})
		}
		return slices.DeleteFunc(updates, func(u git.RefUpdate) bool { return u.Old == u.New }), nil
	})
	if err == nil && s.options.OnRefused != nil {
		for _, entry := range r.refused {
			s.options.OnRefused(entry)
		}
	}
	return r.arrived, err
}

// mirror returns the updates that show an accepted push in the fetched copy of
// the remote, and that take its work refs out of the queue.
func (s *Store) mirror(accepted []git.RefUpdate) ([]git.RefUpdate, error) {
	var updates []git.RefUpdate
	for _, u := range accepted {
		now, err := s.db.Ref(u.Name)
		if err != nil {
			return nil, err
		}
		updates = append(updates, git.RefUpdate{Name: u.Name, Old: now, New: u.New})
		if name, isWork := strings.CutPrefix(u.Name, fetchedPrefix+workDir); isWork {
			queued, err := s.db.Ref(s.localPrefix + workDir + name)
			if err != nil {
				return nil, err
			}
			if queued == u.New {
				updates = append(updates, git.RefUpdate{Name: s.localPrefix + workDir + name, Old: queued})
			}
		}
	}
	return updates, nil
}

// intent is what the caller of a fetch is in the middle of.
type intent struct {
	restoring bool // damage is expected
	awaiting  bool // it must learn whether its own push arrived
}

type replay struct {
	store *Store
	draft *draft
	intent
	arrived map[string]bool
	refused []Entry
}

// rebase returns the remote's tip with the operations that only local has applied on top.
func (r *replay) rebase(log Log, local, remote, seen Hash) (Hash, error) {
	if _, err := snapshotAt(r.draft, log, remote); err != nil {
		return "", err
	}
	if local == "" && !r.awaiting && (seen == "" || seen == remote) {
		return remote, nil // A fresh clone has no need to read the history.
	}
	if seen != "" && !r.restoring {
		lost, _, err := r.store.onlyIn(seen, remote)
		if err != nil {
			return "", err
		}
		if len(lost) > 0 {
			return "", &DamageError{Remote: r.store.options.Remote, Ref: r.store.remotePrefix + string(log), Vanished: remote == ""}
		}
	}
	queued, theirs, err := r.store.onlyIn(local, remote)
	if err != nil || len(theirs) == 0 {
		return local, err
	}
	for _, entry := range theirs {
		r.arrived[entry.ID] = true
	}
	tip := remote
	for _, entry := range slices.Backward(queued) {
		if tip, err = r.again(tip, entry); err != nil {
			return "", err
		}
	}
	return tip, nil
}

// again applies a queued operation to tip. One that is refused now stays in the
// history, with the reason, so that nothing a person wrote is silently dropped.
func (r *replay) again(tip Hash, entry Entry) (Hash, error) {
	if entry.Refused == "" {
		var next Hash
		op, err := r.store.decode(entry)
		if err == nil {
			next, err = r.draft.apply(tip, pending{op, entry})
		}
		if !IsRefusal(err) {
			return next, err
		}
		entry.Refused = err.Error()
		r.refused = append(r.refused, entry)
		entry.Summary = "Refused: " + entry.Summary
	}
	parent, err := readCommit(r.draft, tip)
	if err != nil {
		return "", err
	}
	return r.draft.record(parent.tree, tip, entry)
}

// onlyIn returns the operations that a has and b lacks, and all of b's since the
// two parted, newest first. It walks both in step, so its cost follows the distance.
func (s *Store) onlyIn(a, b Hash) (onlyA, sinceB []Entry, err error) {
	at := [2]Hash{a, b}
	var walked [2][]Entry
	position := [2]map[Hash]int{{}, {}}
	for side := 0; a != b && at != [2]Hash{}; side = 1 - side {
		hash := at[side]
		if hash == "" {
			continue
		}
		if i, met := position[1-side][hash]; met {
			walked[1-side] = walked[1-side][:i]
			break
		}
		c, err := readCommit(s.objects, hash)
		if err != nil {
			return nil, nil, err
		}
		position[side][hash] = len(walked[side])
		entry := entryOf(hash, c)
		if side == 1 {
			entry = Entry{ID: entry.ID}
		}
		walked[side], at[side] = append(walked[side], entry), c.parent
	}
	inB := make(map[string]bool, len(walked[1]))
	for _, entry := range walked[1] {
		inB[entry.ID] = true
	}
	return slices.DeleteFunc(walked[0], func(entry Entry) bool { return inB[entry.ID] }), walked[1], nil
}

// Queued returns the operations that the remote has yet to accept, newest first in each log.
func (s *Store) Queued() ([]Entry, error) {
	if !s.Shared() {
		return nil, nil
	}
	var queued []Entry
	for _, log := range logs {
		local, _, seen, err := s.tips(log)
		if err != nil {
			return nil, err
		}
		entries, _, err := s.onlyIn(local, seen)
		if err != nil {
			return nil, err
		}
		queued = append(queued, entries...)
	}
	return queued, nil
}
