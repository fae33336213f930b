package worktree

import (
	"context"

	"github.com/bloom/action/internal/system/git"
)

// RecoverPruned puts the tree back on its base if its commit is gone. `git gc --prune=now` deletes a commit
// that Bloom has just made and no ref names yet. The files are all still here, so they are simply committed again.
func (t *Tree) RecoverPruned(ctx context.Context) error {
	head, err := t.Ref(git.Heads + t.State.Branch)
	if err != nil || head == "" || head == t.State.Base {
		return err
	}
	if has, err := t.Has(ctx, head); has || err != nil {
		return err
	}
	return t.MoveHead(ctx, t.State.Base)
}

// LostHistory reports whether objects that the tree has borrowed are gone, as when the user's
// repository has been deleted and made again. Git can then neither compare nor commit the tree's files.
func (t *Tree) LostHistory(ctx context.Context) bool {
	defer t.Confinement.Stop() // The caller may yet change what confines the tree.
	head, err := t.Head(ctx)
	if err == nil {
		args := []string{"rev-list", "--quiet", "--objects", "--missing=allow-promisor", "--indexed-objects"}
		for _, commit := range append(t.MergeHeads(), head) {
			if commit != "" {
				args = append(args, string(commit))
			}
		}
		if t.State.Base != "" {
			args = append(args, "^"+string(t.State.Base))
		}
		_, err = t.Run(ctx, args...)
	}
	return git.ExitedWith(err, 128)
}

// MoveAside ends the tree, but keeps its files as a plain folder, whose path it returns.
func (t *Tree) MoveAside() (string, error) {
	t.Confinement.Stop()
	// The folder's .git would otherwise lead to the git directory of the next tree at this path.
	if err := t.files().RemoveAll(".git"); err != nil {
		return "", err
	}
	aside, err := git.MoveAside(t.Top)
	if err != nil {
		return "", err
	}
	return aside, Remove(t.Top)
}
