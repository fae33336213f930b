package adoption

import (
	"context"
	"errors"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
)

// JobSource returns the version of a plan's file that a job is to take its defaults from: the one
// in the work tree, or the default branch's if the work tree has none or lacks a change to it.
func JobSource(ctx context.Context, p *project.Project, from string) (ledger.JobSource, error) {
	source, err := sourceOnBranch(ctx, p, from)
	if err != nil {
		return source, err
	}
	content, err := project.ReadDefaults(ctx, p.ReadFile, from)
	if err != nil {
		return source, err
	}
	newer, err := newerOnBranch(ctx, p, from, content)
	if content != nil && newer == nil {
		source.Content = content
	}
	if source.Content == nil {
		source.Content = []byte(project.NoDefaults)
	}
	source.Source = ledger.SourceID(source.Content)
	return source, err
}

// sourceOnBranch returns the default branch's version. Its Content is nil if there is none.
func sourceOnBranch(ctx context.Context, p *project.Project, from string) (source ledger.JobSource, err error) {
	if source.Commit, err = p.Home.DefaultTip(ctx); err != nil {
		return source, err
	}
	if source.Content, err = project.ReadDefaults(ctx, p.Home.OnDefaultBranch, from); source.Content != nil {
		source.OnBranch = ledger.SourceID(source.Content)
		source.Source = source.OnBranch
	}
	return source, err
}

// followJob gives a job the defaults of a commit that has changed its file on the default branch.
func followJob(ctx context.Context, p *project.Project, job *ledger.Adoption) error {
	if open, err := p.OpenJobs(); !slices.ContainsFunc(open, func(other *ledger.Adoption) bool { return other.ID == job.ID }) {
		return err
	}
	source, err := sourceOnBranch(ctx, p, job.Job.From)
	if err != nil || source.Content == nil || source.OnBranch == job.OnBranch {
		return err
	}
	err = p.Store().Do(ctx, &ledger.UpdateJob{OnPlan: ledger.OnPlan{Plan: job.ID}, JobSource: source})
	if gitstate.IsRefusal(err) {
		p.Warnf("the job %s keeps its earlier defaults:\n%v", job.ID, err)
		return nil
	}
	return err
}

// applyJob gives a job the defaults that its file has now. If the file is gone, the job keeps those that it had.
func applyJob(ctx context.Context, p *project.Project, job *ledger.Adoption, mode Mode) (Result, error) {
	if mode&^DryRun == Fresh {
		return Result{}, errors.New("a job cannot start afresh; run it again with `bloom reset`, or start another with `bloom do`")
	}
	source, err := JobSource(ctx, p, job.Job.From)
	if err != nil {
		return Result{}, err
	}
	if string(source.Content) == project.NoDefaults {
		source.Source, source.Content = job.Source, nil
	}
	if changed := source.Source != job.Source || job.Withdrawn; !changed || mode&DryRun != 0 {
		return Result{Adopted: changed}, nil
	}
	return Result{Adopted: true}, p.Store().Do(ctx, &ledger.UpdateJob{OnPlan: ledger.OnPlan{Plan: job.ID}, JobSource: source})
}
