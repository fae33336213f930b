package target

import (
	"context"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/system/git"
)

// FirstParents returns the commits by which a branch has come to tip since it had all of the commit since, newest first.
func FirstParents(ctx context.Context, repo *repos.Repo, tip, since git.Hash) ([]git.Commit, error) {
	all, err := repo.Log(ctx, []git.Hash{tip}, []git.Hash{since})
	var line []git.Commit
	for _, c := range all { // Children come before their parents.
		if c.Hash == tip && len(c.Parents) > 0 {
			line, tip = append(line, c), c.Parents[0]
		}
	}
	return line, err
}
