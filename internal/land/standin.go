package land

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
)

// CatchUpTrailer marks a merge into the plan's branch that needed no agent, and names the default branch.
const CatchUpTrailer = "Bloom-Catch-Up"

// rewrittenTrailer marks the commit of a [StandIn], so that clones which never saw the rewrite know of it too.
const rewrittenTrailer = "Bloom-Rewritten"

// StandIn takes the place of the default branch for a plan's branch that has commits which people have taken off that.
type StandIn struct {
	// Commit has the default branch's files, and descends from the lost commits too. So merging it takes their changes out.
	Commit git.Hash
	// Lost is one of those commits, and Branch the plan's.
	Lost   git.Commit
	Branch Branch
}

func (s *StandIn) String() string {
	return fmt.Sprintf("%s has commit %s (%s), which was taken off %s", s.Branch, s.Lost.Hash.Short(), words.Line(s.Lost.Subject(), 100), s.Branch.Repo.Default)
}

// Refusal says that the plan's branch cannot go to the default branch with the history that it has.
func (s *StandIn) Refusal() error {
	return fmt.Errorf("%s and must not come back; rebase %s onto %s without it", s, s.Branch.Name, s.Branch.Repo.Default)
}

// StandIn implements [Host].
func (m Machine) StandIn(ctx context.Context, board *ledger.Board, branch Branch, tip, main git.Hash) (*StandIn, error) {
	repo, err := m.Env.Project.Repo(ctx, branch.Repo.Name)
	if err != nil {
		return nil, err
	}
	r := rewrite{repo: repo, branch: branch, tip: tip, main: main}
	if err := r.read(ctx, board); err != nil || len(r.removed) == 0 && !slices.ContainsFunc(r.ahead, r.isLost) {
		return nil, err
	}
	if r.round, _, err = shipment.Find(ctx, m.Env.Project, board); err != nil {
		return nil, err
	}
	if err := cmp.Or(r.forgiveUndoneShips(ctx), r.checkNoneSquashed(ctx)); err != nil {
		return nil, err
	}
	lost := slices.DeleteFunc(slices.Clone(r.ahead), func(c git.Commit) bool { return !r.isLost(c) })
	if len(lost) == 0 {
		return nil, nil
	}
	s := &StandIn{Branch: branch, Lost: lost[max(0, slices.IndexFunc(lost, func(c git.Commit) bool { return r.removed[c.Hash] }))]}
	if s.Commit, err = r.commit(ctx, lost); err != nil {
		return nil, err
	}
	if takesWork, err := r.takesWorkOut(ctx, s.Commit); takesWork || err != nil {
		return nil, cmp.Or(err, s.Refusal())
	}
	return s, nil
}

// rewrite compares a plan's branch, at tip, with what people have taken off the default branch, at main.
type rewrite struct {
	repo      *repos.Repo
	branch    Branch
	tip, main git.Hash
	round     *ledger.Round
	// tasks are the records of those that are no merges, and ahead the commits of the branch that the default branch lacks.
	tasks   []*ledger.Progress
	ahead   []git.Commit
	removed map[git.Hash]bool
}

func (r *rewrite) isLost(c git.Commit) bool {
	return r.removed[c.Hash] || c.Trailer(rewrittenTrailer) != ""
}

// read finds the removed commits: those that this clone has seen on the default branch, and those that the plan's records have.
func (r *rewrite) read(ctx context.Context, board *ledger.Board) (err error) {
	if r.ahead, err = r.repo.Log(ctx, []git.Hash{r.tip}, []git.Hash{r.main}); err != nil {
		return err
	}
	var recorded []git.Hash
	for _, c := range r.ahead {
		if c.Trailer(CatchUpTrailer) == r.branch.Repo.Default && c.IsMerge() && strings.HasPrefix(c.Message, "Merge ") {
			recorded = append(recorded, c.Parents[1])
		}
	}
	for i := range board.Len() {
		p, err := board.Progress(i)
		if err != nil {
			return err
		}
		recorded = append(recorded, p.DefaultWas)
		if board.Task(i).Merge == nil {
			r.tasks = append(r.tasks, p)
		}
	}
	if recorded, err = r.repo.Present(ctx, recorded); err != nil {
		return err
	}
	seen, seenErr := work.RemovedFrom(ctx, r.repo, r.branch.Repo.Default, r.main)
	r.removed, err = r.repo.Beyond(ctx, recorded, []git.Hash{r.main})
	maps.Copy(r.removed, seen)
	return cmp.Or(seenErr, err)
}

// forgiveUndoneShips lets the commits of a ship that was undone come back, since a person has asked to ship again.
func (r *rewrite) forgiveUndoneShips(ctx context.Context) error {
	for _, undone := range r.undoneShips() {
		shipped, err := r.repo.Beyond(ctx, []git.Hash{undone.Tip}, []git.Hash{undone.Base})
		if err != nil {
			return err
		}
		maps.DeleteFunc(r.removed, func(commit git.Hash, _ bool) bool { return shipped[commit] })
	}
	return nil
}

// undoneShips returns what each ship that was undone had done to the default branch.
func (r *rewrite) undoneShips() (changes []work.Work) {
	for _, undone := range r.round.Undone {
		if undone.Repo == r.repo.Name && undone.From != "" {
			changes = append(changes, work.Work{Base: undone.From, Tip: undone.Commit})
		}
	}
	return changes
}

// commit returns the stand-in for some lost commits, which are given newest first.
func (r *rewrite) commit(ctx context.Context, lost []git.Commit) (git.Hash, error) {
	parents, parentsErr := r.repo.Independent(ctx, append(newestOf(lost), r.main)...)
	tree, err := r.repo.TreeOf(ctx, r.main)
	if err = cmp.Or(parentsErr, err); err != nil {
		return "", err
	}
	if last := lost[0]; slices.Equal(parents, []git.Hash{last.Hash}) && last.Tree == tree { // The branch has caught up already.
		return last.Hash, nil
	}
	name := r.branch.Repo.Default
	message := git.WithTrailer("Take the files of "+name+", which was rewritten", rewrittenTrailer+": "+name)
	return r.repo.Commit(ctx, git.Commit{Tree: tree, Parents: parents, Message: message})
}

// takesWorkOut reports whether merging a stand-in would undo work that has yet to ship, as it does if a lost commit had that work too.
func (r *rewrite) takesWorkOut(ctx context.Context, standIn git.Hash) (bool, error) {
	tree, _, err := r.repo.MergeTree(ctx, r.tip, standIn)
	if err != nil {
		return false, err
	}
	merged, err := r.repo.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{r.tip}, Scratch: true, Message: "Compare"})
	if err != nil {
		return false, err
	}
	changes := r.undoneShips()
	for _, p := range r.tasks {
		if !r.round.Shipped(p) {
			changes = append(changes, p.StandingWork()...)
		}
	}
	var ends []git.Hash
	for _, change := range changes {
		ends = append(ends, change.Base, change.Tip)
	}
	present, err := r.repo.Present(ctx, ends)
	if err != nil {
		return false, err
	}
	isHere := map[git.Hash]bool{}
	for _, commit := range present {
		isHere[commit] = true
	}
	for _, change := range changes {
		if !isHere[change.Base] || !isHere[change.Tip] {
			continue // It is another repository's, or its landing stands in for it.
		}
		after, err := r.missing(ctx, change, merged)
		var before []string
		if len(after) > 0 {
			before, err = r.missing(ctx, change, r.tip)
		}
		if err != nil || slices.ContainsFunc(after, func(file string) bool { return !slices.Contains(before, file) }) {
			return true, err
		}
	}
	return false, nil
}

// missing returns the files of a commit that plainly lack their part of a change.
func (r *rewrite) missing(ctx context.Context, change work.Work, commit git.Hash) (files []string, _ error) {
	tree, conflicts, err := work.Apply(ctx, r.repo, change, commit)
	if err != nil {
		return nil, err
	}
	changed, err := r.repo.FileChanges(ctx, commit, tree)
	for _, file := range changed {
		if !slices.Contains(conflicts, file.Path) {
			files = append(files, file.Path)
		}
	}
	return files, err
}

// checkNoneSquashed refuses a branch to which a squashed landing has carried the change of a removed commit. No merge can take that out.
func (r *rewrite) checkNoneSquashed(ctx context.Context) error {
	var bases []git.Hash
	for _, p := range r.tasks {
		for _, w := range p.LandedWork() {
			bases = append(bases, w.Base)
		}
	}
	bases, err := r.repo.Present(ctx, bases)
	if err != nil {
		return err
	}
	carried, err := r.repo.Log(ctx, bases, []git.Hash{r.tip, r.main})
	for _, c := range carried {
		if !r.removed[c.Hash] || len(c.Parents) != 1 || c.Trailer(ledger.TaskTrailer) != "" {
			continue
		}
		change := work.Work{Base: c.Parents[0], Tip: c.Hash}
		offMain, mainErr := r.missing(ctx, change, r.main)
		onBranch, err := r.missing(ctx, change.Reversed(), r.tip)
		if err = cmp.Or(mainErr, err); err != nil || slices.ContainsFunc(offMain, func(file string) bool { return slices.Contains(onBranch, file) }) {
			return cmp.Or(err, fmt.Errorf("%s has the change of commit %s (%s), which was taken off %s and must not come back; run `git revert %[2]s` on that branch",
				r.branch, c.Hash.Short(), words.Line(c.Subject(), 100), r.branch.Repo.Default))
		}
	}
	return err
}

// newestOf returns the commits that have no child among the others, since a rewrite of a whole history loses too many for one command line.
func newestOf(commits []git.Commit) (newest []git.Hash) {
	hasChild := map[git.Hash]bool{}
	for _, c := range commits { // Children come before their parents.
		if !hasChild[c.Hash] {
			newest = append(newest, c.Hash)
		}
		for _, parent := range c.Parents {
			hasChild[parent] = true
		}
	}
	return newest
}
