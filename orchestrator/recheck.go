package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

// errWithdrawn says that a parcel has been let go, to be claimed again as the plan now has it.
var errWithdrawn = errors.New("the task has been edited")

// review reads the parcels' records, and drops those that are not to land as they were claimed.
func (d *delivery) review(ctx context.Context) error {
	for _, p := range slices.Clone(d.parcels) {
		var err error
		if p.progress, err = heldProgress(d.runner, p.holder); err == nil {
			err = d.checkCurrent(ctx, p)
		}
		if err == nil && p.progress.Commit == "" {
			err = d.sealByHand(ctx, p)
		}
		if v, decided := errors.AsType[*verdict](err); decided {
			err = d.reject(ctx, p, v)
		}
		if errors.Is(err, ledger.ErrSuperseded) || errors.Is(err, errWithdrawn) {
			d.settle(p)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// reviewAgain starts the round over if a parcel has dropped out while the batch was being verified.
func (d *delivery) reviewAgain(ctx context.Context) error {
	if len(d.gate.verdicts) == 0 {
		return nil
	}
	before := len(d.parcels)
	if err := d.review(ctx); err != nil || len(d.parcels) == before {
		return err
	}
	return ledger.ErrSuperseded
}

// checkCurrent heeds what people have said since the task was claimed: a message, or an edit of how it lands.
func (d *delivery) checkCurrent(ctx context.Context, p *parcel) error {
	if unread, err := d.awaitsMessage(p.holder.Key); err != nil {
		return err
	} else if unread && p.progress.LastAttempt().Outcome == ledger.Sealed {
		return messageWaits()
	}
	now, err := d.currentTask(ctx, p.board, p.task)
	if err != nil || landsAlike(now, p.task) {
		return err
	}
	return cmp.Or(d.project.Store().Do(ctx, &ledger.Park{Holder: p.holder, Reason: "it was edited before it could land"}), errWithdrawn)
}

func messageWaits() *verdict {
	return &verdict{outcome: ledger.Stopped, reason: errInterjected.Error()}
}

// currentTask returns a task of an earlier board as the plan now has it, or as it was if it has gone.
func (r *runner) currentTask(ctx context.Context, earlier *ledger.Board, t *plan.Task) (*plan.Task, error) {
	now, err := r.project.Board(ctx)
	if err != nil || now.Adoption.Source == earlier.Adoption.Source {
		return t, err
	}
	if i, found := now.Find(t.ID); found {
		return now.Task(i), nil
	}
	return t, nil
}

func landsAlike(a, b *plan.Task) bool {
	return a.MergeInto == b.MergeInto && a.Branch == b.Branch && a.OpenPR == b.OpenPR && a.AutoMerge == b.AutoMerge &&
		slices.Equal(a.Verify, b.Verify) && slices.Equal(a.Setup, b.Setup)
}
