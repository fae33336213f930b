package main

import (
	"context"
	"slices"

	"github.com/bloom/action/internal/files/plan"
)

type nextCmd struct {
	Agent string `arg:"" optional:"" help:"List only the tasks with this agent_name; \"floating\" means those with none."`
}

func (*nextCmd) Help() string { return example("bloom next", "bloom next backend-dev") }

func (c *nextCmd) Run(ctx context.Context, a *app) error {
	reader, err := a.reader(ctx, "")
	if err != nil {
		return err
	}
	startable, err := reader.Startable()
	startable = slices.DeleteFunc(startable, func(i int) bool {
		progress, _ := reader.Board.Progress(i) // Startable has read the record without an error.
		return c.Agent != "" && progress.AgentName != plan.NormalAgentName(c.Agent)
	})
	if err != nil {
		return err
	}
	return a.printTasks(ctx, reader, startable, "No task can start now.")
}
