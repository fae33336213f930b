package simworld

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/bloom/action/internal/system/git"
)

// Repository is a set of refs. All repositories share the world's objects.
type Repository struct {
	Refs map[string]git.Hash
	// Receive, if set, sees each push before it is checked, and returns the updates to go on with.
	Receive func([]git.RefUpdate) []git.RefUpdate
	// Accept, if set, sees each update that has passed the check, before any ref moves.
	Accept func([]git.RefUpdate)

	world  *World
	remote *Repository
	skew   time.Duration
	cutOff time.Time
	turns  map[string]bool
}

// NewRemote returns an empty repository.
func (w *World) NewRemote() *Repository { return w.NewClone(nil, 0) }

// NewClone returns an empty clone of remote, on a machine whose clock is off by skew.
func (w *World) NewClone(remote *Repository, skew time.Duration) *Repository {
	return &Repository{Refs: map[string]git.Hash{}, world: w, remote: remote, skew: skew, turns: map[string]bool{}}
}

var errStale, errNetwork = errors.New("a ref has moved"), errors.New("the network failed")

func (r *Repository) update(updates []git.RefUpdate) error {
	for _, u := range updates {
		if r.Refs[u.Name] != u.Old {
			return errStale
		}
	}
	if r.Accept != nil {
		r.Accept(updates)
	}
	for _, u := range updates {
		if r.Refs[u.Name] = u.New; u.New == "" {
			delete(r.Refs, u.Name)
		}
	}
	return nil
}

// View returns the repository as a process sees it. With a nil process, nothing pauses or fails.
func (r *Repository) View(p *Process) git.Database { return &view{r, p} }

type view struct {
	repo    *Repository
	process *Process
}

func (v *view) pause() {
	if v.process != nil {
		v.process.Pause()
	}
}

func (v *view) ReadObject(hash git.Hash) ([]byte, error) {
	if data, ok := v.repo.world.objects[hash]; ok {
		return data, nil
	}
	return nil, git.ErrMissingObject
}

func (v *view) WriteObjects(_ context.Context, objects []git.Object) error {
	for _, object := range objects {
		v.repo.world.objects[object.Hash] = object.Data
	}
	return nil
}

func (v *view) Ref(name string) (git.Hash, error) { return v.repo.Refs[name], nil }

func (v *view) Refs(prefix string) (map[string]git.Hash, error) {
	refs := map[string]git.Hash{}
	for name, hash := range v.repo.Refs {
		if strings.HasPrefix(name, prefix) {
			refs[name] = hash
		}
	}
	return refs, nil
}

func (v *view) UpdateRefs(_ context.Context, updates []git.RefUpdate) error {
	v.pause()
	err := v.repo.update(updates)
	v.pause()
	return err
}

func (v *view) Exclusive(_ context.Context, turn string) (func(), error) {
	for v.repo.turns[turn] && v.process != nil {
		v.process.Sleep(Tick)
	}
	v.repo.turns[turn] = true
	return func() { v.repo.turns[turn] = false }, nil
}

func (v *view) reachable() bool {
	w := v.repo.world
	if v.pause(); w.chance(w.Faults.Partition) {
		v.repo.cutOff = w.later()
	}
	return v.process == nil || !v.repo.cutOff.After(w.now)
}

func (v *view) Fetch(_ context.Context, _ string, refspecs []string) error {
	if !v.reachable() {
		return errNetwork
	}
	advertised := maps.Clone(v.repo.remote.Refs)
	v.pause()
	for _, refspec := range refspecs {
		from, to, _ := strings.Cut(strings.NewReplacer("+", "", "*", "").Replace(refspec), ":")
		maps.DeleteFunc(v.repo.Refs, func(name string, _ git.Hash) bool { return strings.HasPrefix(name, to) })
		for name, hash := range advertised {
			if rest, ok := strings.CutPrefix(name, from); ok {
				v.repo.Refs[to+rest] = hash
			}
		}
	}
	v.pause()
	return nil
}

func (v *view) Push(_ context.Context, _ string, updates []git.RefUpdate) error {
	w, remote := v.repo.world, v.repo.remote
	if !v.reachable() {
		return errNetwork
	}
	if remote.Receive != nil {
		updates = remote.Receive(updates)
	}
	if w.chance(w.Faults.LatePush) {
		w.late = append(w.late, latePush{w.later(), func() { _ = remote.update(updates) }})
		return errNetwork
	}
	err := remote.update(updates)
	if v.pause(); w.chance(w.Faults.LostReply) {
		return errNetwork
	}
	return err
}

func (v *view) Now() time.Time { return v.repo.world.now.Add(v.repo.skew) }

// Sleep ignores how long, since callers choose that at random and a seed must decide everything.
func (v *view) Sleep(context.Context, time.Duration) error {
	v.pause()
	return nil
}

func (v *view) Close() {}
