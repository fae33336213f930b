package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/bloom/action/internal/command/planning"
	"github.com/bloom/action/internal/command/workspace"
	"github.com/bloom/action/internal/text/words"
)

type createCmd struct {
	Name    string   `arg:"" help:"The project's folder."`
	Idea    []string `arg:"" optional:"" help:"What you want built, or - to read it from standard input."`
	NoAgent bool     `help:"Only write the templates."`
	planningFlags
}

func (*createCmd) Help() string {
	return "It writes PRD.md, plan.md and CLAUDE.md from templates, then starts your agent to fill in the first. " +
		"With neither a terminal nor an idea it starts no agent.\n\n" + example("bloom create checkout", `bloom create checkout "Let guests pay without an account"`)
}

func (c *createCmd) Run(ctx context.Context, a *app) error {
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	folder, written, err := planning.Create(p.Workspace, c.Name)
	if err != nil {
		return err
	}
	if _, err := workspace.WriteMissing(p.Root, workspace.PromptFiles()); err != nil {
		return err
	}
	made := folder.Name() + " exists already"
	if len(written) > 0 {
		made = "Wrote " + strings.Join(written, ", ") + " in " + folder.Dir()
	}
	if c.NoAgent || len(c.Idea) == 0 && (!c.attended(a) || len(written) == 0) {
		result := planning.Outcome{Dir: folder.Dir(), Changed: written}
		return report(a, result, "%s\nNext: fill in PRD.md, by hand or with %s", made, commandFor(ctx, folder, "refine"))
	}
	fmt.Fprintln(a.stderr, words.Inert(made))
	session, err := c.sessionIn(a, folder, c.Idea)
	if err != nil {
		return err
	}
	outcome, err := session.Draft(ctx)
	if err != nil {
		return err
	}
	return reportPlanning(ctx, a, session, outcome, "plan")
}
