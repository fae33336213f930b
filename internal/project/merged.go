package project

import (
	"cmp"
	"context"

	"github.com/bloom/action/internal/git"
	"github.com/bloom/action/internal/ledger"
	"github.com/bloom/action/internal/plan"
)

// findMerged notes the branches that were merged before the plan named them. Such a merge finishes no task.
func (p *Project) findMerged(ctx context.Context, op *ledger.Adopt) error {
	newcomers := map[*Repo][]*plan.Task{}
	for i := range op.Parsed.Len() {
		if t := op.Parsed.Task(i); t.Branch != "" && (op.Fresh || !names(op.Previous, t)) {
			if repo, err := p.Repo(ctx, t.Repo); err == nil {
				newcomers[repo] = append(newcomers[repo], t)
			}
		}
	}
	for repo, tasks := range newcomers {
		branches := []string{repo.DefaultBranch(ctx)}
		for _, t := range tasks {
			branches = append(branches, t.Branch, cmp.Or(t.MergeInto, t.Branch))
		}
		if repo.Store.Track(branches...) && !p.options.NoSync {
			_ = repo.Store.Fetch(ctx) // Offline, what this clone knows has to do.
		}
		for _, t := range tasks {
			if err := p.noteIfMerged(ctx, op, repo, t); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Project) noteIfMerged(ctx context.Context, op *ledger.Adopt, repo *Repo, t *plan.Task) error {
	tip, err := repo.Tip(t.Branch)
	for _, target := range []string{repo.DefaultBranch(ctx), t.MergeInto} {
		if tip == "" || target == "" || err != nil {
			break
		}
		var arrival git.Hash
		if arrival, err = repo.Tip(target); err == nil {
			arrival, err = repo.Arrival(ctx, arrival, tip)
		}
		if arrival == "" {
			continue
		}
		content, _ := repo.FileAt(ctx, arrival, op.File)
		if then, _ := plan.Parse(op.File, content).Compile(); op.Fresh || !names(then, t) {
			if op.Merged == nil {
				op.Merged = map[string]git.Hash{}
			}
			op.Merged[t.ID] = tip
		}
	}
	return err
}

// names reports whether a version of the plan has the task, on the same branch.
func names(version *plan.Plan, t *plan.Task) bool {
	if version == nil {
		return false
	}
	i, found := version.Find(t.ID)
	return found && version.Task(i).Branch == t.Branch
}
