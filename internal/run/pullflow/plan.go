package pullflow

import (
	"context"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer/reject"
	"github.com/bloom/action/internal/steer/ship"
)

// planPull returns the thread of the plan's own pull request in the workspace's repository, or nil.
func (w *Watcher) planPull(board *ledger.Board) (*ledger.Thread, error) {
	round, err := board.Round()
	for _, pull := range round.Pulls {
		if pull.Repo == "" {
			return findThread(w.threads, ledger.ThreadKey{Plan: board.Adoption.ID, Number: pull.Number, PlanPull: true}), err
		}
	}
	return nil, err
}

// checkPlanPull acts on the commands in the plan's pull request, and notices when that is merged or closed.
func (p *poll) checkPlanPull(ctx context.Context) error {
	if p.planPull == nil {
		return nil
	}
	forge, err := p.flow.forge(ctx, p.env.Project.Home)
	if err != nil {
		return err
	}
	if err := p.readComments(ctx, forge, p.planPull); err != nil {
		return err
	}
	return ship.Advance(ctx, p.env.Project, p.flow.Engine)
}

// requestRejection only queues the rejection, since verifying it needs the project's tools.
func (p *poll) requestRejection(o order, board *ledger.Board) (string, []gitstate.Op, error) {
	request := ledger.Rejection{ID: ledger.NewID("x-"), Task: o.thread.Task}
	o.Text, request.Keep = strings.CutPrefix(o.Text, "--keep ")
	review := o.Text
	if request.Task == "" {
		request.Thread = o.thread.Number
		request.Task, review = o.Question(func(string) bool { return true })
	}
	if _, err := board.Lookup(request.Task); err != nil {
		return "", nil, gitstate.Refuse("%w", err)
	}
	if strings.TrimSpace(review) == "" {
		return "", nil, gitstate.Refuse("say what is wrong, as in `/bloom reject <task> <text>`")
	}
	request.Review = o.comment.Author + " wrote: " + review
	op, err := reject.Request(board, request)
	if err != nil {
		return "", nil, gitstate.Refuse("%w", err)
	}
	return code(request.Task) + " will go back to its agent.", []gitstate.Op{op}, nil
}
