package pullflow

import (
	"context"
	"errors"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work"
)

// offerAgainIfRewritten hands the work back to the merge queue if people have force-pushed its branch, or if
// its target has lost or never had commits that it is built on. The queue then puts it right, with no agent.
func (r *review) offerAgainIfRewritten(ctx context.Context, head git.Hash) (bool, error) {
	p := r.progress
	u, err := r.task.Upstream(ctx, p)
	if err != nil {
		return false, err
	}
	kept, keptErr := r.task.Repo.Contains(ctx, head, p.Commit)
	fits, fitsErr := u.Fits(ctx, p.Base, u.Onto.Tip)
	revived, revivedErr := u.Revives(ctx, head)
	current := kept && fits && revived == nil
	if r.inStack() { // The tasks above build on the recorded commit, so that must have what people add. Restacking sees to what is below.
		current = head == p.Commit && (current || p.PullRequest.On != "")
	}
	if err := errors.Join(keptErr, fitsErr, revivedErr); err != nil || current {
		return false, err
	}
	if err := r.leaveQueue(ctx); err != nil {
		return false, err
	}
	return true, r.env.Commit(ctx, &ledger.Recall{Key: r.task.Key, Tried: len(p.History)})
}

// dropRemovedWork takes off the remote each of the task's work refs that holds a commit which people
// have removed, and keeps it in this clone. The ref that the task will go on from stays until it is replaced.
func (r *review) dropRemovedWork(ctx context.Context) error {
	if err := r.reload(); err != nil {
		return err
	}
	saved, err := r.task.Repo.Store.Work(r.task.Key.WorkPrefix())
	if r.progress.Status != plan.Done {
		delete(saved, r.task.Key.WorkName(r.progress.WorkClone))
	}
	if len(saved) == 0 || r.progress.Claim != nil || err != nil {
		return err
	}
	u, err := r.task.Upstream(ctx, r.progress)
	if err != nil {
		return err
	}
	drop, err := r.holdingRemoved(ctx, u, saved)
	if len(drop) == 0 || err != nil {
		return err
	}
	return r.task.Repo.Store.Commit(ctx, gitstate.Change{DropWork: drop})
}

func (pr *Pull) holdingRemoved(ctx context.Context, u *work.Upstream, saved map[string]git.Hash) (map[string]git.Hash, error) {
	found := map[string]git.Hash{}
	for name, commit := range saved {
		revived, err := u.Revives(ctx, commit)
		if err != nil {
			return nil, err
		}
		if revived == nil {
			continue
		}
		if _, err := pr.task.KeepPrivately(ctx, commit); err != nil {
			return nil, err
		}
		found[name] = commit
	}
	return found, nil
}
