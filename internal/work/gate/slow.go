package gate

import (
	"context"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// SlowGate is a check that runs commands or waits, and so runs outside the merge lock, beside other work.
// It adds what it finds to the evidence, and refuses as a [Gate] does.
type SlowGate func(context.Context, *Verifier, *ledger.Evidence) error

// slowGates each return their gate, or nil for a candidate that does not concern it.
// The merge queue and `bloom check` both run them, so a new one is added here alone.
var slowGates = []func(context.Context, *Candidate) (SlowGate, error){oldAndNewTests}

// SlowGates are the slow gates that some work has to pass.
type SlowGates struct {
	// Paths are all that the work changes. The trees that the gates verify differ only in those.
	Paths []string
	gates []SlowGate
}

// FindSlowGates returns nil for work that concerns no slow gate.
func FindSlowGates(ctx context.Context, repo *git.Repo, task *plan.Task, w ledger.Work) (*SlowGates, error) {
	if w.Base == "" || w.Tip == "" {
		return nil, nil
	}
	candidate, err := Open(ctx, repo, task, w)
	if err != nil {
		return nil, err
	}
	defer candidate.Close()
	found := &SlowGates{}
	for _, find := range slowGates {
		if gate, err := find(ctx, candidate); err != nil {
			return nil, err
		} else if gate != nil {
			found.gates = append(found.gates, gate)
		}
	}
	if len(found.gates) == 0 {
		return nil, nil
	}
	for _, change := range candidate.Changes {
		found.Paths = append(found.Paths, change.Path)
	}
	return found, nil
}

// Run passes the work through the gates, and stops at the first that refuses it.
func (s *SlowGates) Run(ctx context.Context, v *Verifier) (*ledger.Evidence, error) {
	evidence := &ledger.Evidence{Commands: v.Tasks[0].Verify}
	for _, gate := range s.gates {
		if err := gate(ctx, v, evidence); err != nil {
			return nil, err
		}
	}
	return evidence, nil
}
