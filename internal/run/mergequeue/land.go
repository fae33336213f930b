package mergequeue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work/job"
)

// maxRounds bounds how often one batch starts over because its target moved or its lock was broken.
const maxRounds = 20

// Verifier runs the verify commands that some candidates share. It returns why commit fails, or nil; an error means that it could not be tried.
type Verifier interface {
	Verify(ctx context.Context, commit git.Hash, candidates []*Candidate) (*job.Ending, error)
}

// Lander lands one runner's batches. It is safe for concurrent use.
type Lander struct {
	*land.Manager
	Verifier Verifier

	// redTargets remembers, for a whole run, which commits fail which verify without any task's work.
	redTargets sync.Map // targetCheck → bool
}

// Result is what the loop has to know of a batch. The tasks' records say the rest.
type Result struct {
	// Again has the candidates that are to be tried in the next batch.
	Again []*Candidate
	// Parked has, by task, why its work could not land from here.
	Parked map[string]Parked
	// Err is set if the outcome is in doubt. The claims are then simply dropped, and taking them over finds out what happened.
	Err error
}

// Parked is why sealed work waits. As an error, it is one that passes when somebody moves out of the way.
type Parked struct {
	Reason string
	// Broken says that something is wrong, as opposed to in the way.
	Broken bool
	// UntilMoves says to try again when Target is no longer at Tip.
	UntilMoves bool
	Target     land.Target
	Tip        git.Hash
}

func (p *Parked) Error() string { return p.Reason }

// landingJob is one batch's way to its target.
type landingJob struct {
	*Lander
	target land.Target
	txn    *land.Txn
	// verifier is the lander's, except while a candidate is being examined.
	verifier Verifier
	// pending are the candidates that have yet to land or be let go.
	pending []*Candidate
	guests  Guests
	// invited has the guests that have been tried, each of which gets one chance.
	invited map[ledger.Holder]bool
	// planVersion is the version of the plan that the pending candidates were last checked against.
	planVersion git.Hash
	// forReview says that the round is one candidate's way to its reviewer.
	forReview bool
	// verified has what became of each tree that was tried; nil means that it passed.
	verified map[git.Hash]*job.Ending
	result   Result
}

// Land takes a batch to its target. Cancel ctx with [ledger.ErrSuperseded] when one of its claims has gone: the rest are then tried again.
func (l *Lander) Land(ctx context.Context, batch Batch, guests Guests) Result {
	target := batch[0].Target
	j := &landingJob{
		Lander: l, target: target, pending: slices.Clone(batch), guests: guests, invited: map[ledger.Holder]bool{},
		verified: map[git.Hash]*job.Ending{}, result: Result{Parked: map[string]Parked{}},
		txn: l.Begin(batch[0].Task.ID), verifier: l.Verifier,
	}
	defer j.txn.Abandon()
	var err error
	for range maxRounds {
		err = j.round(ctx)
		if errors.Is(err, gitstate.ErrLockLost) {
			j.txn.Abandon()
		} else if !errors.Is(err, gitstate.ErrBranchMoved) && !errors.Is(err, ledger.ErrSuperseded) && !errors.Is(err, ledger.ErrPlanEdited) {
			break
		}
		if ctx.Err() != nil {
			break
		}
	}
	j.dropGuests()
	lasting, cancel := job.WithGrace(ctx)
	defer cancel()
	switch {
	case err == nil:
		j.result.Err = j.txn.Unlock(lasting)
	case errors.Is(context.Cause(ctx), ledger.ErrSuperseded):
		j.result.Err = j.letGo(lasting, nil)
	case ctx.Err() != nil:
		j.result.Err = j.letGo(lasting, &Parked{Reason: "its runner stopped before it could land"})
	case errors.Is(err, gitstate.ErrUnreachable):
		j.result.Err = err
	default:
		j.result.Err = j.giveUp(lasting, err)
	}
	return j.result
}

// round merges, verifies and lands what it can, and sends back the rest.
func (j *landingJob) round(ctx context.Context) error {
	if err := j.settleLastRound(ctx); err != nil {
		return err
	}
	if err := j.recheck(ctx); err != nil || len(j.pending) == 0 {
		return err
	}
	first := j.pending[0]
	if first.Unexamined {
		return j.examine(ctx, first)
	}
	if j.forReview = first.awaitsApproval(); j.forReview {
		return j.askReview(ctx, first)
	}
	if first.Pull != nil && (first.Approved == "" || len(first.Below) > 0) {
		if offered, err := j.offer(ctx, first); offered || err != nil {
			return err
		}
	}
	if err := j.takeLock(ctx); err != nil || len(j.pending) == 0 {
		return err
	}
	if err := j.takeGuests(ctx); err != nil {
		return err
	}
	from, err := j.target.Store.Branch(j.target.Branch)
	if err != nil {
		return err
	}
	onto, err := j.update(ctx)
	if err != nil || len(j.pending) == 0 {
		return err
	}
	if first.Approved != "" && first.Progress.Commit != first.Approved { // What was approved had to change, so it needs another review.
		first.Approved = ""
		return cmp.Or(j.txn.Unlock(ctx), gitstate.ErrBranchMoved)
	}
	var outcome *outcome
	err = j.txn.Verify(ctx, func(ctx context.Context) (err error) {
		outcome, err = j.verifyBatch(ctx, onto)
		return err
	})
	if err != nil {
		return err
	}
	if err := j.checkStillWanted(ctx, from, onto); err != nil {
		return err
	}
	ctx, cancel := job.WithGrace(ctx)
	defer cancel()
	if len(outcome.accepted) > 0 {
		if err := j.deliver(ctx, from, outcome); err != nil {
			return err
		}
	}
	return j.sendBack(ctx, outcome)
}

// settleLastRound ends a landing that an earlier round has announced. Its lock is given up, since recovery knows an
// announcement by its lock. A candidate that may be on the target keeps its claim, and the loop takes that over.
func (j *landingJob) settleLastRound(ctx context.Context) error {
	for _, c := range slices.Clone(j.pending) {
		if p, err := j.Runner.Held(c.Holder); err != nil || p.Landing == nil {
			continue
		}
		if err := j.txn.Unlock(ctx); err != nil {
			return err
		}
		if !j.hasNotLanded(ctx, c) {
			j.drop(c)
		}
	}
	return nil
}

// offer verifies a candidate as it would merge, and offers it for review. It reports false if there is nothing to review.
func (j *landingJob) offer(ctx context.Context, c *Candidate) (bool, error) {
	onto, err := j.update(ctx)
	if err != nil || len(j.pending) == 0 {
		return true, err
	}
	outcome, err := j.verifyBatch(ctx, onto)
	switch {
	case err != nil:
		return true, err
	case len(outcome.accepted) == 0:
		return true, j.sendBack(ctx, outcome)
	case outcome.tip == onto && len(c.Below) == 0:
		return false, nil
	}
	if err = j.record(ctx, c, outcome.accepted[0].evidence); err == nil {
		err = c.Pull.Offer(ctx, c)
	}
	if err := j.settleOn(ctx, c, err); err != nil {
		return true, err
	}
	j.drop(c)
	return true, nil
}

// update returns the commit to land on, after making each candidate's work fit it.
func (j *landingJob) update(ctx context.Context) (git.Hash, error) {
	first := j.pending[0]
	onto, err := first.Source.Onto(ctx, first)
	if err != nil {
		return "", err
	}
	for _, c := range slices.Clone(j.pending) {
		err := c.Source.Update(ctx, c, onto)
		if err == nil {
			err = j.setAside(ctx, c)
		}
		if err := j.settleOn(ctx, c, err); err != nil {
			return "", err
		}
	}
	if len(j.pending) > 0 && j.pending[0].Guest {
		j.dropGuests()
	}
	return onto, nil
}

// checkStillWanted starts the round over if, during verify, a candidate has dropped out or the base of a new target has lost onto.
func (j *landingJob) checkStillWanted(ctx context.Context, from, onto git.Hash) error {
	if len(j.verified) == 0 {
		return nil
	}
	// The landing's push would not notice a message that another clone has sent meanwhile.
	if err := j.Runner.State.Fetch(ctx); err != nil {
		return err
	}
	before := len(j.pending)
	if err := j.recheck(ctx); err != nil || len(j.pending) != before {
		return cmp.Or(err, ledger.ErrSuperseded)
	}
	if from != "" {
		return nil // Moving the target from that commit checks this.
	}
	first := j.pending[0]
	now, err := first.Source.Onto(ctx, first)
	if _, deleted := errors.AsType[*job.Ending](err); deleted { // A base branch may have been merged and deleted.
		return nil
	} else if err != nil {
		return err
	}
	if kept, err := first.Source.Git().Contains(ctx, now, onto); !kept {
		return cmp.Or(err, gitstate.ErrBranchMoved)
	}
	return nil
}

// deliver moves the target to what was accepted, and finishes those tasks.
func (j *landingJob) deliver(ctx context.Context, from git.Hash, outcome *outcome) error {
	first := outcome.accepted[0].Candidate
	byForge := first.Pull != nil && first.Approved != ""
	var move land.Move
	var err error
	if byForge {
		move, err = first.Pull.Merge(ctx, first)
	} else {
		move, err = j.planMove(ctx, from, outcome)
	}
	if err != nil {
		return err
	}
	push := event.Event{Type: event.GitPushing, Target: j.target.Branch, Commit: outcome.tip}
	pushes := j.target.Store.Shared() && !byForge
	if pushes {
		j.Runner.Events(push)
	}
	unchanged := &ledger.RequireVersion{OnPlan: ledger.OnPlan{Plan: first.Holder.Plan}, Version: j.planVersion}
	for _, c := range outcome.accepted {
		unchanged.Tasks = append(unchanged.Tasks, c.Task.ID)
	}
	move.Conditions = []gitstate.Op{unchanged}
	if err := j.txn.Commit(ctx, move); err != nil {
		return err
	}
	push.Type = event.GitPushed
	if pushes {
		j.Runner.Events(push)
	}
	for i, c := range outcome.accepted {
		landed := &move.Record.(land.Finishes)[i].Landed
		j.drop(c.Candidate)
		if c.Guest {
			j.Runner.Events.Info(c.Task.ID, "landed with this batch, on behalf of another runner")
			continue
		}
		merged := event.Event{Type: event.GitMerged, Task: c.Task.ID, Branch: c.Branch, Target: j.target.Branch, Commit: landed.Commit}
		if byForge {
			merged.URL = c.Progress.PullRequest.URL
			j.Runner.Events(merged)
			c.Pull.Merged(ctx, c.Candidate)
		} else {
			j.Runner.Events(merged)
			c.Source.Landed(ctx, c.Candidate, outcome.tip)
		}
		j.Runner.Completed(c.Task, c.Progress, landed)
	}
	return nil
}

func (j *landingJob) planMove(ctx context.Context, from git.Hash, outcome *outcome) (land.Move, error) {
	first, to := outcome.accepted[0], outcome.tip
	changes := slices.ContainsFunc(outcome.accepted, func(a *acceptance) bool { return !a.landed.NoChanges })
	if from == "" && !changes && j.target.Store.Shared() && j.target.Branch == plan.Branch(first.Holder.Plan) && first.Task.BaseBranch == "" {
		to = "" // The team's remote gets the plan's branch only once there is work to put on it.
	}
	move, finishes := first.Source.Move(ctx, from, to), land.Finishes{}
	move.Change.DropWork = map[string]git.Hash{}
	for _, c := range outcome.accepted {
		if c.Guest {
			c.landed.OnBehalfOf = c.Holder.Attempt
		}
		c.landed.Local = !j.target.Store.Shared()
		c.landed.Unpushed = c.landed.Local && c.Board.Git.PushToRemote
		finishes = append(finishes, &ledger.Finish{Holder: c.Holder, Commit: c.Progress.Commit, Landed: c.landed, Evidence: c.evidence})
		if c.annotate != "" {
			progress := *c.Progress
			progress.Evidence = c.evidence
			move.Change.Ops = append(move.Change.Ops, &gitstate.AddNote{Commit: c.annotate, Text: land.Note(c.Holder.Key, c.Task, &progress)})
		}
		if err := c.Source.Tidy(ctx, c.Candidate, c.landed, &move.Change); err != nil {
			return move, err
		}
	}
	move.Record = finishes
	return move, nil
}

func (j *landingJob) drop(c *Candidate) {
	j.pending = slices.DeleteFunc(j.pending, func(other *Candidate) bool { return other == c })
}

// errNothingLeft ends the wait for a lock.
var errNothingLeft = errors.New("no candidate is left to land")

// takeLock waits for the target's merge lock. It returns without the lock if nothing is left to land, as when the lock's holder has landed it all.
func (j *landingJob) takeLock(ctx context.Context) error {
	err := j.txn.Lock(ctx, j.target, func(ctx context.Context) error {
		if err := j.recheck(ctx); err != nil || len(j.pending) > 0 {
			return err
		}
		return errNothingLeft
	})
	if errors.Is(err, errNothingLeft) {
		return nil
	}
	return err
}
