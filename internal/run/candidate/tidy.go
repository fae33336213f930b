package candidate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work"
)

// Tidy drops the task's work refs, and pushes or deletes the remote's copy of a branch that the plan names.
func (s *source) Tidy(ctx context.Context, c *mergequeue.Candidate, landed ledger.Landed, change *gitstate.Change) error {
	task, p := s.task, c.Progress
	needless, err := task.NeedlessWork(ctx, p, p.Commit)
	if err != nil {
		return err
	}
	whole, err := s.landedWhole(ctx, p, landed)
	maps.DeleteFunc(needless, func(_ string, commit git.Hash) bool { return !whole && commit == p.Commit })
	maps.Copy(change.DropWork, needless)
	if err != nil || task.Derived || task.InPlace() || !task.Repo.Store.Shared() {
		return err
	}
	move := gitstate.Move{Branch: task.Branch, To: p.Commit}
	if move.From, err = task.Repo.Store.Branch(task.Branch); err != nil {
		return err
	}
	if disposable, err := task.Disposable(ctx, p); err != nil {
		return err
	} else if disposable {
		move.To = ""
	}
	// Bloom never forces a push to a branch that the plan names.
	behind, err := task.Repo.Contains(ctx, p.Commit, move.From)
	if behind || move.From == "" {
		change.Moves = append(change.Moves, move)
	}
	return err
}

// Landed deletes the task's branch if the plan asks for that, and brings this clone's
// copy of the target up to the remote's. Both are conveniences, so a failure is only a warning.
func (s *source) Landed(ctx context.Context, c *mergequeue.Candidate, tip git.Hash) {
	task := s.task
	err := s.deleteBranch(ctx, c.Progress)
	if made, _ := task.Repo.Store.Branch(task.Target); made != "" { // Work that changes nothing need not have made it.
		err = errors.Join(err, work.Observe(ctx, task.Repo, task.Target, tip), s.followTarget(ctx, tip))
	}
	if err != nil {
		s.env.Events.Warn(task.Key.Task, "after landing: "+err.Error())
	}
}

func (s *source) deleteBranch(ctx context.Context, p *ledger.Progress) error {
	task := s.task
	local, err := task.Repo.Ref(git.Heads + task.Branch)
	if err != nil || local != p.Commit || task.Repo.CheckoutOf(task.Branch) != nil {
		return err
	}
	if disposable, err := task.Disposable(ctx, p); !disposable {
		return err
	}
	if err := task.Repo.UpdateRefs(ctx, nil, git.RefUpdate{Name: git.Heads + task.Branch, Old: local}); err != nil {
		return err
	}
	s.env.Events(event.Event{Type: event.GitCleanup, Task: task.Key.Task, Branch: task.Branch})
	return nil
}

func (s *source) followTarget(ctx context.Context, tip git.Hash) error {
	repo, target := s.task.Repo, s.task.Target
	local, err := repo.Ref(git.Heads + target)
	if err != nil || local == tip || !repo.Store.Shared() || repo.CheckoutOf(target) != nil {
		return err
	}
	if behind, err := repo.Contains(ctx, tip, local); !behind && local != "" {
		return err
	}
	return repo.UpdateRefs(ctx, nil, git.RefUpdate{Name: git.Heads + target, Old: local, New: tip})
}

// landedWhole reports whether the target alone shows the task's own change. After a squash it does not if the
// target had some of its lines already, or the task carried other work. A rejection then needs the sealed commit.
func (s *source) landedWhole(ctx context.Context, p *ledger.Progress, landed ledger.Landed) (bool, error) {
	if !landed.Squashed || landed.From == "" || landed.From == p.Base || p.Base == "" {
		return true, nil
	}
	own, ownErr := s.task.Repo.FileChanges(ctx, p.Base, p.Commit)
	step, err := s.task.Repo.FileChanges(ctx, landed.From, landed.Commit)
	return slices.Equal(own, step), cmp.Or(ownErr, err)
}
