package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/suggest"
)

// FindJob returns the name of the job that a command is about, or "" if it is about the project's plan. That is the job
// that has the task with the id, unless the plan has one too. With no id, it is the latest job of a repository that has no plan.
func FindJob(ctx context.Context, p *project.Project, id string) (string, error) {
	file, settled, err := findJob(ctx, p, id)
	if !settled && err == nil && p.Syncs() { // Another clone may have started it.
		if err = exchange.Pull(ctx, p); err == nil {
			file, settled, err = findJob(ctx, p, id)
		}
	}
	if settled || err != nil || id == "" {
		return file, err
	}
	if _, err := p.Board(ctx); !errors.Is(err, project.ErrNoPlan) {
		return "", nil
	}
	// With no plan, the id can only have been meant for a job.
	jobs, err := p.Jobs()
	if len(jobs) == 0 {
		return "", err
	}
	return "", NoJob(id, jobs)
}

// NoJob is the error for an id that none of the jobs has.
func NoJob(id string, jobs []*ledger.Adoption) error {
	var ids []string
	for _, job := range jobs {
		ids = append(ids, job.ID)
	}
	return fmt.Errorf("no job %q%s", id, cmp.Or(suggest.Hint(id, ids), "; `bloom status` lists the jobs"))
}

func findJob(ctx context.Context, p *project.Project, id string) (file string, settled bool, err error) {
	board, err := p.Board(ctx) // If the plan cannot be read, the command that needs it says why.
	if id == "" && !errors.Is(err, project.ErrNoPlan) || err == nil && hasTask(board, id) {
		return "", true, nil
	}
	if id == "" {
		file, err = latestJob(p.Workspace)
		return file, file != "", err
	}
	state, stateErr := p.Store().Read(gitstate.State)
	jobs, err := p.Jobs()
	if err = cmp.Or(stateErr, err); err != nil {
		return "", false, err
	}
	if i := slices.IndexFunc(jobs, func(job *ledger.Adoption) bool { return job.ID == id }); i >= 0 {
		return jobs[i].File, true, nil
	}
	for _, job := range slices.Backward(jobs) { // It may be a task that a job's agent has proposed.
		additions, err := ledger.AdditionsOf(state, job)
		if err != nil || slices.ContainsFunc(additions.Tasks, func(t plan.Added) bool { return t.ID == id }) {
			return job.File, true, err
		}
	}
	return "", false, nil
}

// latestJob prefers a job that is still open to a newer one that is finished.
func latestJob(w *project.Workspace) (string, error) {
	for _, list := range []func() ([]*ledger.Adoption, error){w.OpenJobs, w.Jobs} {
		jobs, err := list()
		if err != nil {
			return "", err
		}
		if len(jobs) > 0 {
			return jobs[len(jobs)-1].File, nil
		}
	}
	return "", nil
}
