// Package change finds what a task or a whole plan has changed, as pairs of commits to compare.
package change

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// Change is the difference from Base to Tip in one repository.
type Change struct {
	Repo *repos.Repo `json:"-"`
	// RepoName is empty for the workspace's own repository.
	RepoName string `json:"repo,omitempty"`
	// Task is set for a task's own change, and Branch for all that a branch has beyond the default branch.
	Task   string           `json:"task,omitempty"`
	Branch string           `json:"branch,omitempty"`
	Base   git.Hash         `json:"base"`
	Tip    git.Hash         `json:"tip"`
	Files  []git.FileChange `json:"files"`
}

// Name says whose change it is.
func (c Change) Name() string {
	if c.RepoName == "" {
		return c.Task + c.Branch
	}
	return c.Task + c.Branch + " in " + c.RepoName
}

// Size counts what has changed.
type Size struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
}

// SizeOf adds changes up.
func SizeOf(changes ...Change) (size Size) {
	for _, c := range changes {
		for _, file := range c.Files {
			size = Size{size.Files + 1, size.Added + file.Added, size.Removed + file.Removed}
		}
	}
	return size
}

// Of returns the changes of the task with an id, or with "" those of the plan, as this clone has them.
func Of(ctx context.Context, p *project.Project, board *ledger.Board, id string) ([]Change, error) {
	if id == "" {
		return ofPlan(ctx, p, board)
	}
	i, err := board.Lookup(id)
	if err != nil {
		return nil, err
	}
	if board.Task(i).Checkpoint {
		return ofTasks(ctx, p, board, checkedBy(board, i))
	}
	return ofTasks(ctx, p, board, []int{i})
}

// checkedBy returns the tasks that a checkpoint is about: all that it depends on, back to earlier checkpoints.
func checkedBy(board *ledger.Board, checkpoint int) []int {
	found := map[int]bool{}
	for next := []int{checkpoint}; len(next) > 0; next = next[1:] {
		for need := range board.Needs(next[0]) {
			if !found[need] && !board.Task(need).Checkpoint {
				found[need], next = true, append(next, need)
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func ofTasks(ctx context.Context, p *project.Project, board *ledger.Board, tasks []int) ([]Change, error) {
	changes := []Change{}
	for _, i := range tasks {
		c, err := OfTask(ctx, p, board, i)
		if err != nil {
			return nil, err
		}
		if len(c.Files) > 0 {
			changes = append(changes, c)
		}
	}
	return changes, nil
}

// OfTask returns a task's own change, which has no files if the task has no work yet.
func OfTask(ctx context.Context, p *project.Project, board *ledger.Board, i int) (Change, error) {
	c := Change{Task: board.TaskID(i), RepoName: board.Task(i).Repo}
	progress, err := board.Progress(i)
	if err != nil || progress.Branch == "" && progress.Commit == "" {
		return c, err
	}
	if c.Repo, err = p.Repo(ctx, c.RepoName); err != nil {
		return c, err
	}
	if c.Base, c.Tip, err = commitsOf(ctx, c.Repo, board.Key(i), progress); err != nil || c.Base == "" || c.Tip == "" {
		return c, err
	}
	if c.Files, err = c.Repo.FileChanges(ctx, c.Base, c.Tip); err == nil {
		return c, nil
	}
	if has, hasErr := c.Repo.Has(ctx, c.Tip); !has && hasErr == nil {
		err = fmt.Errorf("this clone lacks commit %s, the work of %s; run `bloom sync` where the task ran, and then here", c.Tip.Short(), c.Task)
	}
	return c, err
}

// commitsOf returns the two commits between which a task's work lies.
func commitsOf(ctx context.Context, repo *repos.Repo, key ledger.Key, p *ledger.Progress) (base, tip git.Hash, err error) {
	base = p.Base
	if landed := p.Landed; landed != nil && (base == "" || landed.ByHand || landed.Squashed) {
		// The sealed commit is then on no branch, and what landed stands in for it where it is missing.
		if has, err := repo.Has(ctx, p.Commit); err != nil {
			return "", "", err
		} else if base == "" || !has {
			base, err = repo.Resolve(ctx, string(landed.Commit)+"^")
			return cmp.Or(landed.From, base), landed.Commit, err
		}
	}
	if p.Commit != "" {
		return base, p.Commit, nil
	}
	saved, err := repo.Store.Work(key.WorkPrefix())
	if tip = saved[key.WorkPrefix()+p.WorkClone]; tip != "" || err != nil {
		return base, tip, err
	}
	tip, err = repo.Tip(p.Branch)
	return base, tip, err
}

// ofPlan returns what each of the plan's branches has beyond the default branch, and
// then the changes of the tasks that go straight to the default branch.
func ofPlan(ctx context.Context, p *project.Project, board *ledger.Board) ([]Change, error) {
	branches, direct := Branches(ctx, p, board)
	changes := []Change{}
	for _, branch := range branches {
		c, err := branch.Change(ctx)
		if err != nil {
			return nil, err
		}
		if len(c.Files) > 0 {
			changes = append(changes, c)
		}
	}
	own, err := ofTasks(ctx, p, board, direct)
	return append(changes, own...), err
}

// Branch is a branch, other than the default one, on which a plan's tasks land.
type Branch struct {
	Repo *repos.Repo
	Name string
	// Tasks are the positions in the plan of those that land on it.
	Tasks []int
}

// Branches returns the plan's branches, and the tasks that land on a default branch instead.
func Branches(ctx context.Context, p *project.Project, board *ledger.Board) (branches []*Branch, direct []int) {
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
		main := repo.DefaultBranch(ctx)
		target := t.Target(board.Adoption.ID, main)
		known := slices.IndexFunc(branches, func(b *Branch) bool { return b.Repo == repo && b.Name == target })
		switch {
		case target == main:
			direct = append(direct, i)
		case known >= 0:
			branches[known].Tasks = append(branches[known].Tasks, i)
		default:
			branches = append(branches, &Branch{repo, target, []int{i}})
		}
	}
	return branches, direct
}

// Tips returns the commits that the branch and the default branch are at. The first is "" until a task has landed.
func (b *Branch) Tips(ctx context.Context) (own, main git.Hash, err error) {
	if own, err = b.Repo.Tip(b.Name); err != nil {
		return "", "", err
	}
	main, err = b.Repo.Tip(b.Repo.DefaultBranch(ctx))
	return own, main, err
}

// Change returns what the branch has done since it left the default branch.
func (b *Branch) Change(ctx context.Context) (Change, error) {
	tip, main, err := b.Tips(ctx)
	c := Change{Repo: b.Repo, RepoName: b.Repo.Name, Branch: b.Name, Tip: tip}
	if err != nil || tip == "" || main == "" {
		return c, err
	}
	if c.Base, err = b.Repo.MergeBase(ctx, main, tip); c.Base == "" {
		return c, cmp.Or(err, fmt.Errorf("%s and %s have no history in common in this clone", b.Name, b.Repo.DefaultBranch(ctx)))
	}
	c.Files, err = b.Repo.FileChanges(ctx, c.Base, tip)
	return c, err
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
		added := repo.Store.Track(append(board.Branches(name), plan.Branch(board.Adoption.ID), repo.DefaultBranch(ctx))...)
		if !added && repo == p.Home {
			continue // Reading the plan has just fetched it.
		}
		if err := cmp.Or(repo.Store.Fetch(ctx), repo.Deepen(ctx)); err != nil && ctx.Err() == nil {
			p.Warnf("%s", p.Redact(err.Error()))
		}
	}
}
