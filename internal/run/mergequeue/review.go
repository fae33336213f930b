package mergequeue

import (
	"context"

	"github.com/bloom/action/internal/state/ledger"
)

// askReview verifies a candidate as it would land, and lets go of it for its reviewer. It holds no lock.
func (j *landingJob) askReview(ctx context.Context, c *Candidate) error {
	onto, err := j.update(ctx)
	if err != nil || len(j.pending) == 0 {
		return err
	}
	outcome, err := j.verifyBatch(ctx, onto)
	if err != nil {
		return err
	}
	if len(outcome.accepted) == 0 {
		return j.sendBack(ctx, outcome)
	}
	if err := j.Runner.State.Do(ctx, &ledger.AskReview{Holder: c.Holder, Reviewer: c.Task.Review.Agent}); err != nil {
		return err
	}
	j.drop(c)
	return nil
}
