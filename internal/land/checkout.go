package land

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// CheckoutError says that a branch is checked out where its files cannot follow it.
type CheckoutError struct {
	Branch, Path string
	Cause        error
}

func (e *CheckoutError) Error() string {
	return fmt.Sprintf("%s is checked out in %s and cannot be fast-forwarded there (%s)", e.Branch, e.Path, words.Line(e.Cause.Error(), 300))
}

// MoveIn returns the move of a branch in a real repository. A branch that a person has checked out moves together with its files, or not at all.
func MoveIn(ctx context.Context, repo *repos.Repo, branch string, from, to git.Hash) Move {
	move, ref := Move{Target: Target{repo.Store, branch}}, gitstate.Move{Branch: branch, From: from, To: to}
	repo.ExpectMove(ref)
	checkout := repo.UsersCheckout(branch)
	if checkout == nil || from == to || repo.Store.Shared() {
		move.Change.Moves = []gitstate.Move{ref}
		return move
	}
	unmoved := func() error {
		if now, err := repo.Store.Branch(branch); now != from {
			return cmp.Or(err, gitstate.ErrBranchMoved)
		}
		return nil
	}
	move.By = func() error {
		if err := unmoved(); err != nil { // A fast-forward would undo a reset.
			return err
		}
		if err := fastForward(context.WithoutCancel(ctx), checkout, from, to); err != nil {
			return cmp.Or[error](unmoved(), &CheckoutError{branch, checkout.Path, err})
		}
		return nil
	}
	return move
}

// fastForward moves a checkout. If git fails halfway, as on a full disk, the files that it has written are put back.
func fastForward(ctx context.Context, checkout *git.Checkout, from, to git.Hash) error {
	users, err := git.Open(checkout.Path)
	if err != nil {
		return err
	}
	if users.CurrentBranch() != checkout.Branch {
		return errors.New("it is being rebased")
	}
	changes, err := users.ChangedPaths(ctx, from, to)
	if err != nil {
		return err
	}
	stamps := make([]fileStamp, len(changes))
	for i, change := range changes {
		stamps[i] = stampOf(filepath.Join(checkout.Path, change.Path))
	}
	failure := users.FastForward(ctx, to)
	if head, err := users.Head(ctx); failure == nil || head != from {
		return cmp.Or(failure, err)
	}
	// Git refuses before it writes anything if a person's edit is in the way, so each file that has changed was as from has it.
	var written, existed bytes.Buffer
	for i, change := range changes {
		if file := filepath.Join(checkout.Path, change.Path); stampOf(file) != stamps[i] {
			_ = os.Remove(file) // Removing the file makes room. If it is still there, restoring overwrites it or says why not.
			written.WriteString(change.Path + "\x00")
			if change.Old != "" {
				existed.WriteString(change.Path + "\x00")
			}
		}
	}
	if written.Len() == 0 {
		return failure
	}
	_, resetErr := users.Exec(ctx, git.Call{Args: []string{"reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"}, Stdin: &written})
	_, err = users.Exec(ctx, git.Call{Args: []string{"checkout-index", "--force", "--index", "-z", "--stdin"}, Stdin: &existed})
	return errors.Join(failure, resetErr, err)
}

// fileStamp differs once a file has been written or removed.
type fileStamp struct{ size, modified int64 }

func stampOf(file string) fileStamp {
	info, err := os.Lstat(file)
	if err != nil || info.IsDir() {
		return fileStamp{}
	}
	return fileStamp{info.Size(), info.ModTime().UnixNano()}
}
