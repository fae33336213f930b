package main

import (
	"context"
	"errors"

	"github.com/bloom/action/internal/ui/action"
)

type actionCmd struct {
	Unprivileged bool `hidden:"" help:"Give up root, as the action's container does."`
}

func (*actionCmd) Help() string {
	return "It takes its inputs from INPUT_* variables. With none it advances the plans and lists the ready tasks; " +
		"with INPUT_TASK it works on one. `bloom init --github` writes a workflow.\n\n" + example("bloom action")
}

func (c *actionCmd) Run(ctx context.Context, a *app) error {
	err := action.Run(ctx, action.Options{Dir: a.Dir, Log: a.stdout, Unprivileged: c.Unprivileged})
	if errors.Is(err, action.ErrFailed) {
		return exitCode(exitFailure)
	}
	return err
}
