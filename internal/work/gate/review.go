package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/worktree"
)

// CheckUnchanged refuses the approval of a reviewer that has changed a file of the work. prepared is a snapshot of
// its tree from before it began, since what setup has changed is not its doing. Other files are its own experiments.
func CheckUnchanged(ctx context.Context, tree *worktree.Tree, work, prepared git.Hash) error {
	tried, err := tree.Snapshot(ctx, "Compare")
	if err != nil {
		return err
	}
	byReviewer, reviewerErr := tree.Origin.ChangedPaths(ctx, prepared, tried)
	inWork, err := tree.Origin.ChangedPaths(ctx, work, tried)
	for _, change := range inWork {
		if change.Old != "" && slices.ContainsFunc(byReviewer, func(other git.Change) bool { return other.Path == change.Path }) {
			return job.Fail("the reviewer changed %s before it approved", change.Path)
		}
	}
	return cmp.Or(reviewerErr, err)
}
