package brief

import (
	"cmp"
	"context"
	"fmt"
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

// tasksOf says what each of the tasks that the i-th one waits for was asked, and what it did. The more there are, the less is said of each.
func tasksOf(board *ledger.Board, i int) (lines []string, _ error) {
	const room = 40_000
	each := max(60, min(1000, room/board.Len()/2))
	for need := range board.Needs(i) {
		t := board.Task(need)
		p, err := board.Progress(need)
		if err != nil {
			return nil, err
		}
		line := fmt.Sprintf("%s. Asked: %s Did: %s %s", t.ID, words.Line(cmp.Or(t.Instructions, t.Title), each), words.Line(cmp.Or(p.Summary, "(no summary)"), each), p.Shown().Agreement())
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines, nil
}
