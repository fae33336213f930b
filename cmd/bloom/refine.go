package main

import (
	"context"
	"errors"
)

type refineCmd struct {
	Request []string `arg:"" optional:"" help:"What to change, or - to read it from standard input."`
	planningFlags
}

func (*refineCmd) Help() string {
	return example("bloom refine", `bloom refine -f checkout --non-interactive "Leave refunds out of scope"`)
}

func (c *refineCmd) Run(ctx context.Context, a *app) error {
	if len(c.Request) == 0 && !c.attended(a) {
		return usageError{errors.New(`say what to change, as in: bloom refine "Leave refunds out of scope"`)}
	}
	session, err := c.session(ctx, a, c.Request)
	if err != nil {
		return err
	}
	outcome, err := session.Refine(ctx)
	if err != nil {
		return err
	}
	next := "plan"
	if session.Planned() {
		next = "generate"
	}
	return reportPlanning(ctx, a, session, outcome, next)
}
