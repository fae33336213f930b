package gitstate

import (
	"context"
	"time"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
)

const runnerDir = "runners/"

// Runner is a process that claims tasks and holds locks, with enough about it
// to tell that it has died.
type Runner struct {
	ID      string `json:"id"`
	Host    string `json:"host,omitempty"`
	PID     int    `json:"pid,omitempty"`
	Started int64  `json:"started,omitempty"`
	// Job names the CI job that the runner is, if any.
	Job string `json:"job,omitempty"`
}

// Heartbeat is a runner's latest sign of life.
type Heartbeat struct {
	Runner Runner    `json:"runner"`
	At     time.Time `json:"at"`
	// Plan and Agents are from [Store.Offer].
	Plan   string   `json:"plan,omitempty"`
	Agents []string `json:"agents,omitempty"`

	ref    string
	commit Hash
}

// Heartbeats returns every runner's heartbeat as last fetched.
func (s *Store) Heartbeats() ([]Heartbeat, error) {
	return readMarkers(s, runnerDir, func(ref string, hash Hash) (Heartbeat, error) {
		beat, err := readMarker[Heartbeat](s, hash)
		beat.ref, beat.commit = ref, hash
		return beat, err
	})
}

// Offer makes this store's heartbeats say which agents its runner is ready to run for a plan.
func (s *Store) Offer(plan string, agents []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offer = Heartbeat{Plan: plan, Agents: agents}
}

// Beat shows that runner is alive, unless that was shown within the last interval.
// From then on its heartbeat rides along with every push, so a busy runner makes
// no push for it.
func (s *Store) Beat(ctx context.Context, runner Runner, interval time.Duration) error {
	s.mu.Lock()
	s.heartbeat = &Heartbeat{Runner: runner}
	recent := s.Now().Sub(s.lastBeat) < interval
	s.mu.Unlock()
	if recent {
		return nil
	}
	return s.writeAgreed(ctx, nil, func(d *draft) ([]git.RefUpdate, error) {
		update, _, err := s.newBeat(d, runner)
		return []git.RefUpdate{update}, err
	})
}

func (s *Store) newBeat(d *draft, runner Runner) (git.RefUpdate, time.Time, error) {
	update, now := git.RefUpdate{Name: s.agreedPrefix() + runnerDir + slug.Of(runner.ID)}, s.Now()
	s.mu.Lock()
	beat := s.offer
	s.mu.Unlock()
	beat.Runner, beat.At = runner, now.UTC()
	var err error
	if update.Old, err = s.db.Ref(update.Name); err == nil {
		update.New, err = addMarker(s, d, "Heartbeat of "+runner.ID, beat)
	}
	return update, now, err
}

func (s *Store) addBeat(out *outgoing, d *draft) error {
	s.mu.Lock()
	beat := s.heartbeat
	s.mu.Unlock()
	if beat == nil || len(out.updates) == 0 {
		return nil
	}
	update, at, err := s.newBeat(d, beat.Runner)
	if err != nil {
		return err
	}
	out.beat = at
	return s.add(out, update.Name[len(fetchedPrefix):], update.New)
}

func (s *Store) noteBeat(at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at.After(s.lastBeat) {
		s.lastBeat = at
	}
}

// Retire removes heartbeats that were read from the store, unless they have been
// renewed since, and stops this store's own from riding along.
func (s *Store) Retire(ctx context.Context, beats ...Heartbeat) error {
	s.mu.Lock()
	s.heartbeat = nil
	s.mu.Unlock()
	if len(beats) == 0 {
		return nil
	}
	refs := map[string]Hash{}
	for _, beat := range beats {
		refs[beat.ref] = beat.commit
	}
	return s.remove(ctx, refs)
}
