package orchestrator

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// results returns the recorded commits of the dependencies in the task's repository.
// A dependency with none there, such as a checkpoint, passes on those of its own.
func (a *attempt) results(ctx context.Context) ([]git.Hash, error) {
	var commits []git.Hash
	visited := map[int]bool{}
	for pending := slices.Collect(a.board.Needs(a.position)); len(pending) > 0; pending = pending[1:] {
		i := pending[0]
		if visited[i] {
			continue
		}
		visited[i] = true
		p, err := a.board.Progress(i)
		if err != nil {
			return nil, err
		}
		var result git.Hash
		if repo, _ := a.project.Repo(ctx, a.board.Task(i).Repo); repo == a.repo {
			if result, err = a.resultOf(ctx, p); err != nil {
				return nil, err
			}
		}
		if result != "" {
			commits = append(commits, result)
		} else {
			pending = slices.AppendSeq(pending, a.board.Needs(i))
		}
	}
	return commits, nil
}

// deepenIfCutOff fetches a shallow clone's history if it hides what the work shares with that which it must merge.
func (a *attempt) deepenIfCutOff(ctx context.Context) error {
	if !a.repo.Shallow() {
		return nil
	}
	head, headErr := a.tree.Head(ctx)
	target, targetErr := a.repo.Tip(a.target)
	if err := cmp.Or(headErr, targetErr); err != nil {
		return err
	}
	for _, commit := range append([]git.Hash{target}, a.required...) {
		if commit != "" && a.repo.MergeBase(ctx, head, commit) == "" {
			return a.repo.Deepen(ctx)
		}
	}
	return nil
}

// mergeClean merges in whatever is required and does not conflict. It returns the rest.
func (a *attempt) mergeClean(ctx context.Context) (conflicting []git.Hash, err error) {
	head, err := a.tree.Head(ctx)
	if err != nil || a.tree.Merging() || a.tree.Rebasing() {
		return nil, err
	}
	lacking, err := a.lacking(ctx, head)
	if err != nil || len(lacking) == 0 {
		return nil, err
	}
	if a.untouched {
		if _, err := a.commitProgress(ctx, "Keep the unfinished work of "+a.task.Label()); err != nil {
			return nil, err
		}
	}
	for _, commit := range lacking {
		if head, err = a.tree.Head(ctx); err != nil {
			return nil, err
		}
		if _, conflicts, err := a.repo.MergeTree(ctx, head, commit); err != nil {
			return nil, err
		} else if len(conflicts) > 0 {
			conflicting = append(conflicting, commit)
		} else if _, err := a.tree.Merge(ctx, commit, a.mergeMessage(commit)); err != nil {
			return nil, err
		}
	}
	return conflicting, nil
}

func (a *attempt) mergeMessage(commit git.Hash) string {
	return "Merge " + commit.Short() + " into " + a.branch
}

// lacking returns the required commits that head does not contain.
func (a *attempt) lacking(ctx context.Context, head git.Hash) ([]git.Hash, error) {
	required := slices.DeleteFunc(slices.Clone(a.required), func(commit git.Hash) bool { return a.landedAs(commit) == head })
	lacking, err := a.repo.Missing(ctx, head, required...)
	if err == nil {
		return lacking, nil
	}
	if err := cmp.Or(a.repo.Store.Fetch(ctx), a.repo.Deepen(ctx)); err != nil {
		return nil, err
	}
	for _, commit := range required {
		if !a.repo.Has(ctx, commit) {
			return nil, hopeless("it builds on commit %s, which this clone does not have; run `bloom advance` in the clone that has it, then run `%s`", commit.Short(), command("reset", a.task.ID))
		}
	}
	return a.repo.Missing(ctx, head, required...)
}

// landedAs returns the merge that brought in a direct dependency's commit, which saves asking git about the commonest case.
func (a *attempt) landedAs(commit git.Hash) git.Hash {
	for need := range a.board.Needs(a.position) {
		if p, _ := a.board.Progress(need); p != nil && p.Status == plan.Done && p.Landed != nil && p.Result() == commit {
			return p.Landed.Commit
		}
	}
	return ""
}

// resultOf returns the commit with a dependency's work. If people have rewritten the branch that it
// landed on, that is the branch as it is now; if they have deleted it, as after a squash merge, there is none.
func (a *attempt) resultOf(ctx context.Context, p *ledger.Progress) (git.Hash, error) {
	if p.Landed == nil || p.Landed.Commit == "" || p.Landed.Local && a.repo.Store.Shared() || a.stillLanded(ctx, p.Landed) {
		return p.Result(), nil
	}
	a.repo.Store.Track(p.Landed.Target)
	if err := a.repo.Store.Fetch(ctx); err != nil || a.stillLanded(ctx, p.Landed) {
		return p.Result(), err
	}
	main, _ := a.repo.DefaultTip(ctx)
	if merged, _ := a.repo.Contains(ctx, main, p.Result()); merged {
		return p.Result(), nil
	}
	tip, err := a.repo.Store.Branch(p.Landed.Target)
	switch {
	case tip != "":
		a.project.Warnf("%s has been rewritten since %s landed there; what depends on it gets that branch as it is now", p.Landed.Target, p.ID)
	case a.livesOn(ctx, p):
		return p.Result(), err
	default:
		a.project.Warnf("%s landed on %s, which has been deleted; what depends on it starts without that commit", p.ID, p.Landed.Target)
	}
	return tip, err
}

// livesOn reports whether a person's branch has a dependency's work, as when the one that it landed on was renamed or merged.
func (a *attempt) livesOn(ctx context.Context, p *ledger.Progress) bool {
	return slices.ContainsFunc(a.repo.BranchesWith(ctx, p.Result()), func(ref string) bool {
		return !strings.Contains(ref, "/bloom/") && !strings.HasSuffix(ref, "/"+p.Branch) && !strings.HasSuffix(ref, "/"+p.Landed.Target)
	})
}

func (a *attempt) stillLanded(ctx context.Context, landed *ledger.Landed) bool {
	tip, _ := a.repo.Store.Branch(landed.Target)
	if kept, _ := a.repo.Contains(ctx, tip, landed.Commit); kept || a.repo.Store.Shared() {
		return kept
	}
	// A pull request is merged on the remote, and a branch that is deleted here may live on there.
	tip, _ = a.repo.Ref("refs/remotes/" + a.repo.Origin() + "/" + landed.Target)
	kept, _ := a.repo.Contains(ctx, tip, landed.Commit)
	return kept && (!landed.Local || !a.hasBranch(landed.Target))
}

func (a *attempt) hasBranch(name string) bool {
	tip, _ := a.repo.Ref(git.Heads + name)
	return tip != ""
}
