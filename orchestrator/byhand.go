package orchestrator

import (
	"cmp"
	"context"
	"slices"

	"github.com/bloom/action/internal/project/brief"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// sealByHand seals the work of a task that a person has marked done_pending_merge.
func (d *delivery) sealByHand(ctx context.Context, p *parcel) error {
	newest, err := d.newestWork(ctx, p)
	if err != nil {
		return err
	}
	a := &attempt{runner: d.runner, board: p.board, task: p.task, holder: p.holder, route: p.route, workbench: workbench{start: p.progress.Base}}
	if kept, _ := d.repo.Contains(ctx, newest, a.start); !kept && a.start != "" && p.progress.LastAttempt().Outcome != ledger.Asked {
		a.start = a.rebasedStart(ctx, newest, a.start)
	}
	if err := a.checkUnsealed(ctx, p.progress, newest); err != nil {
		return err
	}
	commit, err := a.withoutMarked(ctx, p.progress, newest)
	if err != nil {
		return err
	}
	seal := &ledger.Seal{Holder: p.holder, Commit: commit, Base: a.start}
	if p.progress.Branch == "" || p.progress.WorkClone == d.clone {
		err = d.saveWork(ctx, p.route, p.holder.Key, commit, seal)
	} else { // Should it come back, its agent goes on from this.
		err = d.rework(ctx, p.route, &ledger.Rework{Holder: p.holder, Commit: commit}, seal)
	}
	if err != nil {
		return err
	}
	if commit != newest {
		p.moveBranch(ctx, newest, commit)
	}
	p.progress, err = heldProgress(d.runner, p.holder)
	return err
}

// newestWork chooses among the task's saved work and its branch, here and on the remote.
func (d *delivery) newestWork(ctx context.Context, p *parcel) (git.Hash, error) {
	work, err := d.repo.Store.Work(p.holder.WorkPrefix())
	if err != nil {
		return "", err
	}
	saved := work[workName(p.holder.Key, p.progress.WorkClone)]
	local, _ := d.repo.Ref(git.Heads + p.branch)
	if tree := taskWorktree(d.repo, p.holder.Key); tree != nil && tree.CurrentBranch() == p.branch && (saved == "" || p.progress.WorkClone == d.clone) {
		if tree.Merging() {
			return "", hopeless("a merge is unfinished in %s; commit it, then run `%s --land`", tree.Top, command("done", p.task.ID))
		}
		if local, err = tree.CommitAll(ctx, subject(p.task.Label())); err != nil {
			return "", err
		}
	}
	if goesOn, _ := d.repo.Contains(ctx, local, saved); local != "" && p.progress.WorkClone == d.clone {
		saved = "" // The person may have rebased it.
	} else if saved != "" && !goesOn && d.leftOver(ctx, p, local, work) {
		local = ""
	}
	shared, _ := d.repo.Tip(p.branch)
	if !d.repo.Store.Shared() {
		shared = cmp.Or(local, saved, shared)
	} else if shared, err = d.repo.Store.Branch(p.branch); err != nil {
		return "", err
	} else if shared == p.progress.Replaces {
		shared = ""
	}
	candidates := slices.DeleteFunc([]git.Hash{saved, local, shared}, func(commit git.Hash) bool { return commit == "" })
	if len(candidates) == 0 {
		return "", hopeless("there is no branch %s to land", p.branch)
	}
	heads, err := d.repo.Independent(ctx, candidates...)
	if err != nil {
		return "", err
	}
	if len(heads) > 1 && d.repo.Store.Shared() && (p.inPlace() || p.pullRequest) { // Landing merges in what the remote has.
		heads = slices.DeleteFunc(heads, func(commit git.Hash) bool { return commit == shared })
	}
	if len(heads) > 1 {
		return "", hopeless("its work has parted ways, at %s and %s; merge them into %s, then run `%s --land`", heads[0].Short(), heads[1].Short(), p.branch, command("done", p.task.ID))
	}
	return heads[0], nil
}

// leftOver reports whether a task's branch in this clone is merely where an earlier attempt left it.
func (d *delivery) leftOver(ctx context.Context, p *parcel, local git.Hash, work map[string]git.Hash) bool {
	if p.progress.WorkClone != ledger.Rewritten {
		return p.derived
	}
	saved, _ := d.repo.Contains(ctx, work[workName(p.holder.Key, d.clone)], local)
	return saved
}

// checkUnsealed holds work that no attempt has sealed to the checks that a person has not waived.
// `bloom done --land` waives the scope; a yes to the agent's question does not.
func (a *attempt) checkUnsealed(ctx context.Context, p *ledger.Progress, commit git.Hash) (err error) {
	if a.start == "" {
		return nil
	}
	for _, name := range p.Conflicts {
		if content, _ := a.repo.FileAt(ctx, commit, name); commit == p.Marked || markers(content) > a.markersBefore(ctx, name) {
			return hopeless("the conflict in %s is not resolved; commit that to %s, then run `%s --land`", name, a.branch, command("done", a.task.ID))
		}
	}
	a.position, _ = a.board.Find(a.task.ID)
	if tree := taskWorktree(a.repo, a.holder.Key); tree != nil {
		if a.copied, err = a.copyIgnored(ctx, tree, a.task); err != nil {
			return err
		}
	}
	if err := a.checkNoCopies(ctx, commit); err != nil || p.LastAttempt().Outcome != ledger.Asked {
		return err
	}
	def, err := a.agentOf(a.task)
	if err != nil {
		return err
	}
	b, err := brief.For(ctx, a.project.Workspace, a.board, a.position, p, def)
	if err != nil {
		return err
	}
	if a.inherited, err = a.results(ctx); err != nil {
		return err
	}
	a.prompts = b.Prompts
	return a.checkScope(ctx, commit)
}
