package git

import (
	"context"
	"strings"
)

// Present returns those of the commits that this clone has, in one call of git.
func (r *Repo) Present(ctx context.Context, commits []Hash) ([]Hash, error) {
	revisions := revisionList(commits, nil)
	if revisions == nil {
		return nil, nil
	}
	out, err := r.Exec(ctx, Call{Args: []string{"rev-list", "--no-walk", "--ignore-missing", "--stdin"}, Stdin: revisions})
	return hashes(strings.ReplaceAll(out, "\n", " ")), err
}
