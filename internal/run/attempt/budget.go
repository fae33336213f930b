package attempt

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/work/job"
)

// spend is the operation that records the attempt's cost and conversation so far.
func (a *attempt) spend() gitstate.Op {
	total, session := a.meter.read()
	if a.agent.ExitIsDone {
		session = nil
	}
	return &ledger.Spend{Key: a.spec.Holder.Key, Attempt: a.spec.Holder.Attempt, Total: total, Session: session, Final: a.meter.idle()}
}

// dollarsLeft is the most that the next turn may spend, or 0 for no limit. It stops the attempt if any budget is spent.
func (a *attempt) dollarsLeft(ctx context.Context, p *ledger.Progress) (float64, error) {
	board, err := a.env.Board(ctx)
	if err != nil {
		return 0, err
	}
	i, found := board.Find(a.task.ID)
	spending, err := board.Spending()
	if !found || err != nil {
		return 0, cmp.Or(err, ledger.ErrSuperseded)
	}
	if reason := schedule.SpentBudget(board.Budget, spending, board.Task(i), p); reason != "" {
		return 0, job.Stop(reason)
	}
	left := math.Inf(1)
	if limit := board.Task(i).Budget.USD; limit != nil {
		left = *limit - p.Usage().USD
	}
	if total, _ := a.meter.read(); a.spec.Allowance > 0 {
		left = min(left, a.spec.Allowance-total.USD)
	}
	switch {
	case left <= 0:
		return 0, job.Stop(shareSpent)
	case math.IsInf(left, 1):
		return 0, nil
	}
	return left, nil
}

// keepRecording records the cost until stop is called, and halts the attempt when a budget is
// spent. Where another machine could take the task over, it saves the work in progress too.
func (a *attempt) keepRecording(ctx context.Context, halt context.CancelCauseFunc) (stop func()) {
	budgets := []plan.Budget{a.spec.Board.Budget, a.task.Budget}
	budgeted := slices.ContainsFunc(budgets, func(b plan.Budget) bool { return b != plan.Budget{} })
	a.meter.countPayments(budgeted)
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		readings, snapshots := time.Tick(readingInterval(a.env.Heartbeat(), budgets)), time.Tick(a.env.Heartbeat())
		for {
			select {
			case <-ctx.Done():
				return
			case <-snapshots:
				a.shareProgress(ctx)
				continue
			case <-readings:
			case <-a.meter.news:
			}
			_ = a.saver.do(ctx) // If this fails, the next reading or the attempt's end records it.
			// The loop would see this too, but may be waiting for a remote that does not answer.
			if p, err := a.progress(); budgeted && err == nil {
				_, err := a.dollarsLeft(ctx, p)
				if ending, spent := errors.AsType[*job.Ending](err); spent && ending.Reason != shareSpent { // The agent's own limit sees to its share.
					halt(ending)
				}
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// readingInterval is how often a running attempt records its time: often enough to notice a budget of time running out.
func readingInterval(heartbeat time.Duration, budgets []plan.Budget) time.Duration {
	for _, budget := range budgets {
		if budget.Time != nil {
			heartbeat = min(heartbeat, max(time.Duration(*budget.Time)/50, 100*time.Millisecond))
		}
	}
	return heartbeat
}

func (a *attempt) shareProgress(ctx context.Context) {
	if !a.work.Repo.Store.Shared() {
		return
	}
	if err := a.saver.snapshot(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, ledger.ErrSuperseded) {
		a.env.Project.Warnf("%s: its work in progress cannot be shared: %v", a.task.ID, err)
	}
}
