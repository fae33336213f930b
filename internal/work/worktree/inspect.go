package worktree

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/proc"
)

// Contents is what a tree holds.
type Contents struct {
	Path, Branch string
	// Head is the commit that has its work. It is empty in a tree whose checkout was cut short, which holds nothing.
	Head git.Hash
	// Uncommitted says that it has changes besides.
	Uncommitted bool
}

// Inspect says what the tree at one of [Paths] holds. It changes no file of the tree, and no ref.
func Inspect(ctx context.Context, origin *repos.Repo, path string) (Contents, error) {
	contents := Contents{Path: path}
	if !exists(statePath(path)) {
		return contents, nil
	}
	t, err := NewPool(origin, gitstate.Runner{}, proc.Direct{}).Find(ctx, origin, path)
	if t == nil {
		return contents, err
	}
	defer t.Confinement.Stop()
	contents.Branch, contents.Uncommitted = t.State.Branch, t.Unfinished()
	if contents.Head, err = t.Head(ctx); err != nil {
		return contents, err
	}
	snapshot, err := t.Snapshot(ctx, "Inspect")
	if err != nil || snapshot == contents.Head {
		return contents, err
	}
	// Unfinished work is saved on the task's branch, and stays uncommitted in its tree.
	contents.Uncommitted = true
	saved, err := origin.Ref(git.Heads + contents.Branch)
	if saved == "" {
		return contents, err
	}
	changes, err := origin.ChangedPaths(ctx, saved, snapshot)
	if err == nil && len(changes) == 0 {
		contents.Head, contents.Uncommitted = saved, false
	}
	return contents, err
}

// Paths lists the trees that Bloom has made for a repository, whether or not they are whole.
func Paths(origin *repos.Repo) ([]string, error) {
	var paths []string
	for _, pattern := range []string{"*/" + gitDirs + "/*", sparesDir + "/*/" + gitDirs + "/*"} {
		found, err := fs.Glob(os.DirFS(origin.WorktreesDir()), pattern)
		if err != nil {
			return nil, err
		}
		for _, gitDir := range found {
			paths = append(paths, filepath.Join(origin.WorktreesDir(), filepath.Dir(filepath.Dir(gitDir)), filepath.Base(gitDir)))
		}
	}
	return paths, nil
}
