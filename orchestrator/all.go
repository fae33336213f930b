package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/exchange"
)

// RunAll is [Plan.Run] for every plan and job of the repository that has something to do. Together they have at most [Options.Jobs]
// agents at work. It returns a report for each one that could begin, and the failure of one does not stop the others.
func RunAll(ctx context.Context, options Options) ([]*Report, error) {
	options = options.withSlots()
	options.File, options.OnEvent = "", oneAtATime(options.OnEvent)
	w, err := newJobWatcher(ctx, options)
	if err != nil {
		return nil, err
	}
	defer w.project.Close()
	files, err := filesToRun(ctx, w.project, options.Watch)
	if err != nil {
		return nil, err
	}
	var running sync.WaitGroup
	reports, failures := make([]*Report, len(files)), make([]error, len(files))
	for i, file := range files {
		own := options
		own.File = w.project.Path(file)
		running.Go(func() {
			if reports[i], failures[i] = openAndDrive(ctx, own); failures[i] != nil {
				failures[i] = fmt.Errorf("%s: %w", file, failures[i])
				if options.Watch { // The others may go on for days.
					w.warnOf(ctx, failures[i])
				}
			}
		})
	}
	if options.Watch {
		w.fetches = true
		w.run(ctx)
	}
	running.Wait()
	return slices.DeleteFunc(reports, func(r *Report) bool { return r == nil }), errors.Join(failures...)
}

// filesToRun returns the plans and jobs that are open, or that a run would open. A runner that stays takes every plan, and finds the jobs as they come.
func filesToRun(ctx context.Context, p *project.Project, stays bool) ([]string, error) {
	if err := cmp.Or(p.RequirePerson("run"), exchange.Pull(ctx, p)); err != nil {
		return nil, err
	}
	outlines, outlinesErr := p.Outlines()
	drafts, err := p.Drafts()
	var files []string
	for _, o := range outlines {
		if o.Job == nil && (stays || adoption.CompareAdopted(ctx, p.Workspace, o.Adoption) == adoption.Unapplied) || o.Open && !stays {
			files = append(files, o.File)
		}
	}
	return append(files, drafts...), cmp.Or(outlinesErr, err)
}

// openAndDrive moves one of several plans. Each has a workspace of its own, so that its warnings and claims are its own too.
func openAndDrive(ctx context.Context, options Options) (*Report, error) {
	p, err := Open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	return p.drive(ctx, options)
}
