package pullflow

import (
	"context"
	"errors"
	"time"

	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/prs"
)

// This file is about GitHub's merge queue, not Bloom's own.

const (
	inQueue   = " is in the merge queue"
	leftQueue = " has left the merge queue without being merged; comment `/bloom retry` to add it again"
	// GitHub runs no checks on what a job's own token has queued, so such an entry would hold up all those behind it.
	personToQueue = "a person to add it to the merge queue, which a job's own token cannot use; or give Bloom another `github-token`"
)

// mergeLag is how long GitHub may show a pull request as open after the queue has let it go in order to merge it.
const mergeLag = 3 * time.Second

// enqueue leaves the merge to the forge's queue. A later poll finds what has become of it.
func (r *review) enqueue(ctx context.Context, head git.Hash) error {
	if r.forge.UsesJobToken(ctx) {
		return &mergequeue.Parked{Reason: r.pull.URL + " waits for " + personToQueue}
	}
	if err := r.forge.Enqueue(ctx, r.pull.Number, string(head)); err != nil {
		return err
	}
	if err := r.env.Commit(ctx, &ledger.NotePull{Key: r.task.Key, Queued: &head}); err != nil {
		return err
	}
	return &mergequeue.Parked{Reason: r.pull.URL + inQueue}
}

// followQueue says how a pull request stands that Bloom has queued. One that the queue or a person has dropped stays out.
func (r *review) followQueue(ctx context.Context) (schedule.Pull, error) {
	queued, err := r.forge.Queued(ctx, r.pull.Number)
	if queued || err != nil {
		return schedule.Pull{Awaits: r.pull.URL + inQueue}, err
	}
	if _, waited := r.flow.dequeued.LoadOrStore(r.pull.HeadSHA, true); !waited {
		select {
		case <-ctx.Done():
		case <-time.After(mergeLag):
		}
	}
	now, err := r.forge.Pull(ctx, r.pull.Number)
	if now.State != prs.PullOpen {
		return schedule.Pull{Awaits: r.pull.URL + inQueue}, err
	}
	_, err = r.forge.Post(ctx, r.pull.Number, "dropped "+r.pull.HeadSHA, "This pull request"+leftQueue+".")
	return schedule.Pull{Awaits: r.pull.URL + leftQueue}, err
}

// leaveQueue takes the pull request out of the queue before its work is taken back, whoever has put it there.
// The queue does not look at reviews again, and would merge it while its agent mends it.
func (r *review) leaveQueue(ctx context.Context) error {
	if r.forge == nil {
		return nil
	}
	if r.progress.PullRequest.Queued == "" {
		if rules, err := r.forge.Rules(ctx, r.pull.Base); stopsPoll(err) {
			return err
		} else if !rules.MergeQueue {
			return nil
		}
	}
	return r.forge.Dequeue(ctx, r.pull.Number)
}

// dequeueFor takes the pull request out of the queue if that is why a push was refused, and reports whether it did.
func (pr *Pull) dequeueFor(ctx context.Context, p *ledger.Progress, failure error) bool {
	refusal, refused := errors.AsType[*git.RefusalError](failure)
	if !refused || !refusal.AboutMergeQueue() || p.PullNumber() == 0 {
		return false
	}
	forge, err := pr.flow.forge(ctx, pr.task.Repo)
	return err == nil && forge.Dequeue(ctx, p.PullNumber()) == nil
}
