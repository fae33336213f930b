package attempt

import (
	"cmp"
	"context"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/project/brief"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/gate"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/machine"
	"github.com/bloom/action/internal/work/worktree"
)

// maxReviewedDiff is how much of the change goes in the reviewer's prompt. It can read the rest with git.
const maxReviewedDiff = 100 << 10

// Review has an agent judge a task's sealed work, in a new conversation and a copy that is thrown away.
func Review(ctx context.Context, env machine.Env, spec Spec) Result {
	a := newAttempt(env, spec)
	defer a.log.Close()
	err := a.withinTimeLimit(ctx, a.review)
	ctx = context.WithoutCancel(ctx)
	if a.shell != nil {
		if err := a.shell.Close(ctx); err != nil {
			env.Events.Warn(a.task.ID, err.Error())
		}
	}
	if a.place.tree != nil {
		_ = env.Pool.Release(a.place.tree) // The tree holds no work, and `bloom gc` removes what is left.
	}
	if err := a.endReview(ctx, err); err != nil && !gitstate.IsRefusal(err) {
		env.Events.Fail(a.task.ID, err)
		a.result.AgentHold = schedule.Hold{Kind: schedule.Broken, Reason: err.Error()}
	}
	return a.result
}

// review returns nil if the reviewer has given a verdict that counts.
func (a *attempt) review(ctx context.Context) error {
	p, err := a.progress()
	if err != nil {
		return err
	}
	if err := a.open(ctx, p); err != nil {
		return err
	}
	if a.place.tree, err = a.env.Pool.New(ctx, a.work.Repo, worktree.Checkout{Commit: p.Commit, Sandbox: a.shell.Sandbox, Guard: a.shell.Guard}); err != nil {
		return err
	}
	if _, err := a.place.tree.Prepare(ctx, a.task, a.shell); err != nil {
		return err
	}
	// What setup has changed is not the reviewer's doing.
	prepared, err := a.place.tree.Snapshot(ctx, "Compare")
	if err != nil {
		return err
	}
	t, err := a.composeReview(ctx, p)
	if err != nil {
		return err
	}
	watch, err := a.watchOutside(ctx)
	if err != nil {
		return err
	}
	a.env.Events.Info(a.task.ID, "is being reviewed by "+a.agent.Name)
	ctx, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	stopRecording := a.keepRecording(ctx, halt)
	result := a.runAgent(ctx, t, watch)
	for result.FailedToBegin && result.Refusal == nil && err == nil {
		if err = a.beginAgain(ctx, t, result); err == nil {
			result = a.runAgent(ctx, t, watch)
		}
	}
	stopRecording()
	if err := cmp.Or(watch.report(context.WithoutCancel(ctx)), err); err != nil {
		return err
	}
	switch result.Outcome {
	case agent.Finished:
		return a.checkVerdict(ctx, prepared)
	case agent.RateLimited, agent.Unauthorized, agent.Unavailable:
		return a.holdAgent(p, result)
	case agent.Stopped:
		return stoppedEnding(ctx, t, result)
	}
	return blameGuard(job.Fail("%s", result.Detail), result)
}

func (a *attempt) composeReview(ctx context.Context, p *ledger.Progress) (t *turn, err error) {
	t = &turn{}
	if t.dollars, err = a.dollarsLeft(ctx, p); err != nil {
		return nil, err
	}
	if t.Brief, err = brief.ForReview(ctx, a.env.Project.Workspace, a.spec.Board, a.spec.Task, p, a.agent); err != nil {
		return nil, job.Block("%v", err)
	}
	shown := p.Sealed()
	if a.task.Merge != nil {
		if shown, err = work.WithConflicts(ctx, a.work.Repo, shown); err != nil {
			return nil, err
		}
	}
	if a.task.ReviewsPlan {
		main, err := a.work.Repo.Tip(a.work.Default)
		if err != nil {
			return nil, err
		}
		if shown.Base, err = a.work.Repo.MergeBase(ctx, main, shown.Tip); err != nil {
			return nil, err
		}
	}
	limit := maxReviewedDiff
	if most := a.agent.Capabilities().MaxPromptLength; most > 0 {
		limit = min(limit, most/2)
	}
	if err := brief.AddDiff(ctx, a.work.Repo.Repo, t.Review, shown, limit); err != nil {
		return nil, err
	}
	if t.text, err = t.Text(); err != nil {
		return nil, job.Block("%v", err)
	}
	return t, nil
}

// checkVerdict refuses silence, and an approval of files other than those that would land.
func (a *attempt) checkVerdict(ctx context.Context, prepared git.Hash) error {
	p, err := a.progress()
	if err != nil {
		return err
	}
	verdict := p.Review.Reported
	if verdict == nil {
		return job.Fail("the reviewer exited without approving or rejecting")
	}
	if a.agent.ReportsTools() && !a.calls.gave(verdict.Approved) {
		return job.Fail("the verdict came from code that the reviewer ran, and not from the reviewer, so it does not count")
	}
	if !verdict.Approved {
		return nil
	}
	return gate.CheckUnchanged(ctx, a.place.tree, p.Commit, prepared)
}

// endReview lets go of the claim, and makes the verdict count unless cause says why it does not.
func (a *attempt) endReview(ctx context.Context, cause error) error {
	if a.agent != nil {
		if err := a.env.State.Do(ctx, a.spend()); err != nil {
			return err
		}
	}
	op := &ledger.EndReview{Holder: a.spec.Holder, Outcome: ledger.Reviewed, Limit: a.task.AttemptLimit()}
	if cause != nil {
		ending := a.endingFor(cause)
		op.Outcome, op.Reason, op.RetryAt = ending.Outcome, words.Line(a.env.Redact(ending.Reason), job.MaxReason), ending.RetryAt
	}
	if err := a.env.State.Do(ctx, op); err != nil {
		return err
	}
	p, err := a.env.Progress(op.Key)
	switch {
	case err != nil:
		return err
	case cause != nil:
		a.env.Events.Info(a.task.ID, "waits: "+p.Reason)
	case p.Approval() != nil:
		a.env.Events.Info(a.task.ID, words.Line(p.Approval().String(), job.MaxReason))
	default:
		return a.env.Ended(a.task, &ledger.End{Holder: a.spec.Holder, Outcome: ledger.Failed})
	}
	return nil
}
