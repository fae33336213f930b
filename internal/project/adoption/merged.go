package adoption

import (
	"cmp"
	"context"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// findMerged notes the branches that were merged before the plan named them. Such a merge finishes no task.
func findMerged(ctx context.Context, p *project.Project, op *ledger.Adopt) error {
	op.Merged = map[string]git.Hash{}
	newcomers := map[*repos.Repo][]*plan.Task{}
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
		if repo.Store.Track(branches...) && !p.NoSync() {
			_ = repo.Store.Fetch(ctx) // Offline, what this clone knows has to do.
		}
		m := merges{repo: repo, file: op.File, arrivals: map[[2]string]git.Hash{}, plans: map[git.Hash]*plan.Plan{}}
		for _, t := range tasks {
			if tip := m.before(ctx, t, op.Fresh); tip != "" {
				op.Merged[t.ID] = tip
			}
		}
	}
	return ctx.Err()
}

// merges remembers when each branch came into each target, and what the plan was then, since many tasks may share one.
type merges struct {
	repo     *repos.Repo
	file     string
	arrivals map[[2]string]git.Hash
	plans    map[git.Hash]*plan.Plan
}

// before returns the tip of a task's branch if that was merged before the plan had the task, or before it starts afresh.
func (m merges) before(ctx context.Context, t *plan.Task, fresh bool) git.Hash {
	tip, _ := m.repo.Tip(t.Branch)
	for _, target := range []string{m.repo.DefaultBranch(ctx), t.MergeInto} {
		if tip == "" || target == "" || target == t.Branch {
			continue
		}
		if arrival := m.arrival(ctx, t.Branch, target, tip); arrival != "" && (fresh || !names(m.planAt(ctx, arrival), t)) {
			return tip
		}
	}
	return ""
}

func (m merges) arrival(ctx context.Context, branch, target string, tip git.Hash) git.Hash {
	arrival, known := m.arrivals[[2]string{branch, target}]
	if !known {
		end, _ := m.repo.Tip(target)
		arrival, _ = m.repo.Arrival(ctx, end, tip)
		m.arrivals[[2]string{branch, target}] = arrival
	}
	return arrival
}

func (m merges) planAt(ctx context.Context, commit git.Hash) *plan.Plan {
	version, known := m.plans[commit]
	if !known {
		content, _ := m.repo.FileAt(ctx, commit, m.file)
		version, _ = plan.Parse(m.file, content).Compile()
		m.plans[commit] = version
	}
	return version
}

// names reports whether a version of the plan has the task, on the same branch.
func names(version *plan.Plan, t *plan.Task) bool {
	if version == nil {
		return false
	}
	i, found := version.Find(t.ID)
	return found && version.Task(i).Branch == t.Branch
}
