package main

import (
	"context"
	"errors"
)

type enterCmd struct {
	Message []string `arg:"" optional:"" help:"The first message, or - to read it from standard input."`
	planningFlags
}

func (*enterCmd) Help() string {
	return example("bloom enter", `bloom enter --non-interactive "Why is the task api blocked?"`)
}

func (c *enterCmd) Run(ctx context.Context, a *app) error {
	if len(c.Message) == 0 && !c.attended(a) {
		return usageError{errors.New(`say what you want, as in: bloom enter "What is left to do?"`)}
	}
	session, err := c.session(ctx, a, c.Message)
	if err != nil {
		return err
	}
	outcome, err := session.Enter(ctx)
	if err != nil || session.Terminal != nil {
		return err
	}
	return report(a, outcome, "%s", outcome.Message)
}
