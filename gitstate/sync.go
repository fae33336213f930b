package gitstate

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/internal/system/git"
)

// ErrUnreachable marks a failure to talk to the remote. Queued operations are kept.
var ErrUnreachable = errors.New("cannot reach the remote")

const (
	// pushTries bounds the pushes that fail although no ref has moved. A few are
	// normal: the remote may be halfway through somebody else's update.
	pushTries = 4
	// trackAllAbove is the number of branches past which one pattern is cheaper than many.
	trackAllAbove = 32
)

// Track adds branches, by the start of their names, to those that are fetched.
// It reports whether any was new.
func (s *Store) Track(prefixes ...string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	added := false
	for _, prefix := range prefixes {
		if slices.ContainsFunc(s.tracked, func(known string) bool { return strings.HasPrefix(prefix, known) }) {
			continue
		}
		if len(s.tracked) >= trackAllAbove {
			prefix = ""
		}
		s.tracked = slices.DeleteFunc(s.tracked, func(known string) bool { return strings.HasPrefix(known, prefix) })
		s.tracked, added = append(s.tracked, prefix), true
	}
	return added
}

// Branch returns a branch's tip where it counts: on the remote as last fetched
// (see [Store.Track]), or else in this clone. It is "" if there is no such branch.
func (s *Store) Branch(name string) (Hash, error) { return s.db.Ref(s.branchRef(name)) }

// Branches returns every branch's tip as [Store.Branch] would.
func (s *Store) Branches() (map[string]Hash, error) {
	refs, err := s.db.Refs(s.branchRef(""))
	branches := map[string]Hash{}
	for ref, tip := range refs {
		branches[strings.TrimPrefix(ref, s.branchRef(""))] = tip
	}
	return branches, err
}

func (s *Store) branchRef(name string) string {
	if s.Shared() {
		return fetchedHeadsPrefix + name
	}
	return git.Heads + name
}

// Fetch takes in what the remote has and replays queued operations on top of it.
// It pushes nothing. Without a remote it does nothing.
func (s *Store) Fetch(ctx context.Context) error {
	if !s.Shared() {
		return nil
	}
	release, err := s.db.Exclusive(ctx, syncTurn)
	if err != nil {
		return err
	}
	defer release()
	_, err = s.fetch(ctx, intent{})
	return err
}

// FetchUnlessNewer is [Store.Fetch], unless this store has fetched within the given time.
func (s *Store) FetchUnlessNewer(ctx context.Context, age time.Duration) error {
	if s.fetchedWithin(age) {
		return nil
	}
	return s.Fetch(ctx)
}

// PollInterval is the shortest pause that is worth making between two looks at the remote. It follows from how long the last one took.
func (s *Store) PollInterval() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return min(max(5*s.fetchTook, 50*time.Millisecond), 2*time.Second)
}

func (s *Store) fetchedWithin(age time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Now().Sub(s.lastFetch) < age
}

// Sync is [Store.Fetch] followed by a push of whatever is queued.
func (s *Store) Sync(ctx context.Context) error {
	if !s.Shared() {
		return nil
	}
	return s.publish(ctx, nil, nil, false)
}

// Restore is the [Store.Sync] that repairs a [DamageError]: what the remote has
// lost is replayed from this clone.
func (s *Store) Restore(ctx context.Context) error {
	if !s.Shared() {
		return errors.New("there is no remote to restore")
	}
	return s.publish(ctx, nil, nil, true)
}

// fetch returns the ids of the operations that arrived.
func (s *Store) fetch(ctx context.Context, why intent) (map[string]bool, error) {
	refspecs := []string{"+" + s.remotePrefix + "*:" + fetchedPrefix + "*"}
	s.mu.Lock()
	for _, prefix := range s.tracked {
		refspecs = append(refspecs, "+"+git.Heads+prefix+"*:"+fetchedHeadsPrefix+prefix+"*")
	}
	s.mu.Unlock()
	var err error
	began := s.Now()
	for try := range 2 { // A ref that is deleted in mid-fetch fails the fetch.
		if err = s.db.Fetch(ctx, s.options.Remote, refspecs); err == nil {
			s.mu.Lock()
			s.lastFetch, s.fetchTook = s.Now(), s.Now().Sub(began)
			s.mu.Unlock()
			return s.integrate(ctx, nil, why)
		}
		if try == 0 && s.db.Sleep(ctx, 20*time.Millisecond) != nil {
			break
		}
	}
	return nil, fmt.Errorf("%w %s: %w", ErrUnreachable, s.options.Remote, err)
}

// publish pushes the queue, ops and plan's updates in one atomic update. It tries
// first with what it last fetched, since a stale guess costs no more than a fetch.
func (s *Store) publish(ctx context.Context, ops []pending, plan refPlan, restoring bool) error {
	release, err := s.db.Exclusive(ctx, syncTurn)
	if err != nil {
		return err
	}
	defer release()
	fresh := false
	for races, failures := 0, 0; ; {
		out, err := s.outgoing(ctx, ops, plan)
		if !fresh && (err != nil || len(out.updates) == 0 || restoring || len(ops) > 0 && !out.changed) {
			if _, err := s.fetch(ctx, intent{restoring: restoring}); err != nil {
				return err
			}
			fresh = true
			continue
		}
		if err != nil || len(out.updates) == 0 {
			return err
		}
		pushErr := s.db.Push(ctx, s.options.Remote, s.asOnRemote(out.updates))
		if pushErr == nil {
			s.noteBeat(out.beat)
			_, err := s.integrate(context.WithoutCancel(ctx), out.updates, intent{})
			return err
		}
		if races > 0 || failures > 0 {
			if err := s.db.Sleep(ctx, rand.N(40*time.Millisecond<<min(races+failures, 5))); err != nil {
				return err
			}
		}
		// The push may have been applied and only its reply lost. The remote's refs tell.
		arrived, err := s.fetch(ctx, intent{restoring: restoring, awaiting: len(ops) > 0})
		if err != nil {
			return err
		}
		fresh = true
		switch {
		case slices.ContainsFunc(ops, func(p pending) bool { return arrived[p.entry.ID] }):
			return nil
		case s.lostRace(out.updates):
			races++
		case failures+1 < pushTries:
			failures++
		case errors.Is(pushErr, git.ErrRefused) && s.withholdRefusedWork(ctx, out.updates):
		default:
			return s.explainPush(pushErr)
		}
	}
}

func (s *Store) explainPush(err error) error {
	if !errors.Is(err, git.ErrRefused) {
		return fmt.Errorf("%w %s: %w", ErrUnreachable, s.options.Remote, err)
	}
	// A host that has taken such refs before has another reason.
	if taken, _ := s.db.Ref(fetchedPrefix + string(State)); taken == "" && strings.Contains(err.Error(), customPrefix) {
		return fmt.Errorf("%w\nIf the host takes only branches and tags, set `refs: branches` in bloom.config.yaml", err)
	}
	return err
}

type outgoing struct {
	updates []git.RefUpdate // named as in the fetched copy of the remote
	changed bool            // by the operations being committed
	beat    time.Time
}

func (s *Store) outgoing(ctx context.Context, ops []pending, plan refPlan) (out outgoing, err error) {
	// A process that died after fetching leaves the local logs behind the fetched ones.
	if err := s.checkIntegrated(); err != nil {
		return out, err
	}
	d := s.newDraft()
	if plan != nil {
		if out.updates, err = plan(d); err != nil {
			return out, err
		}
	}
	tips, err := s.applyAll(d, ops)
	if err != nil {
		return out, err
	}
	for i, log := range logs {
		out.changed = out.changed || tips[i].Old != tips[i].New
		if err := s.add(&out, string(log), tips[i].New); err != nil {
			return out, err
		}
	}
	if err := s.addWork(&out); err != nil {
		return out, err
	}
	if err := s.addBeat(&out, d); err != nil {
		return out, err
	}
	return out, s.db.WriteObjects(ctx, d.objects)
}

// add sends hash to the named Bloom ref, unless the remote has it or the ref is spoken for.
func (s *Store) add(out *outgoing, name string, hash Hash) error {
	name = fetchedPrefix + name
	old, err := s.db.Ref(name)
	if err == nil && hash != "" && old != hash && !slices.ContainsFunc(out.updates, func(u git.RefUpdate) bool { return u.Name == name }) {
		out.updates = append(out.updates, git.RefUpdate{Name: name, Old: old, New: hash})
	}
	return err
}

func (s *Store) asOnRemote(updates []git.RefUpdate) []git.RefUpdate {
	renamed := slices.Clone(updates)
	for i, u := range renamed {
		if branch, ok := strings.CutPrefix(u.Name, fetchedHeadsPrefix); ok {
			renamed[i].Name = git.Heads + branch
		} else {
			renamed[i].Name = s.remotePrefix + strings.TrimPrefix(u.Name, fetchedPrefix)
		}
	}
	return renamed
}
