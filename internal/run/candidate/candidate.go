// Package candidate connects the merge queue to real repositories: it supplies a task's sealed work, and runs its verify.
package candidate

import (
	"context"
	"errors"
	"fmt"

	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/run/manual"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/gate"
	"github.com/bloom/action/internal/work/machine"
)

// New returns the i-th task of a board, which holder has claimed, as a candidate.
func New(ctx context.Context, env machine.Env, board *ledger.Board, i int, holder ledger.Holder) (*mergequeue.Candidate, *work.Task, error) {
	task, err := env.Work(ctx, board, i)
	if err != nil {
		return nil, nil, err
	}
	source := &source{env, task}
	c := &mergequeue.Candidate{
		Holder: holder, Board: board, Task: task.Def, Branch: task.Branch, Below: task.Below,
		Target: land.Target{Store: task.Repo.Store, Branch: task.Target}, Source: source, Tests: source,
	}
	// The landing looks at both again, so an error here only costs the candidate its place in the queue.
	if c.Progress, _ = env.Progress(holder.Key); c.Progress != nil {
		c.Unexamined, _ = c.NeedsExamining(ctx)
		author, unknown := env.Agent(c.Progress.LastAttempt().Agent)
		c.AuthorCannotReview = unknown == nil && author.ExitIsDone
	}
	return c, task, nil
}

// source implements [mergequeue.Source].
type source struct {
	env  machine.Env
	task *work.Task
}

func (s *source) Git() work.Git { return s.task.Repo }

func (s *source) Onto(ctx context.Context, c *mergequeue.Candidate) (git.Hash, error) {
	if len(c.Below) > 0 { // Update merges the others in.
		return c.Below[0].Commit, nil
	}
	if c.Approved != "" { // The forge merges into the remote's copy.
		return s.task.FetchTip(ctx, s.task.Target)
	}
	if store := s.task.Repo.Store; store.Shared() && s.task.Target != s.task.Default {
		c.DefaultWas, _ = store.Branch(s.task.Default) // If the branch cannot be read, the next call says so.
	}
	onto, err := s.task.Onto()
	return onto.Tip, err
}

func (s *source) Update(ctx context.Context, c *mergequeue.Candidate, _ git.Hash) (err error) {
	if c.Progress.Commit == "" {
		if err := manual.Seal(ctx, s.env, s.task, c.Holder); err != nil {
			return err
		}
		if c.Progress, err = s.env.Held(c.Holder); err != nil {
			return err
		}
	} else if err := s.checkPushed(ctx, c.Progress); err != nil {
		return err
	}
	p := c.Progress
	if c.Pull != nil || p.PullRequest != nil { // People may have changed the work in its pull request.
		if err := s.fetchPull(ctx); err != nil {
			return err
		}
	}
	u, err := s.task.Upstream(ctx, p)
	if err != nil {
		return err
	}
	update, err := s.task.Refresh(ctx, u, p, p.Sealed())
	switch {
	case errors.Is(err, work.ErrBaseLost):
		return s.task.BaseTakenOff(p.Base)
	case err != nil:
		return err
	case update.Conflict != nil:
		return s.task.Conflicted(update.Conflict)
	}
	if err := u.LastCheck(ctx, update.Tip); err != nil || update.Work == p.Sealed() && update.Pushed == "" {
		return err
	}
	if c.Guest {
		return &mergequeue.Parked{Reason: "only its own runner can seal it again"}
	}
	if err := s.reseal(ctx, c.Holder, p, update); err != nil {
		return err
	}
	c.Progress, err = s.env.Held(c.Holder)
	return err
}

// CheckMerged looks for names that differ only in case from those that have landed since the work began.
func (s *source) CheckMerged(ctx context.Context, c *mergequeue.Candidate, onto, merged git.Hash) error {
	sealed := c.Progress.Sealed()
	if sealed.Base == "" || sealed.Base == onto {
		return nil
	}
	changes, err := s.task.Repo.ChangedPaths(ctx, sealed.Base, sealed.Tip)
	if err == nil {
		err = gate.CheckCase(ctx, s.task.Repo.Repo, changes, merged)
	}
	return err
}

// checkPushed parks work that was sealed in another clone, which has yet to push it.
func (s *source) checkPushed(ctx context.Context, p *ledger.Progress) error {
	if p.WorkClone == s.env.Clone {
		return nil
	}
	if has, err := s.task.Repo.Has(ctx, p.Commit); has || err != nil {
		return err
	}
	return &mergequeue.Parked{Reason: "its commit " + p.Commit.Short() + " has yet to be pushed by the clone that made it"}
}

func (s *source) fetchPull(ctx context.Context) error {
	if repo := s.task.Repo; repo.RemoteURL(ctx, repo.Origin()) == "" {
		return fmt.Errorf("open_pr needs the remote %s to push %s to; add it, or land with merge_into", repo.Origin(), s.task.Branch)
	}
	_, err := s.task.FetchTip(ctx, s.task.Branch)
	return err
}

// reseal records the updated work in place of the sealed commit, which stays in this clone.
func (s *source) reseal(ctx context.Context, holder ledger.Holder, p *ledger.Progress, update work.Update) error {
	if update.Replayed {
		if _, err := s.task.KeepPrivately(ctx, p.Commit); err != nil {
			return err
		}
	}
	save := s.task.SaveOp(holder, update, "")
	save.Continued = p.Commit
	if err := s.task.Save(ctx, update.Tip, save, &ledger.Seal{Holder: holder, Commit: update.Tip}); err != nil {
		return err
	}
	_, err := s.task.FollowWithBranch(ctx, p.Commit, update.Tip)
	return err
}

func (s *source) Move(ctx context.Context, from, to git.Hash) land.Move {
	return land.MoveIn(ctx, s.task.Repo, s.task.Target, from, to)
}
