package ledger

import (
	"slices"
	"time"
)

// Attempt is one claim's run of an agent.
type Attempt struct {
	ID    string `json:"id"`
	Agent string `json:"agent"`
	Model string `json:"model,omitempty"`
	// Clone identifies the clone that has the attempt's worktree and log.
	Clone     string    `json:"clone"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	Outcome   Outcome   `json:"outcome,omitempty"`
	Detail    string    `json:"detail,omitempty"`
	Usage     Usage     `json:"usage,omitzero"`
	// Prompts names the prompts that were sent, with their versions.
	Prompts []string `json:"prompts,omitempty"`
	// Machine is the host or CI job on which the attempt ran.
	Machine string `json:"machine,omitempty"`
	// Saved says that an attempt which lost its task has stopped its agent since, and saved its work.
	Saved bool `json:"saved,omitempty"`
}

// CutOff reports whether the attempt lost its task, as opposed to giving it up.
func (a Attempt) CutOff() bool { return a.Outcome == Lapsed || a.Outcome == Superseded }

// Outcome is how an attempt ended.
type Outcome string

// The outcomes. Only Failed, Refused and Sealed cost an attempt.
const (
	Sealed      Outcome = "sealed"
	Failed      Outcome = "failed"
	Refused     Outcome = "blocked" // trying again cannot help
	Asked       Outcome = "asked"
	Stopped     Outcome = "stopped"
	RateLimited Outcome = "rate_limited"
	Conflicted  Outcome = "conflicted"
	Lapsed      Outcome = "lapsed"
	Superseded  Outcome = "superseded"
	Reviewed    Outcome = "reviewed" // a reviewing agent has given its verdict
)

// LastAttempt returns the newest attempt, or an empty one.
func (p *Progress) LastAttempt() *Attempt {
	if len(p.History) == 0 {
		return &Attempt{}
	}
	return &p.History[len(p.History)-1]
}

// Streak counts the newest attempts that ended with outcome, ignoring one still running.
func (p *Progress) Streak(outcome Outcome) (n int) {
	for _, attempt := range slices.Backward(p.History) {
		if attempt.Outcome == outcome {
			n++
		} else if attempt.Outcome != "" {
			break
		}
	}
	return n
}

// Usage is the total of all attempts and reviews.
func (p *Progress) Usage() (total Usage) {
	for _, attempt := range slices.Concat(p.History, p.Reviews) {
		total = total.Plus(attempt.Usage)
	}
	return total
}

// Prompts names the prompts, with their versions, that the work since the task last started over was done with.
func (p *Progress) Prompts() (labels []string) {
	for _, attempt := range p.History {
		if !attempt.StartedAt.Before(p.StartedAt) {
			labels = union(labels, attempt.Prompts)
		}
	}
	return labels
}
