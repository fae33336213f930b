package ship

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/review/reject"
	"github.com/bloom/action/internal/review/shipped"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/work/change"
	"github.com/bloom/action/prs"
)

// Errands is the work on a plan as a whole that a runner with the project's tools does unasked: the
// rejections that people have requested in comments, and the pull request of a plan with `ship: pr`.
type Errands struct {
	Project *project.Project
	// Log gets the output of verify, and Say a line for each thing that is done.
	Log io.Writer
	Say func(task, message string)

	// failedOffer keeps one runner from trying again what has just failed.
	failedOffer bool
}

// Due reports whether there is anything to do.
func (e *Errands) Due(ctx context.Context, board *ledger.Board) (bool, error) {
	round, err := board.Round()
	if err != nil || len(round.Requests) > 0 {
		return err == nil, err
	}
	if board.Ship != plan.ShipByPull || e.failedOffer || board.Counts()[plan.Done] < board.Len() {
		return false, nil
	}
	branches, _ := change.Branches(ctx, e.Project, board)
	for _, branch := range branches {
		tip, err := branch.Repo.Store.Branch(branch.Name)
		if err != nil {
			return false, err
		}
		// A pull request that people have closed is not opened again until there is new work.
		if branch.Name != plan.Branch(board.Adoption.ID) || tip == "" || tip == round.Offered[branch.Repo.Name] {
			continue
		}
		pending, err := shipped.PendingOn(board, round, branch)
		if len(pending) > 0 || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// Do does one thing that is due, and reports whether there was any. Ask again with the plan as it then is.
func (e *Errands) Do(ctx context.Context, board *ledger.Board) (bool, error) {
	if due, err := e.Due(ctx, board); !due {
		return false, err
	}
	round, err := board.Round()
	if err != nil {
		return false, err
	}
	if len(round.Requests) > 0 {
		return true, e.reject(ctx, board, round.Requests[0])
	}
	results, err := Ship(ctx, e.Project, Request{Pull: true}, e.Log)
	e.failedOffer = err != nil || len(results) == 0
	for _, result := range results {
		for _, line := range result.Lines() {
			e.Say("", line)
		}
	}
	if err != nil {
		return false, fmt.Errorf("the plan's pull request is not opened: %w", err)
	}
	return true, nil
}

func (e *Errands) reject(ctx context.Context, board *ledger.Board, request ledger.RejectionRequest) error {
	p, key := e.Project, ledger.Key{Plan: board.Adoption.ID, Task: request.Task}
	done := []gitstate.Op{&ledger.RequestRejection{OnPlan: ledger.OnPlan{Plan: key.Plan}, RejectionRequest: request, Done: true}}
	progress, err := p.ProgressOf(key)
	if err != nil {
		return err
	}
	// The work that the person meant is gone, perhaps because a runner rejected it and then crashed.
	if request.Landed != "" && cmp.Or(progress.Landed, &ledger.Landed{}).Commit != request.Landed {
		return p.Do(ctx, done...)
	}
	result, err := reject.Reject(ctx, p, reject.Request{Task: request.Task, Review: request.Review, Keep: request.Keep}, e.Log)
	switch {
	case err == nil:
		for _, line := range result.Lines() {
			e.Say("", line)
		}
	case ctx.Err() != nil || errors.Is(err, gitstate.ErrUnreachable):
		return err
	default:
		text := p.Redact(request.Task + " was not rejected: " + err.Error())
		p.Warnf("%s", text)
		done = append(done, &ledger.Warn{Key: key, Warnings: []ledger.Warning{{Kind: "reject", Text: text}}})
		if err := e.reply(ctx, request, text); err != nil {
			p.Warnf("%v", err)
		}
	}
	return p.Do(ctx, done...)
}

func (e *Errands) reply(ctx context.Context, request ledger.RejectionRequest, text string) error {
	if request.Thread == 0 {
		return nil
	}
	forge, err := e.Project.Forge(ctx, e.Project.Home)
	if err == nil {
		_, err = forge.Post(ctx, request.Thread, "rejection "+request.ID, prs.Inert(text))
	}
	return err
}
