package shipment

import (
	"cmp"
	"context"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// Branch is a branch, other than the default one, on which a plan's tasks land.
type Branch struct {
	Repo *repos.Repo
	// Name is the branch, and Default the one that the plan's round ships to.
	Name, Default string
	// Tasks are the positions in the plan of those that land on it.
	Tasks []int
}

// Branches returns the plan's branches, and the tasks that land on a default branch instead.
func Branches(ctx context.Context, p *project.Project, board *ledger.Board) (branches []*Branch, direct []int) {
	defaults := map[*repos.Repo]string{}
	for i := range board.Len() {
		t := board.Task(i)
		if t.Checkpoint {
			continue
		}
		repo, err := p.Repo(ctx, t.Repo)
		if err != nil && board.Status(i) == plan.Done {
			p.Warnf("%v", err)
		}
		if err != nil { // One repository that is not here must not hide the others.
			continue
		}
		if defaults[repo] == "" {
			defaults[repo] = repo.DefaultFor(ctx, &board.Adoption)
		}
		target := t.Target(board.Adoption.ID, defaults[repo])
		switch known := slices.IndexFunc(branches, func(b *Branch) bool { return b.Repo == repo && b.Name == target }); {
		case target == defaults[repo]:
			direct = append(direct, i)
		case known >= 0:
			branches[known].Tasks = append(branches[known].Tasks, i)
		default:
			branches = append(branches, &Branch{repo, target, defaults[repo], []int{i}})
		}
	}
	return branches, direct
}

// Tips returns the commits that the branch and the default branch are at. The first is "" until a task has landed.
func (b *Branch) Tips() (own, main git.Hash, _ error) {
	own, ownErr := b.Repo.Tip(b.Name)
	main, err := b.Repo.Tip(b.Default)
	return own, main, cmp.Or(ownErr, err)
}

// Fetch takes in the plan's branches and its tasks' work from every repository that is shared, so that
// any clone can show them. Where a remote cannot be reached it warns, and what this clone has must do.
func Fetch(ctx context.Context, p *project.Project, board *ledger.Board) {
	if p.NoSync() || !p.Store().Shared() {
		return
	}
	for _, name := range slices.Compact(append([]string{""}, board.Repos()...)) {
		repo, err := p.Repo(ctx, name)
		if err != nil {
			continue // Whatever needs the repository says what is wrong with it.
		}
		added := repo.Store.Track(append(board.Branches(name), plan.Branch(board.Adoption.ID), repo.DefaultFor(ctx, &board.Adoption))...)
		if !added && repo == p.Home {
			continue // Reading the plan has just fetched it.
		}
		if err := cmp.Or(repo.Store.Fetch(ctx), repo.Deepen(ctx)); err != nil && ctx.Err() == nil {
			p.Warnf("%s", p.Redact(err.Error()))
		}
	}
}
