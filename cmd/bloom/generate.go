package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/bloom/action/internal/text/words"

	"github.com/bloom/action/internal/command/planning"
)

type generateCmd struct {
	Request  []string `arg:"" optional:"" help:"What you want, besides anything in plan.md, or - to read it from standard input."`
	Name     string   `placeholder:"NAME" help:"Write the plan of this name, in a folder of that name at the root, beside any others."`
	Attempts int      `default:"3" help:"How many times the agent may try."`
	planningFlags
}

func (*generateCmd) Help() string {
	return "Bloom checks what the agent wrote, and hands the mistakes back to it. If the last plan in that file has shipped, a new round begins.\n\n" + example("bloom generate", `bloom generate --name dark-mode "Add dark mode"`)
}

func (c *generateCmd) Run(ctx context.Context, a *app) error {
	if c.Attempts < 1 {
		return usageError{errors.New("--attempts must be 1 or more")}
	}
	session, err := c.newSession(ctx, a)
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
	return reportPlanning(ctx, a, session, outcome, "run")
}

func (c *generateCmd) newSession(ctx context.Context, a *app) (*planning.Session, error) {
	if c.Name == "" {
		return c.session(ctx, a, c.Request)
	}
	if a.File != "" {
		return nil, usageError{errors.New("--name and -f do not go together")}
	}
	p, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	folder, err := planning.Named(p.Workspace, c.Name)
	if err != nil {
		return nil, err
	}
	return c.sessionIn(a, folder, c.Request)
}
