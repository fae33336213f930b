package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/steer"
)

// markCmd is ready and todo.
type markCmd struct {
	ID     string `arg:"" help:"The task."`
	status plan.Status
}

func (c *markCmd) Help() string {
	name := map[plan.Status]string{plan.Ready: "ready", plan.Todo: "todo"}[c.status]
	return example("bloom " + name + " login")
}

func (c *markCmd) Run(ctx context.Context, a *app) error {
	return a.setStatus(ctx, c.ID, c.status, "")
}

type doneCmd struct {
	ID      string `arg:"" help:"The task."`
	Land    bool   `help:"Land your work on the task, at the next run or advance."`
	Summary string `placeholder:"TEXT" help:"What was changed, written as a commit message."`
}

func (*doneCmd) Help() string {
	return "From a person, this merges nothing unless --land is given.\n\n" + example("bloom done login", "bloom done login --land && bloom advance")
}

func (c *doneCmd) Run(ctx context.Context, a *app) error {
	task, err := a.task(ctx, c.ID)
	if err != nil {
		return err
	}
	status := plan.Done
	if c.Land {
		status, task.Summary = plan.PendingMerge, a.project.Redact(strings.TrimSpace(c.Summary))
		if err = a.handBack(ctx, task, true); err == nil {
			err = task.SetStatus(ctx, status, "")
		}
	} else {
		err = steer.ReportDone(ctx, a.project, task, "", c.Summary)
	}
	if err != nil {
		return err
	}
	return a.statusChanged(ctx, task, status)
}

type blockCmd struct {
	ID     string   `arg:"" help:"The task."`
	Why    []string `arg:"" optional:"" help:"The reason, in place of --reason."`
	Reason string   `placeholder:"TEXT" help:"Why it cannot go on."`
}

func (*blockCmd) Help() string {
	return "A running agent is stopped, and its work is kept.\n\n" + example(`bloom block login --reason "The design is not settled"`)
}

func (c *blockCmd) Run(ctx context.Context, a *app) error {
	why, err := a.text(c.Why)
	if err != nil {
		return err
	}
	return a.setStatus(ctx, c.ID, plan.Blocked, joinSome(" ", c.Reason, why))
}

func (a *app) setStatus(ctx context.Context, id string, status plan.Status, reason string) error {
	task, err := a.task(ctx, id)
	if err != nil {
		return err
	}
	if err := a.handBack(ctx, task, false); err != nil {
		return err
	}
	if err := task.SetStatus(ctx, status, reason); err != nil {
		return err
	}
	return a.statusChanged(ctx, task, status)
}

func (a *app) statusChanged(ctx context.Context, task *steer.Task, status plan.Status) error {
	id, was := task.ID, task.Progress
	switch {
	case task.ByAgent() && status == plan.Done:
		return a.changed(ctx, id, "%s is reported done; Bloom lands it when you exit", id)
	case was.Status == status && status != plan.PendingMerge:
		return a.changed(ctx, id, "%s is %s already", id, status)
	case status == plan.PendingMerge:
		return a.changed(ctx, id, "%s will land with the next run\nNext: %s", id, a.hint(ctx, "bloom run"))
	case status == plan.Done && task.LeavesWorkBehind():
		a.warn(fmt.Sprintf("the work on %s is not merged; it stays there", was.Branch))
	}
	return a.changed(ctx, id, "%s is now %s", id, status)
}

// changed reports a change to a task: the line, or as JSON the task as it now stands.
func (a *app) changed(ctx context.Context, id, format string, args ...any) error {
	if !a.JSON {
		return a.printf(format+"\n", args...)
	}
	board, err := a.project.Board(ctx)
	if err != nil {
		return err
	}
	task, err := a.details(ctx, board, id)
	if err != nil {
		return err
	}
	return printJSON(a, task)
}
