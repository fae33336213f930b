package main

import (
	"context"

	"github.com/bloom/action/internal/command/demo"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/ui/console"
	"github.com/bloom/action/orchestrator"
)

type demoCmd struct {
	Folder string `arg:"" optional:"" name:"dir" help:"Where to make the repository: a new or empty folder. By default, a temporary one."`
}

func (*demoCmd) Help() string {
	return "Shell scripts stand in for agents. Everything else is as in a real run.\n\n" + example("bloom demo", "bloom demo try-bloom")
}

func (c *demoCmd) Run(ctx context.Context, a *app) error {
	if c.Folder != "" {
		c.Folder = a.path(c.Folder)
	}
	dir, err := demo.Create(ctx, c.Folder)
	if err != nil {
		return err
	}
	if a.JSON { // A program gets the events and the report of one run.
		return a.finishRun(movePlan(ctx, (*orchestrator.Plan).Run, orchestrator.Options{Dir: dir, OnEvent: a.eventPrinter(console.Console{})}))
	}
	for _, step := range demo.Steps {
		if err := a.printf("\n# %s\n$ %s\n", step.Why, shellquote.Join(append([]string{"bloom"}, step.Args...)...)); err != nil {
			return err
		}
		command := &app{stdin: a.stdin, stdout: a.stdout, stderr: a.stderr}
		if err := command.execute(ctx, append([]string{"-C", dir}, step.Args...)); err != nil {
			return err
		}
	}
	return a.printf("\nIt is all plain git. Have a look:\n\n  cd %s\n%s", shellquote.Quote(dir), demo.Tour)
}
