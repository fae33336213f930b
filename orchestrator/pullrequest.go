package orchestrator

import (
	"context"
	"fmt"
)

// propose verifies a task's work as it would merge, and pushes its branch for review.
func (d *delivery) propose(ctx context.Context, p *parcel) error {
	tip, err := d.foundation()
	if err != nil {
		return err
	}
	s, err := d.sift(ctx, tip, d.parcels)
	if err != nil {
		return err
	}
	if len(s.accepted) == 0 {
		return d.sendBack(ctx, s)
	}
	if s.tip == tip { // There is nothing to review, so it ends as any task with no changes does.
		d.pullRequest = false
		return d.round(ctx)
	}
	if err := d.pushCommit(ctx, d.repo, p.task.ID, p.branch, p.progress.Commit); err != nil {
		return err
	}
	return &obstruction{parking{reason: fmt.Sprintf("%s is pushed; open a pull request from it to %s, and the task is done once that is merged", p.branch, d.target)}}
}
