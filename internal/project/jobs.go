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
	adoptions, err := w.Adoptions(state)
	jobs := slices.DeleteFunc(adoptions, func(a *ledger.Adoption) bool { return a.Job == nil })
	slices.SortStableFunc(jobs, func(a, b *ledger.Adoption) int { return a.Since.Compare(b.Since) })
	return jobs, err
}

// OpenJobs returns the jobs that have work left, an issue to close, or a pull request from `ship` to follow, oldest first.
func (w *Workspace) OpenJobs() (open []*ledger.Adoption, _ error) {
	outlines, outlinesErr := w.Outlines()
	records, err := w.Store().Read(gitstate.Questions)
	if err = cmp.Or(outlinesErr, err); err != nil {
		return nil, err
	}
	for _, job := range outlines {
		isOpen := job.Job != nil && job.Open
		if !isOpen && job.Issue() != 0 {
			thread, err := ledger.ThreadOf(records, ledger.ThreadKey{Plan: job.ID, Number: job.Issue()})
			if err != nil {
				return nil, err
			}
			isOpen = !thread.Closed
		}
		if isOpen {
			open = append(open, job.Adoption)
		}
	}
	return open, nil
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
