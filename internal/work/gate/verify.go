package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/worktree"
)

// Verify runs verify for tasks that share it, in a tree that holds only commit and what their `copy` and
// `setup` make. It returns why the commit fails, or nil. An error means that it could not be tried.
func Verify(ctx context.Context, pool *worktree.Pool, repo *repos.Repo, commit git.Hash, tasks []*plan.Task, shell worktree.Shell) (*job.Ending, error) {
	limit := tasks[0].TimeLimit()
	running, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	tree, err := pool.New(running, repo, worktree.Checkout{Commit: commit, Sandbox: shell.Sandbox, Guard: shell.Guard})
	if err != nil {
		return nil, err
	}
	sh, err := pool.NewShell(shell)
	if err != nil {
		return nil, errors.Join(err, pool.Release(tree))
	}
	err = runVerify(running, tree, tasks, sh)
	fullDisk := repo.FullDisk() // Cleaning up would make room, and hide the cause.
	if teardownErr := sh.Close(ctx); teardownErr != nil {
		fmt.Fprintf(shell.Log, "[bloom] %v\n", teardownErr)
	}
	_ = pool.Release(tree) // It holds nothing, and `bloom gc` removes what is left.

	failure, failed := errors.AsType[*worktree.CommandError](err)
	ending, refused := errors.AsType[*job.Ending](err)
	switch {
	case err == nil || ctx.Err() != nil:
		return nil, err
	case fullDisk != "" || failed && strings.Contains(strings.ToLower(failure.Output), "no space left on device"):
		return nil, fmt.Errorf("the disk that holds %s filled up during verify; make room there", cmp.Or(fullDisk, repo.WorktreesDir()))
	case failed && failure.Refusal != nil:
		return job.Block("%v", failure), nil
	case failed:
		ending = job.FailWith(briefing.VerifyFailed, failure.Summary(), failure.Output)
		ending.Reason = failure.Error()
		return ending, nil
	case refused:
		return ending, nil
	case running.Err() != nil:
		return job.FailWith(briefing.VerifyFailed, fmt.Sprintf("verify timed out after %v", limit), ""), nil
	}
	return nil, err
}

func runVerify(ctx context.Context, tree *worktree.Tree, tasks []*plan.Task, sh *worktree.Shell) error {
	var prepared []*plan.Task
	for _, t := range tasks {
		same := func(other *plan.Task) bool {
			return slices.Equal(other.Copy, t.Copy) && slices.Equal(other.Setup, t.Setup) && slices.Equal(other.Teardown, t.Teardown)
		}
		if slices.ContainsFunc(prepared, same) {
			continue
		}
		prepared = append(prepared, t)
		if _, err := tree.Prepare(ctx, t, sh); err != nil { // Its attempt has had the warnings.
			return err
		}
	}
	return sh.Run(ctx, "verify", tasks[0].Verify)
}
