package worktree

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/redact"
)

// submodule is an entry of .gitmodules.
type submodule struct{ name, path string }

func submodulesOf(ctx context.Context, repo *git.Repo) ([]submodule, error) {
	if repo.Bare() || !exists(filepath.Join(repo.Top, ".gitmodules")) {
		return nil, nil
	}
	out, err := repo.Run(ctx, "config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	if git.ExitedWith(err, 1) {
		return nil, nil
	}
	var submodules []submodule
	for _, entry := range git.Fields(out) {
		key, path, _ := strings.Cut(entry, "\n")
		name := strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
		if filepath.IsLocal(path) && filepath.IsLocal(name) {
			submodules = append(submodules, submodule{name, filepath.Clean(path)})
		}
	}
	return submodules, err
}

// open returns the submodule's repository in a work tree, or nil if it is not checked out there.
func (s submodule) open(parent *git.Repo) (*git.Repo, error) {
	if parent == nil || parent.Bare() || !exists(filepath.Join(parent.Top, s.path, ".git")) {
		return nil, nil
	}
	return git.Open(filepath.Join(parent.Top, s.path))
}

// openInTree is [submodule.open] for a repository of the tree, whose git commands go through the launcher.
func (t *Tree) openInTree(s submodule, parent *git.Repo) (*git.Repo, error) {
	repo, err := s.open(parent)
	if repo == nil {
		return nil, err
	}
	return t.OpenPrivate(repo.Top, repo.GitDir, gitLauncher{t}), nil
}

// UpdateSubmodules checks out the commits that the index has for the submodules, except
// where the agent has moved one. They are cloned from the user's checkout where it has them.
func (t *Tree) UpdateSubmodules(ctx context.Context) error {
	submodules, err := submodulesOf(ctx, t.Repo)
	if len(submodules) == 0 {
		return err
	}
	var users *git.Repo
	// A CI job's checkout has no submodules because that is the default, not because anybody chose so.
	if source := t.Origin.SourceDir(ctx); source != "" && t.pool.runner.Job == "" {
		if users, err = git.Open(source); err != nil {
			return err
		}
	}
	if t.State.Submodules == nil {
		t.State.Submodules, t.State.Inherited = map[string]git.Hash{}, map[string]git.Hash{}
	}
	for _, s := range submodules {
		before, err := t.submoduleHead(ctx, s)
		if err != nil {
			return err
		}
		if before != "" && before != t.State.Submodules[s.path] {
			continue
		}
		if err := t.updateSubmodule(ctx, t.Repo, users, s); err != nil {
			return fmt.Errorf("submodule %s: %w", s.path, err)
		}
		head, headErr := t.submoduleHead(ctx, s)
		inBase, baseErr := t.Origin.FileID(ctx, t.State.Base, s.path)
		if err := errors.Join(headErr, baseErr); err != nil {
			return err
		}
		t.State.Submodules[s.path], t.State.Inherited[s.path] = head, inBase
	}
	return nil
}

func (t *Tree) submoduleHead(ctx context.Context, s submodule) (git.Hash, error) {
	repo, err := t.openInTree(s, t.Repo)
	if repo == nil {
		return "", err
	}
	return repo.Head(ctx)
}

// updateSubmodule checks out one submodule of parent, and those inside it. users is the user's checkout of parent, or nil.
func (t *Tree) updateSubmodule(ctx context.Context, parent, users *git.Repo, s submodule) error {
	theirs, err := s.open(users)
	if err != nil {
		return err
	}
	if theirs == nil && users != nil && exists(filepath.Join(users.Top, s.path)) {
		return nil // The user has never initialised it, and perhaps cannot.
	}
	if !exists(filepath.Join(parent.Top, s.path)) {
		return nil // .gitmodules names a path that the commit does not have.
	}
	update := []string{"submodule", "update", "--quiet", "--init", "--checkout"}
	if theirs != nil && !exists(filepath.Join(parent.Top, s.path, ".git")) {
		if err := t.cloneSubmodule(ctx, parent, theirs, s); err != nil {
			return err
		}
		update = append(update, "--force") // The clone has no files yet.
	}
	if _, err := parent.Network(ctx, append(update, "--", s.path)...); err != nil {
		return err
	}
	repo, err := t.openInTree(s, parent)
	if repo == nil {
		return err
	}
	inner, err := submodulesOf(ctx, repo)
	for _, s := range inner {
		if err == nil {
			err = t.updateSubmodule(ctx, repo, theirs, s)
		}
	}
	return err
}

// cloneSubmodule borrows the objects of the user's copy, and points the clone to where that came from.
func (t *Tree) cloneSubmodule(ctx context.Context, parent, theirs *git.Repo, s submodule) error {
	top, gitDir := filepath.Join(parent.Top, s.path), filepath.Join(parent.GitDir, "modules", s.name)
	dir := t.gitFiles()
	if strings.HasPrefix(gitDir, t.Top+"/") { // A submodule that was cloned by hand has its git directory among the files.
		dir = t.files()
	}
	name, err := filepath.Rel(string(dir), gitDir)
	if err = errors.Join(err, dir.RemoveAll(name), dir.MkdirAll(filepath.Dir(name))); err != nil {
		return err
	}
	clone := git.Call{
		Args: []string{"-c", "protocol.file.allow=always", "clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", "--separate-git-dir", gitDir, "--", theirs.CommonDir, top},
	}
	if _, err := t.Origin.OpenPrivate("", parent.GitDir, gitLauncher{t}).Exec(ctx, clone); err != nil {
		return err
	}
	repo := t.OpenPrivate(top, gitDir, gitLauncher{t})
	// The remote-tracking branches say which commits are published, so they must be the user's and not their local branches.
	published := []string{"-c", "protocol.file.allow=always", "fetch", "--quiet", "--prune", "--", theirs.CommonDir, "+refs/remotes/" + theirs.Origin() + "/*:refs/remotes/origin/*"}
	if _, err := repo.Run(ctx, published...); err != nil {
		return err
	}
	url := theirs.RemoteURL(ctx, theirs.Origin())
	if url == "" {
		return nil
	}
	if t.State.Sandboxed() {
		url = redact.WithoutLogin(url)
	}
	_, err = repo.Run(ctx, "remote", "set-url", "origin", url)
	return err
}

// unpublished reports whether a submodule's commit exists nowhere but in this tree.
func (t *Tree) unpublished(ctx context.Context, s submodule) (bool, error) {
	repo, err := t.openInTree(s, t.Repo)
	if repo == nil {
		return false, err
	}
	known, err := t.Origin.FileID(ctx, t.State.Base, s.path)
	if err != nil {
		return false, err
	}
	args := []string{"-1", "HEAD", "--not", "--remotes", "--tags"}
	if known != "" {
		args = append(args, string(known))
	}
	commits, err := repo.Commits(ctx, args...)
	return len(commits) > 0, err
}
