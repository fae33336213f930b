package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/agent/attemptlog"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// maxReason is the length of a reason as it is recorded. The whole text is in the log.
const maxReason = 500

// attempt is one claim's work on a task: from its worktree to the sealed commit.
type attempt struct {
	*runner
	// board is the plan as it was claimed from. Later edits of the task apply to later attempts, but for its gates.
	board     *ledger.Board
	position  int
	task      *plan.Task
	holder    ledger.Holder
	agent     *agent.Definition
	model     string
	allowance float64
	number    int

	route
	workbench
	log   *attemptlog.Writer
	meter meter
	// retryAt and agentHold are set when the agent's provider has turned it away.
	retryAt   time.Time
	agentHold hold

	// prompts are those that the task has been given, to whose scopes it is held.
	prompts []briefing.TaskPrompt
	// saving keeps a snapshot or a reading from being recorded after a newer one.
	saving sync.Mutex

	mu         sync.Mutex
	cancelTurn context.CancelCauseFunc
	halted     string
	delivered  map[string]bool
}

// run works the task, and returns what the loop is to do about the result.
func (a *attempt) run(ctx context.Context) func() {
	a.log = attemptlog.Open(a.project.LogFile(a.holder.Key, a.holder.Attempt))
	defer a.log.Close()
	a.tell(Event{Type: TaskFound})
	limit := a.task.TimeLimit()
	working, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("timed out after %v", limit))
	defer cancel()

	err := a.work(working)
	if _, decided := errors.AsType[*verdict](err); err != nil && !decided && working.Err() != nil {
		if err = context.Cause(working); ctx.Err() != nil {
			err = &verdict{outcome: ledger.Stopped, reason: errInterrupted.Error()}
		}
	}
	// Whatever has ended the attempt, its work is put away whole.
	ctx = context.WithoutCancel(ctx)
	var sealed *parcel
	if err == nil {
		sealed, err = a.seal(ctx)
	}
	if err != nil {
		if err = a.end(ctx, err); err != nil {
			a.fail(a.task.ID, err)
		}
	}
	return func() { a.finished(sealed, err) }
}

func (a *attempt) work(ctx context.Context) error {
	if err := a.setUp(ctx); err != nil {
		return err
	}
	a.tell(Event{Type: TaskStarted, Path: a.tree.Top, Target: a.target})
	defer a.keepMetering(ctx)()
	return a.converse(ctx)
}

// finished runs in the loop.
func (a *attempt) finished(sealed *parcel, unrecorded error) {
	delete(a.attempts, a.task.ID)
	for id, p := range a.parked { // The worktree that has gone may be what they waited for.
		if p.behindAgent {
			delete(a.parked, id)
		}
	}
	if sealed != nil {
		a.enqueue(sealed)
		return
	}
	if unrecorded != nil { // Trying again would run the agent only to lose track of it again.
		a.agentHold = hold{kind: broken, reason: unrecorded.Error()}
	}
	if a.agentHold.kind != free {
		a.pause(a.agent.Name, a.agentHold)
	}
}

// progress returns the task's record, or an error if the attempt has been superseded.
func (a *attempt) progress() (*ledger.Progress, error) {
	return heldProgress(a.runner, a.holder)
}

func heldProgress(r *runner, holder ledger.Holder) (*ledger.Progress, error) {
	p, err := r.project.ProgressOf(holder.Key)
	if err == nil && !p.HeldBy(holder.Attempt) {
		err = gitstate.Refuse("%s: %w", holder.Task, ledger.ErrSuperseded)
	}
	return p, err
}

func (a *attempt) tell(event Event) {
	event.Task, event.Title, event.Agent, event.Attempt, event.Branch = a.task.ID, a.task.Title, a.agent.Name, a.number, a.branch
	a.emit(event)
}

// end gives the task up for the reason given, and keeps its work.
func (a *attempt) end(ctx context.Context, cause error) error {
	fmt.Fprintf(a.log, "[bloom] %s\n", a.project.Redact(cause.Error()))
	if p, err := a.progress(); errors.Is(err, ledger.ErrSuperseded) {
		a.inform(a.task.ID, "stopped, since it is "+string(p.Status)+" by another's hand; its work is kept")
		return a.keepSuperseded(ctx, p)
	}
	v, decided := errors.AsType[*verdict](cause)
	switch {
	case decided:
	case errors.Is(cause, gitstate.ErrUnreachable):
		v = &verdict{outcome: ledger.Stopped, reason: cause.Error()}
		a.retryAt = time.Now().Add(slowPoll)
	default:
		v = &verdict{outcome: ledger.Failed, reason: cause.Error()}
	}
	if v.outcome == ledger.Failed && a.repo != nil {
		if dir := a.repo.FullDisk(); dir != "" { // Another attempt would be paid for, and fail the same way.
			a.agentHold = hold{kind: broken, reason: "the disk that holds " + dir + " is full; make room there"}
			v = &verdict{outcome: ledger.Stopped, reason: a.agentHold.reason}
		}
	}
	op := a.ending(a.holder, a.task, v)
	op.RetryAt = a.retryAt
	var commit git.Hash
	if a.begun {
		var err error
		if commit, err = a.commitProgress(ctx, "Keep the unfinished work of "+a.task.Label()); err != nil && err.Error() != cause.Error() {
			a.fail(a.task.ID, fmt.Errorf("its work stays in its worktree alone: %w", err))
		}
	}
	if err := a.save(ctx, commit, a.spend(), op); err != nil {
		return err
	}
	return a.ended(a.holder.Key, a.task, op, a.number)
}

// ending is the operation that ends a claim with a verdict.
func (r *runner) ending(holder ledger.Holder, t *plan.Task, v *verdict) *ledger.End {
	op := &ledger.End{Holder: holder, Outcome: v.outcome, Reason: words.Line(r.project.Redact(v.reason), maxReason), Limit: t.AttemptLimit(), Feedback: v.feedback}
	if op.Feedback == nil && v.outcome == ledger.Failed {
		op.Feedback = &ledger.Feedback{Kind: string(briefing.AttemptFailed), Summary: op.Reason}
	}
	return op
}

// ended tells what has become of a task whose claim op has ended.
func (r *runner) ended(key ledger.Key, t *plan.Task, op *ledger.End, number int) error {
	p, err := r.project.ProgressOf(key)
	if err != nil {
		return err
	}
	event := Event{Task: t.ID, Title: t.Title, Attempt: number, Branch: p.Branch, Message: cmp.Or(op.Reason, p.Reason)}
	if op.Outcome == ledger.Failed {
		event.Type = TaskFailed
		r.emit(event)
	} else if p.Status != plan.Blocked && op.Outcome != ledger.Conflicted && op.Outcome != ledger.Asked {
		r.inform(t.ID, "stopped: "+op.Reason)
	}
	if p.Status == plan.Blocked {
		event.Type, event.Message = TaskBlocked, p.Reason
		r.emit(event)
	}
	return nil
}

// halt stops the agent, and with it the attempt. It may be called from the loop.
func (a *attempt) halt(reason string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.halted = cmp.Or(a.halted, reason); a.cancelTurn != nil {
		a.cancelTurn(errors.New(a.halted))
	}
}

var errInterjected = errors.New("a person has a message for it")

// interrupt ends the agent's turn, unless that turn began with the message. It may be called from the loop.
func (a *attempt) interrupt(message string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.cancelTurn != nil && a.delivered != nil && !a.delivered[message] {
		a.cancelTurn(errInterjected)
	}
}

// workName names the ref that carries this clone's work on a task to other machines.
func workName(key ledger.Key, clone string) string { return key.WorkPrefix() + clone }

// save keeps commit, if there is one, on the task's work ref, and applies operations that count on it.
func (a *attempt) save(ctx context.Context, commit git.Hash, ops ...gitstate.Op) error {
	a.saving.Lock()
	defer a.saving.Unlock()
	return a.saveWork(ctx, a.route, a.holder.Key, commit, ops...)
}

func (r *runner) saveWork(ctx context.Context, rt route, key ledger.Key, commit git.Hash, ops ...gitstate.Op) error {
	return r.saveWorkAs(ctx, rt, key, r.clone, commit, ops...)
}

func (r *runner) saveWorkAs(ctx context.Context, rt route, key ledger.Key, clone string, commit git.Hash, ops ...gitstate.Op) error {
	home, name := r.project.Store(), workName(key, clone)
	switch {
	case commit == "":
	case rt.repo.Store == home:
		return home.SaveWork(ctx, name, commit, ops...)
	default:
		if err := rt.repo.Store.SaveWork(ctx, name, commit); err != nil {
			return err
		}
		// The work goes first, so that no other runner reads of a commit that it cannot fetch.
		if err := rt.repo.Store.Sync(ctx); err != nil {
			r.project.Warnf("the work of %s stays queued in this clone: %v", key.Task, err)
		}
	}
	return home.Do(ctx, ops...)
}
