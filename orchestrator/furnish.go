package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/system/git"
)

// setupMarker, in a worktree's git directory, has the setup commands that have succeeded there.
const setupMarker = "bloom-setup"

// furnish gives a worktree what a checkout lacks: submodules, the task's `copy`
// files and, if asked to, the results of its `setup`. It returns the paths that were copied.
func (r *runner) furnish(ctx context.Context, tree *git.Worktree, t *plan.Task, sh shell, setUp bool) ([]string, error) {
	marker, wanted := filepath.Join(tree.GitDir, setupMarker), strings.Join(t.Setup, "\x00")
	done, markerErr := os.ReadFile(marker)
	if markerErr != nil { // Later on, an update would undo what the agent has done in them.
		if err := tree.UpdateSubmodules(ctx); err != nil {
			return nil, err
		}
	}
	copied, err := r.copyIgnored(ctx, tree, t)
	if err != nil || !setUp || markerErr == nil && string(done) == wanted {
		return copied, err
	}
	if err := sh.runAll(ctx, tree.Top, "setup", t.Setup); err != nil {
		return copied, err
	}
	return copied, os.WriteFile(marker, []byte(wanted), 0o644)
}

func forgetSetup(tree *git.Worktree) error {
	return os.RemoveAll(filepath.Join(tree.GitDir, setupMarker))
}

// copyIgnored copies what the task's `copy` names from the user's checkout.
func (r *runner) copyIgnored(ctx context.Context, tree *git.Worktree, t *plan.Task) ([]string, error) {
	if len(t.Copy) == 0 {
		return nil, nil
	}
	source := r.copySource(ctx, t)
	names, err := matchAll(source, t.Copy)
	if err != nil || len(names) == 0 {
		r.project.Warnf("%s: copy: nothing matches %s", t.ID, strings.Join(t.Copy, ", "))
		return nil, err
	}
	ignored, err := tree.Ignored(ctx, names)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		to := filepath.Join(tree.Top, name)
		if _, err := os.Lstat(to); err == nil {
			continue
		}
		if !slices.Contains(ignored, name) {
			return nil, hopeless("copy: git does not ignore %s, so it would be committed; add it to a committed .gitignore", name)
		}
		if err := copyPath(filepath.Join(source, name), to); err != nil {
			return nil, fmt.Errorf("copy %s: %w", name, errors.Join(err, os.RemoveAll(to)))
		}
	}
	return ignored, nil
}

// copySource is the user's checkout of the task's repository, or "" if there is none.
func (r *runner) copySource(ctx context.Context, t *plan.Task) string {
	repo, err := r.project.Repo(ctx, t.Repo)
	if err != nil {
		return ""
	}
	if checkout := repo.CheckoutOf(repo.DefaultBranch(ctx)); repo.Bare() && checkout != nil {
		return checkout.Path
	}
	return repo.Top
}

// matchAll returns the paths under root that match, folders with a slash at the end, as ignore rules need.
func matchAll(root string, patterns []string) (names []string, err error) {
	for _, pattern := range patterns {
		if root == "" {
			break
		}
		err = doublestar.GlobWalk(os.DirFS(root), strings.TrimPrefix(path.Clean(pattern), "/"), func(name string, entry fs.DirEntry) error {
			if name == "." || slices.Contains(strings.Split(name, "/"), ".git") {
				return nil
			}
			if entry.IsDir() {
				names = append(names, name+"/")
				return doublestar.SkipDir
			}
			names = append(names, name)
			return nil
		}, doublestar.WithNoFollow())
		if err != nil {
			return nil, fmt.Errorf("copy %s: %w", pattern, err)
		}
	}
	return names, nil
}

func copyPath(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return os.CopyFS(to, os.DirFS(from))
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), os.WriteFile(to, content, info.Mode().Perm()))
}
