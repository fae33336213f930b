package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/suggest"
)

// Worktree is a checkout of one of the repositories.
type Worktree struct {
	Repo   string `json:"repo"`
	Branch string `json:"branch"`
	Path   string `json:"path"`
}

// Worktrees lists those of one repository, or with "" of all. Tasks' worktrees are among them.
func (r Repos) Worktrees(ctx context.Context, name string) ([]Worktree, error) {
	if name != "" {
		if _, err := r.open(name); err != nil {
			return nil, err
		}
	}
	list := []Worktree{}
	for _, listed := range r.Config.Repos {
		if repo := r.clone(listed.Name); repo != nil && (name == "" || name == listed.Name) {
			for _, checkout := range repo.Checkouts() {
				if exists(checkout.Path) {
					list = append(list, Worktree{listed.Name, checkout.Branch, checkout.Path})
				}
			}
			opened, err := r.Repo(ctx, listed.Name)
			if err != nil {
				return nil, err
			}
			trees, err := taskTrees(ctx, opened)
			if err != nil {
				return nil, err
			}
			for _, tree := range trees {
				list = append(list, Worktree{listed.Name, tree.Branch, tree.Path})
			}
		}
	}
	return list, nil
}

// AddWorktree checks a branch out, unless it is already. A branch that neither the
// clone nor its remote has is made from base, or else from the default branch.
func (r Repos) AddWorktree(ctx context.Context, name, branch, base string) (Worktree, error) {
	repo, err := r.open(name)
	if err != nil {
		return Worktree{}, err
	}
	return r.addWorktree(ctx, repo, name, branch, base)
}

func (r Repos) addWorktree(ctx context.Context, repo *git.Repo, name, branch, base string) (Worktree, error) {
	if err := git.CheckBranchName(branch); err != nil {
		return Worktree{}, fmt.Errorf("git refuses %q as a branch name: %w", branch, err)
	}
	if checkout := repo.CheckoutOf(branch); checkout != nil {
		if !r.isBeside(name, checkout.Path) {
			return Worktree{}, fmt.Errorf("%s is checked out in %s", branch, checkout.Path)
		}
		return Worktree{name, branch, checkout.Path}, nil
	}
	path := filepath.Join(r.folder(name), filepath.FromSlash(branch))
	if entries, _ := os.ReadDir(path); len(entries) > 0 || strings.HasPrefix(branch+"/", name+".git/") {
		return Worktree{}, fmt.Errorf("%s is in the way", path)
	}
	local, localErr := repo.Ref(git.Heads + branch)
	remote, err := repo.Ref(originHeads + branch)
	if err = errors.Join(localErr, err); err != nil {
		return Worktree{}, err
	}
	commit := cmp.Or(local, remote)
	if commit != "" && base != "" {
		return Worktree{}, fmt.Errorf("%s exists, so it cannot start from %s; leave out --base", branch, base)
	}
	if base = cmp.Or(base, defaultBranch(repo)); commit == "" {
		here, hereErr := repo.Resolve(ctx, base+"^{commit}")
		there, thereErr := repo.Resolve(ctx, originHeads+base)
		if commit = cmp.Or(here, there); commit == "" {
			return Worktree{}, cmp.Or(hereErr, thereErr, fmt.Errorf("%s has no branch or commit %q", name, base))
		}
	}
	tree, err := repo.AddWorktree(ctx, path, branch, commit)
	if err == nil && local == "" && remote != "" {
		_, err = repo.Run(ctx, "branch", "--set-upstream-to="+originHeads+branch, branch)
	}
	if err != nil {
		return Worktree{}, err
	}
	if err := tree.UpdateSubmodules(ctx); err != nil {
		r.Warnf("the submodules of %s are not checked out: %v", path, err)
	}
	return Worktree{name, branch, path}, nil
}

// isBeside reports whether a worktree is in the repository's folder, as those made for people are.
func (r Repos) isBeside(name, path string) bool {
	folder, _ := filepath.EvalSymlinks(r.folder(name))
	return strings.HasPrefix(path, cmp.Or(folder, r.folder(name))+string(filepath.Separator))
}

// RemoveWorktree deletes a branch's worktree, if all in it is committed or force is set. The branch stays.
func (r Repos) RemoveWorktree(ctx context.Context, name, branch string, force bool) (Worktree, error) {
	repo, err := r.open(name)
	if err != nil {
		return Worktree{}, err
	}
	var branches []string
	for _, checkout := range repo.Checkouts() {
		if !r.isBeside(name, checkout.Path) {
			continue
		}
		if branches = append(branches, checkout.Branch); checkout.Branch != branch {
			continue
		}
		if !force && !settled(ctx, repo, checkout) {
			return Worktree{}, fmt.Errorf("%s has changes that are not committed; commit them, or throw them away with --force", checkout.Path)
		}
		return Worktree{name, branch, checkout.Path}, r.removeWorktree(ctx, repo, name, checkout.Path)
	}
	return Worktree{}, fmt.Errorf("%s has no worktree of %q%s", name, branch, suggest.Hint(branch, branches))
}

func (r Repos) removeWorktree(ctx context.Context, repo *git.Repo, name, path string) error {
	err := repo.RemoveWorktree(ctx, path)
	for dir := filepath.Dir(path); r.isBeside(name, dir) && os.Remove(dir) == nil; {
		dir = filepath.Dir(dir)
	}
	return err
}

// settled reports whether a worktree is known to hold nothing but commits.
func settled(ctx context.Context, repo *git.Repo, checkout git.Checkout) bool {
	tree := repo.FindWorktree(checkout.Path)
	if tree == nil {
		return !exists(checkout.Path)
	}
	clean, _ := tree.Clean(ctx)
	return clean && !checkout.Rebasing
}
