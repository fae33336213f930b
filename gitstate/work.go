package gitstate

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/gitdb"
)

const workDir = gitdb.WorkDir

// SaveWork keeps a commit under refs/bloom/work/name and queues it for the
// remote, along with the operations that refer to it.
func (s *Store) SaveWork(ctx context.Context, name string, work Hash, ops ...Op) error {
	stamped, err := s.stamp(ops)
	if err != nil {
		return err
	}
	return s.writeLocal(ctx, stamped, func(d *draft) ([]git.RefUpdate, error) {
		// The ref holds a child of the work, which can say [skip ci] where the work cannot.
		// It changes no file, since a host may guard some, as GitHub does workflows.
		parent, err := readCommit(d, work)
		if err != nil {
			return nil, err
		}
		update := git.RefUpdate{Name: s.localPrefix + workDir + name}
		if update.New, err = d.addCommit(parent.tree, work, s.options.FindActor(), s.Now(), "Keep the work of "+name, ""); err != nil {
			return nil, err
		}
		update.Old, err = s.db.Ref(update.Name)
		return []git.RefUpdate{update}, err
	})
}

// Work returns, by name, the saved commits whose names start with prefix, which
// is empty or ends in a slash.
func (s *Store) Work(prefix string) (map[string]Hash, error) {
	work := map[string]Hash{}
	for _, root := range []string{s.agreedPrefix() + workDir, s.localPrefix + workDir} {
		refs, err := s.db.Refs(root + prefix)
		if err != nil {
			return nil, err
		}
		for ref, hash := range refs {
			c, err := readCommit(s.objects, hash)
			if err != nil {
				return nil, err
			}
			work[strings.TrimPrefix(ref, root)] = c.parent
		}
	}
	return work, nil
}

// Unsent reports whether the work with that name has yet to be accepted by the remote.
func (s *Store) Unsent(name string) bool {
	queued, _ := s.db.Ref(s.localPrefix + workDir + name)
	return s.Shared() && queued != ""
}

func (s *Store) dropWork(work map[string]Hash) ([]git.RefUpdate, error) {
	var updates []git.RefUpdate
	for _, name := range slices.Sorted(maps.Keys(work)) {
		ref := s.agreedPrefix() + workDir + name
		hash, err := s.db.Ref(ref)
		if err != nil {
			return nil, err
		}
		if hash == "" {
			continue
		}
		c, err := readCommit(s.objects, hash)
		if err != nil {
			return nil, err
		}
		if c.parent == work[name] {
			updates = append(updates, git.RefUpdate{Name: ref, Old: hash})
		}
	}
	return updates, nil
}

// addWork sends the queued work refs. With a remote, a clone holds one only until it is accepted.
func (s *Store) addWork(out *outgoing) error {
	queued, err := s.db.Refs(s.localPrefix + workDir)
	s.mu.Lock()
	withheld := s.withheld
	s.mu.Unlock()
	for ref, hash := range queued {
		if err == nil && !slices.Contains(withheld, hash) {
			err = s.add(out, strings.TrimPrefix(ref, s.localPrefix), hash)
		}
	}
	return err
}

// withholdRefusedWork sends the work refs of a refused push one by one, and reports whether any was
// at fault. A file that is too large for the host must not keep all else from being pushed.
func (s *Store) withholdRefusedWork(ctx context.Context, refused []git.RefUpdate) (found bool) {
	for _, u := range refused {
		name, isWork := strings.CutPrefix(u.Name, fetchedPrefix+workDir)
		if !isWork || u.New == "" {
			continue
		}
		alone := []git.RefUpdate{u}
		switch err := s.db.Push(ctx, s.options.Remote, s.asOnRemote(alone)); {
		case err == nil:
			_, _ = s.integrate(ctx, alone, intent{}) // If this fails, the next fetch shows it.
		case errors.Is(err, git.ErrRefused):
			s.mu.Lock()
			s.withheld, found = append(s.withheld, u.New), true
			s.mu.Unlock()
			if s.options.OnWorkRefused != nil {
				s.options.OnWorkRefused(name, err)
			}
		}
	}
	return found
}
