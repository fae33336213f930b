package orchestrator

import (
	"cmp"
	"context"

	"github.com/bloom/action/internal/git"
	"github.com/bloom/action/internal/ledger"
	"github.com/bloom/action/internal/plan"
)

// findStart keeps the start of the work so far, even if its branch has another name by now. New work starts here.
func (a *attempt) findStart(ctx context.Context, p *ledger.Progress, complete bool) error {
	head, err := a.tree.Head(ctx)
	if err != nil {
		return err
	}
	if goesOn, err := a.repo.Contains(ctx, head, p.Base); goesOn || err != nil || a.agentLostStart(ctx, p, head) {
		a.start, a.from = p.Base, p.From
		return err
	}
	if a.start, a.cleanStart = head, complete; p.Branch != "" {
		a.start, a.cleanStart = a.rebasedStart(ctx, head, p.Base), false
	}
	tip, err := a.repo.Tip(a.target)
	shared := tip
	if tip != head && tip != "" {
		shared = a.repo.MergeBase(ctx, head, tip)
	}
	if !a.derived && shared != head && shared != "" {
		shared = a.landedBefore(ctx, head, shared)
	}
	a.from = ledger.Origin{Target: a.target, Commit: shared}
	return err
}

// agentLostStart reports whether it was an attempt that took the start off the branch, as by an amend.
// Only people may rewrite what lies beneath a task's work.
func (a *attempt) agentLostStart(ctx context.Context, p *ledger.Progress, head git.Hash) bool {
	if p.Branch == "" || p.WorkClone == ledger.Rewritten || p.Base == "" {
		return false
	}
	work, _ := a.repo.Store.Work(a.holder.WorkPrefix())
	saved := work[workName(a.holder.Key, p.WorkClone)]
	goesOn, _ := a.repo.Contains(ctx, head, saved)
	return goesOn && a.repo.Has(ctx, p.Base)
}

// rebasedStart returns the newest commit beneath head that is known not to be the task's own, given the one that was.
func (rt route) rebasedStart(ctx context.Context, head, old git.Hash) git.Hash {
	start := cmp.Or(rt.repo.Twin(ctx, head, old), rt.repo.MergeBase(ctx, head, old))
	for _, branch := range append([]string{rt.target}, rt.bases...) {
		if tip, _ := rt.repo.Tip(branch); tip != "" && branch != rt.branch {
			shared := rt.repo.MergeBase(ctx, head, tip)
			if newer, _ := rt.repo.Contains(ctx, shared, start); newer || start == "" {
				start = shared
			}
		}
	}
	return cmp.Or(start, old, head)
}

// landedBefore returns the newest work that earlier tasks have landed from this branch, or else shared.
// The target has had that work, so if it is newer than all that the two share now, people have taken it off.
func (a *attempt) landedBefore(ctx context.Context, head, shared git.Hash) git.Hash {
	for i := range a.board.Len() {
		if t := a.board.Task(i); a.board.Status(i) != plan.Done || t.Branch != a.branch || t.Repo != a.task.Repo {
			continue
		}
		p, err := a.board.Progress(i)
		if err != nil || p.Landed == nil || p.Landed.Target != a.target || p.Landed.Squashed || p.Landed.Local && a.repo.Store.Shared() {
			continue
		}
		if newer, _ := a.repo.Contains(ctx, p.Commit, shared); newer {
			if carried, _ := a.repo.Contains(ctx, head, p.Commit); carried {
				shared = p.Commit
			}
		}
	}
	return shared
}
