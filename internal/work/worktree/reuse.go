package worktree

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"

	"github.com/bloom/action/internal/guard"
	"github.com/bloom/action/internal/system/confined"
	"github.com/bloom/action/internal/system/git"
)

// reuse makes a spare's files those of the tree, and reports whether they are as good as new.
func (t *Tree) reuse(ctx context.Context, spare string) bool {
	if os.Rename(filepath.Join(gitDirOf(spare), checkoutIndex), t.gitFile("index")) != nil {
		return false
	}
	before, err := t.indexEntries(ctx, "index")
	// Untracked files go first, since a stray .gitattributes would change what is checked out.
	if err != nil || removeUntracked(spare, before) != nil {
		return false
	}
	oldAttributes, err := readAttributes(spare, before)
	if err != nil {
		return false
	}
	launcher := t.pool.launcher
	if t.State.Guard != nil {
		policy := t.Confinement.guardPolicy(forCheckout)
		policy.Write = append(policy.Write, spare)
		guarded, err := guard.New(policy)
		if err != nil {
			return false
		}
		defer guarded.Close()
		launcher = guarded
	}
	files := t.Origin.OpenPrivate(spare, t.GitDir, launcher)
	if _, err := files.Network(ctx, "reset", "--quiet", "--hard"); err != nil {
		return false
	}
	after, err := t.indexEntries(ctx, "index")
	if err != nil {
		return false
	}
	// Git does not write a file again when only its attributes have changed.
	if attributes, err := readAttributes(spare, after); err != nil || !maps.Equal(attributes, oldAttributes) {
		return false
	}
	// The spare folder moves last, so that a crash never leaves one task's files at another's path.
	return os.Rename(spare, t.Top) == nil
}

// errStrayAttributes says that files may have been written under attributes that no commit has.
var errStrayAttributes = errors.New("an untracked .gitattributes")

// removeUntracked removes everything under top that is not in the index. Unlike `git clean`, it also removes a .git in a tracked folder.
func removeUntracked(top string, index []git.IndexEntry) error {
	files, folders := make(map[string]bool, len(index)), map[string]bool{}
	for _, entry := range index {
		files[entry.Path] = true
		for folder := path.Dir(entry.Path); folder != "." && !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	// Git keeps no modes for folders, so each gets that of a new one, which the folder around the tree has.
	fresh, err := os.Stat(filepath.Dir(top))
	if err != nil {
		return err
	}
	var visit func(prefix string) error
	visit = func(prefix string) error {
		if info, err := os.Lstat(filepath.Join(top, prefix)); err == nil && info.Mode() != fresh.Mode() {
			if err := os.Chmod(filepath.Join(top, prefix), fresh.Mode()); err != nil {
				return err
			}
		}
		entries, err := os.ReadDir(filepath.Join(top, prefix))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			switch name := prefix + entry.Name(); {
			case entry.IsDir() && folders[name]:
				err = visit(name + "/")
			case !entry.IsDir() && files[name]:
			case entry.Name() == attributesFile:
				err = errStrayAttributes
			default:
				err = git.RemoveAll(filepath.Join(top, name))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return visit("")
}

const attributesFile = ".gitattributes"

// readAttributes returns, by path, what the .gitattributes files of an index hold under top.
func readAttributes(top string, index []git.IndexEntry) (map[string]string, error) {
	attributes := map[string]string{}
	for _, entry := range index {
		if path.Base(entry.Path) == attributesFile {
			content, err := confined.Dir(top).ReadFile(entry.Path)
			if err != nil {
				return nil, err
			}
			attributes[entry.Path] = string(content)
		}
	}
	return attributes, nil
}
