package orchestrator

import (
	"context"
	"errors"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
)

// judge says whether a turn has finished the task. If not, and there is no
// error, there is another turn to take. stopped is why Bloom ended it, if it did.
func (a *attempt) judge(ctx context.Context, t *turn, result agent.Result, stopped error) (done bool, err error) {
	p, err := a.progress()
	if err != nil {
		return false, err
	}
	questions, err := a.project.Questions(a.holder.Plan)
	if err != nil {
		return false, err
	}
	if p.Status == plan.Blocked {
		return false, &verdict{outcome: ledger.Refused, reason: p.Reason}
	}
	if q := openQuestion(questions, p); q != nil {
		return false, &verdict{outcome: ledger.Asked, reason: "waits for the answer to " + q.ID}
	}
	switch result.Outcome {
	case agent.Finished:
	case agent.RateLimited, agent.Unauthorized, agent.Unavailable:
		return false, a.turnedAway(p, result)
	case agent.SessionLost:
		if t.session.ID == "" {
			return false, errors.New(result.Detail)
		}
		a.tell(Event{Type: SessionCorrupted, Message: result.Detail})
		return false, a.save(ctx, "", a.spend())
	case agent.Stopped:
		if inTime := errors.Is(ctx.Err(), context.DeadlineExceeded) && reported(p, t.step()); ctx.Err() != nil && !inTime {
			return false, context.Cause(ctx)
		}
		if errors.Is(stopped, errInterjected) {
			a.inform(a.task.ID, "interrupted with a message")
			return false, a.save(ctx, "", a.spend())
		}
		if !reported(p, t.step()) { // Otherwise only its goodbye was cut short.
			return false, stoppedVerdict(t, result, stopped)
		}
	default:
		return false, errors.New(result.Detail)
	}
	if a.agent.ExitIsDone && result.Outcome == agent.Finished {
		p.Reported = true
	}
	if !reported(p, t.step()) {
		return false, unreported(result)
	}
	return a.acceptReport(ctx, p, t.step())
}

func stoppedVerdict(t *turn, result agent.Result, stopped error) error {
	const rounding = 0.99
	switch {
	case stopped != nil:
		return &verdict{outcome: ledger.Stopped, reason: stopped.Error()}
	case t.dollars == 0 || result.Usage.USD < rounding*t.dollars: // A new share would end the same way for ever.
		return errors.New("the agent stopped at a spending limit of its own")
	}
	return &verdict{outcome: ledger.Stopped, reason: shareSpent}
}

func unreported(result agent.Result) error {
	reason := "the agent exited without reporting that it was done"
	if result.Detail != "" {
		reason += " (" + result.Detail + ")"
	}
	if result.Text != "" {
		reason += "; it said: " + words.Line(result.Text, 200)
	}
	return errors.New(reason)
}

func reported(p *ledger.Progress, step string) bool {
	return p.Reported || step != "" && (p.Steps[step].Reported || p.Steps[step].Status == plan.StepDone)
}

func (a *attempt) nextStep(p *ledger.Progress) string {
	for _, step := range a.task.Steps {
		if p.Steps[step.ID].Status != plan.StepDone {
			return step.ID
		}
	}
	return ""
}

// acceptReport acts on the agent's word, and says whether the task is done.
func (a *attempt) acceptReport(ctx context.Context, p *ledger.Progress, step string) (done bool, err error) {
	if step != "" {
		if last, err := a.finishStep(ctx, p, step); err != nil || !last {
			return false, err
		}
	}
	if unread, err := a.awaitsMessage(a.holder.Key); unread || err != nil {
		return false, errors.Join(err, a.save(ctx, "", a.spend()))
	}
	return true, nil
}

// awaitsMessage reports whether a person has told a task something that no agent has read.
func (r *runner) awaitsMessage(key ledger.Key) (bool, error) {
	messages, err := r.project.Interjections(key.Plan)
	return slices.ContainsFunc(messages, func(m *ledger.Interjection) bool { return m.Task == key.Task && m.Status == ledger.Undelivered }), err
}

// finishStep saves the work of a step, and of any later ones that the agent says it has done too.
func (a *attempt) finishStep(ctx context.Context, p *ledger.Progress, current string) (last bool, err error) {
	op := &ledger.FinishStep{Holder: a.holder, Last: true}
	for _, step := range a.task.Steps {
		if step.ID == current || p.Steps[step.ID].Reported {
			op.Steps = append(op.Steps, step.ID)
		} else if p.Steps[step.ID].Status != plan.StepDone {
			op.Last = false
		}
	}
	ctx = context.WithoutCancel(ctx)
	if err := a.checkResolved(ctx, p); err != nil {
		return false, err
	}
	commit, err := a.commitAll(ctx, a.task.Label()+": step "+current)
	if err != nil {
		return false, err
	}
	op.Commit = commit
	if err := a.save(ctx, commit, a.spend(), op); err != nil {
		return false, err
	}
	for _, id := range op.Steps {
		a.tell(Event{Type: StepCompleted, Step: id})
	}
	if op.Last {
		a.tell(Event{Type: StepsAllCompleted})
	}
	return op.Last, nil
}

// reopenLostSteps has those steps done again whose work never left the clone that did them.
func (a *attempt) reopenLostSteps(ctx context.Context, p *ledger.Progress) error {
	var ops []gitstate.Op
	for _, step := range a.task.Steps {
		if commit := p.Steps[step.ID].Commit; commit != "" && p.WorkClone != a.clone && !a.repo.Has(ctx, commit) {
			a.inform(a.task.ID, "the work of step "+step.ID+" was never pushed, so it is done again")
			ops = append(ops, &ledger.SetStep{Holder: a.holder, Step: step.ID, Status: plan.StepPending})
		}
	}
	if len(ops) == 0 {
		return nil
	}
	return a.save(ctx, "", ops...)
}
