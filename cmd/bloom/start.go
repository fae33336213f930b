package main

import (
	"context"
	"fmt"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/run/manual"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/view"
)

type startCmd struct {
	ID string `arg:"" help:"The task."`
}

func (*startCmd) Help() string {
	return "A running agent is stopped, and no other takes the task. Its work so far is put in an ordinary checkout, which you can open in an editor. " +
		"`done --land` commits what you leave there and lands it, and `reset` gives it back to an agent.\n\n" + example("bloom start login", "bloom done login --land")
}

func (c *startCmd) Run(ctx context.Context, a *app) error {
	task, err := a.task(ctx, c.ID)
	if err != nil {
		return err
	}
	if err := task.SetStatus(ctx, plan.InProgress, ""); err != nil {
		return err
	}
	path, err := a.checkOut(ctx, task)
	if err != nil {
		return fmt.Errorf("%s is yours, but its work could not be checked out: %w", c.ID, err)
	}
	if path == "" {
		return a.statusChanged(ctx, task, plan.InProgress)
	}
	board, err := a.project.Board(ctx)
	if err != nil {
		return err
	}
	details, err := a.details(ctx, board, c.ID)
	if err != nil {
		return err
	}
	if !a.JSON { // Only the path goes to stdout, so that a shell can enter it.
		fmt.Fprintf(a.stderr, "%s is yours. Work in the checkout below, then run %s\n", words.Inert(c.ID), words.Inert(a.hint(ctx, shellquote.Command("done --land", c.ID))))
	}
	return report(a, struct {
		view.Details
		Path string `json:"path"`
	}{details, path}, "%s", path)
}

// checkOut returns the path of the person's checkout of a task, or "" if it can have none.
func (a *app) checkOut(ctx context.Context, task *steer.Task) (string, error) {
	person, err := a.person(ctx, task)
	if person == nil {
		return "", err
	}
	if claim := task.Progress.Claim; claim != nil {
		fmt.Fprintf(a.stderr, "Stopping the agent on %s\n", words.Inert(ledger.MachineOf(claim.Runner)))
		if err := person.AwaitAgent(ctx, claim); err != nil {
			return "", err
		}
	}
	return person.CheckOut(ctx)
}

// person is nil if an agent has called the command, or if this clone cannot have the task's work.
func (a *app) person(ctx context.Context, task *steer.Task) (*manual.Person, error) {
	if _, err := a.project.Repo(ctx, task.Repo); task.ByAgent() || err != nil {
		return nil, nil //nolint:nilerr // A task's status can be changed without its repository.
	}
	board, err := a.project.Board(ctx)
	if err != nil {
		return nil, err
	}
	shipment.Fetch(ctx, a.project, board)
	return manual.For(ctx, a.project, task.ID)
}

// handBack gives a task the work in the person's checkout. If that is to land, it refuses work that cannot.
func (a *app) handBack(ctx context.Context, task *steer.Task, toLand bool) error {
	if !toLand && (task.Progress.Status != plan.InProgress || task.Progress.Claim != nil) {
		return nil
	}
	person, err := a.person(ctx, task)
	if person == nil {
		return err
	}
	if err := person.HandBack(ctx, task.Summary); err != nil || !toLand {
		return err
	}
	return person.CheckLandable(ctx)
}
