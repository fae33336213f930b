package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/bloom/action/hooks"
	"github.com/bloom/action/orchestrator"
)

type advanceCmd struct {
	Hook bool `hidden:"" help:"Advance every plan, from the default branch alone, as git hooks do."`
}

func (*advanceCmd) Help() string {
	return "It uses answers, takes over from runners that died, lands sealed work, and notices what people have finished. " +
		"It is safe to run at any time, and exits with 0 however much is left to do.\n\n" + example("bloom advance")
}

func (c *advanceCmd) Run(ctx context.Context, a *app) error {
	options, err := a.runOptions(ctx)
	if err != nil {
		return err
	}
	options.OnEvent = a.eventPrinter(false)
	if !c.Hook {
		return a.advance(ctx, orchestrator.Advance, options)
	}
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	move := orchestrator.Advance
	if hooks.RunsAgents(ctx, p.Home.Dir()) {
		if err := p.CheckSharedWithActions(ctx); err != nil {
			a.warn(err.Error())
		} else {
			move = orchestrator.Run
		}
	}
	files, err := p.PlanFiles(ctx)
	for _, file := range files {
		options.File, options.DefaultBranchOnly = p.Path(file), true
		if failure := a.advance(ctx, move, options); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", file, failure))
		}
	}
	return err
}

func (a *app) advance(ctx context.Context, move func(context.Context, orchestrator.Options) (*orchestrator.Report, error), options orchestrator.Options) error {
	report, err := move(ctx, options)
	if report == nil {
		return err
	}
	return cmp.Or(err, a.printReport(report))
}
