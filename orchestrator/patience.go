package orchestrator

import "time"

// jobPatience is how long, in all, a CI job waits for the clock.
const jobPatience = 5 * time.Minute

// patience keeps a CI job from sitting out a rate limit or another runner's work. A later job goes on.
type patience struct {
	spent   time.Duration
	awaited time.Time
}

// lasts reports whether a job with nothing to do stays for what is expected.
func (p *patience) lasts(a agenda) bool {
	if a.due.IsZero() {
		return false
	}
	if !a.due.Equal(p.awaited) {
		p.spent, p.awaited = p.spent+time.Until(a.due), a.due
	}
	return p.spent <= jobPatience
}
