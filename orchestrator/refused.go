package orchestrator

import (
	"context"
	"errors"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
)

// workflowsDir is where GitHub lets a job's own token change nothing.
const workflowsDir = ".github/workflows"

// refusal returns why the host has refused a task's work as this clone has it, or nil if the host has it.
func (r *runner) refusal(ctx context.Context, rt route, key ledger.Key) error {
	name := workName(key, r.clone)
	if rt.repo.Store.Sync(ctx) != nil || !rt.repo.Store.Unsent(name) {
		return nil
	}
	return r.project.WorkRefusal(name)
}

// returnRefused gives work that the host has refused back to its agent. A job's clone is
// thrown away, so no person could mend it there.
func (d *delivery) returnRefused(ctx context.Context) error {
	for _, p := range slices.Clone(d.parcels) {
		cause := d.refusal(ctx, p.route, p.holder.Key)
		if cause == nil || p.progress == nil {
			continue
		}
		v := sentBack(briefing.PushRefused, "the host refused its commits", []string{d.project.Redact(cause.Error())})
		if err := d.reject(ctx, p, v); err != nil {
			return err
		}
	}
	return nil
}

// salvage saves what it can of the refused work that a job is about to take with it.
func (r *runner) salvage(ctx context.Context) error {
	board, err := r.project.Board(ctx)
	for i := 0; err == nil && i < board.Len(); i++ {
		if r.project.WorkRefusal(workName(board.Key(i), r.clone)) != nil && board.Status(i) != plan.Done {
			err = r.salvageTask(ctx, board, i)
		}
	}
	return err
}

func (r *runner) salvageTask(ctx context.Context, board *ledger.Board, i int) error {
	key := board.Key(i)
	p, err := board.Progress(i)
	if err != nil {
		return err
	}
	rt, err := routeOf(ctx, r.project, key, board.Task(i), p)
	if err != nil || r.refusal(ctx, rt, key) == nil {
		return err
	}
	work, err := rt.repo.Store.Work(key.WorkPrefix())
	if err != nil {
		return err
	}
	rest, err := rt.repo.SquashWithout(ctx, p.Base, work[workName(key, r.clone)], workflowsDir, "Keep the work of "+key.Task+", but for workflows")
	if err == nil {
		err = r.saveWork(ctx, rt, key, rest)
	}
	if err != nil {
		return err
	}
	note := "The host refused this task's commits, so they have become one, without any change to " + workflowsDir + "."
	if cause := r.refusal(ctx, rt, key); cause != nil {
		note = "The host refused this task's commits, and they were lost with their job: " + words.Line(r.project.Redact(cause.Error()), maxReason)
		r.fail(key.Task, errors.New(note))
	}
	ops := []gitstate.Op{&ledger.AddNote{Holder: ledger.Holder{Key: key}, Text: note}}
	if !rt.repo.Store.Unsent(workName(key, r.clone)) {
		if err := r.rework(ctx, rt, &ledger.Rework{Holder: ledger.Holder{Key: key}, Commit: rest}); err != nil {
			return err
		}
	}
	if p.Status == plan.PendingMerge { // No other runner will ever have the sealed commit.
		ops = append(ops, &ledger.SetStatus{Key: key, Status: p.Waiting()})
	}
	return r.commit(ctx, ops...)
}
