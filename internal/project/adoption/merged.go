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
			tip, err := m.before(ctx, t, op.Fresh)
			if err != nil {
				return err
			}
			if tip != "" {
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
func (m merges) before(ctx context.Context, t *plan.Task, fresh bool) (git.Hash, error) {
	tip, err := m.repo.Tip(t.Branch)
	if tip == "" {
		return "", err
	}
	for _, target := range []string{m.repo.DefaultBranch(ctx), t.MergeInto} {
		if target == "" || target == t.Branch {
			continue
		}
		arrival, err := m.arrival(ctx, t.Branch, target, tip)
		if err != nil {
			return "", err
		}
		if arrival == "" {
			continue
		}
		version, err := m.planAt(ctx, arrival)
		if err != nil || fresh || !names(version, t) {
			return tip, err
		}
	}
	return "", nil
}

func (m merges) arrival(ctx context.Context, branch, target string, tip git.Hash) (git.Hash, error) {
	if arrival, known := m.arrivals[[2]string{branch, target}]; known {
		return arrival, nil
	}
	end, err := m.repo.Tip(target)
	if err != nil {
		return "", err
	}
	arrival, err := m.repo.Arrival(ctx, end, tip)
	m.arrivals[[2]string{branch, target}] = arrival
	return arrival, err
}

// planAt returns the plan as a commit has it, or nil if it has no valid one.
func (m merges) planAt(ctx context.Context, commit git.Hash) (*plan.Plan, error) {
	if version, known := m.plans[commit]; known {
		return version, nil
	}
	content, err := m.repo.FileAt(ctx, commit, m.file)
	m.plans[commit], _ = plan.Parse(m.file, content).Compile()
	return m.plans[commit], err
}

// names reports whether a version of the plan has the task, on the same branch.
func names(version *plan.Plan, t *plan.Task) bool {
	if version == nil {
		return false
	}
	i, found := version.Find(t.ID)
	return found && version.Task(i).Branch == t.Branch
}
