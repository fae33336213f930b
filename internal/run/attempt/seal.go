package attempt

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/seal"
)

// sealer returns what commits the work in the attempt's tree, with upstream as it is now.
func (a *attempt) sealer(ctx context.Context) (*seal.Sealer, error) {
	p, err := a.progress()
	if err != nil {
		return nil, err
	}
	if p.PullRequest != nil {
		if _, err := a.work.FetchTip(ctx, a.work.Branch); err != nil {
			return nil, err
		}
	}
	// What the agent has fetched and merged is not its own change, but only this clone's own fetch can vouch for that.
	if fetched, err := a.place.tree.Fetched(); err != nil {
		return nil, err
	} else if fetched {
		if err := a.work.FetchUpstream(ctx); err != nil {
			return nil, err
		}
	}
	s := &seal.Sealer{
		Work: a.work, Progress: p, Pool: a.env.Pool, Tree: a.place.tree, Shell: a.shell, Begun: a.place.begun,
		Script: a.agent.IsShell(), Unprompted: a.agent.ExitIsDone,
		Named: func(path string) bool { return a.calls.mention(path) || strings.Contains(a.task.Instructions, path) },
	}
	if a.place.conflict != nil {
		s.Required = a.place.conflict.Theirs
	}
	if s.Upstream, err = a.work.Upstream(ctx, p); err != nil {
		return nil, err
	}
	if p.PullRequest == nil { // With a pull request, the commit may be one that people have pushed, which is part of the work.
		s.Upstream.Others = append(s.Upstream.Others, s.Required)
	}
	s.Gates, err = a.env.Gates(ctx, a.work, a.agent, a.prompts)
	return s, err
}

// seal commits what the agent has left, and records the result as the one commit that may land.
// Only the user's hooks are stopped when ctx ends: the agent has been paid for this work.
func (a *attempt) seal(ctx context.Context) error {
	lasting := context.WithoutCancel(ctx)
	s, err := a.sealer(lasting)
	if err != nil {
		return err
	}
	s.Stop = ctx
	result, err := s.Seal(lasting)
	if err != nil {
		if _, decided := errors.AsType[*job.Ending](err); !decided && ctx.Err() != nil {
			return stopCause(ctx)
		}
		return err
	}
	if conflict := a.place.conflict; conflict != nil {
		a.tell(event.Event{Type: event.MergeConflictResolved, Commit: result.Tip, Files: conflict.Files})
		if err := a.checkNothingMissing(lasting, result.Work); err != nil {
			return err
		}
	}
	for i, warning := range result.Warnings {
		result.Warnings[i].Text = a.env.Redact(warning.Text)
		a.env.Events.Warn(a.task.ID, warning.Text)
	}
	if err := a.saver.sealed(lasting, result); err != nil {
		return err
	}
	a.result.Sealed, a.place.leftOut = true, result.LeftOut
	return nil
}

// checkNothingMissing sends the agent back if a conflict had kept some of what the task builds on out of its tree.
func (a *attempt) checkNothingMissing(ctx context.Context, w work.Work) error {
	var missing []string
	for _, piece := range a.place.upstream.Carried {
		one := *a.place.upstream
		one.Onto, one.Carried = work.Piece{}, []work.Piece{piece}
		update, err := one.Update(ctx, w, false)
		if err != nil {
			return err
		}
		if (update.Tip != w.Tip || update.Conflict != nil) && piece != a.place.upstream.Onto {
			missing = append(missing, piece.Name)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	summary := "the work of " + words.Some(missing) + ", which this task builds on, was held back by the conflict and is merged in only now; check the task against it"
	return &job.Ending{
		Outcome: ledger.Conflicted, Reason: "it has more to merge: " + words.Some(missing),
		Feedback: &ledger.Feedback{Kind: string(briefing.AttemptFailed), Summary: summary},
	}
}

// finishStep commits the work of a step, and of any later ones that the agent says it has done too.
func (a *attempt) finishStep(ctx context.Context, p *ledger.Progress, current string) (last bool, err error) {
	op := &ledger.FinishStep{Holder: a.spec.Holder, Last: true}
	for _, step := range a.task.Steps {
		if step.ID == current || p.Steps[step.ID].Reported {
			op.Steps = append(op.Steps, step.ID)
		} else if p.Steps[step.ID].Status != plan.StepDone {
			op.Last = false
		}
	}
	lasting := context.WithoutCancel(ctx)
	s, err := a.sealer(lasting)
	if err != nil {
		return false, err
	}
	s.Stop = ctx
	err = a.saver.exclusively(func() (err error) {
		op.Commit, err = s.CommitStep(lasting, cmp.Or(p.Summary, words.Line(a.task.Label()+": step "+current, 100)))
		return err
	})
	if err != nil {
		return false, err
	}
	if err := a.saver.snapshot(lasting, op); err != nil {
		return false, err
	}
	for _, id := range op.Steps {
		a.tell(event.Event{Type: event.StepCompleted, Step: id})
	}
	if op.Last {
		a.tell(event.Event{Type: event.StepsAllCompleted})
	}
	return op.Last, nil
}
