// Package tui is the full-screen view of a plan, for `bloom run` and `bloom dashboard`.
//
// It reads agents' output from the ends of their log files and never from a
// queue, so however much they print, they do not wait and nothing piles up.
package tui

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/view"
	"github.com/bloom/action/orchestrator"
)

// Options say what to show, and where.
type Options struct {
	Project project.Options
	In      *os.File
	Out     io.Writer
	// Run says how to run the plan. It is nil for a view that only watches.
	Run *orchestrator.Options
}

// Run shows the plan until its work ends, the person quits or ctx ends. By then the
// work has stopped and the terminal is restored. Warnings go to the project's Warn afterwards.
func Run(ctx context.Context, options Options) (*orchestrator.Report, error) {
	for {
		report, next, err := show(ctx, options)
		if next == "" || err != nil {
			return report, err
		}
		options.Project.File = next
	}
}

// show is [Run] for one plan. next is the path of the plan that the person has turned to, if any.
func show(ctx context.Context, options Options) (report *orchestrator.Report, next string, err error) {
	events, warn := newFeed(), options.Project.Warn
	options.Project.Warn, options.Project.Attended = events.warn, false
	p, err := project.Open(ctx, options.Project)
	if err != nil {
		return nil, "", err
	}
	defer p.Close()
	defer events.replayWarnings(warn)
	if options.Run == nil {
		view.FindMissingAgents(ctx, p.Workspace)
	}
	plan, err := view.Of(ctx, p)
	if err != nil {
		return nil, "", err
	}

	// The screen outlives the work, to show that agents are being stopped.
	showing, hide := context.WithCancel(context.WithoutCancel(ctx))
	working, stop := context.WithCancel(ctx)
	m := newModel(showing, p, plan, events)
	m.runs, m.stopWork = options.Run != nil, stop
	program := tea.NewProgram(m, tea.WithInput(options.In), tea.WithOutput(options.Out), tea.WithoutSignalHandler())

	var background sync.WaitGroup
	var workErr error
	background.Go(func() {
		view.Follow(showing, p, func(plan *view.Plan, err error) {
			program.Send(planMsg{plan, err})
			if all, err := view.All(showing, p.Workspace, plan); err == nil {
				program.Send(all)
			}
		})
	})
	background.Go(func() {
		defer program.Quit()
		if options.Run == nil {
			view.KeepPulling(working, p)
			<-working.Done()
			return
		}
		report, workErr = keepWorking(working, p, *options.Run, events)
	})
	_, err = program.Run()
	stop()
	hide()
	background.Wait()
	if errors.Is(err, tea.ErrInterrupted) {
		err = nil
	}
	if m.next != "" {
		next = p.Path(m.next)
	}
	return report, next, cmp.Or(workErr, err)
}
