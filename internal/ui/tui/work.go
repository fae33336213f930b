package tui

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/view"
	"github.com/bloom/action/orchestrator"
)

// keepWorking runs the plan. It does not end for want of an answer, since the
// person who can give one is looking, but runs again once something has changed.
func keepWorking(ctx context.Context, p *project.Project, options orchestrator.Options, events *feed) (total *orchestrator.Report, _ error) {
	options.OnEvent = events.add
	for {
		began := p.Store().Now()
		opened, err := orchestrator.Open(ctx, options)
		if err != nil {
			return total, err
		}
		report, err := opened.Run(ctx)
		opened.Close()
		if total = combined(total, report); err != nil || ctx.Err() != nil || total.ExitCode() == 0 {
			return total, err
		}
		plan, err := view.Of(ctx, p)
		if err != nil {
			return total, err
		}
		mayRetry := events.stoppedTask.Load() && plan.Count(view.Blocked) > 0
		switch {
		case answeredSince(p, plan.ID, began):
			continue // The run may have ended just before it saw the answer.
		case plan.Count(view.Asking) == 0 && !mayRetry:
			return total, nil
		}
		events.paused.Store(true)
		awaitChange(ctx, p, plan.Revision)
		if events.paused.Store(false); ctx.Err() != nil {
			return total, nil
		}
	}
}

// combined reports two runs as one.
func combined(earlier, later *orchestrator.Report) *orchestrator.Report {
	if later == nil {
		return earlier
	}
	if earlier != nil {
		later.Landed, later.Seconds = slices.Concat(earlier.Landed, later.Landed), earlier.Seconds+later.Seconds
	}
	return later
}

func answeredSince(p *project.Project, planID string, began time.Time) bool {
	questions, _ := p.Questions(planID) // The overview has just read them.
	now := p.Store().Now()              // Another machine's clock may be ahead.
	return slices.ContainsFunc(questions, func(q *ledger.Question) bool { return q.AnsweredAt.After(began) && !q.AnsweredAt.After(now) })
}

func awaitChange(ctx context.Context, p *project.Project, revision string) {
	ctx, changed := context.WithCancel(ctx)
	defer changed()
	var pulling sync.WaitGroup
	defer pulling.Wait()
	pulling.Go(func() { view.KeepPulling(ctx, p) })
	view.Follow(ctx, p, func(plan *view.Plan, err error) {
		if err == nil && plan.Revision != revision {
			changed()
		}
	})
}
