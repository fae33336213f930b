package action

import (
	"context"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/review/ship"
	"github.com/bloom/action/internal/ui/console"
	"github.com/bloom/action/internal/work/change"
	"github.com/bloom/action/orchestrator"
)

// wholePlan stands for a task in the row of the matrix that rejects work or ships the plan.
const wholePlan = "(plan)"

// hasErrands reports whether the plan needs such a worker.
func hasErrands(ctx context.Context, p *project.Project) (bool, error) {
	board, err := p.Board(ctx)
	if err != nil {
		return false, err
	}
	return (&ship.Errands{Project: p}).Due(ctx, board)
}

// runErrands is that worker. It starts the next run if it has reopened tasks.
func (s *step) runErrands(ctx context.Context, p *project.Project) error {
	log := console.New(defused{s.log})
	errands := &ship.Errands{Project: p, Log: defused{s.log}, Say: func(task, message string) {
		log.Handle(orchestrator.Event{Type: orchestrator.Log, Time: time.Now(), Task: task, Message: message})
	}}
	for {
		board, err := p.Board(ctx)
		if err != nil {
			return err
		}
		change.Fetch(ctx, p, board)
		did, err := errands.Do(ctx, board)
		if err != nil {
			return err
		}
		if did {
			continue
		}
		if board.Counts()[plan.Done] < board.Len() {
			s.continueLater(ctx, p.Home.DefaultBranch(ctx))
		}
		return nil
	}
}
