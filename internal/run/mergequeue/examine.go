package mergequeue

import (
	"context"
	"slices"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// Tests are the tests that judge a candidate's work.
type Tests interface {
	// HasSlowGates reports whether the sealed work has to pass a gate that runs commands or waits, as a change to tests does.
	HasSlowGates(ctx context.Context, c *Candidate) (bool, error)
	Examine(ctx context.Context, c *Candidate) (Examination, error)
	// NameTask reports whether a file of a commit may make verify depend on which task it runs for.
	NameTask(ctx context.Context, commit git.Hash) (bool, error)
}

// Examination is the runs on one candidate's work, which share a tree where they can.
type Examination interface {
	Verifier
	// Evidence runs the slow gates.
	Evidence(ctx context.Context) (*ledger.Evidence, error)
	Close(ctx context.Context)
}

// NeedsExamining reports whether the sealed work has slow gates to pass, and no evidence for the verify that the task has now.
func (c *Candidate) NeedsExamining(ctx context.Context) (bool, error) {
	if known := c.Progress.Evidence; c.Tests == nil || c.Progress.Commit == "" || known != nil && slices.Equal(known.Commands, c.Task.Verify) {
		return false, nil
	}
	return c.Tests.HasSlowGates(ctx, c)
}

// awaitsApproval reports whether a reviewer has yet to approve the work, as far as its record has been read.
func (c *Candidate) awaitsApproval() bool {
	return c.Progress.Reviewer(c.Task) != nil && c.Progress.Approval() == nil
}

// setAside puts a candidate back in the queue if it cannot go on with this batch, since it has yet to be examined or reviewed.
func (j *landingJob) setAside(ctx context.Context, c *Candidate) (err error) {
	if c.Unexamined {
		return nil
	}
	if c.Unexamined, err = c.NeedsExamining(ctx); !c.Unexamined && (j.forReview || !c.awaitsApproval()) {
		return err
	}
	if c.Guest {
		return errLetGo
	}
	j.tryAgain(c)
	return nil
}

// examine records the evidence for a candidate that has slow gates to pass, and puts it back in the queue. It holds no lock.
func (j *landingJob) examine(ctx context.Context, c *Candidate) error {
	onto, err := j.update(ctx)
	if err != nil || len(j.pending) == 0 {
		return err
	}
	examination, err := c.Tests.Examine(ctx, c)
	if err != nil {
		return err
	}
	defer examination.Close(ctx)
	// If the target has not moved, these are the files that will land, and the landing remembers their pass.
	if current, err := c.Source.Git().Contains(ctx, c.Progress.Commit, onto); err != nil {
		return err
	} else if current {
		j.verifier = examination
		defer func() { j.verifier = j.Verifier }()
		if outcome, err := j.verifyBatch(ctx, onto); err != nil {
			return err
		} else if len(outcome.accepted) == 0 {
			c.Unexamined = false
			return j.sendBack(ctx, outcome)
		}
	}
	evidence, err := examination.Evidence(ctx)
	if err == nil {
		evidence.Failure = j.Runner.Redact(evidence.Failure)
		err = j.record(ctx, c, evidence)
	}
	if err != nil {
		return j.settleOn(ctx, c, err)
	}
	if changed := evidence.Agreement(); changed != "" {
		j.Runner.Events.Info(c.Task.ID, changed)
	}
	c.Unexamined = false
	j.tryAgain(c)
	return nil
}

func (j *landingJob) record(ctx context.Context, c *Candidate, evidence *ledger.Evidence) (err error) {
	if err := j.Runner.State.Do(ctx, &ledger.RecordEvidence{Holder: c.Holder, Commit: c.Progress.Commit, Evidence: evidence}); err != nil {
		return err
	}
	c.Progress, err = j.Runner.Held(c.Holder)
	return err
}
