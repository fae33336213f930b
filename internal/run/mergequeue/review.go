package mergequeue

import (
	"context"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

// askReview verifies a candidate as it would land, and lets go of it for its reviewer. It holds no lock.
func (j *landingJob) askReview(ctx context.Context, c *Candidate) error {
	for _, other := range slices.Clone(j.pending[1:]) { // The queue did not know that c needs a review.
		j.tryAgain(other)
	}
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
	evidence := &ledger.RecordEvidence{Holder: c.Holder, Commit: c.Progress.Commit, Evidence: outcome.accepted[0].evidence}
	ask := &ledger.AskReview{Holder: c.Holder, Reviewer: c.Progress.Reviewer(c.Task).Agent}
	if c.Task.Review == nil && c.AuthorCannotReview {
		ask.Reviewer = plan.Human
	}
	if err := j.Runner.State.Do(ctx, evidence, ask); err != nil {
		return err
	}
	j.drop(c)
	return nil
}
