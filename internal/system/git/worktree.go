package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/bloom/action/internal/system/flock"
)

// Worktree is a linked work tree that Bloom made, and may therefore change freely.
type Worktree struct{ *Repo }

// FindWorktree returns the whole, working worktree at path, or nil.
func (r *Repo) FindWorktree(path string) *Worktree {
	gitDir := dotGit(path)
	// Git writes the index last, so without one the checkout was cut short.
	if gitDir == "" || !exists(gitDir, "index") || !sameFile(filepath.Dir(filepath.Dir(gitDir)), r.CommonDir) {
		return nil
	}
	tree := *r
	tree.Top, tree.GitDir = path, gitDir
	return &Worktree{&tree}
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// administer runs a change to the list of worktrees. Git fails when it meets
// another one half made, so these take turns; the slow checkouts do not.
func (r *Repo) administer(ctx context.Context, change func() error) error {
	lock, err := flock.Acquire(ctx, r.DataDir("worktrees.flock"))
	if err != nil {
		return err
	}
	defer lock.Release()
	return change()
}

// AddWorktree checks commit out at path: on branch, which is moved there, or detached if that is "".
func (r *Repo) AddWorktree(ctx context.Context, path, branch string, commit Hash) (*Worktree, error) {
	args := []string{"worktree", "add", "--quiet", "--no-checkout", "--force", "--force", "--detach"}
	if branch != "" {
		args = append(args[:len(args)-1], "--no-track", "-B", branch)
	}
	err := r.administer(ctx, func() error {
		r.forget(path)
		if err := MakeWay(path); err != nil {
			return err
		}
		_, err := r.Run(context.WithoutCancel(ctx), append(args, "--", path, string(commit))...)
		return err
	})
	if err != nil {
		return nil, err
	}
	tree := *r
	tree.Top, tree.GitDir = path, dotGit(path)
	// A task needs the whole tree, even where the user's checkout is sparse.
	if err := os.RemoveAll(filepath.Join(tree.GitDir, "info", "sparse-checkout")); err != nil {
		return nil, err
	}
	_, err = tree.Network(ctx, "reset", "--quiet", "--hard")
	return &Worktree{&tree}, err
}

// MakeWay frees a path for a work tree. Files that are in the way are moved aside, never deleted.
func MakeWay(path string) error {
	if entries, err := os.ReadDir(path); err != nil || len(entries) == 0 || len(entries) == 1 && entries[0].Name() == ".git" && !entries[0].IsDir() {
		return os.RemoveAll(path)
	}
	_, err := MoveAside(path)
	return err
}

// MoveAside gives a folder a name that no work tree has, and returns its new path.
func MoveAside(path string) (string, error) {
	aside := fmt.Sprintf("%s.set-aside-%d", path, time.Now().UnixMilli())
	return aside, os.Rename(path, aside)
}

// forget drops git's record of the worktree at path. `git worktree prune` would
// also drop the user's, on any disk that is not mounted.
func (r *Repo) forget(path string) {
	for _, c := range r.Checkouts() {
		if c.Path == path && !c.Main {
			_ = os.Remove(filepath.Join(c.gitDir, "gitdir")) // From here on git ignores the rest.
			_ = os.RemoveAll(c.gitDir)
		}
	}
}

// ForgetWorktree drops git's record of the worktree at path, and leaves its files.
func (r *Repo) ForgetWorktree(ctx context.Context, path string) error {
	return r.administer(ctx, func() error {
		r.forget(path)
		return nil
	})
}

// RemoveWorktree deletes the worktree at path, whatever it holds.
func (r *Repo) RemoveWorktree(ctx context.Context, path string) error {
	return errors.Join(r.ForgetWorktree(ctx, path), RemoveAll(path))
}

// RemoveAll is [os.RemoveAll] for a work tree, in which Go and Bazel leave folders that are read-only.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// UpdateSubmodules checks out the submodules, if there are any.
func (w *Worktree) UpdateSubmodules(ctx context.Context) error {
	if !exists(w.Top, ".gitmodules") {
		return nil
	}
	return w.administer(ctx, func() error { // The command writes the shared config.
		_, err := w.Network(ctx, "submodule", "update", "--quiet", "--init", "--recursive")
		return err
	})
}
