package gc

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/system/git"
)

// branch is a branch of this clone or of its remote.
type branch struct {
	name   string
	tip    git.Hash
	remote bool
}

func (b branch) kind() string {
	if b.remote {
		return "remote branch"
	}
	return "branch"
}

// sweepRefs removes branches and work refs, those of the remote in one push.
func (r *repository) sweepRefs(ctx context.Context) error {
	branches, err := r.ownBranches()
	if err != nil {
		return err
	}
	work, err := r.Store.Work("")
	if err != nil {
		return err
	}
	maps.DeleteFunc(work, func(name string, _ git.Hash) bool {
		return strings.HasPrefix(name, shipment.WorkDir) || r.keepsWork[name]
	})
	commits := slices.Collect(maps.Values(work))
	for _, b := range branches {
		commits = append(commits, b.tip)
	}
	unlanded, err := r.unlanded(ctx, commits...)
	if err != nil {
		return err
	}
	change := gitstate.Change{DropWork: map[string]git.Hash{}}
	for name, commit := range work {
		if task := path.Dir(name) + "/"; unlanded[commit] {
			r.keep("work ref", "refs/bloom/work/"+name, r.whyUnlanded(task))
		} else if !r.unfinished(ctx, task) {
			change.DropWork[name] = commit
			r.removed("work ref", "refs/bloom/work/"+name)
		}
	}
	unshipped, err := r.unshipped(ctx, branches)
	if err != nil {
		return err
	}
	var local []git.RefUpdate
	for _, b := range branches {
		dead := r.deadBranch(ctx, b, unlanded, unshipped)
		if dead && b.remote {
			change.Moves = append(change.Moves, gitstate.Move{Branch: b.name, From: b.tip})
		} else if dead {
			local = append(local, git.RefUpdate{Name: git.Heads + b.name, Old: b.tip})
		}
		if dead {
			r.removed(b.kind(), b.name)
		}
	}
	if r.dryRun {
		return nil
	}
	if err := r.UpdateRefs(ctx, nil, local...); err != nil {
		return err
	}
	return r.Store.Commit(ctx, change)
}

// ownBranches returns the branches that Bloom made.
func (r *repository) ownBranches() ([]branch, error) {
	local, err := r.Refs(git.Heads)
	if err != nil {
		return nil, err
	}
	var branches []branch
	for ref, tip := range local {
		branches = append(branches, branch{name: strings.TrimPrefix(ref, git.Heads), tip: tip})
	}
	if r.Store.Shared() {
		remote, err := r.Store.Branches()
		if err != nil {
			return nil, err
		}
		for name, tip := range remote {
			branches = append(branches, branch{name, tip, true})
		}
	}
	return slices.DeleteFunc(branches, func(b branch) bool {
		return r.tasks[b.name] == nil && !strings.HasPrefix(b.name, "bloom/task/") && !strings.HasPrefix(b.name, "bloom/edit/") && !slices.Contains(r.finishedPlans, b.name)
	}), nil
}

// unshipped returns those tips of the finished plans' branches, with their ancestors, that the default branch lacks.
func (r *repository) unshipped(ctx context.Context, branches []branch) (map[git.Hash]bool, error) {
	var tips []git.Hash
	for _, b := range branches {
		if slices.Contains(r.finishedPlans, b.name) {
			tips = append(tips, b.tip)
		}
	}
	if len(tips) == 0 {
		return nil, nil
	}
	main, err := r.DefaultTip(ctx)
	if err != nil {
		return nil, err
	}
	return r.Beyond(ctx, tips, []git.Hash{main})
}

func (r *repository) deadBranch(ctx context.Context, b branch, unlanded, unshipped map[git.Hash]bool) bool {
	unfinished := r.unfinished(ctx, b.name)
	checkout := r.CheckoutOf(b.name)
	inUse := r.needed[b.name] || !b.remote && checkout != nil && !r.vacated[checkout.Path]
	if slices.Contains(r.finishedPlans, b.name) {
		return !inUse && !unshipped[b.tip]
	}
	if unlanded[b.tip] && !r.targets[b.name] {
		r.keep(b.kind(), b.name, r.whyUnlanded(b.name))
	}
	return !unlanded[b.tip] && !inUse && !r.targets[b.name] && !unfinished
}
