package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// seal commits what the agent left, checks the result, and records it as the one commit that may land.
func (a *attempt) seal(ctx context.Context) (*parcel, error) {
	p, err := a.progress()
	if err != nil {
		return nil, err
	}
	if err := a.checkResolved(ctx, p); err != nil {
		return nil, err
	}
	before, err := a.tree.Head(ctx)
	if err != nil {
		return nil, err
	}
	commit, err := a.commitAll(ctx, a.sealMessage(a.task, a.holder.Key))
	if err != nil {
		return nil, err
	}
	if files, err := a.stillMarked(ctx, p, commit); err != nil || len(files) > 0 {
		return nil, cmp.Or(err, fmt.Errorf("the merge conflict in %s is not resolved, and its merge was abandoned", words.Some(files)))
	}
	if before != a.start || a.theirs != "" || !a.cleanStart {
		if err := a.checkComplete(ctx, commit); err != nil {
			return nil, err
		}
	}
	if err := a.checkScope(ctx, commit); err != nil {
		return nil, err
	}
	nested, err := a.tree.Unpublished(ctx, a.start, commit)
	if err != nil {
		return nil, err
	}
	if len(nested) > 0 {
		return nil, fmt.Errorf("it changed %s, a repository of its own, whose new commits or files would be lost; undo that, or push them first", words.Some(nested))
	}
	sealed, err := a.withoutMarked(ctx, p, commit)
	if err != nil {
		return nil, err
	}
	if err := a.save(ctx, sealed, a.spend(), &ledger.Seal{Holder: a.holder, Commit: sealed}); err != nil {
		return nil, err
	}
	if err := a.spares.give(ctx, a.repo, a.tree, commit); err != nil {
		a.project.Warnf("%s: its worktree stays: %v", a.task.ID, err)
	}
	if sealed != commit {
		a.moveBranch(ctx, commit, sealed)
	}
	return &parcel{board: a.board, task: a.task, holder: a.holder, route: a.route}, nil
}

func (rt route) sealMessage(t *plan.Task, key ledger.Key) string {
	if rt.inPlace() || rt.pullRequest { // No merge commit of Bloom's will say whose work it is.
		return subject(t.Label()) + "\n\n" + taskTrailer(key)
	}
	return subject(t.Label())
}

func subject(text string) string { return words.Line(text, 100) }

func taskTrailer(key ledger.Key) string {
	return ledger.TaskTrailer + ": " + ledger.TrailerValue(key)
}

// commitAll commits whatever is in the worktree to the task's branch.
func (a *attempt) commitAll(ctx context.Context, message string) (git.Hash, error) {
	if a.tree.Rebasing() {
		return "", errors.New("a rebase was left unfinished in its worktree; continue or abort it")
	}
	if err := a.returnToBranch(ctx); err != nil {
		return "", err
	}
	if err := a.removeExposedCopies(ctx); err != nil {
		return "", err
	}
	if a.tree.ClearLocks(); a.derived {
		a.repo.ClearStaleLock(ctx, git.Heads+a.branch)
	}
	commit, err := a.tree.CommitAll(ctx, message)
	if err != nil {
		return "", err
	}
	return commit, a.checkNoCopies(ctx, commit)
}

// returnToBranch brings the task's branch to where an agent that left it has gone.
func (a *attempt) returnToBranch(ctx context.Context) error {
	if a.tree.CurrentBranch() == a.branch {
		return nil
	}
	// Moving the branch under another worktree would have its next commit undo this one's work.
	if other := a.repo.CheckoutOf(a.branch); other != nil {
		return hopeless("its branch %s has been checked out in %s meanwhile; its work is in %s", a.branch, other.Path, a.tree.Top)
	}
	head, headErr := a.tree.Head(ctx)
	tip, tipErr := a.repo.Ref(git.Heads + a.branch)
	if err := errors.Join(headErr, tipErr); err != nil {
		return err
	}
	if lacking, err := a.repo.Missing(ctx, head, tip); err != nil || len(lacking) > 0 {
		return errors.Join(err, fmt.Errorf("the agent left the branch %s and its commits behind; switch back to it", a.branch))
	}
	return a.tree.Attach(ctx, a.branch)
}

// removeExposedCopies deletes the copied files that git no longer ignores.
func (a *attempt) removeExposedCopies(ctx context.Context) error {
	if len(a.copied) == 0 {
		return nil
	}
	ignored, err := a.tree.Ignored(ctx, a.copied)
	for _, name := range a.copied {
		if err == nil && !slices.Contains(ignored, name) {
			err = os.RemoveAll(filepath.Join(a.tree.Top, name))
		}
	}
	return err
}

// checkNoCopies keeps a history that holds a copied file, such as .env, from ever leaving this clone.
func (a *attempt) checkNoCopies(ctx context.Context, commit git.Hash) error {
	if len(a.copied) == 0 {
		return nil
	}
	if leaked, err := a.repo.Touches(ctx, a.start, commit, a.copied); err != nil || !leaked {
		return err
	}
	return hopeless("a copied file (%s) was committed; take it out of the history of %s, then run `%s`", words.Some(a.copied), a.branch, command("reset", a.task.ID))
}

// commitProgress commits unfinished work. It returns "" with any error.
func (a *attempt) commitProgress(ctx context.Context, message string) (git.Hash, error) {
	var commit git.Hash
	var err error
	if !a.tree.Merging() && !a.tree.Rebasing() { // Committing would pass the markers off as a resolution.
		commit, err = a.commitAll(ctx, subject(message))
	} else if commit, err = a.repo.Ref(git.Heads + a.branch); err == nil {
		err = a.checkNoCopies(ctx, commit)
	}
	if err != nil {
		return "", err
	}
	return commit, nil
}

func (a *attempt) snapshot(ctx context.Context) (git.Hash, error) {
	commit, err := a.tree.Snapshot(ctx, subject("Keep the work in progress of "+a.task.Label()))
	if err != nil {
		return "", err
	}
	return commit, a.checkNoCopies(ctx, commit)
}

// keepSuperseded saves the work of an attempt that has lost its task. It changes
// nothing in the worktree, where another attempt may be at work by now.
func (a *attempt) keepSuperseded(ctx context.Context, p *ledger.Progress) error {
	var commit git.Hash
	if last := p.LastAttempt(); a.begun && (last.ID == a.holder.Attempt || last.Clone != a.clone) {
		var err error
		if commit, err = a.snapshot(ctx); err != nil {
			a.fail(a.task.ID, fmt.Errorf("its work stays in its worktree alone: %w", err))
			commit = ""
		}
	}
	if !slices.ContainsFunc(p.History, func(earlier ledger.Attempt) bool { return earlier.ID == a.holder.Attempt }) {
		return a.save(ctx, commit) // The plan was started afresh.
	}
	return a.save(ctx, commit, a.spend())
}
