package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/bloom/action/internal/text/words"
)

type generateCmd struct {
	Request  []string `arg:"" optional:"" help:"Anything to add to plan.md, or - to read it from standard input."`
	Attempts int      `default:"3" help:"How many times the agent may try."`
	planningFlags
}

func (*generateCmd) Help() string {
	return "Bloom checks what the agent wrote, and hands the mistakes back to it.\n\n" + example("bloom generate", `bloom generate --non-interactive "Add dark mode"`)
}

func (c *generateCmd) Run(ctx context.Context, a *app) error {
	if c.Attempts < 1 {
		return usageError{errors.New("--attempts must be 1 or more")}
	}
	session, err := c.session(ctx, a, "generate", c.Request)
	if err != nil {
		return err
	}
	if said := a.setUpChecks(ctx, session.Root); said != "" {
		fmt.Fprintln(a.stderr, words.Inert(said))
	}
	outcome, err := session.Generate(ctx, c.Attempts)
	if err != nil {
		return err
	}
	return reportPlanning(a, session, outcome, "run")
}
