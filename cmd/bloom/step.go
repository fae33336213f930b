package main

import (
	"context"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
)

type stepCmd struct {
	Start stepStartCmd `cmd:"" help:"Mark a step as started."`
	Done  stepDoneCmd  `cmd:"" help:"Mark a step done. An agent reports with this."`
	Show  stepShowCmd  `cmd:"" help:"Show one step."`
	List  stepListCmd  `cmd:"" help:"List the steps of one task, or of all."`
}

func (*stepCmd) Help() string {
	return "A task's steps are turns of one conversation.\n\n" + example("bloom step list api")
}

type stepStartCmd struct {
	ID string `arg:"" help:"The step."`
}

func (*stepStartCmd) Help() string { return example("bloom step start api.1") }

func (c *stepStartCmd) Run(ctx context.Context, a *app) error {
	return a.setStep(ctx, c.ID, plan.StepInProgress, "")
}

type stepDoneCmd struct {
	ID      string `arg:"" help:"The step."`
	Summary string `placeholder:"TEXT" help:"What the task has changed so far, written as a commit message."`
}

func (*stepDoneCmd) Help() string { return example("bloom step done api.1") }

func (c *stepDoneCmd) Run(ctx context.Context, a *app) error {
	return a.setStep(ctx, c.ID, plan.StepDone, c.Summary)
}

type stepView struct {
	plan.Step
	Task string `json:"task"`
}

func (a *app) step(ctx context.Context, id string) (stepView, error) {
	board, err := a.board(ctx)
	if err != nil {
		return stepView{}, err
	}
	return stepOn(board, id)
}

func stepOn(board *ledger.Board, id string) (stepView, error) {
	i, n, err := board.LookupStep(id)
	if err != nil {
		return stepView{}, err
	}
	task, err := board.View(i)
	if err != nil {
		return stepView{}, err
	}
	return stepView{task.Steps[n], task.ID}, nil
}

func (a *app) setStep(ctx context.Context, id string, status plan.StepStatus, summary string) error {
	step, err := a.step(ctx, id)
	if err != nil {
		return err
	}
	task, err := a.task(ctx, step.Task)
	if err != nil {
		return err
	}
	if status == plan.StepDone {
		err = steer.ReportDone(ctx, a.project, task, id, summary)
	} else {
		err = task.SetStep(ctx, id, status)
	}
	if err != nil {
		return err
	}
	board, err := a.project.Board(ctx)
	if err == nil {
		step, err = stepOn(board, id)
	}
	if err != nil {
		return err
	}
	if task.ByAgent() && status == plan.StepDone {
		return report(a, step, "%s is reported done; exit now, and Bloom goes on from there", id)
	}
	return report(a, step, "%s is now %s", id, status)
}

type stepShowCmd struct {
	ID string `arg:"" help:"The step."`
}

func (*stepShowCmd) Help() string { return example("bloom step show api.1") }

func (c *stepShowCmd) Run(ctx context.Context, a *app) error {
	step, err := a.step(ctx, c.ID)
	if err != nil {
		return err
	}
	body := append([]string{strings.TrimSpace(step.Instruction)}, step.AcceptanceCriteria...)
	return report(a, step, "%s of %s: %s\n\n%s", step.ID, step.Task, step.Status, strings.Join(body, "\n- "))
}

type stepListCmd struct {
	Task string `arg:"" optional:"" help:"The task."`
}

func (*stepListCmd) Help() string { return example("bloom step list api") }

func (c *stepListCmd) Run(ctx context.Context, a *app) error {
	tasks, err := c.tasks(ctx, a)
	if err != nil {
		return err
	}
	steps, rows := []stepView{}, [][]string{}
	for _, task := range tasks {
		for _, step := range task.Steps {
			steps, rows = append(steps, stepView{step, task.ID}), append(rows, []string{step.ID, string(step.Status), step.Instruction})
		}
	}
	if a.JSON {
		return printJSON(a, steps)
	}
	return a.table(rows)
}

func (c *stepListCmd) tasks(ctx context.Context, a *app) ([]ledger.TaskView, error) {
	if c.Task != "" {
		task, err := a.view(ctx, c.Task)
		return []ledger.TaskView{task.TaskView}, err
	}
	board, err := a.board(ctx)
	if err != nil {
		return nil, err
	}
	return board.Views()
}
