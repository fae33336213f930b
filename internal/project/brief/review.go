package brief

import (
	"context"
	"strings"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// Tests returns what a reviewer is told of the runs on the old tests and the old code, or nil if there were none.
func Tests(e *ledger.Evidence) *briefing.Tests {
	if e == nil || e.OldTests == "" && e.NewTests == "" {
		return nil
	}
	return &briefing.Tests{Changed: e.ChangedTests, Failure: e.Failure, Proved: e.NewTests == ledger.Fail, PassOnOldCode: e.NewTests == ledger.Pass}
}

// AddDiff gives a review up to limit bytes of a change. The changed tests come first, so that they are not lost when a long diff is cut.
func AddDiff(ctx context.Context, repo *git.Repo, review *briefing.Review, change ledger.Work, limit int) error {
	if tests := review.Tests; tests != nil && len(tests.Changed) > 0 {
		const mostPaths = 500
		changed, err := repo.Diff(ctx, change.Base, change.Tip, append([]string{"--patch", "--"}, tests.Changed[:min(len(tests.Changed), mostPaths)]...)...)
		if err != nil {
			return err
		}
		tests.Diff = words.WithoutMiddle(changed, limit/2)
		limit = max(0, limit-len(tests.Diff))
	}
	diff, err := repo.Diff(ctx, change.Base, change.Tip, "--stat", "--patch")
	review.Base, review.Diff, review.Cut = string(change.Base), strings.ToValidUTF8(diff[:min(len(diff), limit)], ""), len(diff) > limit
	return err
}
