package view

import (
	"cmp"
	"fmt"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/text/words"
)

// State is a task's status as a person who watches would put it.
type State string

// The states.
const (
	Done    State = "done"
	Landing State = "landing" // its work is sealed, and is being merged or reviewed
	Running State = "running"
	Asking  State = "asking"
	Blocked State = "blocked"
	Ready   State = "ready"
	Waiting State = "waiting" // for other tasks, a budget, the clock, or a runner to take it over
)

// States lists every state, from the furthest along.
func States() []State { return []State{Done, Landing, Running, Asking, Blocked, Ready, Waiting} }

func (r reader) state(i int, p *ledger.Progress) (State, string) {
	switch {
	case p.Status == plan.Done && p.Landed != nil:
		return Done, p.Landed.String()
	case p.Status == plan.Done:
		return Done, ""
	case p.Status == plan.Blocked:
		return Blocked, p.Reason
	case r.asking[p.ID]:
		return Asking, "waits for an answer"
	case p.Status == plan.PendingMerge && p.PullRequest != nil:
		return Landing, cmp.Or(p.Reason, fmt.Sprintf("pull request #%d is in review", p.PullRequest.Number))
	case p.Status == plan.PendingMerge:
		return Landing, p.Reason
	case p.Claim != nil && !r.leases.Expiry(p.Claim).After(r.now) && p.Claim.Runner.Job == "":
		return Waiting, "its runner is gone; the next run takes it over"
	case p.Claim != nil:
		return Running, ""
	case p.Status == plan.InProgress:
		return Running, "a person has taken it"
	}
	var unmet []string
	for need := range r.board.Unmet(i) {
		unmet = append(unmet, r.board.TaskID(need))
	}
	if len(unmet) > 0 {
		return Waiting, "needs " + words.Some(unmet)
	}
	if hold, err := r.snapshot.Explain(i); err == nil && hold.Kind != schedule.Free { // An error has shown when p was read.
		return Waiting, hold.Reason
	}
	return Ready, p.Reason
}
