package main

import (
	"context"
	"strings"

	"github.com/bloom/action/internal/command/check"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/view"
)

type rejectCmd struct {
	ID      string   `arg:"" help:"The task."`
	Why     []string `arg:"" help:"What is wrong, for its agent to read. A lone - reads standard input."`
	Keep    bool     `xor:"how" help:"Take nothing out, and send only this task back to amend its work."`
	Drop    bool     `xor:"how" help:"Give the tasks up, as bloom drop does."`
	DryRun  bool     `help:"Show what would be taken out, and change nothing."`
	Message string   `placeholder:"TEXT" help:"The message of the commits that take the work out."`
	Trust   bool     `help:"Run the plan's verify commands, even if they are neither in your checkout nor on the default branch."`
}

func (*rejectCmd) Help() string {
	return "The work is taken out by a new commit, with an agent's help if later work has changed the same lines. If the result fails verify, nothing changes.\n\n" +
		example(`bloom reject login "Use the session store that we have"`)
}

func (c *rejectCmd) Run(ctx context.Context, a *app) error {
	review, err := a.text(c.Why)
	if err != nil {
		return err
	}
	if given, err := check.GiveVerdict(false, review); given {
		return err
	}
	if err := a.focus(ctx, c.ID); err != nil {
		return err
	}
	request := steer.Rejection{Task: c.ID, Review: review, Keep: c.Keep, Drop: c.Drop, DryRun: c.DryRun, Message: c.Message}
	result, err := a.command(c.Trust).Reject(ctx, request)
	if err != nil {
		return err
	}
	lines := result.Lines()
	switch {
	case a.project.Attempt.Task == plan.ReviewID:
		lines = []string{"Your rejection of " + c.ID + " is recorded. Reject any other task that is at fault, and then exit."}
	case a.project.Attempt.Attempt != "":
		lines = []string{"Your rejection of " + c.ID + " is recorded. There is nothing more to do, so exit now."}
	case c.DryRun:
		lines = append(lines, "This was a dry run, and nothing has changed")
	case c.Drop:
	case c.ID == plan.ReviewID && len(result.Tasks) > 0 && result.Tasks[0].Blocked:
		lines = append(lines, "Reject the tasks that are at fault, or add what is missing. To review again: "+a.hint(ctx, shellquote.Command("reset", c.ID)))
	case len(result.Tasks) > 0 && result.Tasks[0].Blocked:
		lines = append(lines, "That was its last attempt. To give it more: "+a.hint(ctx, shellquote.Command("reset", c.ID)))
	default:
		now, err := a.standingNow(ctx, c.ID)
		if err != nil {
			return err
		}
		if now.State == view.Waiting {
			lines = append(lines, c.ID+" cannot run yet: "+now.Detail)
		} else {
			lines = append(lines, "Next: "+a.hint(ctx, "bloom run"))
		}
	}
	return report(a, result, "%s", strings.Join(lines, "\n"))
}

type dropCmd struct {
	ID      string   `arg:"" help:"The task."`
	Why     []string `arg:"" optional:"" help:"Why it is given up. A lone - reads standard input."`
	DryRun  bool     `help:"Show what would be taken out, and change nothing."`
	Message string   `placeholder:"TEXT" help:"The message of the commits that take the work out."`
	Trust   bool     `help:"Run the plan's verify commands, even if they are neither in your checkout nor on the default branch."`
}

func (*dropCmd) Help() string {
	return "Its work is taken out as by reject. It and its dependents then count as neither failed nor open, so the plan can finish and ship. `reset` brings them back.\n\n" +
		example(`bloom drop export "We no longer need it"`)
}

func (c *dropCmd) Run(ctx context.Context, a *app) error {
	if !c.DryRun { // A task can be dropped from a plan that has never run.
		if _, err := a.task(ctx, c.ID); err != nil {
			return err
		}
	}
	return (&rejectCmd{ID: c.ID, Why: c.Why, Drop: true, DryRun: c.DryRun, Message: c.Message, Trust: c.Trust}).Run(ctx, a)
}
