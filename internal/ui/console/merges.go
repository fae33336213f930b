package console

import (
	"context"
	"io"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/orchestrator"
)

// Command returns what rejects, catches up and ships for a person. If that takes an agent, its run is shown on log.
func Command(p *project.Project, log io.Writer, trust bool) steer.Command {
	return steer.Command{Project: p, Log: log, Trust: trust, RunTasks: runTasks}
}

func runTasks(ctx context.Context, c steer.Command, ids []string) error {
	file, err := c.Project.File()
	if err != nil {
		return err
	}
	plan, err := orchestrator.Open(ctx, orchestrator.Options{File: c.Project.Path(file), Tasks: ids, Trust: c.Trust, OnEvent: New(c.Log).Handle})
	if err != nil {
		return err
	}
	defer plan.Close()
	_, err = plan.Run(ctx)
	return err
}
