package main

import (
	"context"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/view"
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
	snapshot, err := view.Snapshot(ctx, a.project.Workspace, board)
	if err != nil {
		return err
	}
	startable, err := snapshot.Startable()
	if err != nil {
		return err
	}
	views := []ledger.TaskView{}
	for _, i := range startable {
		view, err := board.View(i)
		if err != nil {
			return err
		}
		if c.Agent == "" || view.AgentName == plan.NormalAgentName(c.Agent) {
			views = append(views, view)
		}
	}
	return a.printTasks(views, "No task can start now.")
}
