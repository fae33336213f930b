package gc

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work/worktree"
)

func (r *repository) sweepWorktrees(ctx context.Context) error {
	paths, err := worktree.Paths(r.Repo)
	if err != nil {
		return err
	}
	for _, path := range paths {
		contents, err := worktree.Inspect(ctx, r.Repo, path)
		if err := r.sweepWorktree(ctx, contents, err, func() error { return worktree.Remove(path) }); err != nil {
			return err
		}
	}
	// Linked worktrees are those of `bloom start`, and those of format 1 whose tasks have not run since.
	for _, checkout := range r.Checkouts() {
		if !strings.HasPrefix(checkout.Path, r.WorktreesDir()+"/") && !strings.HasPrefix(checkout.Path, r.CheckoutsDir()+"/") {
			continue
		}
		contents, err := r.inspectLinked(ctx, checkout.Path)
		if err := r.sweepWorktree(ctx, contents, err, func() error { return r.RemoveWorktree(ctx, checkout.Path) }); err != nil {
			return err
		}
	}
	if err := r.sweepSandboxHomes(ctx); err != nil {
		return err
	}
	r.keepFolders("*/*.set-aside-*", "it was in the way of a worktree")
	r.keepFolders(worktree.LeftOut+"/*/*/*", "it has files that an agent made and no commit took")
	if !r.dryRun {
		removeEmpty(r.WorktreesDir(), 3)
		removeEmpty(r.CheckoutsDir(), 2)
	}
	return nil
}

// sweepSandboxHomes removes the HOME of each sandboxed task that is finished or gone. One may hold a copy of a login.
func (r *repository) sweepSandboxHomes(ctx context.Context) error {
	homes, _ := filepath.Glob(filepath.Join(escapeGlob(r.SandboxHomes()), "*", "*")) // The pattern is well formed.
	for _, home := range slices.DeleteFunc(homes, func(home string) bool { return r.unfinished(ctx, home) }) {
		if err := r.remove("folder", home, func() error { return git.RemoveAll(home) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *repository) keepFolders(pattern, reason string) {
	paths, _ := filepath.Glob(filepath.Join(escapeGlob(r.WorktreesDir()), pattern)) // The pattern is well formed.
	for _, path := range paths {
		r.keep("folder", path, reason)
	}
}

func (r *repository) inspectLinked(ctx context.Context, path string) (worktree.Contents, error) {
	contents := worktree.Contents{Path: path}
	tree := r.FindWorktree(path)
	if tree == nil {
		if _, err := os.Stat(path); !os.IsNotExist(err) {
			return contents, errors.New("it is no longer a worktree")
		}
		return contents, nil
	}
	head, headErr := tree.Head(ctx)
	clean, cleanErr := tree.Clean(ctx)
	if clean && strings.HasPrefix(path, r.CheckoutsDir()+"/") { // No setup has run there, so a person has made its ignored files.
		var ignored string
		ignored, cleanErr = tree.Run(ctx, "ls-files", "--others", "--directory")
		clean = ignored == ""
	}
	contents.Head, contents.Uncommitted = head, !clean
	return contents, errors.Join(headErr, cleanErr)
}

// sweepWorktree removes a worktree that nobody needs, and reports one that holds unlanded work. unreadable is why its contents are not known.
func (r *repository) sweepWorktree(ctx context.Context, tree worktree.Contents, unreadable error, remove func() error) error {
	owner := worktree.SpareOwner(r.Repo, tree.Path)
	var unlanded map[git.Hash]bool
	if owner == 0 && unreadable == nil && tree.Head != "" {
		unlanded, unreadable = r.unlanded(ctx, tree.Head)
	}
	switch {
	case owner != 0 && !errors.Is(syscall.Kill(owner, 0), syscall.ESRCH):
	case owner == 0 && unreadable != nil:
		r.keep("worktree", tree.Path, "it cannot be read: "+unreadable.Error())
	case owner == 0 && unlanded[tree.Head]:
		r.keep("worktree", tree.Path, r.whyUnlanded(tree.Path))
	case owner == 0 && tree.Uncommitted:
		r.keep("worktree", tree.Path, "it has uncommitted changes")
	case !r.unfinished(ctx, tree.Path):
		r.vacated[tree.Path] = true
		return r.remove("worktree", tree.Path, remove)
	}
	return nil
}

// removeEmpty removes the empty folders in dir, down to a depth that stays out of worktrees.
func removeEmpty(dir string, depth int) {
	entries, _ := os.ReadDir(dir)
	isWorktree := slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == ".git" || entry.Name() == "HEAD" })
	for _, entry := range entries {
		if entry.IsDir() && depth > 0 && !isWorktree {
			removeEmpty(filepath.Join(dir, entry.Name()), depth-1)
		}
	}
	_ = os.Remove(dir)
}

func escapeGlob(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(path)
}
