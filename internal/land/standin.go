package land

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
)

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
	removed, removedErr := work.RemovedFrom(ctx, repo, branch.Repo.Default, main)
	ahead, err := repo.Log(ctx, []git.Hash{tip}, []git.Hash{main})
	isLost := func(c git.Commit) bool { return removed[c.Hash] || c.Trailer(rewrittenTrailer) != "" }
	if err = cmp.Or(removedErr, err); err != nil || len(removed) == 0 && !slices.ContainsFunc(ahead, isLost) {
		return nil, err
	}
	round, _, err := shipment.Find(ctx, m.Env.Project, board)
	if err != nil {
		return nil, err
	}
	undone, err := undoneShips(ctx, repo, round)
	if maps.DeleteFunc(removed, func(commit git.Hash, _ bool) bool { return undone[commit] }); err == nil {
		err = checkNoneSquashed(ctx, repo, board, branch, tip, main, removed)
	}
	lost := slices.DeleteFunc(slices.Clone(ahead), func(c git.Commit) bool { return !isLost(c) || undone[c.Hash] })
	if len(lost) == 0 || err != nil {
		return nil, err
	}
	s := &StandIn{Branch: branch, Lost: lost[max(0, slices.IndexFunc(lost, func(c git.Commit) bool { return removed[c.Hash] }))]}
	parents, err := repo.Independent(ctx, append(newestOf(lost), main)...)
	if err != nil {
		return nil, err
	}
	if takesWork, err := hasUnshipped(ctx, repo, board, round, parents, main, undone); takesWork || err != nil {
		return nil, cmp.Or(err, s.Refusal())
	}
	tree, err := repo.TreeOf(ctx, main)
	if err != nil {
		return nil, err
	}
	if last := lost[0]; slices.Equal(parents, []git.Hash{last.Hash}) && last.Tree == tree { // The branch has caught up already.
		s.Commit = last.Hash
		return s, nil
	}
	message := git.WithTrailer("Take the files of "+branch.Repo.Default+", which was rewritten", rewrittenTrailer+": "+branch.Repo.Default)
	s.Commit, err = repo.Commit(ctx, git.Commit{Tree: tree, Parents: parents, Message: message})
	return s, err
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

// checkNoneSquashed refuses a branch to which a squashed landing has carried the change of a removed commit. No merge can take that out.
func checkNoneSquashed(ctx context.Context, repo *repos.Repo, board *ledger.Board, branch Branch, tip, main git.Hash, removed map[git.Hash]bool) error {
	var bases []git.Hash
	for i := range board.Len() {
		p, err := board.Progress(i)
		if err != nil {
			return err
		}
		for _, w := range p.LandedWork() {
			bases = append(bases, w.Base)
		}
	}
	bases, err := repo.Present(ctx, bases)
	if err != nil {
		return err
	}
	carried, err := repo.Log(ctx, bases, []git.Hash{tip, main})
	for _, c := range carried {
		if !removed[c.Hash] || len(c.Parents) != 1 || c.Trailer(ledger.TaskTrailer) != "" {
			continue
		}
		change := work.Work{Base: c.Parents[0], Tip: c.Hash}
		offMain, mainErr := work.Lacks(ctx, repo, main, change)
		tree, treeErr := repo.TreeOf(ctx, tip)
		reverted, conflicts, err := work.Apply(ctx, repo, change.Reversed(), tip)
		if err = cmp.Or(mainErr, treeErr, err); err != nil || offMain && reverted != tree && len(conflicts) == 0 {
			return cmp.Or(err, fmt.Errorf("%s has the change of commit %s (%s), which was taken off %s and must not come back; run `git revert %[2]s` on that branch",
				branch, c.Hash.Short(), words.Line(c.Subject(), 100), branch.Repo.Default))
		}
	}
	return err
}

// undoneShips returns the commits of the ships that people have undone. Those may come back, since a person has asked to ship again.
func undoneShips(ctx context.Context, repo *repos.Repo, round *ledger.Round) (map[git.Hash]bool, error) {
	commits := map[git.Hash]bool{}
	for _, undone := range round.Undone {
		if undone.Repo != repo.Name || undone.From == "" {
			continue
		}
		shipped, err := repo.Beyond(ctx, []git.Hash{undone.Commit}, []git.Hash{undone.From})
		if err != nil {
			return nil, err
		}
		maps.Copy(commits, shipped)
	}
	return commits, nil
}

// hasUnshipped reports whether the history of some lost commits has work of the plan's that has yet to ship. A stand-in would take that out too.
func hasUnshipped(ctx context.Context, repo *repos.Repo, board *ledger.Board, round *ledger.Round, lost []git.Hash, main git.Hash, undone map[git.Hash]bool) (bool, error) {
	shipped := []git.Hash{main}
	for _, s := range round.Shipments {
		shipped = append(shipped, s.Tip)
	}
	shipped, err := repo.Present(ctx, shipped)
	if err != nil {
		return false, err
	}
	beneath, err := repo.Beyond(ctx, lost, shipped)
	if err != nil {
		return false, err
	}
	for commit := range undone {
		if beneath[commit] {
			return true, nil
		}
	}
	for i := range board.Len() {
		p, err := board.Progress(i)
		if err != nil || slices.ContainsFunc(p.StandingWork(), func(w work.Work) bool { return beneath[w.Tip] }) {
			return true, err
		}
	}
	return false, nil
}
