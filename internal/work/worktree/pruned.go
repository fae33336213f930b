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
