package pullflow

import (
	"context"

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
)

// enqueue leaves the merge to the forge's queue. A later poll finds what has become of it.
func (r *review) enqueue(ctx context.Context, head git.Hash) error {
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
	now, err := r.forge.Pull(ctx, r.pull.Number) // It may have been merged just now.
	if now.State != prs.PullOpen {
		return schedule.Pull{Awaits: r.pull.URL + inQueue}, err
	}
	_, err = r.forge.Post(ctx, r.pull.Number, "dropped "+r.pull.HeadSHA, "This pull request"+leftQueue+".")
	return schedule.Pull{Awaits: r.pull.URL + leftQueue}, err
}

// leaveQueue takes the pull request out of the queue before its work is taken back.
func (r *review) leaveQueue(ctx context.Context) error {
	if r.progress.PullRequest.Queued == "" || r.forge == nil {
		return nil
	}
	return r.forge.Dequeue(ctx, r.pull.Number)
}
