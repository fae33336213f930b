package orchestrator

import (
	"cmp"
	"context"
	"errors"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// sendBack returns to their agents the tasks that failed verification or conflict with the target as it now is.
func (d *delivery) sendBack(ctx context.Context, s sifted) error {
	if err := d.unlock(ctx); err != nil {
		return err
	}
	for _, r := range s.rejected {
		if err := d.reject(ctx, r.parcel, r.verdict, r.mustContain(s.tip)...); err != nil {
			return err
		}
	}
	for _, p := range s.conflicting {
		_, files, err := d.repo.MergeTree(ctx, s.tip, p.progress.Commit)
		if err != nil {
			return err
		}
		if len(files) == 0 { // What it conflicted with did not land.
			d.settle(p)
			d.deferred = append(d.deferred, p)
			continue
		}
		d.emit(Event{Type: GitMergeConflict, Task: p.task.ID, Branch: p.branch, Target: d.target, Files: files})
		v := &verdict{outcome: ledger.Conflicted, reason: "it conflicts with " + d.target + " in " + words.Some(files)}
		if err := d.reject(ctx, p, v, p.progress.Commit, s.tip); err != nil {
			return err
		}
	}
	return nil
}

func (d *delivery) reject(ctx context.Context, p *parcel, v *verdict, mustContain ...git.Hash) error {
	op := d.ending(p.holder, p.task, v)
	op.MustContain, op.From = mustContain, originAmong(p.route, mustContain)
	err := d.project.Store().Do(ctx, op)
	if d.settle(p); gitstate.IsRefusal(err) {
		return nil
	}
	return cmp.Or(err, d.ended(p.holder.Key, p.task, op, max(1, p.progress.Attempts)))
}

// giveUp parks what is left, once it is certain that it has not landed.
func (d *delivery) giveUp(ctx context.Context, cause error) error {
	if d.options.Job != "" && !errors.As(cause, new(*obstruction)) {
		if err := d.returnRefused(ctx); err != nil {
			return err
		}
	}
	stuck := parking{reason: words.Line(d.project.Redact(cause.Error()), maxReason), failed: true}
	if o, passing := errors.AsType[*obstruction](cause); passing {
		stuck = o.parking
	}
	for _, p := range d.parcels {
		d.stuck[p.task.ID] = stuck
	}
	for _, p := range d.parcels {
		now, err := heldProgress(d.runner, p.holder)
		if err != nil || now.Status != plan.PendingMerge {
			continue
		}
		if now.Landing != nil {
			if tip, err := d.site.Settle(ctx, &gitstate.Lock{ID: now.Landing.Lock, Target: d.target}, now.Commit); err != nil || tip != "" {
				continue
			}
		}
		if err := d.project.Store().Do(ctx, &ledger.Park{Holder: p.holder, Reason: stuck.reason}); err != nil && !gitstate.IsRefusal(err) {
			return err
		}
		if stuck.failed {
			d.fail(p.task.ID, errors.New("cannot land: "+stuck.reason))
		} else {
			d.inform(p.task.ID, "waits to land: "+stuck.reason)
		}
	}
	return d.unlock(ctx)
}
