package work

import (
	"context"
	"errors"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/system/git"
)

// ErrUnrelated says that work and its target have no history in common.
var ErrUnrelated = errors.New("no history in common")

// Landing is a target with one task's work put on it.
type Landing struct {
	// Commit is the target's new tip, and Tree its files. Tree is empty if the target needs no change.
	Commit, Tree git.Hash
	// Rewritten says that the target gets the work in new commits, without the sealed one.
	Rewritten bool
	// Conflicts are the files that keep the work from landing.
	Conflicts []string
}

// Lander builds the commits with which one task's work lands.
type Lander struct {
	Git   Git
	Style plan.LandStyle
	// InPlace says that the work was made on the target itself, and so keeps its commits.
	InPlace bool
	// MergeMessage is for a merge commit, and SquashMessage for one that holds all the work.
	MergeMessage, SquashMessage string
	// Trailers go on each commit that is made.
	Trailers []string
}

// Build puts the work that ends at tip on onto, which its base must fit. It moves no ref.
func (l Lander) Build(ctx context.Context, onto, tip git.Hash) (Landing, error) {
	if tip == onto {
		return Landing{Commit: onto}, nil
	}
	commits, err := l.Git.Log(ctx, []git.Hash{tip}, []git.Hash{onto})
	if err != nil || len(commits) == 0 {
		return Landing{Commit: onto}, err
	}
	beneath := boundary(commits, tip)
	landing := Landing{Tree: commits[0].Tree}
	switch {
	case len(beneath) == 0:
		return Landing{}, ErrUnrelated
	case !slices.Contains(beneath, onto):
		landing.Tree, landing.Conflicts, err = l.Git.MergeTree(ctx, onto, tip)
		if err != nil || len(landing.Conflicts) > 0 {
			return landing, err
		}
	case l.InPlace:
		landing.Commit = tip
		return landing, nil
	}

	if l.InPlace || l.Style == "" || l.Style == plan.Merge {
		landing.Commit, err = l.commit(ctx, landing.Tree, l.MergeMessage, onto, tip)
		return landing, err
	}
	ontoTree, err := l.Git.TreeOf(ctx, onto)
	if err != nil || ontoTree == landing.Tree {
		return Landing{Commit: onto, Rewritten: true}, err
	}
	landing.Rewritten = true
	if l.Style == plan.Rebase {
		landing.Commit, err = l.rebase(ctx, onto, commits, landing.Tree)
	}
	if err == nil && landing.Commit == "" {
		landing.Commit, err = l.commit(ctx, landing.Tree, l.SquashMessage, onto)
	}
	return landing, err
}

func (l Lander) commit(ctx context.Context, tree git.Hash, message string, parents ...git.Hash) (git.Hash, error) {
	return l.Git.Commit(ctx, git.Commit{Tree: tree, Parents: parents, Message: git.WithTrailer(message, l.Trailers...)})
}

// rebase replays the commits one by one. It returns "" if that does not
// give the merged tree, as when a conflict was resolved in a merge commit.
func (l Lander) rebase(ctx context.Context, onto git.Hash, commits []git.Commit, merged git.Hash) (git.Hash, error) {
	for _, c := range slices.Backward(commits) {
		if len(c.Parents) != 1 {
			continue
		}
		like := git.Commit{Author: c.Author, Message: git.WithTrailer(c.Message, l.Trailers...)}
		replayed, conflict, err := Replay(ctx, l.Git, Work{Base: c.Parents[0], Tip: c.Hash}, onto, like)
		if err != nil || conflict != nil {
			return "", err
		}
		onto = replayed
	}
	if tree, err := l.Git.TreeOf(ctx, onto); tree != merged {
		return "", err
	}
	return onto, nil
}
