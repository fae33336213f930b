package mergequeue

import (
	"cmp"
	"context"
	"slices"

	"github.com/bloom/action/internal/event"
)

// Guests returns other runners' sealed work that could land together with a candidate.
type Guests func(ctx context.Context, own *Candidate) ([]*Candidate, error)

// takeGuests adds other runners' sealed work to a batch that has the lock, so that one verify and one push serve them all.
// That is safe only if the target moves in the same push as the state, which then checks each guest's claim.
func (j *landingJob) takeGuests(ctx context.Context) error {
	own := j.pending[0]
	if j.Runner.State != j.target.Store || !j.target.Store.Shared() || !own.batchesWith(own) {
		return nil
	}
	guests, err := j.guests(ctx, own)
	if err != nil {
		return err
	}
	for _, guest := range guests {
		if guest.Target != j.target || !own.batchesWith(guest) || j.invited[guest.Holder] {
			continue
		}
		guest.Guest, j.invited[guest.Holder] = true, true
		j.pending = append(j.pending, guest)
		if err := j.settleOn(ctx, guest, j.checkCurrent(ctx, guest)); err != nil {
			return err
		}
	}
	return nil
}

// dropGuests leaves the guests to their own runners, for whom nothing has changed.
func (j *landingJob) dropGuests() { j.pending = slices.DeleteFunc(j.pending, isGuest) }

func isGuest(c *Candidate) bool { return c.Guest }

// noteIfLanded tells of a candidate whose claim has gone, if that is because another runner has landed it as a guest.
func (j *landingJob) noteIfLanded(ctx context.Context, c *Candidate) {
	if p := c.Progress; !c.Guest && p != nil && p.Landed != nil && p.Landed.OnBehalfOf == c.Holder.Attempt {
		j.Runner.Events(event.Event{Type: event.GitMerged, Task: c.Task.ID, Branch: c.Branch, Target: j.target.Branch, Commit: p.Landed.Commit})
		tip, _ := j.target.Store.Branch(j.target.Branch) // If the tip cannot be read, the only harm is that the local target lags behind.
		c.Source.Landed(ctx, c, cmp.Or(tip, p.Landed.Commit))
		j.Runner.Completed(c.Task, p, p.Landed)
	}
}
