// Package attempt runs one agent on one task: it prepares the work tree, takes the agent's turns, and seals the work.
package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/agent/attemptlog"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/machine"
	"github.com/bloom/action/internal/work/worktree"
)

// Spec is a claimed task to work on.
type Spec struct {
	// Board is the plan that the task was claimed from. Later edits apply to later attempts, except those of its gates.
	Board *ledger.Board
	// Task is its position there.
	Task   int
	Holder ledger.Holder
	// Agent and Model are who does the work, and Allowance the dollars that are set aside for it, if any are.
	Agent, Model string
	Allowance    float64
	// Review says that it is one for [Review].
	Review bool
	// Messages receives when a person may have a message for the agent.
	Messages <-chan struct{}
}

// SpecOf returns the attempt that a claim of a start is for.
func SpecOf(board *ledger.Board, start schedule.Start, claim *ledger.Claim) Spec {
	holder := ledger.Holder{Key: claim.Key, Attempt: claim.Attempt}
	return Spec{Board: board, Task: start.Task, Holder: holder, Agent: start.Agent, Model: start.Model, Allowance: start.Allowance, Review: start.Review}
}

// Result is how an attempt went. The task's record says the rest.
type Result struct {
	// Sealed says that the attempt still holds the task, whose work is ready to land.
	Sealed bool
	// AgentHold and TaskHold say why this runner should not try the agent, or the task, again for now.
	AgentHold, TaskHold schedule.Hold
	// FailedToBegin is the error with which the agent's CLI kept ending before any tool ran, if it did.
	FailedToBegin string
	// RanTool shows that the agent's account and this machine have worked.
	RanTool bool
}

// attempt is the state of one [Run].
type attempt struct {
	env    machine.Env
	spec   Spec
	task   *plan.Task
	agent  *agent.Definition
	number int
	log    *attemptlog.Writer
	result Result

	// These are set as the attempt is prepared.
	work  *work.Task
	shell *worktree.Shell
	place place
	saver *saver
	meter *meter
	calls toolCalls
	// prompts are those that the task has been given, to whose scopes it is held.
	prompts []briefing.TaskPrompt
	// falseStarts counts the turns in a row that failed before any tool ran, and interrupted is the conversation from before them.
	falseStarts int
	interrupted ledger.Session
	// filled counts, for each step, the new conversations that grew too long.
	filled map[string]int
}

// Run makes an attempt. To stop it, cancel ctx with the reason as the cause; its work is kept however it ends.
func Run(ctx context.Context, env machine.Env, spec Spec) Result {
	a := newAttempt(env, spec)
	defer a.log.Close()
	a.tell(event.Event{Type: event.TaskFound})

	err := a.withinTimeLimit(ctx, func(ctx context.Context) error {
		if err := a.prepare(ctx); err != nil {
			return err
		}
		return a.converse(ctx)
	})
	if err == nil {
		err = a.seal(ctx)
	}
	a.finish(context.WithoutCancel(ctx), err)
	return a.result
}

func newAttempt(env machine.Env, spec Spec) *attempt {
	a := &attempt{env: env, spec: spec, task: spec.Board.Task(spec.Task), meter: newMeter(), filled: map[string]int{}}
	a.log = attemptlog.Open(env.Project.LogFile(spec.Holder.Key, spec.Holder.Attempt))
	if p, err := spec.Board.Progress(spec.Task); err == nil { // The claim has read this record already.
		a.number = p.Attempts + 1
	}
	return a
}

// withinTimeLimit calls do for as long as the task's timeout allows. An error that comes of being stopped gives way to the reason for that.
func (a *attempt) withinTimeLimit(ctx context.Context, do func(context.Context) error) error {
	limit := a.task.TimeLimit()
	ctx, cancel := context.WithTimeoutCause(ctx, limit, job.Fail("timed out after %v", limit))
	defer cancel()
	err := do(ctx)
	if _, decided := errors.AsType[*job.Ending](err); err != nil && !decided && ctx.Err() != nil {
		return stopCause(ctx)
	}
	return err
}

// stopCause returns the ending of an attempt whose context has ended.
func stopCause(ctx context.Context) *job.Ending {
	if ending, decided := errors.AsType[*job.Ending](context.Cause(ctx)); decided {
		return ending
	}
	return job.Stop(context.Cause(ctx).Error())
}

// progress returns the task's record, or an error if the attempt has been superseded.
func (a *attempt) progress() (*ledger.Progress, error) { return a.env.Held(a.spec.Holder) }

func (a *attempt) tell(e event.Event) {
	e.Task, e.Title, e.Agent, e.Attempt = a.task.ID, a.task.Title, a.spec.Agent, a.number
	if a.work != nil {
		e.Branch = a.work.Branch
	}
	a.env.Events(e)
}

func (a *attempt) warn(ctx context.Context, warnings ...ledger.Warning) error {
	for _, warning := range warnings {
		if err := a.env.Warn(ctx, a.spec.Holder.Key, warning.Kind, warning.Text); err != nil {
			return err
		}
	}
	return nil
}

// finish ends the attempt: it gives the task up unless cause is nil, stops its services, and puts its tree away.
func (a *attempt) finish(ctx context.Context, cause error) {
	if cause != nil {
		err := a.giveUp(ctx, cause)
		if errors.Is(err, ledger.ErrSuperseded) { // A person stepped in while the work was being kept.
			err = a.giveUp(ctx, err)
		}
		if err != nil { // Another attempt would run the agent only to lose track of it again.
			a.env.Events.Fail(a.task.ID, err)
			a.result.AgentHold = schedule.Hold{Kind: schedule.Broken, Reason: err.Error()}
		}
	}
	if a.shell != nil {
		if err := a.shell.Close(ctx); err != nil {
			_ = a.warn(ctx, ledger.Warning{Kind: "teardown", Text: err.Error()}) // The warning has been printed, so a failure to store it loses little.
		}
	}
	if a.place.tree != nil {
		a.place.tree.Confinement.Stop()
	}
	if tree := a.place.tree; tree != nil && (a.result.Sealed || a.saver.outgrown) {
		if err := tree.KeepLeftOut(a.place.leftOut); err != nil {
			a.env.Events.Warn(a.task.ID, "its worktree stays: "+err.Error())
		} else if err := a.env.Pool.Release(tree); err != nil {
			a.env.Events.Warn(a.task.ID, "its worktree stays: "+err.Error())
		}
	}
}

// giveUp ends the claim for the reason given, and keeps the work.
func (a *attempt) giveUp(ctx context.Context, cause error) error {
	fmt.Fprintf(a.log, "[bloom] %s\n", a.env.Redact(cause.Error()))
	p, err := a.progress()
	if errors.Is(err, ledger.ErrSuperseded) {
		a.env.Events.Info(a.task.ID, "stopped, since "+cmp.Or(p.LastAttempt().Detail, "somebody has made it "+string(p.Status))+"; its work is kept")
		err := a.saver.keepSuperseded(ctx, p)
		if p.TakenByPerson() { // A person is waiting for the work. If it cannot be sent now, it stays queued.
			_ = a.env.State.Sync(ctx)
		}
		return err
	} else if err != nil {
		return err
	}
	op := a.env.Op(a.spec.Holder, a.task, a.endingFor(cause))
	if a.saver == nil {
		err = a.env.State.Do(ctx, op)
	} else {
		err = a.saver.keepUnfinished(ctx, op)
	}
	if err != nil {
		return err
	}
	return a.env.Ended(a.task, op)
}

// endingFor decides what an error costs. An attempt is spent only on the agent's own failure.
func (a *attempt) endingFor(cause error) *job.Ending {
	ending, decided := errors.AsType[*job.Ending](cause)
	if a.work != nil && (!decided || ending.Outcome == ledger.Failed) {
		if dir := a.work.Repo.FullDisk(); dir != "" { // Another attempt would be paid for, and fail the same way.
			a.result.AgentHold = schedule.Hold{Kind: schedule.Broken, Reason: "the disk that holds " + dir + " is full; make room there"}
			return job.Stop(a.result.AgentHold.Reason)
		}
	}
	switch {
	case decided:
		return ending
	case errors.Is(cause, gitstate.ErrUnreachable):
		return &job.Ending{Outcome: ledger.Stopped, Reason: cause.Error(), RetryAt: a.env.Now().Add(5 * time.Second)}
	case a.meter.tookTurns():
		// What an agent has done to its tree can make git fail there, and the agent can mend that.
		return job.Fail("%v", cause)
	}
	a.result.TaskHold = schedule.Hold{Kind: schedule.Broken, Reason: words.Line(a.env.Redact(cause.Error()), job.MaxReason), Next: "bloom run"}
	return job.Stop(cause.Error())
}
