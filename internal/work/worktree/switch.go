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
	// unread has the files and folders that setup did not look at, and made what it left in the tree.
	unread, made map[string]bool
}

// longAgo is an access time that any read replaces, also on a file system that is mounted with relatime.
var longAgo = time.Unix(1, 0)

// wasRead reports whether a file has been read, replaced or removed since its access time was set to longAgo.
func wasRead(file string) bool {
	var stat unix.Stat_t
	return unix.Lstat(file, &stat) != nil || stat.Atim.Sec != longAgo.Unix()
}

// commitSources are the files of a git directory through which git learns a commit's paths, content or name.
// A command that only installs hooks, as `npm ci` often does, reads none of them.
var commitSources = []string{"index", "objects/info/alternates", "packed-refs"}

// watchGit runs commands of the user's, and notes whether they ask git about the commit.
// Git answers without opening the tree's files, so their access times do not show that.
func (t *Tree) watchGit(run func() error) error {
	_ = t.gitFiles().Do(func(root *os.Root) error {
		for _, name := range commitSources {
			_ = root.Chtimes(name, longAgo, time.Time{}) // If this fails, the file counts as read.
		}
		return nil
	})
	err := run()
	t.askedGit = t.askedGit || slices.ContainsFunc(commitSources, func(name string) bool { return wasRead(t.gitFile(name)) })
	return err
}

// PrepareToSwitch calls prepare on a tree that holds a commit, and goes by access times to find which of some paths that reads.
// It returns nil if the tree cannot serve twice: setup has asked git about the commit, left services running
// or changed tracked files, or the file system keeps no such times.
func (t *Tree) PrepareToSwitch(ctx context.Context, commit git.Hash, paths []string, prepare func() error) (*Prepared, error) {
	root, err := os.OpenRoot(t.Top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	_ = root.Chtimes(".git", longAgo, time.Time{}) // If this fails, so does the same for each path, which then counts as read.
	_, _ = root.ReadFile(".git")
	if !wasRead(filepath.Join(t.Top, ".git")) {
		return nil, prepare()
	}
	// A path that is missing here would have been found by listing its folder.
	watched := map[string]string{}
	for _, file := range paths {
		for _, name := range []string{file, path.Dir(file)} {
			watched[name] = name
			for !exists(filepath.Join(t.Top, watched[name])) && watched[name] != "." {
				watched[name] = path.Dir(watched[name])
			}
			_ = root.Chtimes(watched[name], longAgo, time.Time{})
		}
	}
	if err := prepare(); err != nil || t.askedGit || t.State.Services || exists(filepath.Join(t.Top, ".gitmodules")) {
		return nil, err
	}
	p := &Prepared{tree: t, commit: commit, unread: map[string]bool{}, made: map[string]bool{}}
	for name, at := range watched {
		p.unread[name] = !wasRead(filepath.Join(t.Top, at))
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
	// A setup that has listed a folder knows of a file that is about to go, even if it has not opened that.
	seen := func(c git.Change) bool { return !p.unread[c.Path] || c.New == "" && !p.unread[path.Dir(c.Path)] }
	if err != nil || slices.ContainsFunc(changes, seen) || t.Recover() != nil {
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
