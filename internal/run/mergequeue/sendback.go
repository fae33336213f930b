package mergequeue

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/job"
)

// errLetGo says that a candidate has been let go, to be claimed again as the plan now has it.
var errLetGo = errors.New("the task is not to land as it was claimed")

// recheck reads the candidates' records, and drops those that are not to land as they were claimed.
func (j *landingJob) recheck(ctx context.Context) error {
	board, err := j.Runner.Board(ctx)
	if err != nil {
		return err
	}
	j.planVersion = board.Adoption.Version()
	for _, c := range slices.Clone(j.pending) {
		if err := j.settleOn(ctx, c, j.checkCurrent(ctx, c)); err != nil {
			return err
		}
	}
	if len(j.pending) > 0 && j.pending[0].Guest { // Guests come last, so nothing of this runner's is left.
		j.dropGuests()
	}
	return nil
}

// checkCurrent looks for what people have done since the task was claimed: they may have taken it, sent a message, or edited how it lands.
func (j *landingJob) checkCurrent(ctx context.Context, c *Candidate) (err error) {
	if c.Progress, err = j.Runner.Held(c.Holder); err != nil {
		j.noteIfLanded(ctx, c)
		return err
	}
	unread, err := j.Runner.UnreadMessages(c.Holder.Key)
	if err != nil {
		return err
	}
	if len(unread) > 0 && c.Progress.LastAttempt().Outcome == ledger.Sealed {
		return job.Stop(job.ErrMessage.Error())
	}
	reason, err := j.whyNotNow(ctx, c)
	if err != nil || reason == "" {
		return err
	}
	if c.Guest {
		return errLetGo
	}
	return cmp.Or(j.Runner.State.Do(ctx, &ledger.Park{Holder: c.Holder, Reason: reason}), errLetGo)
}

// whyNotNow says why the plan as it is now keeps a candidate from landing, or "".
func (j *landingJob) whyNotNow(ctx context.Context, c *Candidate) (string, error) {
	board, err := j.Runner.Board(ctx)
	if err != nil {
		return "", err
	}
	i, found := board.Find(c.Task.ID)
	if !found {
		return "", nil
	}
	round, err := board.Round()
	if rejection := round.Hold(board, i); rejection != nil {
		return "it waits until " + rejection.Task + " has been rejected", err
	}
	if !landsAlike(board.Task(i), c.Task) {
		return "it was edited before it could land", err
	}
	if !slices.Equal(board.Lowers(i), c.Below) {
		return "the work below it has changed", err
	}
	return board.StackHold(i, c.Progress), err
}

func landsAlike(a, b *plan.Task) bool {
	return a.MergeInto == b.MergeInto && a.Branch == b.Branch && a.OpenPR == b.OpenPR && a.AutoMerge == b.AutoMerge && a.Land == b.Land &&
		(a.Review == nil) == (b.Review == nil) && a.Sandbox.Equal(b.Sandbox) &&
		slices.Equal(a.Verify, b.Verify) && slices.Equal(a.Setup, b.Setup)
}

// settleOn acts on an error that concerns one candidate alone, and returns any other.
func (j *landingJob) settleOn(ctx context.Context, c *Candidate, err error) error {
	ending, ends := errors.AsType[*job.Ending](err)
	parked, waits := errors.AsType[*Parked](err)
	switch {
	case c.Guest && err != nil && ctx.Err() == nil:
		j.drop(c)
		return nil
	case ends:
		return j.end(ctx, c, ending)
	case waits:
		return j.park(ctx, c, *parked)
	case errors.Is(err, ledger.ErrSuperseded) || errors.Is(err, errLetGo):
		j.drop(c)
		return nil
	}
	return err
}

// sendBack returns to their agents the tasks that have failed verify, or that conflict with the target as it now is.
func (j *landingJob) sendBack(ctx context.Context, o *outcome) error {
	if err := j.txn.Unlock(ctx); err != nil {
		return err
	}
	for _, r := range slices.DeleteFunc(o.rejected, func(r *rejection) bool { return r.Guest }) {
		if err := j.reject(ctx, r, o.tip); err != nil {
			return err
		}
	}
	for _, c := range slices.DeleteFunc(o.conflicting, isGuest) {
		_, files, err := c.Source.Git().MergeTree(ctx, o.tip, c.Progress.Commit)
		if err != nil {
			return err
		}
		if len(files) == 0 { // What it conflicted with did not land.
			j.tryAgain(c)
			continue
		}
		j.Runner.Events(event.Event{Type: event.GitMergeConflict, Task: c.Task.ID, Branch: c.Branch, Target: j.target.Branch, Files: files})
		if err := j.end(ctx, c, job.Conflict(j.target.Branch, files)); err != nil {
			return err
		}
	}
	return nil
}

// reject sends a candidate back, unless it has only failed for a target that is red. One task is then
// asked to fix the target, and the others wait for that with their work sealed.
func (j *landingJob) reject(ctx context.Context, r *rejection, tip git.Hash) error {
	if r.lostRace {
		feedback := *cmp.Or(r.ending.Feedback, &ledger.Feedback{Summary: r.ending.Reason})
		feedback.Summary += ". Your work passes by itself, and fails only with what has landed on " + j.target.Branch + " since you began"
		reason := "it fails only with what has landed meanwhile: " + r.ending.Reason
		j.Runner.Events.Info(r.Task.ID, words.Line("goes back to its agent, since "+j.Runner.Redact(reason), job.MaxReason))
		return j.end(ctx, r.Candidate, &job.Ending{Outcome: ledger.Conflicted, Reason: reason, Feedback: &feedback, Conflicted: []string{ledger.VerifyConflict}})
	}
	if !r.redTarget {
		return j.end(ctx, r.Candidate, r.ending)
	}
	if tip != r.onto { // Another task of the batch has fixed it.
		j.tryAgain(r.Candidate)
		return nil
	}
	fixer, err := j.fixerOf(r.Candidate)
	if err != nil {
		return err
	}
	red := j.target.Branch + " is red: verify fails there without any task's work"
	if fixer == r.Task.ID {
		feedback := *r.ending.Feedback
		feedback.Summary += ". It fails on " + j.target.Branch + " without your work too, and the other tasks wait until you have fixed that"
		return j.end(ctx, r.Candidate, &job.Ending{Outcome: ledger.Failed, Reason: r.ending.Reason + "; " + red, Feedback: &feedback, FixesTarget: true})
	}
	now, err := j.target.Store.Branch(j.target.Branch)
	if err != nil {
		return err
	}
	return j.park(ctx, r.Candidate, Parked{Reason: red + ", and " + fixer + " is to fix that", Broken: true, UntilMoves: true, Target: j.target, Tip: now})
}

// fixerOf returns the id of the unfinished task that has been asked to fix a candidate's target, or else the candidate's own.
func (j *landingJob) fixerOf(c *Candidate) (string, error) {
	for _, i := range sharingVerify(c.Board, c.Task) {
		p, err := j.Runner.Progress(c.Board.Key(i))
		if err != nil {
			return "", err
		}
		if p.FixesTarget && p.Status != plan.Done {
			return p.ID, nil
		}
	}
	return c.Task.ID, nil
}

func (j *landingJob) tryAgain(c *Candidate) {
	j.drop(c)
	j.result.Again = append(j.result.Again, c)
}

func (j *landingJob) end(ctx context.Context, c *Candidate, ending *job.Ending) error {
	op := j.Runner.Op(c.Holder, c.Task, ending)
	err := j.Runner.State.Do(ctx, op)
	j.drop(c)
	if gitstate.IsRefusal(err) { // A person was quicker.
		return nil
	}
	return cmp.Or(err, j.Runner.Ended(c.Task, op))
}

// park lets go of a candidate's claim. Its work stays sealed, for any runner to land later.
func (j *landingJob) park(ctx context.Context, c *Candidate, why Parked) error {
	j.drop(c)
	j.result.Parked[c.Task.ID] = why
	if err := j.Runner.State.Do(ctx, &ledger.Park{Holder: c.Holder, Reason: why.Reason}); err != nil && !gitstate.IsRefusal(err) {
		return err
	}
	if why.Broken && !why.UntilMoves {
		j.Runner.Events.Fail(c.Task.ID, errors.New("cannot land: "+why.Reason))
	} else {
		j.Runner.Events.Info(c.Task.ID, "waits to land: "+why.Reason)
	}
	return nil
}

// giveUp parks what is left of a batch that has met an error.
func (j *landingJob) giveUp(ctx context.Context, cause error) error {
	if parked, passing := errors.AsType[*Parked](cause); passing {
		return j.letGo(ctx, parked)
	}
	if checkout, inTheWay := errors.AsType[*land.CheckoutError](cause); inTheWay {
		return j.letGo(ctx, &Parked{Reason: checkout.Error()})
	}
	broken := func(cause error) *Parked {
		return &Parked{Reason: words.Line(j.Runner.Redact(cause.Error()), job.MaxReason), Broken: true}
	}
	rest := broken(cause)
	for _, c := range slices.Clone(j.pending) {
		if c.Progress == nil || c.Progress.Landing != nil || c.Guest {
			continue
		}
		refusal := c.Source.Refusal(ctx)
		if refusal == nil {
			continue
		}
		var err error
		if j.Runner.InCI() { // A CI job's clone is thrown away, so no person could mend refused commits there. Their agent can.
			err = j.end(ctx, c, job.FailWith(briefing.PushRefused, "the host refused its commits", job.Clip(refusal.Error())))
		} else {
			err = j.letGoOf(ctx, c, broken(refusal))
		}
		if err != nil {
			return err
		}
		j.drop(c)
		rest = nil // The host has refused the batch for this task's commits, so the others are tried without them.
	}
	return j.letGo(ctx, rest)
}

// letGo gives up the lock, and lets go of the pending candidates.
func (j *landingJob) letGo(ctx context.Context, why *Parked) error {
	for _, c := range slices.Clone(j.pending) {
		if err := j.letGoOf(ctx, c, why); err != nil {
			return err
		}
	}
	return j.txn.Unlock(ctx)
}

// letGoOf parks a candidate or, if why is nil, puts it back in the queue.
// One that may have landed keeps its claim, which the loop then takes over.
func (j *landingJob) letGoOf(ctx context.Context, c *Candidate, why *Parked) error {
	if why != nil {
		j.result.Parked[c.Task.ID] = *why
	}
	if !j.hasNotLanded(ctx, c) {
		return nil
	}
	if why != nil {
		return j.park(ctx, c, *why)
	}
	j.tryAgain(c)
	return nil
}

// hasNotLanded reports whether a candidate is still held, and is known not to be on its target.
func (j *landingJob) hasNotLanded(ctx context.Context, c *Candidate) bool {
	p, err := j.Runner.Held(c.Holder)
	if err != nil || p.Status != plan.PendingMerge {
		return false
	}
	if p.Landing == nil {
		return true
	}
	landed, err := land.SettleTask(ctx, j.target.Store, c.Source.Git(), p)
	return landed == nil && err == nil
}
