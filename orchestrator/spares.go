package orchestrator

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/system/git"
)

// maxSpares is enough for tasks that follow each other. More would only have to be removed at the end.
const maxSpares = 4

// spares keeps the worktrees of finished tasks for the next ones. Changing the
// files that differ is far quicker than writing and deleting them all.
type spares struct {
	owner    string
	removals sync.WaitGroup

	mu    sync.Mutex
	count int
	idle  map[*repos.Repo][]*git.Worktree
}

// path names a new folder for a worktree that is no task's.
func (s *spares) path(repo *repos.Repo) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	return filepath.Join(repo.SparesDir(), strconv.Itoa(os.Getpid())+"-"+s.owner, strconv.Itoa(s.count))
}

// take returns a worktree at path that is as good as new: on branch, which is moved to commit, or detached if that is "".
func (s *spares) take(ctx context.Context, repo *repos.Repo, path, branch string, commit git.Hash) (*git.Worktree, error) {
	s.mu.Lock()
	var tree *git.Worktree
	if idle := s.idle[repo]; len(idle) > 0 {
		tree, s.idle[repo] = idle[len(idle)-1], idle[:len(idle)-1]
	}
	s.mu.Unlock()
	if tree != nil {
		// It moves last, so that a crash never leaves one task's files at another's path.
		if tree.Switch(ctx, branch, commit) == nil && tree.Sweep(ctx, true) == nil && tree.Move(ctx, path) == nil {
			return tree, nil
		}
		if err := repo.RemoveWorktree(context.WithoutCancel(ctx), tree.Top); err != nil {
			return nil, err
		}
	}
	return repo.AddWorktree(ctx, path, branch, commit)
}

// give takes over a worktree that has nothing but commit in it.
func (s *spares) give(ctx context.Context, repo *repos.Repo, tree *git.Worktree, commit git.Hash) error {
	if !tree.Reusable() {
		return repo.RemoveWorktree(ctx, tree.Top)
	}
	if err := errors.Join(forgetSetup(tree), tree.Move(ctx, s.path(repo))); err != nil {
		return err
	}
	if err := tree.Detach(ctx, commit); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle == nil {
		s.idle = map[*repos.Repo][]*git.Worktree{}
	}
	if len(s.idle[repo]) < maxSpares {
		s.idle[repo] = append(s.idle[repo], tree)
	} else {
		s.discard(context.WithoutCancel(ctx), repo, tree)
	}
	return nil
}

// discard removes a worktree in the background. What it cannot, `bloom gc` does later.
func (s *spares) discard(ctx context.Context, repo *repos.Repo, tree *git.Worktree) {
	s.removals.Go(func() { _ = repo.RemoveWorktree(ctx, tree.Top) })
}

// clear removes the worktrees that are left.
func (s *spares) clear(ctx context.Context) {
	for repo, trees := range s.idle {
		for _, tree := range trees {
			s.discard(ctx, repo, tree)
		}
	}
	s.removals.Wait()
	for repo := range s.idle {
		_ = os.Remove(filepath.Dir(s.path(repo)))
	}
	s.idle = nil
}
