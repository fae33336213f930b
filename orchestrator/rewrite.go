package orchestrator

import (
	"context"
	"fmt"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// People rewrite history: they rebase a target, or take a secret out of a pull request. Merging work that
// began before that would bring back what they removed, so its changes are moved onto the new history instead.

// rework records a commit as the task's work, in place of what any clone has.
func (r *runner) rework(ctx context.Context, rt route, op *ledger.Rework, more ...gitstate.Op) error {
	return r.saveWorkAs(ctx, rt, op.Key, ledger.Rewritten, op.Commit, append([]gitstate.Op{op}, more...)...)
}

// originAmong returns the target's tip if it is one of the commits.
func originAmong(rt route, commits []git.Hash) ledger.Origin {
	if tip, _ := rt.repo.Store.Branch(rt.target); slices.Contains(commits, tip) {
		return ledger.Origin{Target: rt.target, Commit: tip}
	}
	return ledger.Origin{}
}

// wouldRevive reports whether the work began from a commit that has since been taken off its branch.
func (d *delivery) wouldRevive(ctx context.Context, tip git.Hash, p *parcel) bool {
	from := p.progress.From
	if from.Commit == "" || !slices.Contains(p.upstreams(), from.Target) {
		return false
	}
	current, _ := d.repo.Tip(from.Target)
	if current == "" {
		return false
	}
	tips := []git.Hash{tip, current} // They differ for a base, and for a target that is yet to be pushed.
	if from.Target != d.target {
		// The remote's copy of a base may merely be behind the one that the work began from, which may be merged and gone by now.
		local, _ := d.repo.Ref(git.Heads + from.Target)
		if known, _ := d.repo.Store.Branch(from.Target); known == "" {
			return false
		}
		tips = append(tips, local)
	}
	for _, tip := range tips {
		if kept, err := d.repo.Contains(ctx, tip, from.Commit); kept || err != nil {
			return false
		}
	}
	carried, _ := d.repo.Contains(ctx, p.progress.Commit, from.Commit)
	return carried
}

// followTarget moves the parcels' work onto a target, or a base, that has been rewritten. That of an open
// pull request stays, since people can see it there and may have added to it.
func (d *delivery) followTarget(ctx context.Context, tip git.Hash) error {
	unaffected := map[ledger.Origin]bool{}
	for _, p := range slices.Clone(d.parcels) {
		from := p.progress.From
		if unaffected[from] || d.pullRequest && p.progress.PullRequest != nil {
			continue
		}
		if unaffected[from], _ = d.repo.Contains(ctx, tip, from.Commit); unaffected[from] || !d.wouldRevive(ctx, tip, p) {
			continue
		}
		onto := ledger.Origin{Target: from.Target, Commit: tip}
		if from.Target != d.target {
			onto.Commit, _ = d.repo.Tip(from.Target)
		}
		d.inform(p.task.ID, fmt.Sprintf("%s has been rewritten, so the work is moved onto it as one commit; %s was at %s", from.Target, p.branch, p.progress.Commit.Short()))
		if err := d.transplant(ctx, p, from.Commit, onto.Commit, &ledger.Rework{From: onto, Replaces: d.outdatedTip(ctx, p, onto.Commit)}); err != nil {
			return err
		}
	}
	return nil
}

// transplant seals a parcel again as its changes since one commit, on top of another. If they conflict, it goes back to its agent.
func (d *delivery) transplant(ctx context.Context, p *parcel, since, onto git.Hash, op *ledger.Rework) (err error) {
	op.Holder, op.Unmoved = p.holder, p.progress.Commit
	if op.Commit, op.Conflicts, err = d.repo.Transplant(ctx, since, p.progress.Commit, onto, p.sealMessage(p.task, p.holder.Key)); err != nil {
		return err
	}
	var seal []gitstate.Op
	if len(op.Conflicts) == 0 {
		seal = append(seal, &ledger.Seal{Holder: p.holder, Commit: op.Commit})
	}
	if err := d.rework(ctx, p.route, op, seal...); err != nil {
		return err
	}
	if p.moveBranch(ctx, p.progress.Commit, op.Commit); len(op.Conflicts) == 0 {
		p.progress, err = heldProgress(d.runner, p.holder)
		return err
	}
	d.emit(Event{Type: GitMergeConflict, Task: p.task.ID, Branch: p.branch, Target: d.target, Files: op.Conflicts})
	return d.reject(ctx, p, &verdict{outcome: ledger.Conflicted, reason: "it conflicts with rewritten history in " + words.Some(op.Conflicts)})
}

// moveBranch has the task's branch follow its work, unless it has more than that or somebody is on it.
func (rt route) moveBranch(ctx context.Context, old, moved git.Hash) {
	local, _ := rt.repo.Ref(git.Heads + rt.branch)
	if saved, _ := rt.repo.Contains(ctx, old, local); saved && !rt.inPlace() && rt.repo.CheckoutOf(rt.branch) == nil {
		// If this fails, the next attempt moves it.
		_ = rt.repo.UpdateRefs(ctx, nil, git.RefUpdate{Name: git.Heads + rt.branch, Old: local, New: moved})
	}
}

// forcePushed reports whether a pull request's branch, now at tip, has lost what Bloom pushed to it.
func forcePushed(ctx context.Context, repo *repos.Repo, p *ledger.Progress, tip git.Hash) bool {
	if p.PullRequest == nil || tip == "" || !repo.Has(ctx, p.PullRequest.Pushed) {
		return false
	}
	kept, err := repo.Contains(ctx, tip, p.PullRequest.Pushed)
	return !kept && err == nil
}

// followForcePush has the attempt go on from what a person has put in place of its pull request's commits.
func (a *attempt) followForcePush(ctx context.Context, p *ledger.Progress) (*ledger.Progress, error) {
	if p.PullRequest == nil {
		return p, nil
	}
	tip, err := fetchTip(ctx, a.repo, a.branch)
	if err != nil || !forcePushed(ctx, a.repo, p, tip) {
		return p, err
	}
	work, err := a.savedWork(p)
	if err != nil {
		return nil, err
	}
	since := p.PullRequest.Pushed
	if further, _ := a.repo.Contains(ctx, work, since); !further {
		work = since
	}
	op := &ledger.Rework{Holder: a.holder, Unmoved: work, Pushed: tip}
	target, _ := a.repo.Tip(a.target)
	for _, commit := range p.MustContain {
		if current, _ := a.repo.Contains(ctx, target, commit); current {
			op.MustContain = append(op.MustContain, commit)
		}
	}
	if op.Commit, op.Conflicts, err = a.repo.Transplant(ctx, since, work, tip, subject(a.task.Label())); err != nil {
		return nil, err
	}
	a.inform(a.task.ID, "goes on from what was force-pushed to "+a.branch)
	if err := a.rework(ctx, a.route, op); err != nil {
		return nil, err
	}
	return a.progress()
}
