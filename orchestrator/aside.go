package orchestrator

import (
	"context"
	"errors"
	"fmt"

	"github.com/bloom/action/internal/system/git"
)

const (
	// setAsideDir holds the work refs that no attempt will continue. `bloom gc` lists them.
	setAsideDir = "_set-aside/"
	// privateRefs holds such work where it must not be pushed.
	privateRefs = "refs/bloom-private/"
)

// setAside keeps a commit for good, unless the work that goes on from successor has it.
func (a *attempt) setAside(ctx context.Context, commit, successor git.Hash) error {
	if lacking, err := a.repo.Missing(ctx, successor, commit); err != nil || len(lacking) == 0 {
		return err
	}
	name := a.holder.WorkPrefix() + commit.Short()
	kept, keptErr := a.repo.Store.Work(setAsideDir + a.holder.WorkPrefix())
	private, privateErr := a.repo.Ref(privateRefs + name)
	if err := errors.Join(keptErr, privateErr); err != nil || kept[setAsideDir+name] != "" || private != "" {
		return err
	}
	secret, err := a.holdsCopies(ctx, commit, successor)
	if err != nil {
		return err
	}
	if secret {
		a.inform(a.task.ID, "earlier work holds a copied file, so it is kept in this clone alone, as "+privateRefs+name)
		return a.repo.UpdateRefs(ctx, nil, git.RefUpdate{Name: privateRefs + name, New: commit})
	}
	a.inform(a.task.ID, fmt.Sprintf("an earlier version of its work is kept as %s (refs/bloom/work/%s)", commit.Short(), setAsideDir+name))
	return a.repo.Store.SaveWork(ctx, setAsideDir+name, commit)
}

// holdsCopies reports whether a commit that base lacks changes a file that the task's `copy` names.
func (a *attempt) holdsCopies(ctx context.Context, commit, base git.Hash) (bool, error) {
	names, err := matchAll(a.copySource(ctx, a.task), a.task.Copy)
	if err != nil || len(names) == 0 {
		return false, err
	}
	return a.repo.Touches(ctx, base, commit, names)
}
