package pullflow

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

// mergeTries gives a forge some seconds to work out that a pull request can be merged.
const mergeTries = 3

// Merge returns the move in which the forge merges the head whose checks have passed.
func (pr *Pull) Merge(ctx context.Context, c *mergequeue.Candidate) (land.Move, error) {
	forge, err := pr.flow.forge(ctx, pr.task.Repo)
	if err != nil {
		return land.Move{}, err
	}
	p, head := c.Progress, c.Approved
	// If the merge does not come about, the next try need not verify the same files again.
	if err := pr.env.State.Do(ctx, &ledger.NotePull{Key: pr.task.Key, Head: &head, Verified: &c.Verified}); err != nil {
		return land.Move{}, err
	}
	r := &review{Pull: pr, forge: forge, progress: p}
	finish, note := &ledger.Finish{Holder: c.Holder, Commit: p.Commit, Head: head}, &gitstate.AddNote{}
	move := land.Move{Target: c.Target, Record: land.Finishes{finish}, By: func() error {
		merge, err := r.merge(ctx, head)
		if err != nil {
			return err
		}
		if finish.Landed, err = pr.landedAt(ctx, p, head, merge); err == nil && finish.Landed.Commit == "" {
			return &mergequeue.Parked{Reason: r.pull.URL + " is merged, but " + pr.task.Target + " does not have it yet"}
		}
		note.Commit = finish.Landed.Commit
		return err
	}}
	move.Change, err = pr.mergeRecord(ctx, p, head, note)
	return move, err
}

// merge has the forge merge, and returns the commit that it names, if it does. If it does not merge now, the error is a [*mergequeue.Parked].
func (r *review) merge(ctx context.Context, head git.Hash) (git.Hash, error) {
	for try := 0; ; try++ {
		rules, err := r.checkAgain(ctx, head)
		if err != nil {
			return "", err
		}
		commit, err := "", prs.ErrMergeQueue
		if !rules.MergeQueue {
			commit, err = r.forge.Merge(ctx, r.pull.Number, string(head), r.mergeOptions())
		}
		if errors.Is(err, prs.ErrMergeQueue) {
			err = r.enqueue(ctx, head)
		}
		switch {
		case errors.Is(err, prs.ErrBehind): // This is a rule that the token may not read.
			if _, err := r.catchUp(ctx, head); err != nil {
				return "", err
			}
			return "", &mergequeue.Parked{Reason: r.pull.URL + " " + broughtUpToDate}
		case !errors.Is(err, prs.ErrNotMergeable) && !errors.Is(err, prs.ErrHeadMoved):
			return git.Hash(commit), err
		case try == mergeTries-1 || !stillChecking(err):
			return "", &mergequeue.Parked{Reason: r.pull.URL + " is not merged: " + words.Line(err.Error(), 300)}
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second << try):
		}
	}
}

// stillChecking reports whether a refusal names no rule. Git has found no conflict, so the forge has yet to catch up.
func stillChecking(refusal error) bool {
	text := strings.ToLower(refusal.Error())
	return strings.Contains(text, "try again") || strings.Contains(text, "is not mergeable")
}

// checkAgain reads everything once more, since people and checks have had all the time that verify took.
func (r *review) checkAgain(ctx context.Context, head git.Hash) (rules prs.Rules, err error) {
	if r.pull, err = r.forge.Pull(ctx, r.progress.PullNumber()); err != nil {
		return rules, err
	}
	if r.pull.State != prs.PullOpen || git.Hash(r.pull.HeadSHA) != head {
		return rules, &mergequeue.Parked{Reason: r.pull.URL + " has changed since it was verified"}
	}
	if err := r.task.CheckRemoteTarget(ctx, head); err != nil {
		return rules, &mergequeue.Parked{Reason: err.Error()}
	}
	message, err := r.hasNewMessage(ctx)
	if err != nil {
		return rules, err
	}
	awaited, rules, err := r.awaited(ctx, readVerdicts(ctx, r.forge, r.pull))
	if message {
		awaited = "its agent to read a new message"
	}
	if awaited != "" && err == nil {
		err = &mergequeue.Parked{Reason: r.pull.URL + " waits for " + awaited}
	}
	return rules, err
}

func (r *review) mergeOptions() prs.MergeOptions {
	_, body, _ := strings.Cut(r.progress.Summary, "\n")
	return prs.MergeOptions{
		Method:  prs.MergeMethod(r.task.Def.Land),
		Title:   fmt.Sprintf("%s (#%d)", words.Line(r.pull.Title, 100), r.pull.Number),
		Message: strings.TrimSpace(body + "\n\n" + r.task.Key.Trailer()),
	}
}

// Merged tidies up after [Pull.Merge].
func (pr *Pull) Merged(ctx context.Context, c *mergequeue.Candidate) {
	pr.deleteBranch(ctx, c.Progress, c.Approved)
}
