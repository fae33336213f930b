package view

import (
	"cmp"
	"context"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/text/shellquote"
)

// Job is a job whose work has not reached the default branch.
type Job struct {
	ID     string      `json:"id"`
	Title  string      `json:"title"`
	Status plan.Status `json:"status"`
	// Next is the command to type about it, or the address of its pull request.
	Next string `json:"next"`
}

// otherJobs lists the jobs that are under way or wait to be shipped, except the one that the summary is about.
func otherJobs(ctx context.Context, w *project.Workspace, own string) (listed []Job, err error) {
	jobs, err := w.ListJobs()
	for _, job := range jobs {
		next := nextForJob(ctx, w, job)
		if next != "" && job.ID != own {
			listed = append(listed, Job{ID: job.ID, Title: job.Title(), Status: job.Progress.Status, Next: next})
		}
	}
	return listed, cmp.Or(err, ctx.Err())
}

// nextForJob returns "" for a job that needs nothing more.
func nextForJob(ctx context.Context, w *project.Workspace, job project.Job) string {
	switch p := job.Progress; {
	case p.Status == plan.Blocked:
		return shellquote.Command("reset", job.ID)
	case p.Claim != nil:
		return shellquote.Command("logs", job.ID)
	case p.Offered():
		return p.PullRequest.URL
	case p.Status != plan.Done:
		return "bloom run --task " + job.ID
	case job.Shipped || job.Adoption.Job.OpenPR || p.Landed == nil || p.Landed.NoChanges:
		return ""
	}
	// It may have been merged with git. If that cannot be told, `bloom ship` finds out.
	tip, _ := w.Home.Tip(w.Home.DefaultFor(ctx, job.Adoption))
	if merged, _ := w.Home.Contains(ctx, tip, job.Progress.Landed.Commit); merged {
		return ""
	}
	return shellquote.Command("ship", job.ID)
}
