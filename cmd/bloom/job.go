package main

import (
	"context"
	"slices"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer/intake"
)

// focus turns the command to the job that has the task with an id. With no id, it turns
// to the latest job if there is no plan. A plan that -f names, or an agent's own, is never left.
func (a *app) focus(ctx context.Context, id string) error {
	p, err := a.open(ctx)
	if err != nil || a.File != "" || p.Attempt.Attempt != "" {
		return err
	}
	file, err := intake.FindJob(ctx, p, id)
	if file != "" {
		a.turnTo(file)
	}
	return err
}

// turnTo makes the rest of the command act as if -f had named a job.
func (a *app) turnTo(job string) { a.File, a.project = job, a.project.Plan(job) }

// boardFor is [app.board] after [app.focus].
func (a *app) boardFor(ctx context.Context, id string) (*ledger.Board, error) {
	if err := a.focus(ctx, id); err != nil {
		return nil, err
	}
	return a.board(ctx)
}

// openJob returns the project of the job with an id, or with no id the one that [app.open] does.
func (a *app) openJob(ctx context.Context, id string) (*project.Project, error) {
	p, err := a.open(ctx)
	if err != nil || id == "" {
		return p, err
	}
	if err := exchange.Pull(ctx, p); err != nil {
		return nil, err
	}
	jobs, err := p.Jobs()
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(jobs, func(job *ledger.Adoption) bool { return job.ID == id }) {
		return nil, intake.NoJob(id, jobs)
	}
	a.turnTo(ledger.JobFile(id))
	return a.project, nil
}

func closeJob(ctx context.Context, a *app, id string) error {
	if err := a.project.Do(ctx, &ledger.Withdraw{Plan: id}); err != nil {
		return err
	}
	return report(a, struct {
		Job string `json:"job"`
	}{id}, "The job %s is closed", id)
}
