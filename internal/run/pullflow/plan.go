package pullflow

import (
	"cmp"
	"context"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer/reject"
	"github.com/bloom/action/internal/steer/ship"
	"github.com/bloom/action/prs"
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

// checkPlanPull acts on the commands, reviews and checks of the plan's pull request, and notices when that is merged or closed.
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
	pull, err := forge.Pull(ctx, p.planPull.Number)
	if err == nil && pull.State == prs.PullOpen {
		err = (&planReview{poll: p, forge: forge, pull: pull}).judge(ctx)
	}
	if stopsPoll(err) {
		return err
	}
	return cmp.Or(ship.Advance(ctx, p.env.Project, p.flow.Engine), err)
}

// rejectionPrefix starts the id of every rejection.
const rejectionPrefix = "x-"

// requestRejection only queues the rejection, since verifying it needs the project's tools.
func (p *poll) requestRejection(o order, board *ledger.Board) (string, []gitstate.Op, error) {
	request := ledger.Rejection{ID: ledger.NewID(rejectionPrefix), Task: o.thread.Task, Thread: o.thread.Number}
	o.Text, request.Keep = strings.CutPrefix(o.Text, "--keep ")
	review := o.Text
	if request.Task == "" {
		request.Task, review = o.Question(func(string) bool { return true })
	}
	i, err := board.Lookup(request.Task)
	if err != nil {
		return "", nil, gitstate.Refuse("%w", err)
	}
	if board.Status(i) == plan.Done && board.Task(i).OpenPR && !request.Keep {
		return "", nil, gitstate.Refuse("%s was merged by pull request, so Bloom does not take it out; with --keep, its agent amends its work instead", request.Task)
	}
	if strings.TrimSpace(review) == "" {
		return "", nil, gitstate.Refuse("say what is wrong, as in `/bloom reject <task> <text>`")
	}
	request.Review = o.comment.Author + " wrote: " + review
	op, err := reject.Request(board, request)
	if err != nil {
		return "", nil, gitstate.Refuse("%w", err)
	}
	progress, err := board.Progress(i)
	if err != nil {
		return "", nil, err
	}
	return code(request.Task) + " will go back to its agent.", []gitstate.Op{op, o.awaitAnswer(op.ID, progress)}, nil
}
