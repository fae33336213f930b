package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/worktree"
)

// Remove deletes a clone with the worktrees that Bloom made for it, and takes it off
// the list. Without force it refuses if any work exists only there.
func (r Repos) Remove(ctx context.Context, name string, force bool) error {
	if _, err := r.find(name); err != nil {
		return err
	}
	if r.clone(name) != nil {
		repo, err := r.Repo(ctx, name)
		if err != nil {
			return err
		}
		if !force {
			if err := r.checkNothingLost(ctx, repo); err != nil {
				return err
			}
		}
		for _, checkout := range repo.Checkouts() {
			if r.isBeside(name, checkout.Path) || repos.InWorktreesHome(checkout.Path) {
				if err := r.removeWorktree(ctx, repo.Repo, name, checkout.Path); err != nil {
					return err
				}
			}
		}
		if err := errors.Join(git.RemoveAll(repo.WorktreesDir()), os.RemoveAll(repo.CommonDir)); err != nil {
			return err
		}
		if os.Remove(r.folder(name)) != nil {
			r.Warnf("%s stays, as it holds files that Bloom did not make", r.folder(name))
		}
	}
	return r.editConfig(ctx, func(root string) error { return config.RemoveRepo(root, name) })
}

func (r Repos) checkNothingLost(ctx context.Context, repo *repos.Repo) error {
	losses, err := r.runningIn(ctx, repo.Name)
	if err != nil {
		return err
	}
	tips, err := localTips(ctx, repo)
	if err != nil {
		return fmt.Errorf("cannot tell whether all of %s is pushed, so it stays; --force removes it anyway: %w", repo.Name, err)
	}
	for _, checkout := range repo.Checkouts() {
		if !settled(ctx, repo.Repo, checkout) {
			losses = append(losses, checkout.Path+" has changes that are not committed")
		} else if exists(checkout.Path) && !r.isBeside(repo.Name, checkout.Path) && !repos.InWorktreesHome(checkout.Path) {
			losses = append(losses, checkout.Path+" is a worktree of it that Bloom did not make")
		}
		if tree := repo.FindWorktree(checkout.Path); tree != nil && checkout.Branch == "" {
			if tips[checkout.Path], err = tree.Head(ctx); err != nil {
				return err
			}
		}
	}
	trees, err := taskTrees(ctx, repo)
	if err != nil {
		return err
	}
	for _, tree := range trees {
		if tree.Uncommitted {
			losses = append(losses, tree.Path+" has changes that are not committed")
		}
		if tips[tree.Branch] != tree.Head {
			tips[tree.Path] = tree.Head
		}
	}
	for _, where := range slices.Sorted(maps.Keys(tips)) {
		commits, err := repo.Run(ctx, "rev-list", string(tips[where]), "--not", "--remotes="+origin)
		if err != nil {
			return err
		}
		if n := len(strings.Fields(commits)); n > 0 {
			losses = append(losses, where+" has "+words.Count(n, "commit that is", "commits that are")+" not pushed")
		}
	}
	if len(losses) == 0 {
		return nil
	}
	return fmt.Errorf("removing %s would destroy work:\n  %s\nPush it first, or throw it away with --force", repo.Name, strings.Join(losses, "\n  "))
}

// localTips fetches, so that no branch counts as pushed that the remote has since
// lost, and returns whatever holds commits in the clone.
func localTips(ctx context.Context, repo *repos.Repo) (map[string]git.Hash, error) {
	var remoteTags string
	if repo.RemoteURL(ctx, origin) != "" {
		var err error
		remoteTags, err = repo.Network(ctx, "ls-remote", "--tags", origin)
		if err = cmp.Or(err, fetch(ctx, repo.Repo)); err != nil {
			return nil, err
		}
	}
	refs, refsErr := repo.Refs("refs/")
	work, err := repo.Store.Work("")
	tips := map[string]git.Hash{}
	for name, commit := range work {
		tips["the saved work of "+name] = commit
	}
	for ref, hash := range refs {
		if branch, ok := strings.CutPrefix(ref, git.Heads); ok {
			tips["the branch "+branch] = hash
		} else if tag, ok := strings.CutPrefix(ref, "refs/tags/"); ok && !strings.Contains(remoteTags, string(hash)) {
			tips["the tag "+tag] = hash
		} else if ref == "refs/stash" {
			tips["the stash"] = hash
		}
	}
	return tips, cmp.Or(refsErr, err)
}

func (r Repos) runningIn(ctx context.Context, name string) (running []string, err error) {
	plans, err := r.Plans()
	for _, p := range plans {
		board, err := p.Board(ctx)
		if err != nil {
			return nil, err
		}
		for i := range board.Len() {
			if board.Claimed(i) && board.Task(i).Repo == name {
				running = append(running, "the task "+board.TaskID(i)+" is claimed by a runner")
			}
		}
	}
	return running, err
}

// taskTrees returns the work trees of a repository's tasks, which git does not list.
func taskTrees(ctx context.Context, repo *repos.Repo) ([]worktree.Contents, error) {
	paths, err := worktree.Paths(repo)
	if err != nil {
		return nil, err
	}
	var trees []worktree.Contents
	for _, path := range paths {
		tree, err := worktree.Inspect(ctx, repo, path)
		if err != nil {
			return nil, err
		}
		if tree.Head != "" && worktree.SpareOwner(repo, path) == 0 {
			trees = append(trees, tree)
		}
	}
	return trees, nil
}
