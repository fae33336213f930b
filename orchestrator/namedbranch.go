package orchestrator

import (
	"context"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// A branch that the plan names outlives its tasks, so it can hold history that their target has lost.

// predecessors returns the tasks that have landed from the attempt's branch on its target, oldest first.
func (a *attempt) predecessors() (landed []*ledger.Progress) {
	for i := range a.board.Len() {
		if t := a.board.Task(i); a.board.Status(i) != plan.Done || t.Branch != a.branch || t.Repo != a.task.Repo {
			continue
		}
		if p, err := a.board.Progress(i); err == nil && p.Landed != nil && p.Landed.Target == a.target && (!p.Landed.Local || !a.repo.Store.Shared()) {
			landed = append(landed, p)
		}
	}
	slices.SortStableFunc(landed, func(p, q *ledger.Progress) int { return p.CompletedAt.Compare(q.CompletedAt) })
	return landed
}

// successor returns the work that has taken the place of the branch's tip on the remote, or else that tip.
func (a *attempt) successor(tip git.Hash) git.Hash {
	if tip == "" || !a.repo.Store.Shared() {
		return tip
	}
	landed := a.predecessors()
	if !slices.ContainsFunc(landed, func(p *ledger.Progress) bool { return p.Replaces == tip }) {
		return tip
	}
	return landed[len(landed)-1].Result()
}

// landedBefore returns the newest part of the work that the target has had from this branch and has lost, or else shared.
func (a *attempt) landedBefore(ctx context.Context, head, target, shared git.Hash) git.Hash {
	for _, p := range slices.Backward(a.predecessors()) {
		// Work that is older than what the two share may be missing because of a squash merge.
		if newer, _ := a.repo.Contains(ctx, p.Commit, shared); newer && p.Commit != shared && !p.Landed.Squashed && a.willCarry(ctx, head, p.Commit) {
			return p.Commit
		}
		if a.willCarry(ctx, head, p.Replaces) {
			if kept, err := a.repo.Contains(ctx, target, p.Replaces); !kept && err == nil {
				return p.Replaces
			}
		}
	}
	return shared
}

// willCarry reports whether the work will have a commit once its conflicts are resolved.
func (a *attempt) willCarry(ctx context.Context, head, commit git.Hash) bool {
	return slices.ContainsFunc(append([]git.Hash{head}, a.required...), func(tip git.Hash) bool {
		carried, _ := a.repo.Contains(ctx, tip, commit)
		return carried
	})
}

// outdatedTip returns the tip of a parcel's branch on the remote, if moving its work onto a commit leaves that behind.
// Bloom never forces a push to such a branch, so it stays there.
func (d *delivery) outdatedTip(ctx context.Context, p *parcel, onto git.Hash) git.Hash {
	if p.derived || p.inPlace() || p.pullRequest || !d.repo.Store.Shared() {
		return ""
	}
	tip, _ := d.repo.Store.Branch(p.branch)
	carried, _ := d.repo.Contains(ctx, p.progress.Commit, tip)
	if kept, _ := d.repo.Contains(ctx, onto, tip); kept || !carried {
		return ""
	}
	return tip
}
