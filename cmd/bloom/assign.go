package main

import "context"

type assignCmd struct {
	ID    string `arg:"" help:"The task."`
	Agent string `arg:"" help:"The agent_name to give it; \"floating\" means none."`
}

func (*assignCmd) Help() string {
	return "Tasks with one name run in turn.\n\n" + example("bloom assign login backend-dev")
}

func (c *assignCmd) Run(ctx context.Context, a *app) error {
	task, err := a.task(ctx, c.ID)
	if err != nil {
		return err
	}
	if err := task.Assign(ctx, c.Agent); err != nil {
		return err
	}
	return a.changed(ctx, c.ID, "%s assigned to %s", c.ID, c.Agent)
}
