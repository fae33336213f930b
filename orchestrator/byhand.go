package orchestrator

import (
	"cmp"
	"context"
	"slices"

	"github.com/bloom/action/internal/git"
	"github.com/bloom/action/internal/ledger"
)

// sealByHand seals the work of a task that a person has marked done_pending_merge.
func (d *delivery) sealByHand(ctx context.Context, p *parcel) error {
	commit, err := d.newestWork(ctx, p)
	if err == nil {
		err = d.checkUnsealed(ctx, p, commit)
	}
	if err != nil {
		return err
	}
	seal := &ledger.Seal{Holder: p.holder, Commit: commit}
	if p.progress.Branch == "" || p.progress.WorkClone == d.clone {
		err = d.saveWork(ctx, p.route, p.holder.Key, commit, seal)
	} else { // Should it come back, its agent goes on from this.
		err = d.rework(ctx, p.route, &ledger.Rework{Holder: p.holder, Commit: commit}, seal)
	}
	if err == nil {
		p.progress, err = heldProgress(d.runner, p.holder)
	}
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
	} else if saved != "" && !goesOn && (p.derived || p.progress.WorkClone == ledger.Rewritten) {
		local = "" // An earlier attempt has left it.
	}
	shared, _ := d.repo.Tip(p.branch)
	if !d.repo.Store.Shared() {
		shared = cmp.Or(local, saved, shared)
	} else if shared, err = d.repo.Store.Branch(p.branch); err != nil {
		return "", err
	}
	candidates := slices.DeleteFunc([]git.Hash{saved, local, shared}, func(commit git.Hash) bool { return commit == "" })
	if len(candidates) == 0 {
		return "", hopeless("there is no branch %s to land", p.branch)
	}
	heads, err := d.repo.Independent(ctx, candidates...)
	if err != nil {
		return "", err
	}
	if len(heads) > 1 {
		return "", hopeless("its work has parted ways, at %s and %s; merge them into %s, then run `%s --land`", heads[0].Short(), heads[1].Short(), p.branch, command("done", p.task.ID))
	}
	return heads[0], nil
}

// checkUnsealed holds work that no attempt has sealed to the checks that a person has not waived.
// `bloom done --land` waives the scope; a yes to the agent's question does not.
func (d *delivery) checkUnsealed(ctx context.Context, p *parcel, commit git.Hash) (err error) {
	if p.progress.Base == "" {
		return nil
	}
	a := &attempt{runner: d.runner, board: p.board, task: p.task, holder: p.holder, route: p.route, workbench: workbench{start: p.progress.Base}}
	a.position, _ = p.board.Find(p.task.ID)
	if tree := taskWorktree(p.repo, p.holder.Key); tree != nil {
		if a.copied, err = d.copyIgnored(ctx, tree, p.task); err != nil {
			return err
		}
	}
	if err := a.checkNoCopies(ctx, commit); err != nil || p.progress.LastAttempt().Outcome != ledger.Asked {
		return err
	}
	def, err := d.agentOf(p.task)
	if err != nil {
		return err
	}
	b, err := d.project.Brief(ctx, p.board, a.position, p.progress, def)
	if err != nil {
		return err
	}
	if a.inherited, err = a.results(ctx); err != nil {
		return err
	}
	a.prompts = b.Prompts
	return a.checkScope(ctx, commit)
}
