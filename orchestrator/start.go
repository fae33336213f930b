package orchestrator

import (
	"cmp"
	"context"
	"slices"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// findStart keeps the start of the work so far, even if its branch has another name by now. New work starts here.
func (a *attempt) findStart(ctx context.Context, p *ledger.Progress, complete bool) error {
	head, err := a.tree.Head(ctx)
	if err != nil {
		return err
	}
	if goesOn, err := a.repo.Contains(ctx, head, p.Base); goesOn || err != nil || a.agentLostStart(ctx, p, head) {
		a.start, a.from = p.Base, a.caughtUp(ctx, p, head)
		if a.willCarry(ctx, head, p.Replaces) { // Somebody has built on the history that a move left behind.
			a.from.Commit = p.Replaces
		}
		return err
	}
	if a.start, a.cleanStart = head, complete; p.Branch != "" {
		a.start, a.cleanStart = a.rebasedStart(ctx, head, p.Base), false
	}
	upstream, tip, err := a.firstExisting(a.upstreams())
	shared := tip
	if tip != head && tip != "" {
		shared = a.repo.MergeBase(ctx, head, tip)
	}
	if !a.derived && upstream == a.target && (shared != head || !complete) && shared != "" {
		shared = a.landedBefore(ctx, head, tip, shared)
	}
	a.from = ledger.Origin{Target: cmp.Or(upstream, a.target), Commit: shared}
	return err
}

// caughtUp moves an origin on to what a person has merged or rebased into the work since it was saved.
func (a *attempt) caughtUp(ctx context.Context, p *ledger.Progress, head git.Hash) ledger.Origin {
	from := p.From
	if from.Commit == "" || from.Target == a.branch { // All of its own work would count.
		return from
	}
	tip, _ := a.repo.Tip(from.Target)
	shared := a.repo.MergeBase(ctx, head, tip)
	newer, _ := a.repo.Contains(ctx, shared, from.Commit)
	saved, _ := a.savedWork(p)
	if own, _ := a.repo.Contains(ctx, saved, shared); newer && !own {
		from.Commit = shared
	}
	return from
}

// agentLostStart reports whether it was an attempt that took the start off the branch, as by an amend.
// Only people may rewrite what lies beneath a task's work.
func (a *attempt) agentLostStart(ctx context.Context, p *ledger.Progress, head git.Hash) bool {
	if p.Branch == "" || p.WorkClone == ledger.Rewritten || p.Base == "" {
		return false
	}
	saved, _ := a.savedWork(p)
	goesOn, _ := a.repo.Contains(ctx, head, saved)
	return goesOn && a.repo.Has(ctx, p.Base)
}

func (a *attempt) savedWork(p *ledger.Progress) (git.Hash, error) {
	work, err := a.repo.Store.Work(a.holder.WorkPrefix())
	return work[workName(a.holder.Key, p.WorkClone)], err
}

// releaseRewritten stops requiring the commits that the last attempt left on the branch and a person has taken off it.
func (a *attempt) releaseRewritten(ctx context.Context, p *ledger.Progress) error {
	// In another clone, or after an attempt that could not save its work, there is no telling who took them off.
	if len(p.MustContain) == 0 || p.WorkClone != a.clone || slices.ContainsFunc(p.History, ledger.Attempt.CutOff) {
		a.required = append(a.required, p.MustContain...)
		return nil
	}
	tip, err := a.repo.Ref(git.Heads + a.branch)
	if err != nil {
		return err
	}
	saved, _ := a.savedWork(p)
	for _, commit := range p.MustContain {
		had, _ := a.repo.Contains(ctx, saved, commit)
		if has, err := a.repo.Contains(ctx, tip, commit); had && !has && err == nil {
			a.released = append(a.released, commit)
		} else {
			a.required = append(a.required, commit)
		}
	}
	if len(a.released) == 0 {
		return nil
	}
	return a.setAside(ctx, saved, tip)
}

// rebasedStart returns the newest commit beneath head that is known not to be the task's own, given the one that was.
func (rt route) rebasedStart(ctx context.Context, head, old git.Hash) git.Hash {
	start := cmp.Or(rt.repo.Twin(ctx, head, old), rt.repo.MergeBase(ctx, head, old))
	for _, branch := range rt.upstreams() {
		if tip, _ := rt.repo.Tip(branch); tip != "" && branch != rt.branch {
			shared := rt.repo.MergeBase(ctx, head, tip)
			if newer, _ := rt.repo.Contains(ctx, shared, start); newer || start == "" {
				start = shared
			}
		}
	}
	return cmp.Or(start, old, head)
}
