package doctor

import (
	"bytes"
	"cmp"
	"context"
	"os"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/text/words"
)

// history checks what would keep Bloom from making the branches and commits that the tasks need.
func (e *examination) history(ctx context.Context, repo *repos.Repo, tasks []plannedTask) {
	if len(tasks) == 0 {
		return
	}
	main := repo.DefaultBranch(ctx)
	for _, t := range tasks {
		branch := cmp.Or(t.Branch, plan.TaskBranch(t.planID, t.ID))
		if err := cmp.Or(repo.CheckNewBranch(branch), repo.CheckNewBranch(t.Target(t.planID, main))); err != nil {
			e.add("branches", Problem, t.ID+": "+err.Error(), "")
			break
		}
	}
	if err := repo.SigningError(); err != nil {
		e.add("signing", Advice, "your commits are signed, but Bloom's will not be: "+words.Line(err.Error(), 300), "load the key into ssh-agent or gpg-agent before a run")
	}
	if hasOwnPrePush(ctx, repo) {
		e.add("hooks", Advice, "your pre-push hook does not run when Bloom pushes", "put its check in the tasks' verify")
	}
}

// hasOwnPrePush reports whether the repository has a pre-push hook that does more than Bloom's or Git LFS's.
func hasOwnPrePush(ctx context.Context, repo *repos.Repo) bool {
	path, err := repo.Run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks/pre-push")
	if err != nil {
		return false
	}
	script, err := os.ReadFile(path)
	return err == nil && !bytes.Contains(script, []byte("bloom")) && !bytes.Contains(script, []byte("git lfs"))
}
