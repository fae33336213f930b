package main

import (
	"context"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

type nextCmd struct {
	Agent string `arg:"" optional:"" help:"List only the tasks with this agent_name; \"floating\" means those with none."`
}

func (*nextCmd) Help() string { return example("bloom next", "bloom next backend-dev") }

func (c *nextCmd) Run(ctx context.Context, a *app) error {
	board, err := a.board(ctx)
	if err != nil {
		return err
	}
	questions, err := a.project.Questions(board.Adoption.ID)
	if err != nil {
		return err
	}
	tasks, err := board.Next(questions)
	if err != nil {
		return err
	}
	tasks = slices.DeleteFunc(tasks, func(t ledger.TaskView) bool {
		return c.Agent != "" && t.AgentName != plan.NormalAgentName(c.Agent)
	})
	return a.printTasks(tasks, "No task can start now.")
}
