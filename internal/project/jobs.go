package project

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/textfile"
)

// NoDefaults is the source of a job in a repository that has no plan.
const NoDefaults = "tasks: []\n"

// ReadDefaults returns the file that a job takes its defaults from, or nil. If that file is
// missing it returns the plan at the root, so that a job cannot shed its gates by naming none.
func ReadDefaults(ctx context.Context, read func(context.Context, string) ([]byte, error), from string) ([]byte, error) {
	for _, file := range append([]string{from}, plan.FileNames()...) {
		content, err := read(ctx, file)
		if content != nil || err != nil {
			return content, err
		}
	}
	return nil, nil
}

// Jobs returns the adoptions of all jobs, oldest first.
func (w *Workspace) Jobs() ([]*ledger.Adoption, error) {
	state, err := w.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	adoptions, err := w.adoptions(state)
	jobs := slices.DeleteFunc(adoptions, func(a *ledger.Adoption) bool { return a.Job == nil })
	slices.SortStableFunc(jobs, func(a, b *ledger.Adoption) int { return a.Since.Compare(b.Since) })
	return jobs, err
}

// OpenJobs returns the jobs for which a runner still has something to do, oldest first.
func (w *Workspace) OpenJobs() (open []*ledger.Adoption, err error) {
	jobs, err := w.Jobs()
	for _, job := range jobs {
		isOpen, err := w.JobIsOpen(job)
		if err != nil {
			return nil, err
		}
		if isOpen {
			open = append(open, job)
		}
	}
	return open, err
}

// JobIsOpen reports whether a job has work left, an issue to close, or a pull request from `ship` to follow.
func (w *Workspace) JobIsOpen(job *ledger.Adoption) (bool, error) {
	if job.Withdrawn {
		return false, nil
	}
	state, err := w.Store().Read(gitstate.State)
	if err != nil {
		return false, err
	}
	finished, err := ledger.JobFinished(state, job)
	if !finished || err != nil {
		return err == nil, err
	}
	if job.Job.Issue == 0 {
		return false, nil
	}
	records, err := w.Store().Read(gitstate.Questions)
	if err != nil {
		return false, err
	}
	thread, err := ledger.ThreadOf(records, ledger.ThreadKey{Plan: job.ID, Number: job.Job.Issue})
	return !thread.Closed, err
}

func (w *Workspace) typedVerifyFile(jobID string) string {
	return w.Home.DataDir("jobs", slug.Of(jobID)+".json")
}

// KeepTypedVerify records that the user has typed these commands for a job in this clone.
func (w *Workspace) KeepTypedVerify(jobID string, commands []string) error {
	encoded, err := json.Marshal(commands)
	if err != nil {
		return err
	}
	return textfile.Replace(w.typedVerifyFile(jobID), encoded, 0o644)
}

// TypedVerify returns those commands. Anyone who can push can change a job's record, so only these are trusted.
func (w *Workspace) TypedVerify(jobID string) (commands []string) {
	encoded, _ := os.ReadFile(w.typedVerifyFile(jobID))
	if json.Unmarshal(encoded, &commands) != nil { // A record that is missing or damaged vouches for nothing.
		return nil
	}
	return commands
}

// Job is a job with its first task.
type Job struct {
	Adoption *ledger.Adoption
	plan.Added
	Progress *ledger.Progress
	// Shipped says that its branch has been seen to reach the default branch.
	Shipped bool
}

// ListJobs returns the jobs that have not been given up, oldest first. It parses no plan, so it is quick however many there are.
func (w *Workspace) ListJobs() ([]Job, error) {
	state, stateErr := w.Store().Read(gitstate.State)
	adoptions, err := w.Jobs()
	if err = cmp.Or(stateErr, err); err != nil {
		return nil, err
	}
	var jobs []Job
	for _, adoption := range adoptions {
		additions, additionsErr := ledger.AdditionsOf(state, adoption)
		progress, progressErr := ledger.ProgressOf(state, ledger.Key{Plan: adoption.ID, Task: adoption.ID})
		round, err := ledger.RoundOf(state, adoption.ID)
		if err = cmp.Or(additionsErr, progressErr, err); err != nil {
			return nil, err
		}
		if !adoption.Withdrawn && len(additions.Tasks) > 0 {
			jobs = append(jobs, Job{Adoption: adoption, Added: additions.Tasks[0], Progress: progress, Shipped: round.Shipped(progress)})
		}
	}
	return jobs, nil
}
