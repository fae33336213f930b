package action

import (
	"context"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/view"
)

// wholePlan stands for a task in the row of the matrix that rejects work or ships the plan.
const wholePlan = "(plan)"

// planWorkDue names what such a worker would do, or returns "".
func planWorkDue(ctx context.Context, p *project.Project) (string, error) {
	board, err := p.Board(ctx)
	if err != nil {
		return "", err
	}
	shipment.Fetch(ctx, p, board)
	snapshot, err := view.Snapshot(ctx, p.Workspace, board)
	if err != nil {
		return "", err
	}
	return steer.Pending{Project: p, Offers: true}.Next(ctx, snapshot)
}

// workOnPlan is that worker. It starts the next run if it has reopened or added tasks.
func (s *step) workOnPlan(ctx context.Context, p *project.Project) error {
	for done := ""; ; {
		due, err := planWorkDue(ctx, p)
		if err != nil {
			return err
		}
		if due == "" || due == done {
			break
		}
		if err := (steer.Command{Project: p, Log: defused{s.log}}).DoPending(ctx, due); err != nil {
			return err
		}
		done = due
	}
	board, err := p.Board(ctx)
	if err == nil && !board.Finished() {
		s.continueLater(ctx, p.Home.DefaultBranch(ctx))
	}
	return err
}
