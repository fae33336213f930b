package orchestrator

import (
	"context"
	"slices"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

const (
	// Work that needs verifying waits for company while more keeps arriving, since one run can verify it all.
	gatherLull, gatherLimit = time.Second, 10 * time.Second
	// Work that could not land is tried again, by a runner that stays, less and less often.
	firstRetry, lastRetry = 2 * time.Second, 2 * time.Minute
)

// parcel is sealed work that this runner holds, on its way to its target.
type parcel struct {
	route
	board  *ledger.Board
	task   *plan.Task
	holder ledger.Holder
	sealed time.Time
	// checked is the head at which its pull request is to be merged, if that is due.
	checked git.Hash
	// progress is the task's record as of the landing's latest look.
	progress *ledger.Progress
}

type destination struct {
	repo   *repos.Repo
	target string
}

// lane is the work bound for one branch, which lands one batch at a time.
type lane struct{ queued, landing []*parcel }

// parking is why sealed work could not land from here.
type parking struct {
	reason string
	// failed says that something is wrong, as opposed to in the way; behindAgent that an agent is.
	failed, behindAgent bool
	until               time.Time
	wait                time.Duration
}

func (p parking) holdAt(now time.Time) hold {
	switch {
	case p.reason == "" || !p.until.IsZero() && !p.until.After(now):
		return hold{}
	case p.failed:
		return hold{kind: broken, reason: p.reason, next: "bloom advance", until: p.until}
	}
	return hold{kind: waiting, reason: p.reason, next: "bloom advance", until: p.until}
}

func (r *runner) park(task string, p parking) {
	if r.options.Watch {
		p.wait = min(max(2*r.parked[task].wait, firstRetry), lastRetry)
		p.until = time.Now().Add(p.wait)
	}
	r.parked[task] = p
}

func (r *runner) enqueue(p *parcel) {
	to := destination{p.repo, p.target}
	if r.lanes[to] == nil {
		r.lanes[to] = &lane{}
	}
	p.sealed = time.Now()
	r.lanes[to].queued = append(r.lanes[to].queued, p)
}

// dispatch starts a landing in each lane that has none under way.
func (r *runner) dispatch(ctx context.Context, _ *situation, a *agenda) (bool, error) {
	for _, l := range r.lanes {
		if len(l.landing) > 0 || len(l.queued) == 0 {
			continue
		}
		batch, rest := nextBatch(l.queued)
		if due := r.gatherUntil(batch); due.After(time.Now()) {
			a.wakeBy(due)
			continue
		}
		l.queued, l.landing = rest, batch
		r.spawn(func() func() {
			d := r.newDelivery(batch)
			d.run(ctx)
			return func() {
				l.landing, l.queued = nil, append(d.deferred, l.queued...)
				d.finished()
			}
		})
	}
	return false, nil
}

// nextBatch takes the first parcel, and those that can be verified with it.
func nextBatch(queued []*parcel) (batch, rest []*parcel) {
	first := queued[0]
	for _, p := range queued {
		if p == first || first.batches() && p.batches() && slices.Equal(p.task.Verify, first.task.Verify) {
			batch = append(batch, p)
		} else {
			rest = append(rest, p)
		}
	}
	return batch, rest
}

func (p *parcel) batches() bool { return !p.pullRequest && !p.inPlace() }

func (r *runner) gatherUntil(batch []*parcel) time.Time {
	first, last := batch[0], batch[len(batch)-1]
	if len(first.task.Verify) == 0 || !first.batches() {
		return time.Time{}
	}
	for _, a := range r.attempts {
		if a.task.Repo == first.task.Repo && a.task.MergeInto == first.task.MergeInto && slices.Equal(a.task.Verify, first.task.Verify) {
			return slices.MinFunc([]time.Time{last.sealed.Add(gatherLull), first.sealed.Add(gatherLimit)}, time.Time.Compare)
		}
	}
	return time.Time{}
}

// releaseQueued lets go of the work that this runner will not get to.
func (r *runner) releaseQueued(ctx context.Context) {
	for _, l := range r.lanes {
		for _, p := range l.queued {
			// If this fails the claim lapses, which comes to the same.
			_ = r.project.Store().Do(ctx, &ledger.Park{Holder: p.holder, Reason: "its runner stopped before it could land"})
		}
		l.queued = nil
	}
}
