package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/internal/system/flock"
	"github.com/bloom/action/internal/text/textfile"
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
		if err := r.clear(path); err != nil {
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

// clear makes way for a worktree. Files that are in the way are moved aside, never deleted.
func (r *Repo) clear(path string) error {
	r.forget(path)
	if entries, err := os.ReadDir(path); err != nil || len(entries) == 0 || len(entries) == 1 && entries[0].Name() == ".git" && !entries[0].IsDir() {
		return os.RemoveAll(path)
	}
	return os.Rename(path, fmt.Sprintf("%s.set-aside-%d", path, time.Now().UnixMilli()))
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
	forgetErr, err := r.ForgetWorktree(ctx, path), os.RemoveAll(path)
	if errors.Is(err, fs.ErrPermission) { // Go and Bazel leave folders that are read-only.
		_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = os.Chmod(name, 0o700)
			}
			return nil
		})
		err = os.RemoveAll(path)
	}
	return errors.Join(forgetErr, err)
}

// Move renames the worktree's folder. Unlike `git worktree move`, it starts no
// process; like it, it cannot move submodules.
func (w *Worktree) Move(ctx context.Context, path string) error {
	return w.administer(ctx, func() error {
		if err := errors.Join(w.clear(path), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
			return err
		}
		if err := os.Rename(w.Top, path); err != nil {
			return err
		}
		w.Top = path
		return errors.Join(
			textfile.Replace(filepath.Join(w.GitDir, "gitdir"), []byte(filepath.Join(path, ".git")+"\n"), 0o644),
			os.WriteFile(filepath.Join(path, ".git"), []byte("gitdir: "+w.GitDir+"\n"), 0o644))
	})
}

// Reusable reports whether the worktree can be moved, and be made as good as new by checking another commit out.
func (w *Worktree) Reusable() bool {
	return !slices.ContainsFunc([]string{"modules", "info/sparse-checkout", "config.worktree", "sequencer", "BISECT_LOG", "locked"},
		func(name string) bool { return exists(w.GitDir, name) })
}

// Unpublished lists the repositories inside the worktree, submodules or not, that
// hold files or commits which would be gone with it. commit is checked out.
func (w *Worktree) Unpublished(ctx context.Context, base, commit Hash) (paths []string, err error) {
	var out string
	if exists(w.Top, ".gitmodules") {
		out, err = w.Run(ctx, "ls-tree", "-r", "-z", "--format=%(objectmode) %(path)", string(commit))
	} else if base != commit {
		out, err = w.Run(ctx, "diff-tree", "-r", "-z", "--diff-filter=AMT", "--raw", "--no-renames", string(base), string(commit))
		out = regexp.MustCompile(":[0-7]+ ([0-7]+ )[^\x00]*\x00").ReplaceAllString(out, "$1")
	}
	for _, entry := range fields(out) {
		path, linked := strings.CutPrefix(entry, "160000 ")
		if !linked || !exists(w.Top, path, ".git") {
			continue
		}
		inner, err := Open(filepath.Join(w.Top, path))
		if err != nil {
			return nil, err
		}
		clean, _ := inner.Clean(ctx)
		known := w.Resolve(ctx, string(base)+":"+path)
		if unpushed, _ := inner.Commits(ctx, "-1", "HEAD", "--not", "--remotes", string(cmp.Or(known, zeroHash))); !clean || len(unpushed) > 0 {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// UpdateSubmodules checks out the submodules, if there are any.
func (w *Worktree) UpdateSubmodules(ctx context.Context) error {
	if !exists(w.Top, ".gitmodules") {
		return nil
	}
	return w.administer(ctx, func() error { // It writes the shared config.
		_, err := w.Network(ctx, "submodule", "update", "--quiet", "--init", "--recursive")
		return err
	})
}

// ClearLocks removes the lock files of a git that was killed here. Nothing may be running in the worktree.
func (w *Worktree) ClearLocks() {
	for _, name := range []string{"index.lock", "HEAD.lock"} {
		_ = os.Remove(filepath.Join(w.GitDir, name))
	}
}

// Switch discards the changes to tracked files and checks commit out: on branch,
// which is moved there, or detached if that is "".
func (w *Worktree) Switch(ctx context.Context, branch string, commit Hash) error {
	args := []string{"checkout", "--quiet", "--force", "--detach"}
	if branch != "" {
		args = append(args[:len(args)-1], "--ignore-other-worktrees", "--no-track", "-B", branch)
	}
	_, err := w.Network(ctx, append(args, string(commit), "--")...)
	return err
}

// Sweep deletes the files that git does not track, and with ignored those that it ignores too.
func (w *Worktree) Sweep(ctx context.Context, ignored bool) error {
	flags := "-ffdq"
	if ignored {
		flags += "x"
	}
	_, err := w.Run(ctx, "clean", flags)
	return err
}

// Detach lets go of the worktree's branch, which is at commit, and changes no file.
func (w *Worktree) Detach(ctx context.Context, commit Hash) error {
	if !w.reftable {
		return textfile.Replace(filepath.Join(w.GitDir, "HEAD"), []byte(commit+"\n"), 0o644)
	}
	_, err := w.Run(ctx, "update-ref", "--no-deref", "HEAD", string(commit))
	return err
}

// Attach makes branch point to the worktree's commit and puts the worktree on it. It changes no file.
func (w *Worktree) Attach(ctx context.Context, branch string) error {
	if w.CurrentBranch() == branch {
		return nil
	}
	if _, err := w.Run(ctx, "update-ref", Heads+branch, "HEAD"); err != nil {
		return err
	}
	_, err := w.Run(ctx, "symbolic-ref", "HEAD", Heads+branch)
	return err
}
