// Package mergequeue lands sealed work. It puts the candidates for one target in
// batches, merges and verifies each batch under the target's lock, and bisects one that fails.
package mergequeue

import (
	"context"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work"
)

// Work that needs verifying waits for other work while that keeps arriving, since one run can verify it all.
const gatherLull, gatherLimit = time.Second, 10 * time.Second

// guestWait is how long a candidate that can wait does so, for a runner whose agents are still at work to land it with its own.
const guestWait = 3 * time.Second

// AtWork is the agents that may soon have more work for a batch.
type AtWork struct {
	// Own has the tasks of this runner's agents, and Others says that other runners have agents too.
	Own    []*plan.Task
	Others bool
}

// Candidate is sealed work on its way to its target.
type Candidate struct {
	Holder ledger.Holder
	// Board is the plan that it was claimed from.
	Board  *ledger.Board
	Task   *plan.Task
	Target land.Target
	// Branch has the work. If that is the target, the work is in place.
	Branch string
	Source Source
	// Tests is nil where work has none. Unexamined says that the work has touched them, and is to be examined before it joins a batch.
	Tests      Tests
	Unexamined bool
	// AuthorCannotReview says that the work's agent reads no prompts, so that a person agrees to its changed tests unless the plan names a reviewer.
	AuthorCannotReview bool
	// Pull is nil unless the work goes by pull request. Approved is then the head that may be merged now, if there is one.
	Pull     PullRequest
	Approved git.Hash
	// Below is the unmerged work that it is stacked on. While there is any, it can be offered but cannot land.
	Below []ledger.Lower
	// DefaultWas is where the default branch of a shared plan was when [Source.Onto] last looked.
	DefaultWas git.Hash
	// Verified names the files and the commands of the last verify that the candidate has passed.
	Verified string
	// Guest says that another runner holds it. This one may land it, and leaves all else to that runner.
	Guest bool
	// CanWait says that no task depends on the candidate, and that other runners compete for the remote. Fewer, larger landings then serve all better.
	CanWait bool

	// Progress is the task's record. The queue reads it again before each step that counts on it.
	Progress *ledger.Progress
	queued   time.Time
}

// Source is a candidate's work in its repository.
type Source interface {
	Git() work.Git
	// Onto returns the commit to land on: the target's tip or, if the target does not exist yet, where it is to begin.
	Onto(ctx context.Context, c *Candidate) (git.Hash, error)
	// Update makes the sealed work fit onto, and seals it again if that changes it. A [*job.Ending] sends the work back.
	Update(ctx context.Context, c *Candidate, onto git.Hash) error
	// CheckMerged refuses, with a [*job.Ending], work that merges cleanly onto a commit and yet does not go with it.
	CheckMerged(ctx context.Context, c *Candidate, onto, merged git.Hash) error
	// Move returns the move of the target from one commit to another.
	Move(ctx context.Context, from, to git.Hash) land.Move
	// Tidy adds to a landing the refs that it makes needless, and Landed tidies the clone afterwards.
	Tidy(ctx context.Context, c *Candidate, landed ledger.Landed, change *gitstate.Change) error
	Landed(ctx context.Context, c *Candidate, tip git.Hash)
	// Refusal returns why the host has refused the work's commits, or nil.
	Refusal(ctx context.Context) error
}

// PullRequest is the way to a target that goes through review.
type PullRequest interface {
	// Offer pushes verified work, opens its pull request, and lets go of the claim.
	Offer(ctx context.Context, c *Candidate) error
	// Merge returns the move in which the forge merges the approved head, and Merged tidies up afterwards.
	Merge(ctx context.Context, c *Candidate) (land.Move, error)
	Merged(ctx context.Context, c *Candidate)
}

// resolved reports whether the work has been through a conflict, as far as its record has been read.
func (c *Candidate) resolved() bool { return c.Progress != nil && len(c.Progress.Conflicted) > 0 }

func (c *Candidate) inPlace() bool { return c.Branch == c.Target.Branch }

// batchesWith reports whether two candidates for one target can be verified and landed together.
func (c *Candidate) batchesWith(other *Candidate) bool {
	alone := func(c *Candidate) bool {
		return c.Pull != nil || c.Progress.Reviewer(c.Task) != nil || c.inPlace() || c.Unexamined
	}
	return !alone(c) && !alone(other) && c.Task.VerifiesAlike(other.Task) && c.Task.ConfinedAlike(other.Task)
}

// Batch is the candidates that go to one target together.
type Batch []*Candidate

// Queue has one runner's candidates. Each target lands one batch at a time. It is not safe for concurrent use.
type Queue struct {
	// Examiners is how many candidates may be examined at once, beside the batches. At least one may.
	Examiners int

	waiting []*Candidate
	landing []Batch
	// examining has the candidates among those of landing that take up no target.
	examining []*Candidate
}

// Add puts a candidate at the end of the queue. Work whose conflict has been resolved goes to the front, before it can conflict again.
func (q *Queue) Add(c *Candidate, now time.Time) {
	c.queued = now
	if c.resolved() {
		q.waiting = slices.Insert(q.waiting, 0, c)
	} else {
		q.waiting = append(q.waiting, c)
	}
}

// Next takes the batches that can start to land. A batch may wait for
// the agents that are at work, and wake is then when to ask again.
func (q *Queue) Next(now time.Time, atWork AtWork) (batches []Batch, wake time.Time) {
	taken := map[land.Target]bool{}
	for _, batch := range q.landing {
		if !slices.Contains(q.examining, batch[0]) {
			taken[batch[0].Target] = true
		}
	}
	for _, first := range slices.Clone(q.waiting) {
		if first.Unexamined && len(q.examining) < max(1, q.Examiners) {
			q.waiting = slices.DeleteFunc(q.waiting, func(c *Candidate) bool { return c == first })
			batches, q.landing, q.examining = append(batches, Batch{first}), append(q.landing, Batch{first}), append(q.examining, first)
		}
		if taken[first.Target] || first.Unexamined {
			continue
		}
		taken[first.Target] = true
		batch := Batch(slices.DeleteFunc(slices.Clone(q.waiting), func(c *Candidate) bool {
			return c != first && (c.Target != first.Target || !first.batchesWith(c))
		}))
		if due := batch.gatherUntil(atWork); due.After(now) {
			if wake.IsZero() || due.Before(wake) {
				wake = due
			}
			continue
		}
		q.waiting = slices.DeleteFunc(q.waiting, func(c *Candidate) bool { return slices.Contains(batch, c) })
		batches, q.landing = append(batches, batch), append(q.landing, batch)
	}
	return batches, wake
}

func (b Batch) gatherUntil(atWork AtWork) time.Time {
	first, last := b[0], b[len(b)-1]
	if !first.batchesWith(first) || slices.ContainsFunc(b, (*Candidate).resolved) {
		return time.Time{}
	}
	moreToCome := slices.ContainsFunc(atWork.Own, func(t *plan.Task) bool {
		return t.Repo == first.Task.Repo && t.MergeInto == first.Task.MergeInto && t.VerifiesAlike(first.Task)
	})
	canWait := !slices.ContainsFunc(b, func(c *Candidate) bool { return !c.CanWait })
	var wait time.Duration
	switch {
	case canWait && moreToCome:
		wait = gatherLimit
	case canWait && atWork.Others:
		wait = guestWait
	case moreToCome && len(first.Task.Verify) > 0:
		wait = gatherLull
	}
	return slices.MinFunc([]time.Time{last.queued.Add(wait), first.queued.Add(gatherLimit)}, time.Time.Compare)
}

// Done frees a batch's target. The candidates that are to be tried again go to the front of the queue.
func (q *Queue) Done(batch Batch, again []*Candidate) {
	q.landing = slices.DeleteFunc(q.landing, func(other Batch) bool { return other[0] == batch[0] })
	q.examining = slices.DeleteFunc(q.examining, func(c *Candidate) bool { return c == batch[0] })
	q.waiting = slices.Concat(again, q.waiting)
}

// Waiting reports whether any candidate has yet to set out.
func (q *Queue) Waiting() bool { return len(q.waiting) > 0 }

// Landing reports whether any batch is on its way.
func (q *Queue) Landing() bool { return len(q.landing) > 0 }

// Holders returns the claims of all the candidates, waiting or landing.
func (q *Queue) Holders() []ledger.Holder {
	var holders []ledger.Holder
	for _, c := range slices.Concat(q.waiting, slices.Concat(q.landing...)) {
		holders = append(holders, c.Holder)
	}
	return holders
}
