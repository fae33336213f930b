package worktree

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bloom/action/internal/system/git"
)

// Prepared is a tree that can be switched to other commits without another run of setup.
type Prepared struct {
	tree   *Tree
	commit git.Hash
	// unread has the paths that setup did not look at, and made what it left in the tree.
	unread, made map[string]bool
}

// longAgo is an access time that any read replaces, also on a file system that is mounted with relatime.
var longAgo = time.Unix(1, 0)

// PrepareToSwitch calls prepare on a tree that holds a commit, and goes by access times to find which of some paths that reads.
// It returns nil if the tree cannot serve twice: setup has left services running or changed tracked files, or the file system keeps no such times.
func (t *Tree) PrepareToSwitch(ctx context.Context, commit git.Hash, paths []string, prepare func() error) (*Prepared, error) {
	root, err := os.OpenRoot(t.Top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	wasRead := func(name string) bool {
		var stat unix.Stat_t
		return unix.Lstat(filepath.Join(t.Top, name), &stat) != nil || stat.Atim.Sec != longAgo.Unix()
	}
	_ = root.Chtimes(".git", longAgo, time.Time{}) // If this fails, so does the same for each path, which then counts as read.
	_, _ = root.ReadFile(".git")
	if !wasRead(".git") {
		return nil, prepare()
	}
	// A path that is missing here would have been found by listing its folder.
	watched := map[string]string{}
	for _, name := range paths {
		watched[name] = name
		for !exists(filepath.Join(t.Top, watched[name])) && watched[name] != "." {
			watched[name] = path.Dir(watched[name])
		}
		_ = root.Chtimes(watched[name], longAgo, time.Time{})
	}
	if err := prepare(); err != nil || t.State.Services || exists(filepath.Join(t.Top, ".gitmodules")) {
		return nil, err
	}
	p := &Prepared{tree: t, commit: commit, unread: map[string]bool{}, made: map[string]bool{}}
	for name, at := range watched {
		p.unread[name] = !wasRead(at)
	}
	if changed, err := t.Run(ctx, "status", "--porcelain", "--untracked-files=no"); changed != "" || err != nil {
		return nil, err
	}
	made, err := t.untracked(ctx)
	for _, name := range made {
		p.made[name] = true
	}
	return p, err
}

// untracked lists what git does not track, ignored or not. A folder that has nothing else is listed whole, with a slash.
func (t *Tree) untracked(ctx context.Context) ([]string, error) {
	out, err := t.Run(ctx, "ls-files", "-z", "--others", "--directory")
	return git.Fields(out), err
}

// Switch removes what commands have left in the tree since setup, and checks a commit out. It reports false if that commit needs a tree of its own.
func (p *Prepared) Switch(ctx context.Context, commit git.Hash) bool {
	t := p.tree
	changes, err := t.Origin.ChangedPaths(ctx, p.commit, commit)
	if err != nil || slices.ContainsFunc(changes, func(c git.Change) bool { return !p.unread[c.Path] }) || t.Recover() != nil {
		return false
	}
	t.fetchFiles(ctx, commit)
	if _, err := t.Network(ctx, "checkout", "--quiet", "--force", "--detach", string(commit), "--"); err != nil {
		return false
	}
	left, err := t.untracked(ctx)
	kept := 0
	for _, name := range left {
		if p.made[name] {
			kept++
		} else {
			err = errors.Join(err, t.files().RemoveAll(strings.TrimSuffix(name, "/")))
		}
	}
	return err == nil && kept == len(p.made)
}
