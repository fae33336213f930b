package ship

import (
	"context"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/review/reject"
	"github.com/bloom/action/internal/review/shipped"
	"github.com/bloom/action/internal/work/change"
)

// Advance does what is due for a plan as a whole before its tasks move: it finishes a
// rejection that was cut short, and takes in that the plan's work has been shipped.
func Advance(ctx context.Context, p *project.Project) error {
	if adopted, err := p.Adoption(); adopted == nil {
		return err
	}
	board, err := p.Board(ctx)
	if err != nil || board.Counts()[plan.Done] == 0 {
		return err
	}
	change.Fetch(ctx, p, board)
	if err := reject.Finish(ctx, p); err != nil {
		return err
	}
	if err := FollowPulls(ctx, p, board); err != nil {
		return err
	}
	if board, err = p.Board(ctx); err != nil {
		return err
	}
	_, err = shipped.Notice(ctx, p, board)
	return err
}
