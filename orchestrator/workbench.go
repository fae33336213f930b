package orchestrator

import (
	"context"
	"slices"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/proc"
)

// workbench is an attempt's worktree, and what is known of how it was prepared.
type workbench struct {
	tree *git.Worktree
	// start is the commit that the task's own work is measured from.
	start git.Hash
	from  ledger.Origin
	// untouched says that the worktree is just as this clone's last attempt left it.
	untouched bool
	// cleanStart says that start has all that is required.
	cleanStart bool
	// made says that Bloom created the branch, and begun that the ledger knows of this worktree.
	made, begun bool
	// inherited are the results of the task's dependencies, and required all that its work must contain.
	inherited, required []git.Hash
	// joined is work of another clone that has yet to be merged, and released what a person has taken off the branch.
	joined, released []git.Hash
	// copied are the ignored files that were put in, which no commit may hold.
	copied []string
	conflict
}

// setUp readies the worktree: the work so far or else the base, with everything that it must contain merged in.
func (a *attempt) setUp(ctx context.Context) error {
	p, err := a.progress()
	if err != nil {
		return err
	}
	if a.route, err = routeOf(ctx, a.project, a.holder.Key, a.task, p); err != nil {
		return err
	}
	if checkout := inUsersCheckout(a.repo, a.branch); checkout != nil {
		return hopeless("its branch %s is checked out in %s; switch to another there, then run `%s`", a.branch, checkout.Path, command("reset", a.task.ID))
	}
	for _, earlier := range p.History {
		if earlier.Clone == a.clone && earlier.CutOff() {
			if err := proc.EndTagged(earlier.ID); err != nil {
				return err
			}
		}
	}
	if a.derived {
		a.repo.ClearStaleLock(ctx, git.Heads+a.branch)
	}
	if p, err = a.followForcePush(ctx, p); err != nil {
		return err
	}
	a.tell(Event{Type: WorktreeCreating, Path: a.repo.WorktreeDir(a.holder.Key)})
	if a.inherited, err = a.results(ctx); err != nil {
		return err
	}
	a.required = slices.Clone(a.inherited)
	if err := a.checkOut(ctx, p); err != nil {
		return err
	}
	if err := a.releaseRewritten(ctx, p); err != nil {
		return err
	}
	if err := a.deepenIfCutOff(ctx); err != nil {
		return err
	}
	if err := a.reopenLostSteps(ctx, p); err != nil {
		return err
	}
	if err := a.reopenMarked(ctx, p); err != nil {
		return err
	}
	conflicting, err := a.mergeClean(ctx)
	if err != nil {
		return err
	}
	if err := a.findStart(ctx, p, len(conflicting) == 0); err != nil {
		return err
	}
	// A merge that an earlier attempt left open may have its markers in the files that setup reads.
	if a.copied, err = a.furnish(ctx, a.tree, a.task, a.shell(), !a.tree.Merging()); err != nil {
		return err
	}
	if err := a.checkSetup(ctx, p); err != nil {
		return err
	}
	a.tell(Event{Type: WorktreeCreated, Path: a.tree.Top})
	return a.openConflict(ctx, conflicting)
}

// checkOut puts the task's branch in its worktree, at the newest work that any clone has done.
func (a *attempt) checkOut(ctx context.Context, p *ledger.Progress) error {
	path := a.repo.WorktreeDir(a.holder.Key)
	existing := a.repo.FindWorktree(path)
	ours := p.Branch == a.branch && p.WorkClone == a.clone
	if existing != nil {
		if existing.ClearLocks(); ours {
			a.tree, a.untouched = existing, true
			return a.followRemoteBranch(p)
		}
	}
	from, err := a.startingPoint(ctx, p, ours)
	if err != nil {
		return err
	}
	if existing != nil {
		if err := a.retireOutdated(ctx, existing, from); err != nil {
			return err
		}
	}
	if err := a.freeBranch(ctx); err != nil {
		return err
	}
	if a.tree, err = a.spares.take(ctx, a.repo, path, a.branch, from); err != nil {
		a.tree = nil
		return err
	}
	return a.followRemoteBranch(p)
}

// startingPoint is the commit to put the branch at. Commits that this takes off the branch are set aside or merged.
func (a *attempt) startingPoint(ctx context.Context, p *ledger.Progress, ours bool) (git.Hash, error) {
	local, err := a.repo.Ref(git.Heads + a.branch)
	if err != nil {
		return "", err
	}
	work, err := a.repo.Store.Work(a.holder.WorkPrefix())
	if err != nil {
		return "", err
	}
	var from git.Hash
	if p.Branch != "" {
		from = work[workName(a.holder.Key, p.WorkClone)]
	}
	if from == "" && !a.derived {
		tip, err := a.repo.Tip(a.branch)
		if err != nil {
			return "", err
		}
		if from = a.successor(tip); from != tip {
			if outdated, _ := a.repo.Contains(ctx, tip, local); outdated {
				local = ""
			}
		}
	}
	if from == "" && ours {
		from = local
	}
	if from == "" {
		a.made = local == ""
		if from, err = a.base(); err != nil {
			return "", err
		}
	}
	if stale := work[workName(a.holder.Key, a.clone)]; !ours {
		if err := a.setAside(ctx, stale, from); err != nil {
			return "", err
		}
	}
	lacking, err := a.repo.Missing(ctx, from, local)
	switch {
	case err != nil:
		return "", err
	case len(lacking) == 0 && ours && local != from && a.repo.WasAt(ctx, a.branch, from): // A person has reset it.
		return local, a.setAside(ctx, from, local)
	case len(lacking) == 0:
		return from, nil
	case ours: // The agent, or a person, has gone on since the work was last saved.
		return local, nil
	case a.derived || p.WorkClone == ledger.Rewritten:
		return from, a.setAside(ctx, local, from)
	}
	a.required, a.joined = append(a.required, from), []git.Hash{from}
	return local, nil
}

// followRemoteBranch makes sure that what others have pushed to the task's branch is not lost.
func (a *attempt) followRemoteBranch(p *ledger.Progress) error {
	if a.derived && !a.pullRequest || !a.repo.Store.Shared() {
		return nil
	}
	tip, err := a.repo.Store.Branch(a.branch)
	if tip != "" && tip != p.Replaces {
		a.required = append(a.required, a.successor(tip))
	}
	return err
}

// retireOutdated removes a worktree that the work has moved on from, after keeping whatever only it has.
func (a *attempt) retireOutdated(ctx context.Context, tree *git.Worktree, from git.Hash) error {
	left, err := tree.Snapshot(ctx, "Keep what was left in an earlier worktree")
	if err == nil {
		err = a.setAside(ctx, left, from)
	}
	if err != nil {
		return err
	}
	return a.repo.RemoveWorktree(ctx, tree.Top)
}

// freeBranch takes the branch from the worktree of an earlier task that shares it, whose files stay.
func (a *attempt) freeBranch(ctx context.Context) error {
	checkout := a.repo.CheckoutOf(a.branch)
	if checkout == nil {
		return nil
	}
	if !a.repo.Owns(checkout.Path) && a.repo.LeftBehind(checkout) {
		a.inform(a.task.ID, "goes on from its branch, since the repository has moved; its old worktree stays in "+checkout.Path)
		return a.repo.ForgetWorktree(ctx, checkout.Path)
	}
	tree := a.repo.FindWorktree(checkout.Path)
	if tree == nil {
		return nil
	}
	head, err := tree.Head(ctx)
	if err != nil || head == "" {
		return err
	}
	return tree.Detach(ctx, head)
}

// taskWorktree returns the worktree of a task in this clone, or nil.
func taskWorktree(repo *repos.Repo, key ledger.Key) *git.Worktree {
	return repo.FindWorktree(repo.WorktreeDir(key))
}
