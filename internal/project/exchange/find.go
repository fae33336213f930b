package exchange

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/suggest"
)

// Find returns the plan that a command without -f is about: the one that has the task, or with no task the nearest. In a
// repository that has only jobs, the nearest is the latest of those. It asks the remote only if this clone does not know.
func Find(ctx context.Context, p *project.Project, task string) (*project.Project, error) {
	found, err := find(ctx, p, task)
	if found == nil && err == nil && p.Syncs() {
		if err = Pull(ctx, p); err == nil {
			found, err = find(ctx, p, task)
		}
	}
	if found != nil || err != nil {
		return found, err
	}
	// The nearest plan has the best message for a task that it lacks. Without one, the task can only have been another's.
	_, boardErr := p.Board(ctx)
	outlines, err := p.Outlines()
	if task == "" || len(outlines) == 0 || !errors.Is(boardErr, project.ErrNoPlan) && !errors.Is(boardErr, project.ErrSeveralPlans) {
		return p, err
	}
	var ids []string
	for _, outline := range outlines {
		ids = append(ids, outline.ID)
	}
	return nil, fmt.Errorf("no task or job %q%s", task, cmp.Or(suggest.Hint(task, ids), "; `bloom status` lists what there is"))
}

func find(ctx context.Context, p *project.Project, task string) (*project.Project, error) {
	if task != "" {
		return p.PlanOfTask(ctx, task)
	}
	if _, err := p.Board(ctx); !errors.Is(err, project.ErrNoPlan) {
		return p, nil
	}
	for _, list := range []func() ([]*ledger.Adoption, error){p.OpenJobs, p.Jobs} {
		if jobs, err := list(); err != nil {
			return nil, err
		} else if len(jobs) > 0 {
			return p.Plan(jobs[len(jobs)-1].File), nil
		}
	}
	return nil, nil
}
