package main

import "context"

type planCmd struct {
	Request []string `arg:"" optional:"" help:"Anything to add to PRD.md, or - to read it from standard input."`
	planningFlags
}

func (*planCmd) Help() string {
	return example("bloom plan", `bloom plan -f checkout --agent codex "Keep the old API working"`)
}

func (c *planCmd) Run(ctx context.Context, a *app) error {
	session, err := c.session(ctx, a, c.Request)
	if err != nil {
		return err
	}
	outcome, err := session.Plan(ctx)
	if err != nil {
		return err
	}
	return reportPlanning(ctx, a, session, outcome, "generate")
}
