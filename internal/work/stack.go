package work

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// A stacked task follows the same rule as any other. The work below it stands in for its target, until that is merged.

// addStack makes the unmerged work below the task what it is put on.
func (t *Task) addStack(ctx context.Context, u *Upstream, _ *ledger.Progress) error {
	for n, lower := range t.Below {
		i, _ := t.Board.Find(lower.Task)
		p, err := t.Board.Progress(i)
		if err == nil {
			err = t.fetchDependency(ctx, p, lower.Commit)
		}
		if err != nil {
			return err
		}
		piece := Piece{Name: lower.Task, Work: Work{Tip: lower.Commit}}
		if u.Carried = append(u.Carried, piece); n == 0 {
			u.Onto = piece
		}
	}
	// People may have updated the task's branch from a lower one, and then merged or rewritten that. What they brought is not the task's own.
	for need := range t.Board.Needs(t.position) {
		if !t.Def.StacksOn(t.Board.Task(need)) {
			continue
		}
		p, err := t.Board.Progress(need)
		if err != nil {
			return err
		}
		if p.Status != plan.Done {
			err = t.addRemovedFromLower(ctx, u, t.BranchOf(need, p))
		} else if has, _ := t.Repo.Has(ctx, p.Commit); has {
			u.Others = append(u.Others, p.Commit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addRemovedFromLower adds the commits that a lower pull request has been seen to lose.
func (t *Task) addRemovedFromLower(ctx context.Context, u *Upstream, branch string) error {
	lost, err := t.Repo.Refs(removedRefs(branch))
	if len(lost) == 0 {
		return err
	}
	target, err := t.RemoteTip(t.Target)
	if err != nil {
		return err
	}
	kept := []git.Hash{target}
	for _, lower := range t.Below {
		kept = append(kept, lower.Commit)
	}
	removed, err := t.Repo.Beyond(ctx, slices.Collect(maps.Values(lost)), kept)
	if len(removed) > 0 {
		maps.Copy(removed, u.Removed)
		u.Removed = removed
	}
	return err
}

// BranchOf returns the branch of the pull request of the board's i-th task, whose record is p.
func (t *Task) BranchOf(i int, p *ledger.Progress) string {
	return cmp.Or(p.Branch, t.Board.Task(i).Branch, plan.TaskBranch(t.Key.Plan, p.ID))
}

// mergedBesideStack returns the target if a dependency has been merged there and none of the work below has that. Otherwise
// it returns nothing, since the target's other commits would show in the pull request as the task's own.
func (t *Task) mergedBesideStack(ctx context.Context, landed *ledger.Landed) (Piece, error) {
	for _, lower := range t.Below {
		if has, err := t.Repo.Contains(ctx, lower.Commit, landed.Commit); has || err != nil {
			return Piece{}, err
		}
	}
	tip, err := t.RemoteTip(t.Target)
	return Piece{Name: t.Target, Work: Work{Tip: tip}}, err
}

// restacks reports whether the work is about to be offered as a part of a stack, or as it leaves one. It then takes
// in all that is below it, so that its pull request shows only its own change, and its checks run on its new base.
func (t *Task) restacks(p *ledger.Progress) bool {
	if p.PullRequest != nil && len(p.PullRequest.Below) > 0 {
		return true
	}
	return t.Board.Stacks(t.position) && slices.ContainsFunc(slices.Collect(t.Board.Needs(t.position)), func(need int) bool { return t.Def.StacksOn(t.Board.Task(need)) })
}

// DeleteStackBase deletes a former base of the task's pull request from the remote, if it is the one that Bloom made.
func (t *Task) DeleteStackBase(ctx context.Context, base string) error {
	if base != plan.BaseBranchOf(t.Key.Plan, t.Key.Task) {
		return nil
	}
	tip, err := t.FetchTip(ctx, base)
	if tip == "" || err != nil {
		return err
	}
	if _, err := t.KeepPrivately(ctx, tip); err != nil {
		return err
	}
	return t.Repo.Push(ctx, t.Repo.Origin(), git.RefUpdate{Name: git.Heads + base, Old: tip})
}
