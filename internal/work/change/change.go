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
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/worktree"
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
	if board.Task(i).ReviewsPlan {
		return ofPlan(ctx, p, board)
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
		if err == nil && board.Claimed(i) && board.Status(i) == plan.InProgress {
			c = withNewCommits(ctx, p, board, i, c)
		}
		if err != nil {
			return nil, err
		}
		if len(c.Files) > 0 {
			changes = append(changes, c)
		}
	}
	return changes, nil
}

// withNewCommits returns a running task's change with what its agent has committed on this machine since
// the work was last saved. The tree may go at any moment, so any failure leaves the saved change.
func withNewCommits(ctx context.Context, p *project.Project, board *ledger.Board, i int, saved Change) Change {
	progress, progressErr := board.Progress(i)
	repo, err := p.Repo(ctx, saved.RepoName)
	if cmp.Or(progressErr, err) != nil || board.Task(i).Merge != nil {
		return saved
	}
	newest, err := worktree.CommittedAt(repo, repo.WorktreeDir(board.Key(i)))
	if err != nil || newest.Base == "" || newest.Tip == newest.Base {
		return saved
	}
	if saved.Tip != "" {
		if has, _ := repo.Contains(ctx, saved.Tip, newest.Tip); has {
			return saved
		}
	}
	earlier, err := earlierChanges(ctx, repo, board, i, progress)
	if err == nil && len(earlier) > 0 {
		newest, err = work.Combine(ctx, repo, append(earlier, newest))
	}
	c := Change{Repo: repo, RepoName: saved.RepoName, Task: saved.Task, Base: newest.Base, Tip: newest.Tip}
	if err == nil {
		c.Files, err = repo.FileChanges(ctx, c.Base, c.Tip)
	}
	if err != nil {
		return saved
	}
	return c
}

// OfTask returns a task's own change, which has no files if the task has no work yet.
func OfTask(ctx context.Context, p *project.Project, board *ledger.Board, i int) (Change, error) {
	c := Change{Task: board.TaskID(i), RepoName: board.Task(i).Repo}
	progress, err := board.Progress(i)
	if err != nil || progress.Branch == "" && progress.Commit == "" && len(progress.Earlier) == 0 {
		return c, err
	}
	if c.Repo, err = p.Repo(ctx, c.RepoName); err != nil {
		return c, err
	}
	whole, err := wholeChange(ctx, c.Repo, board, i, progress)
	if c.Base, c.Tip = whole.Base, whole.Tip; err != nil || c.Base == "" || c.Tip == "" {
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

// wholeChange joins a task's newest work with its earlier landings.
func wholeChange(ctx context.Context, repo *repos.Repo, board *ledger.Board, i int, p *ledger.Progress) (newest work.Work, err error) {
	if p.Branch != "" || p.Commit != "" {
		if newest.Base, newest.Tip, err = commitsOf(ctx, repo, board.Key(i), p); err != nil {
			return newest, err
		}
	}
	if board.Task(i).Merge != nil && newest.Base != "" {
		return work.WithConflicts(ctx, repo, newest)
	}
	changes, err := earlierChanges(ctx, repo, board, i, p)
	if err != nil || len(changes) == 0 {
		return newest, err
	}
	if newest.Base != "" && newest.Tip != "" {
		changes = append(changes, newest)
	}
	return work.Combine(ctx, repo, changes)
}

// earlierChanges returns what a task landed before it was last reopened, and no rejection has taken out.
func earlierChanges(ctx context.Context, repo *repos.Repo, board *ledger.Board, i int, p *ledger.Progress) ([]work.Work, error) {
	if len(p.Earlier) == 0 {
		return nil, nil
	}
	t := board.Task(i)
	target := t.Target(board.Adoption.ID, repo.DefaultFor(ctx, &board.Adoption))
	tip, err := repo.Tip(target)
	if err != nil {
		return nil, err
	}
	round, err := board.Round()
	if err != nil {
		return nil, err
	}
	// Once the plan has shipped, its branch no longer leads through the landings before that.
	var lines []git.Hash
	for _, shipment := range round.Shipments {
		if landed, listed := shipment.Tasks[t.ID]; listed && p.LandedWith(landed) {
			lines = append(lines, shipment.Tip)
		}
	}
	tips := append([]git.Hash{p.LandedAt(), tip}, lines...)
	for _, w := range p.Earlier {
		tips = append(tips, w.Tip)
	}
	present, err := repo.Present(ctx, tips)
	if err != nil {
		return nil, err
	}
	if t.OpenPR { // The forge has made its landings, and Bloom takes none of those out.
		return slices.DeleteFunc(slices.Clone(p.Earlier), func(w work.Work) bool { return w.Base == "" || !slices.Contains(present, w.Tip) }), nil
	}
	if slices.Contains(present, p.LandedAt()) {
		tip = p.LandedAt()
	}
	var changes []work.Work
	for _, end := range append(lines, tip) {
		if !slices.Contains(present, end) {
			continue
		}
		line, err := work.ReadFirstParents(ctx, repo, end, p.Earlier[0].Base)
		if err != nil {
			return nil, err
		}
		landings, err := line.Landings(ctx, repo, board.Key(i), &ledger.Progress{Past: ledger.Past{Earlier: p.Earlier}}, t.Branch == target)
		if err != nil {
			return nil, err
		}
		changes = append(changes, slices.DeleteFunc(work.Standing(landings), func(w work.Work) bool { return slices.Contains(changes, w) })...)
	}
	return changes, nil
}

// commitsOf returns the two commits between which a task's newest work lies.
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
	branches, direct := shipment.Branches(ctx, p, board)
	changes := []Change{}
	for _, branch := range branches {
		c, err := OfBranch(ctx, branch)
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

// OfBranch returns what a branch has done since it left the default branch.
func OfBranch(ctx context.Context, b *shipment.Branch) (Change, error) {
	tip, main, err := b.Tips()
	c := Change{Repo: b.Repo, RepoName: b.Repo.Name, Branch: b.Name, Tip: tip}
	if err != nil || tip == "" || main == "" {
		return c, err
	}
	c.Base, err = b.Repo.MergeBase(ctx, main, tip)
	if c.Base == "" && err == nil && !b.Repo.Shallow() { // A person has rewritten the default branch from its first commit on.
		var root string
		root, err = b.Repo.Run(ctx, "rev-list", "--first-parent", "--max-parents=0", string(tip))
		c.Base = git.Hash(root)
	}
	if c.Base == "" {
		return c, cmp.Or(err, fmt.Errorf("%s and %s have no history in common in this clone", b.Name, b.Default))
	}
	c.Files, err = b.Repo.FileChanges(ctx, c.Base, tip)
	return c, err
}
