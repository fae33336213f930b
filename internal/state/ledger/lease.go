package ledger

import (
	"time"

	"github.com/bloom/action/gitstate"
)

// Leases says when claims lapse. Clocks decide only that; safety comes from
// refusing the writes of an attempt that has been superseded.
type Leases struct {
	Length     time.Duration
	Heartbeats []gitstate.Heartbeat
	// Dead reports whether a runner is known to have ended.
	Dead func(gitstate.Runner) bool
}

// Expiry is when a claim lapses unless its runner shows life. It is the zero time for a dead runner's.
func (l Leases) Expiry(claim *Held) time.Time {
	if l.Dead(claim.Runner) {
		return time.Time{}
	}
	alive := claim.At
	for _, beat := range l.Heartbeats {
		if beat.Runner.ID == claim.Runner.ID && beat.At.After(alive) {
			alive = beat.At
		}
	}
	return alive.Add(l.Length)
}

// Holds reports whether there is a claim, and it has not lapsed.
func (l Leases) Holds(claim *Held, now time.Time) bool {
	return claim != nil && l.Expiry(claim).After(now)
}

// LiveRunner returns a runner that holds a live claim in any plan, or nil.
func LiveRunner(state *gitstate.Snapshot, leases Leases, now time.Time) (runner *gitstate.Runner, err error) {
	adoptions, err := Adoptions(state)
	if err != nil {
		return nil, err
	}
	for _, adoption := range adoptions {
		err := state.Changes(tasksDir(adoption.ID), "", func(path string) error {
			p, err := loadProgress(state, path)
			if p != nil && p.Claim != nil && leases.Expiry(p.Claim).After(now) {
				runner = &p.Claim.Runner
			}
			return err
		})
		if runner != nil || err != nil {
			return runner, err
		}
	}
	return nil, nil
}
