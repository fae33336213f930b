package main

import (
	"context"

	"github.com/bloom/action/internal/command/check"
)

type approveCmd struct {
	ID   string   `arg:"" help:"The task."`
	Text []string `arg:"" optional:"" help:"What you checked. A lone - reads standard input."`
}

func (*approveCmd) Help() string {
	return "The work lands at the next run or advance.\n\n" + example(`bloom approve login "Tried it with an expired token"`)
}

func (c *approveCmd) Run(ctx context.Context, a *app) error {
	text, err := a.text(c.Text)
	if err != nil {
		return err
	}
	if given, err := check.GiveVerdict(true, text); given {
		return err
	}
	task, err := a.task(ctx, c.ID)
	if err != nil {
		return err
	}
	if err := task.Judge(ctx, true, text); err != nil {
		return err
	}
	return a.changed(ctx, c.ID, "%s is approved", c.ID)
}
