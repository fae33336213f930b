// Package work says which commits are a task's, and puts them where they belong.
//
// It follows one rule. A task's work is the change from Base to Tip. To put it on a
// commit: if that commit has every commit under Base that is no merge, merge.
// Otherwise replay the change onto it, and it becomes the new Base.
package work

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// Work is the change from Base to Tip.
type Work = ledger.Work

// Git is what the rule needs of a repository.
type Git interface {
	Log(ctx context.Context, tips, excluded []git.Hash) ([]git.Commit, error)
	Has(ctx context.Context, commit git.Hash) (bool, error)
	Contains(ctx context.Context, tip, commit git.Hash) (bool, error)
	Independent(ctx context.Context, commits ...git.Hash) ([]git.Hash, error)
	TreeOf(ctx context.Context, commit git.Hash) (git.Hash, error)
	MergeTree(ctx context.Context, target, other git.Hash) (tree git.Hash, conflicts []string, err error)
	TakePaths(ctx context.Context, tree, from git.Hash, paths []string) (git.Hash, error)
	Commit(ctx context.Context, c git.Commit) (git.Hash, error)
}

// These trailers mark the commits that Bloom makes beneath a task's work. They are never the task's own.
const (
	// standInTrailer marks a commit that has the files of another, so that `git merge` does a replay.
	standInTrailer = "Bloom-Stand-In"
	// carriedTrailer marks the replay of work that a task carries, and names that work's tip.
	carriedTrailer = "Bloom-Carried"
)

// ErrBaseLost says that a branch no longer has the commit that its work began from.
var ErrBaseLost = errors.New("the branch lacks the commit that its work began from")

// Piece is work that a task carries to its target: its base branch, a dependency's
// work, or what its own branch had before. If Base is empty, it is all of Tip's history.
type Piece struct {
	Work
	// Name is the branch or the task that it comes from.
	Name string
}

// Upstream is everything beneath a task's own work, as it is now.
type Upstream struct {
	Git Git
	// Branch is the task's, and Message describes its work in a commit that replays it.
	Branch, Message string
	// Onto is the commit that the work is to land on. Its Tip is empty if the work stays where it is made.
	Onto    Piece
	Carried []Piece
	// Others are further tips whose commits are not the task's own if it merges them in. They are not carried.
	Others []git.Hash
	// Removed has the commits that people have taken off the branches that matter to the task.
	Removed map[git.Hash]bool
	// Escaped are commits of the task's own that a branch upstream has got hold of.
	Escaped []git.Hash
	// Merges is the commit that the task was added to merge, if it was. Resolving conflicts is then its own change.
	Merges git.Hash
}

// Conflict is a merge that an agent has to resolve: that of Theirs into the tip of its work.
type Conflict struct {
	Theirs git.Hash
	// With names the other side.
	With  string
	Files []string
}

// Own moves Base up over whatever the work has taken in from upstream, so that the change from
// Base to Tip is the task's own and no more. It also returns the task's own commits, newest first.
func (u *Upstream) Own(ctx context.Context, w Work) (Work, []git.Commit, error) {
	if w.Base == w.Tip {
		return w, nil, nil
	}
	excluded, err := u.tips(ctx)
	if err != nil {
		return w, nil, err
	}
	excluded = append(excluded, w.Base)
	commits, err := u.Git.Log(ctx, []git.Hash{w.Tip}, excluded)
	if err != nil {
		return w, nil, err
	}
	if foreign := hashesOf(commits, u.isForeign); len(foreign) > 0 {
		if commits, err = u.Git.Log(ctx, []git.Hash{w.Tip}, append(excluded, foreign...)); err != nil {
			return w, nil, err
		}
	}
	beneath := boundary(commits, w.Tip)
	if !slices.Contains(beneath, w.Base) && w.Base != "" {
		lacking, err := u.Git.Log(ctx, []git.Hash{w.Base}, []git.Hash{w.Tip})
		if err != nil {
			return w, nil, err
		}
		if slices.ContainsFunc(lacking, func(c git.Commit) bool { return !c.IsMerge() && !u.isForeign(c) }) {
			return w, nil, ErrBaseLost
		}
	}
	w, err = u.joinBeneath(ctx, w.Tip, beneath)
	return w, commits, err
}

func (u *Upstream) isForeign(c git.Commit) bool {
	return u.Removed[c.Hash] || c.Trailer(standInTrailer) != "" || c.Trailer(carriedTrailer) != ""
}

// tips returns the commits that hold what is not the task's own.
func (u *Upstream) tips(ctx context.Context) ([]git.Hash, error) {
	all := append([]git.Hash{u.Onto.Tip}, u.Others...)
	for _, piece := range u.Carried {
		all = append(all, piece.Tip)
	}
	var tips []git.Hash
	for _, tip := range all {
		holdsOwn := false
		for _, commit := range u.Escaped {
			contains, err := u.Git.Contains(ctx, tip, commit)
			if err != nil {
				return nil, err
			}
			holdsOwn = holdsOwn || contains
		}
		if tip != "" && !holdsOwn {
			tips = append(tips, tip)
		}
	}
	return tips, nil
}

// boundary returns the commits that lie directly beneath a range, or tip if the range is empty.
func boundary(commits []git.Commit, tip git.Hash) []git.Hash {
	if len(commits) == 0 {
		return []git.Hash{tip}
	}
	seen := map[git.Hash]bool{}
	for _, c := range commits {
		seen[c.Hash] = true
	}
	var beneath []git.Hash
	for _, c := range commits {
		for _, parent := range c.Parents {
			if !seen[parent] {
				beneath, seen[parent] = append(beneath, parent), true
			}
		}
	}
	return beneath
}

// joinBeneath returns the work that ends at tip and begins at the given commits. If those are on
// separate lines of history, their merge becomes the base, and is tied to the tip to keep it reachable.
func (u *Upstream) joinBeneath(ctx context.Context, tip git.Hash, beneath []git.Hash) (w Work, err error) {
	if len(beneath) > 1 {
		if beneath, err = u.Git.Independent(ctx, beneath...); err != nil {
			return w, err
		}
	}
	switch len(beneath) {
	case 0:
		return Work{Tip: tip}, nil
	case 1:
		return Work{Base: beneath[0], Tip: tip}, nil
	}
	w.Base = beneath[0]
	for _, other := range beneath[1:] {
		tree, conflicts, err := u.Git.MergeTree(ctx, w.Base, other)
		if err == nil && len(conflicts) > 0 { // Resolving other people's conflict is no ordinary task's own change.
			tree, err = u.Git.TakePaths(ctx, tree, cmp.Or(u.Merges, tip), conflicts)
		}
		if err != nil {
			return w, err
		}
		if w.Base, err = u.Git.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{w.Base, other}, Message: "Merge what " + u.Branch + " builds on"}); err != nil {
			return w, err
		}
	}
	tree, err := u.Git.TreeOf(ctx, tip)
	if err != nil {
		return w, err
	}
	w.Tip, err = u.Git.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{tip, w.Base}, Message: "Merge the base of " + u.Branch})
	return w, err
}

// Fits is the rule's test. It reports whether every commit under base that
// is no merge is on onto, or is carried there, so that merging brings nothing else.
func (u *Upstream) Fits(ctx context.Context, base, onto git.Hash) (bool, error) {
	if base == onto || base == "" || onto == "" {
		return true, nil
	}
	commits, err := u.Git.Log(ctx, []git.Hash{base}, []git.Hash{onto})
	if err != nil || slices.ContainsFunc(commits, func(c git.Commit) bool { return u.Removed[c.Hash] }) {
		return false, err
	}
	extra := slices.DeleteFunc(commits, git.Commit.IsMerge)
	for _, piece := range u.Carried {
		if len(extra) == 0 {
			break
		}
		carried, err := u.Git.Log(ctx, []git.Hash{piece.Tip}, []git.Hash{piece.Base, onto})
		if err != nil {
			return false, err
		}
		has := setOf(carried)
		extra = slices.DeleteFunc(extra, func(c git.Commit) bool { return has[c.Hash] || c.Trailer(carriedTrailer) == string(piece.Tip) })
	}
	return len(extra) == 0, nil
}

// Revives is the last check. It returns a commit that a person has removed, and that
// putting tip on a branch or a remote would bring back. Usually there is none.
func (u *Upstream) Revives(ctx context.Context, tip git.Hash) (*git.Commit, error) {
	if len(u.Removed) == 0 {
		return nil, nil
	}
	commits, err := u.Git.Log(ctx, []git.Hash{tip}, []git.Hash{u.Onto.Tip})
	if i := slices.IndexFunc(commits, func(c git.Commit) bool { return u.Removed[c.Hash] }); i >= 0 {
		return &commits[i], nil
	}
	return nil, err
}

func hashesOf(commits []git.Commit, keep func(git.Commit) bool) []git.Hash {
	var hashes []git.Hash
	for _, c := range commits {
		if keep(c) {
			hashes = append(hashes, c.Hash)
		}
	}
	return hashes
}

func setOf(commits []git.Commit) map[git.Hash]bool {
	set := map[git.Hash]bool{}
	for _, c := range commits {
		set[c.Hash] = true
	}
	return set
}
