package main

import (
	"context"
	"errors"

	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/view"
)

type resetCmd struct {
	ID    string `arg:"" optional:"" help:"The task."`
	Stuck bool   `help:"Reset every task that is blocked, or in progress with no live runner."`
}

func (*resetCmd) Help() string {
	return "The next attempt continues from the work so far.\n\n" + example("bloom reset login", "bloom reset --stuck")
}

func (c *resetCmd) Validate() error {
	if c.Stuck == (c.ID != "") {
		return errors.New("give either a task's id or --stuck")
	}
	return nil
}

func (c *resetCmd) Run(ctx context.Context, a *app) error {
	if c.Stuck {
		p, err := a.open(ctx)
		if err != nil {
			return err
		}
		ids, err := steer.ResetStuck(ctx, p)
		if err != nil {
			return err
		}
		return report(a, ids, "%s", joinSome(": ", "Reset "+words.Count(len(ids), "task", "tasks"), words.Some(ids)))
	}
	task, err := a.task(ctx, c.ID)
	if err != nil {
		return err
	}
	if err := a.handBack(ctx, task, false); err != nil {
		return err
	}
	if err := task.Reset(ctx); err != nil {
		return err
	}
	now, err := a.standingNow(ctx, c.ID)
	if err != nil {
		return err
	}
	if now.State == view.Ready {
		return a.changed(ctx, c.ID, "%s is ready again", c.ID)
	}
	return a.changed(ctx, c.ID, "%s is reset, and is %s: %s", c.ID, now.State, now.Detail)
}
