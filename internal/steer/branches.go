package steer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/steer/ship"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/remedy"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/view"
	"github.com/bloom/action/internal/work/machine"
)

// Command is a person's command that moves the plan's branches: it rejects, catches up or ships.
type Command struct {
	Project *project.Project
	// Log is told what is going on, and gets the output of verify.
	Log io.Writer
	// Trust runs the plan's commands even if they have come through the remote alone.
	Trust bool
	// RunTasks works on some of the plan's tasks until they cannot move on. It is called when an agent has to make a merge.
	RunTasks func(ctx context.Context, c Command, ids []string) error
}

// maxMerges bounds how many merges one command waits for, as when the default branch keeps moving.
const maxMerges = 5

// WaitingError says that a command cannot end until a person has seen to a task.
type WaitingError struct {
	Task string
	schedule.Hold
}

func (e *WaitingError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s must land first, but %s; next: %s", e.Task, e.Reason, e.Next), "; next: ")
}

// withEngine checks who is asking, brings the plan up to date, and calls do.
func (c Command) withEngine(ctx context.Context, name string, do func(*land.Engine) error) error {
	p := c.Project
	if err := p.RequirePerson(name); err != nil {
		return err
	}
	board, err := exchange.Board(ctx, p)
	if err != nil {
		return err
	}
	if !board.Adopted() {
		return errors.New("the plan has not run yet; start it with `bloom run`")
	}
	env := machine.NewEnv(p, "", c.tell)
	defer env.Pool.Close()
	engine := land.Machine{Env: env, Log: c.Log, TrustAll: c.Trust}.Engine()
	if err := ship.Advance(ctx, p, engine); err != nil {
		return err
	}
	return do(engine)
}

func (c Command) tell(e event.Event) {
	switch {
	case e.Type == event.MergeLockWaiting:
		fmt.Fprintln(c.Log, "Waiting for the merge lock on "+e.Target)
	case e.Type == event.Log && e.Kind == "info":
		fmt.Fprintln(c.Log, e.Message)
	case e.Type == event.Log:
		c.Project.Warnf("%s", e.Message)
	}
}

// untilMerged calls move, and again each time that the tasks which it has added for merges have landed.
func (c Command) untilMerged(ctx context.Context, move func() error) error {
	if p := c.Project; p.Store().Shared() && p.NoSync() {
		return fmt.Errorf("a branch moves only once %s has accepted that, so this cannot be done %w", p.Home.Remote, remedy.Flag{Name: "--no-sync", Advice: "with --no-sync"})
	}
	for merges := 0; ; merges++ {
		err := move()
		awaited, waits := errors.AsType[*land.AwaitsTasks](err)
		if !waits || merges == maxMerges {
			return err
		}
		if err := c.runMerges(ctx, awaited.IDs); err != nil {
			return err
		}
	}
}

// runMerges returns once the tasks have landed, or with why they have not. Typing the command again gives a blocked one new attempts.
func (c Command) runMerges(ctx context.Context, ids []string) error {
	for _, id := range ids {
		task, err := Find(ctx, c.Project, id)
		if err == nil && task.Progress.Status == plan.Blocked {
			err = task.Reset(ctx)
		}
		if err != nil {
			return err
		}
	}
	if err := cmp.Or(c.RunTasks(ctx, c, ids), context.Cause(ctx)); err != nil {
		return err
	}
	board, err := c.Project.Board(ctx)
	if err != nil {
		return err
	}
	snapshot, err := view.Snapshot(ctx, c.Project.Workspace, board)
	if err != nil {
		return err
	}
	for _, id := range ids {
		i, found := board.Find(id)
		if !found || board.Status(i) == plan.Done {
			continue
		}
		hold, err := snapshot.Explain(i)
		if err != nil || hold.Kind == schedule.Waiting {
			return cmp.Or[error](err, &WaitingError{id, hold})
		}
		return fmt.Errorf("nothing has changed, since %s has failed: %s; `%s` shows what happened", id, cmp.Or(hold.Reason, "it could not run here"), shellquote.Command("logs", id))
	}
	return nil
}

// CatchUp merges the default branch into the plan's.
func (c Command) CatchUp(ctx context.Context) (results []ship.Result, _ error) {
	err := c.withEngine(ctx, "catch-up", func(e *land.Engine) error {
		byAgent := false
		return c.untilMerged(ctx, func() (err error) {
			results, err = ship.CatchUp(ctx, e, byAgent)
			byAgent = true
			return err
		})
	})
	return results, err
}

// Ship lands the plan on the default branch, or offers it there as a pull request.
func (c Command) Ship(ctx context.Context, request ship.Request) (results []ship.Result, _ error) {
	request.Message = c.Project.Redact(request.Message)
	err := c.withEngine(ctx, "ship", func(e *land.Engine) error {
		if err := c.checkBase(ctx); err != nil {
			return err
		}
		if request.Pull { // Nothing is verified or paid for if no pull request can be opened.
			if err := ship.CheckForges(ctx, c.Project); err != nil {
				return err
			}
		}
		return c.untilMerged(ctx, func() (err error) {
			results, err = ship.Ship(ctx, e, request)
			return err
		})
	})
	switch refusal, refused := errors.AsType[*git.RefusalError](err); {
	case refused && !request.Pull:
		if refusal.AboutProtection() { // The usual cure is a task's setting, which does nothing for a ship.
			err = fmt.Errorf("%w: %s", git.ErrRefused, refusal.Reason)
		}
		return nil, fmt.Errorf("%w\nIf the default branch takes only pull requests, %w", err, remedy.Flag{Name: "--pr", Advice: "use `bloom ship --pr`"})
	case err != nil || !request.Pull:
		return results, err
	}
	return results, ship.Offer(ctx, c.Project, results)
}

// checkBase refuses to ship a job to the branch of another that has been given up, or whose work has been taken out since.
func (c Command) checkBase(ctx context.Context) error {
	p := c.Project
	own, err := p.Adoption()
	if err != nil || own.Job == nil || own.Job.Base == "" || p.Home.DefaultFor(ctx, own) != own.Job.Base {
		return err
	}
	jobs, err := p.Jobs()
	for _, job := range jobs {
		if job.Withdrawn && plan.Branch(job.ID) == own.Job.Base {
			return fmt.Errorf("%s builds on the job %s, which is closed; to keep the work of both, merge %s yourself, or give this one up too with `%s`",
				own.ID, job.ID, plan.Branch(own.ID), shellquote.Command("close", own.ID))
		}
	}
	if own.Job.After == nil || err != nil {
		return err
	}
	owner, err := p.PlanOfTask(ctx, own.Job.After.ID)
	if owner == nil { // The task's round has closed.
		return err
	}
	earlier, err := Find(ctx, owner, own.Job.After.ID)
	if err == nil && earlier.Progress.TakenOut > 0 && len(earlier.Progress.StandingWork()) == 0 && earlier.Progress.Status != plan.Done {
		return fmt.Errorf("%s builds on %s, whose work has been taken out; ship it once that task is done again, or give it up with `%s`",
			own.ID, earlier.ID, shellquote.Command("close", own.ID))
	}
	return err
}

// PreviewShip returns what [Command.Ship] would do.
func (c Command) PreviewShip(ctx context.Context, request ship.Request) (preview *ship.Preview, _ error) {
	err := c.withEngine(ctx, "ship", func(e *land.Engine) (err error) {
		if err = c.checkBase(ctx); err == nil {
			preview, err = ship.DryRun(ctx, e, request)
		}
		return err
	})
	return preview, err
}

// Shipped words the results of [Command.Ship], and what to do next.
func (c Command) Shipped(request ship.Request, results []ship.Result) (lines []string) {
	if len(results) == 0 {
		return []string{NothingToShip}
	}
	for _, r := range results {
		lines = append(lines, r.Lines()...)
	}
	if !request.Pull && c.Project.Store().Shared() {
		lines = append(lines, "Next: git pull")
	}
	return lines
}

// NothingToShip is the report of a ship that finds no work.
const NothingToShip = "Nothing to ship: the plan's branch has no work that the default branch lacks"

// Advance takes in what people have shipped or undone, for a command that is about to end or replace the plan's round.
func (c Command) Advance(ctx context.Context, name string) error {
	if adopted, err := c.Project.Adoption(); adopted == nil {
		return err
	}
	return c.withEngine(ctx, name, func(*land.Engine) error { return nil })
}

// Close ends the plan's round. It returns the round's number, and the tasks whose work is not shipped.
func (c Command) Close(ctx context.Context) (number int, unshipped []string, _ error) {
	err := c.withEngine(ctx, "close", func(e *land.Engine) error {
		board, round, err := e.Read(ctx)
		if err != nil {
			return err
		}
		if len(round.Rejections) > 0 {
			return fmt.Errorf("the rejection of %s is not finished; `bloom run` goes on with it", round.Rejections[0].Task)
		}
		if err := c.Project.Do(ctx, &ledger.CloseRound{OnPlan: ledger.OnPlan{Plan: board.Adoption.ID}}); err != nil {
			return err
		}
		if board, round, err = e.Read(ctx); err != nil {
			return err
		}
		number = round.Earlier
		unshipped, err = shipment.Pending(ctx, c.Project, board, round)
		return err
	})
	return number, unshipped, err
}
