package simworld

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bloom/action/internal/system/git"
)

// Repository is a set of refs. All repositories share the world's objects.
type Repository struct {
	// Accept, if set, sees each push that has passed the check, before any ref moves.
	Accept func(by *Process, updates []git.RefUpdate)

	world  *World
	remote *Repository
	skew   time.Duration
	// updating makes checking and applying an update one step.
	updating sync.Mutex

	mu     sync.Mutex
	refs   map[string]git.Hash
	cutOff time.Time
	turns  map[string]*Process
}

// NewRemote returns an empty repository.
func (w *World) NewRemote() *Repository { return w.NewClone(nil, 0) }

// NewClone returns an empty clone of remote, on a machine whose clock is off by skew.
func (w *World) NewClone(remote *Repository, skew time.Duration) *Repository {
	return &Repository{refs: map[string]git.Hash{}, world: w, remote: remote, skew: skew, turns: map[string]*Process{}}
}

// Refs returns the refs that start with prefix.
func (r *Repository) Refs(prefix string) map[string]git.Hash {
	r.mu.Lock()
	defer r.mu.Unlock()
	refs := map[string]git.Hash{}
	for name, hash := range r.refs {
		if strings.HasPrefix(name, prefix) {
			refs[name] = hash
		}
	}
	return refs
}

// Ref returns where a ref points.
func (r *Repository) Ref(name string) git.Hash {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.refs[name]
}

var errStale, errNetwork = errors.New("a ref has moved"), errors.New("the network failed")

// Update moves all the refs, or none if one is not where the update expects it.
func (r *Repository) Update(by *Process, updates ...git.RefUpdate) error {
	r.updating.Lock()
	defer r.updating.Unlock()
	if slices.ContainsFunc(updates, func(u git.RefUpdate) bool { return r.Ref(u.Name) != u.Old }) {
		return errStale
	}
	if r.Accept != nil {
		r.Accept(by, updates)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, u := range updates {
		if r.refs[u.Name] = u.New; u.New == "" {
			delete(r.refs, u.Name)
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

func (v *view) ReadObject(hash git.Hash) ([]byte, error) {
	if data, ok := v.repo.world.objects.Load(hash); ok {
		return data.([]byte), nil
	}
	return nil, git.ErrMissingObject
}

func (v *view) WriteObjects(_ context.Context, objects []git.Object) error {
	for _, object := range objects {
		v.repo.world.objects.Store(object.Hash, object.Data)
	}
	return nil
}

func (v *view) Ref(name string) (git.Hash, error) { return v.repo.Ref(name), nil }

func (v *view) Refs(prefix string) (map[string]git.Hash, error) { return v.repo.Refs(prefix), nil }

func (v *view) UpdateRefs(_ context.Context, updates []git.RefUpdate) error {
	if err := v.process.Step(); err != nil {
		return err
	}
	return cmp.Or(v.repo.Update(v.process, updates...), v.process.Step())
}

// Exclusive is a file lock: it is free again once its holder has died.
func (v *view) Exclusive(_ context.Context, turn string) (func(), error) {
	for !v.passTurn(turn, nil, v.process) {
		if v.process.Ended() {
			return nil, ErrKilled
		}
		time.Sleep(Tick + v.repo.world.UpTo(Tick))
	}
	return func() { v.passTurn(turn, v.process, nil) }, nil
}

func (v *view) passTurn(turn string, from, to *Process) bool {
	v.repo.mu.Lock()
	defer v.repo.mu.Unlock()
	holder := v.repo.turns[turn]
	if holder != from && (holder == nil || !holder.Ended()) && v.process != nil {
		return false
	}
	v.repo.turns[turn] = to
	return true
}

func (v *view) connect() error {
	if err := v.process.Step(); err != nil || v.process == nil {
		return err
	}
	time.Sleep(v.repo.world.Distance)
	partitioned, long := v.repo.world.strikes(func(f Faults) float64 { return f.Partition })
	v.repo.mu.Lock()
	defer v.repo.mu.Unlock()
	if partitioned {
		v.repo.cutOff = time.Now().Add(long)
	}
	if v.repo.cutOff.After(time.Now()) {
		return errNetwork
	}
	return nil
}

func (v *view) Fetch(_ context.Context, _ string, refspecs []string) error {
	if err := v.connect(); err != nil {
		return err
	}
	advertised := v.repo.remote.Refs("")
	if err := v.process.Step(); err != nil {
		return err
	}
	v.repo.mu.Lock()
	for _, refspec := range refspecs {
		from, to, _ := strings.Cut(strings.NewReplacer("+", "", "*", "").Replace(refspec), ":")
		maps.DeleteFunc(v.repo.refs, func(name string, _ git.Hash) bool { return strings.HasPrefix(name, to) })
		for name, hash := range advertised {
			if rest, ok := strings.CutPrefix(name, from); ok {
				v.repo.refs[to+rest] = hash
			}
		}
	}
	v.repo.mu.Unlock()
	return v.process.Step()
}

func (v *view) Push(_ context.Context, _ string, updates []git.RefUpdate) error {
	w, remote := v.repo.world, v.repo.remote
	if err := v.connect(); err != nil {
		return err
	}
	w.Pushes.Add(1)
	if late, long := w.strikes(func(f Faults) float64 { return f.LatePush }); late {
		w.late.Go(func() {
			time.Sleep(long)
			_ = remote.Update(v.process, updates...) // Nobody is left to hear how it went.
		})
		return errNetwork
	}
	err := cmp.Or(remote.Update(v.process, updates...), v.process.Step())
	if lost, _ := w.strikes(func(f Faults) float64 { return f.LostReply }); lost {
		return errNetwork
	}
	return err
}

func (v *view) Now() time.Time { return time.Now().Add(v.repo.skew) }

// Sleep ignores how long unless the world has a distance, since callers choose that at random and the seed should decide.
func (v *view) Sleep(_ context.Context, long time.Duration) error {
	if v.repo.world.Distance > 0 {
		time.Sleep(long)
	}
	return v.process.Step()
}

func (v *view) Close() {}

func (v *view) Identity() (name, email string) { return "", "" }
