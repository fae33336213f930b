package attempt

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/promptstore"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/job"
)

// judge says whether a turn has finished the task. If not, and there is no
// error, there is another turn to take. stopped is why Bloom ended the turn, if it did.
func (a *attempt) judge(ctx context.Context, t *turn, result agent.Result, stopped error) (done bool, err error) {
	refused, err := a.place.tree.Hooks.Refused(a.work.Key)
	if err != nil {
		return false, err
	}
	p, err := a.progress()
	if err != nil {
		return false, err
	}
	questions, err := a.env.Project.Questions(a.spec.Holder.Plan)
	if err != nil {
		return false, err
	}
	if p.Status == plan.Blocked {
		return false, job.Block("%s", p.Reason)
	}
	if q := schedule.OpenQuestion(questions, p); q != nil {
		return false, &job.Ending{Outcome: ledger.Asked, Reason: "waits for the answer to " + q.ID}
	}
	if refused && (result.Outcome == agent.Failed || result.Outcome == agent.Finished) { // Its last words may be a scanner's, which quote a secret.
		result.Detail, result.Text = "a git hook has refused its commit; `bloom logs "+a.task.ID+"` says why", ""
	}
	if result.FailedToBegin && result.Refusal == nil && !reported(p, t.step()) {
		return false, a.beginAgain(ctx, t, result)
	}
	a.falseStarts = 0
	switch result.Outcome {
	case agent.Finished:
		p.Reported = p.Reported || a.agent.ExitIsDone || a.task.Merge != nil // The files show whether a merge is finished.
	case agent.RateLimited, agent.Unauthorized, agent.Unavailable:
		return false, a.holdAgent(p, result)
	case agent.SessionLost:
		if t.session.ID == "" { // A new conversation is too long already. Another helps only if the agent is getting on.
			if a.filled[t.step()]++; !result.RanTool || a.filled[t.step()] > maxFilled {
				return false, job.Fail("%s", result.Detail)
			}
		}
		a.tell(event.Event{Type: event.SessionCorrupted, Message: result.Detail})
		return false, a.saver.do(ctx)
	case agent.Stopped:
		if errors.Is(stopped, job.ErrMessage) {
			a.env.Events.Info(a.task.ID, "interrupted with a message")
			return false, a.saver.snapshot(ctx)
		}
		// If it has reported, only its goodbye was cut short. After Ctrl-C, the next run seals its work.
		if !reported(p, t.step()) || errors.Is(stopped, job.ErrInterrupted) {
			return false, stoppedEnding(ctx, t, result)
		}
	default:
		return false, job.Fail("%s", result.Detail)
	}
	if !reported(p, t.step()) {
		return false, unreported(result)
	}
	return a.acceptReport(ctx, p, t.step())
}

func stoppedEnding(ctx context.Context, t *turn, result agent.Result) *job.Ending {
	const rounding = 0.99
	switch {
	case ctx.Err() != nil:
		return stopCause(ctx)
	case t.dollars == 0 || result.Usage.USD < rounding*t.dollars: // The CLI stopped at a limit of its own, and would stop there again if it were resumed.
		return job.Fail("the agent stopped at a spending limit of its own")
	}
	return job.Stop(shareSpent)
}

func unreported(result agent.Result) *job.Ending {
	reason := "the agent exited without reporting that it was done"
	if result.Detail != "" {
		reason += " (" + result.Detail + ")"
	}
	if result.Text != "" {
		reason += "; it said: " + words.Line(result.Text, 200)
	}
	return job.Fail("%s", reason)
}

// beginAgain answers a turn that failed before the agent did anything. It returns nil to have another, in a new conversation, since
// the old one may be the cause. If that does not help, the attempt ends at no cost, and the loop compares the error with other tasks'.
func (a *attempt) beginAgain(ctx context.Context, t *turn, result agent.Result) error {
	if a.falseStarts++; a.falseStarts == 1 {
		a.interrupted = t.session
	}
	if a.falseStarts == maxFalseStarts {
		a.meter.replaceSession(a.interrupted)
		a.result.FailedToBegin = result.Detail
		return job.Stop(a.agent.Name + " fails before it does any work: " + result.Detail)
	}
	a.meter.replaceSession(ledger.Session{})
	select {
	case <-ctx.Done():
		return stopCause(ctx)
	case <-time.After(time.Duration(a.falseStarts) * time.Second):
		return nil
	}
}

// holdAgent ends a turn that the agent's provider, or this machine, would not run. It costs no attempt.
func (a *attempt) holdAgent(p *ledger.Progress, result agent.Result) *job.Ending {
	if result.Outcome != agent.RateLimited {
		a.result.AgentHold = schedule.Hold{Kind: schedule.Broken, Reason: fmt.Sprintf("%s cannot work: %s", a.agent.Name, result.Detail)}
		a.tell(event.Event{Type: event.Error, Message: a.result.AgentHold.Reason})
		return job.Stop(a.result.AgentHold.Reason)
	}
	now, until := a.env.Now(), result.RetryAt
	if !until.After(now) { // The provider has not said when its limit ends.
		until = now.Add(min(2*time.Second<<min(limitsInARow(p, a.spec), 10), 15*time.Minute))
	}
	reason := fmt.Sprintf("%s is rate limited until %s", a.agent.Name, schedule.Clock(until, now))
	if result.Outage {
		reason = fmt.Sprintf("the provider of %s is down, and is tried again at %s", a.agent.Name, schedule.Clock(until, now))
	}
	a.result.AgentHold = schedule.Hold{Kind: schedule.Waiting, Reason: reason, Until: until}
	return &job.Ending{Outcome: ledger.RateLimited, Reason: reason + ": " + result.Detail, RetryAt: until}
}

func reported(p *ledger.Progress, step string) bool {
	return p.Reported || step != "" && (p.Steps[step].Reported || p.Steps[step].Status == plan.StepDone)
}

func nextStep(t *plan.Task, p *ledger.Progress) string {
	for _, step := range t.Steps {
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
	unread, err := a.env.UnreadMessages(a.spec.Holder.Key)
	if len(unread) > 0 || err != nil {
		return false, errors.Join(err, a.saver.snapshot(ctx))
	}
	err = a.checkRevisions(ctx)
	return err == nil, err
}

// checkRevisions ends the attempt if its agent has revised the prompt of tasks that it depends on, so that those run
// again first. That costs an attempt, since the two could otherwise send each other round for ever.
func (a *attempt) checkRevisions(ctx context.Context) error {
	board, err := a.env.Board(ctx)
	if err != nil {
		return err
	}
	reopens, err := promptstore.Reruns(ctx, a.env.Project.Workspace, board, a.task.ID)
	if len(reopens) == 0 || err != nil {
		return err
	}
	var ids []string
	for _, reopen := range reopens {
		ids = append(ids, reopen.Task)
	}
	ending := job.FailWith(briefing.DependencyRedone, "it has sent back "+words.Some(ids)+" with a revised prompt", "")
	ending.Reopens, ending.Feedback.Summary = reopens, "These have run again: "+strings.Join(ids, ", ")+"."
	return ending
}

func limitsInARow(p *ledger.Progress, spec Spec) int {
	if spec.Review {
		p = &ledger.Progress{History: p.Reviews}
	}
	return p.Streak(ledger.RateLimited)
}

// blameGuard turns the end of a turn that has run into the guard into one that costs no attempt, and that says how to allow the path.
func blameGuard(err error, result agent.Result) error {
	ending, decided := errors.AsType[*job.Ending](err)
	if !decided || result.Refusal == nil || ending.Outcome != ledger.Failed && ending.Outcome != ledger.Refused {
		return err
	}
	return job.Block("%s; %v", words.Line(ending.Reason, job.MaxReason/2), result.Refusal)
}
