package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/bloom/action/hooks"
	"github.com/bloom/action/internal/ui/console"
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
	options.OnEvent = a.eventPrinter(console.Console{})
	if !c.Hook {
		return a.advance(ctx, (*orchestrator.Plan).Advance, options)
	}
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	move := (*orchestrator.Plan).Advance
	if hooks.RunsAgents(ctx, p.Home.Dir()) {
		if err := p.CheckSharedWithActions(ctx); err != nil {
			a.warn(err.Error())
		} else {
			move = (*orchestrator.Plan).Run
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

func (a *app) advance(ctx context.Context, move planMethod, options orchestrator.Options) error {
	report, err := movePlan(ctx, move, options)
	if report == nil {
		return err
	}
	return cmp.Or(err, a.printReport(report))
}

// planMethod is [orchestrator.Plan.Run] or [orchestrator.Plan.Advance].
type planMethod func(*orchestrator.Plan, context.Context) (*orchestrator.Report, error)

// movePlan opens a plan for one call of move.
func movePlan(ctx context.Context, move planMethod, options orchestrator.Options) (*orchestrator.Report, error) {
	plan, err := orchestrator.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	return move(plan, ctx)
}
