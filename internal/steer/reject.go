package steer

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer/reject"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/machine"
)

// Rejection is a person's rejection of a task.
type Rejection struct {
	Task, Review string
	// Keep takes nothing out, and sends only this task back to amend its work. Drop gives the tasks up.
	Keep, Drop bool
	DryRun     bool
	// Message replaces that of the commits which take the work out.
	Message string
}

// Reject takes a task's work out, with all that builds on it, and reopens those tasks. If the work waits for a review, it is the verdict instead.
func (c Command) Reject(ctx context.Context, asked Rejection) (result *reject.Result, err error) {
	p := c.Project
	if p.Attempt.Task == plan.ReviewID && asked.Task != plan.ReviewID && !asked.DryRun {
		return &reject.Result{}, blame(ctx, p, asked.Task, asked.Review)
	}
	if !asked.Drop {
		task, err := Find(ctx, p, asked.Task)
		if err != nil {
			return nil, err
		}
		if task.Progress.AwaitsReview() {
			blocks := task.Progress.Attempts >= task.AttemptLimit() || task.ReviewsPlan // Nothing would have changed by the plan's next review.
			result = &reject.Result{Tasks: []reject.Reopened{{ID: task.ID, Blocked: blocks}}, DryRun: asked.DryRun}
			if asked.DryRun {
				return result, nil
			}
			return result, task.Judge(ctx, false, asked.Review)
		}
	}
	rejection := ledger.Rejection{Task: asked.Task, Review: p.Redact(strings.TrimSpace(asked.Review)), Keep: asked.Keep, Drop: asked.Drop, Message: p.Redact(asked.Message)}
	err = c.withEngine(ctx, "reject", func(e *land.Engine) error {
		if rejection.Review == "" && !asked.DryRun && !asked.Drop {
			return fmt.Errorf("say what is wrong with %s, for its agent to read", asked.Task)
		}
		result, err = c.reject(ctx, e, rejection, asked.DryRun)
		return err
	})
	if err == nil && asked.Drop && !asked.DryRun {
		if err := c.closePulls(ctx); err != nil {
			p.Warnf("the next run closes the pull requests of the dropped tasks, since that has failed now: %s", p.Redact(err.Error()))
		}
	}
	return result, err
}

// closePulls closes the pull requests of the plan's dropped tasks.
func (c Command) closePulls(ctx context.Context) error {
	board, err := c.Project.Board(ctx)
	if err != nil {
		return err
	}
	env := machine.NewEnv(c.Project, "", func(e event.Event) { fmt.Fprintf(c.Log, "%s: %s\n", e.Task, e.Message) })
	for i := range board.Len() {
		if !board.Dropped(i) || !board.Task(i).OpenPR {
			continue
		}
		task, err := env.Work(ctx, board, i)
		if err == nil {
			err = reject.ClosePull(ctx, env, task)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c Command) reject(ctx context.Context, e *land.Engine, rejection ledger.Rejection, dryRun bool) (*reject.Result, error) {
	board, _, err := e.Read(ctx)
	if err != nil {
		return nil, err
	}
	request, err := reject.Request(board, rejection)
	if err != nil {
		return nil, err
	}
	result, ops, err := reject.Preview(ctx, e, request.Rejection)
	switch {
	case err != nil:
		return nil, err
	case dryRun:
		result.DryRun = true
		return result, nil
	case !result.TakesWorkOut():
		return result, c.Project.Do(ctx, ops...)
	}
	recorded := false
	err = c.untilMerged(ctx, func() (err error) {
		if !recorded {
			request.Command = &ledger.Held{Runner: e.Runner.Self, At: e.Runner.Now()}
			if err := e.Runner.Commit(ctx, request); err != nil {
				return err
			}
		}
		recorded = true
		result, err = reject.CarryOut(ctx, e, request.Rejection)
		return err
	})
	if err == nil || !recorded || errors.Is(err, reject.ErrWithdrawn) {
		return result, err
	}
	return nil, leaveRejection(ctx, e, request, err)
}

// leaveRejection withdraws a rejection that a command has failed to carry out. One that only waits, or is half done, is left to the runners.
func leaveRejection(ctx context.Context, e *land.Engine, request *ledger.RequestRejection, cause error) error {
	ctx, cancel := job.WithGrace(ctx)
	defer cancel()
	if _, waits := errors.AsType[*WaitingError](cause); !waits {
		if withdrawn, err := reject.Withdraw(ctx, e, request.Rejection, cause); withdrawn && err == nil {
			return cause
		}
	}
	request.Command = nil
	_ = e.Runner.Commit(ctx, request) // If this fails, runners take the rejection over after a lease.
	return fmt.Errorf("%w\nThe rejection stays recorded, and `bloom run` finishes it", cause)
}
