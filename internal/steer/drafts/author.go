package drafts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work/change"
)

// Author returns the id of the task that has added or removed a draft's line in the plan's diff. For any other line, it is the last task that changed the file.
// It compares the tasks' own changes and reads no history, so it does not matter how they have landed.
func Author(ctx context.Context, p *project.Project, board *ledger.Board, draft Draft) (string, error) {
	outlines, outlinesErr := change.Outlines(ctx, p, board)
	tasks, err := landedIn(board, draft.Repo)
	if err = cmp.Or(outlinesErr, err); err != nil {
		return "", err
	}
	last := ""
	for _, i := range tasks {
		if !slices.Contains(outlines[i].Paths, draft.Path) {
			continue
		}
		own, err := change.OfTask(ctx, p, board, i)
		if err != nil {
			return "", err
		}
		if changed, err := changesLine(ctx, own, draft); changed || err != nil {
			return own.Task, err
		}
		last = cmp.Or(last, own.Task)
		if at := slices.IndexFunc(own.Files, func(file git.FileChange) bool { return file.Path == draft.Path }); at >= 0 {
			draft.Path = cmp.Or(own.Files[at].OldPath, draft.Path) // Earlier tasks knew a renamed file by its old name.
		}
	}
	if last == "" {
		return "", fmt.Errorf("no task has landed a change to %s", draft.Path)
	}
	return last, nil
}

// landedIn returns the tasks that have landed work in a repository, the latest first.
func landedIn(board *ledger.Board, repo string) (tasks []int, _ error) {
	ended := make([]time.Time, board.Len())
	for i := range ended {
		progress, err := board.Progress(i)
		if err != nil {
			return nil, err
		}
		if board.Task(i).Repo == repo && (progress.Status == plan.Done || len(progress.StandingWork()) > 0) {
			tasks, ended[i] = append(tasks, i), progress.LastAttempt().EndedAt
		}
	}
	slices.SortFunc(tasks, func(a, b int) int { return cmp.Or(ended[b].Compare(ended[a]), b-a) })
	return tasks, nil
}

// changesLine reports whether the draft's line is on one side of a change and not on the other.
func changesLine(ctx context.Context, c change.Change, draft Draft) (bool, error) {
	with, without := c.Tip, c.Base
	if draft.Removed {
		with, without = without, with
	}
	follow := func(from, to git.Hash, at change.Place) (*change.Place, error) {
		follower, err := change.NewFollower(ctx, change.Change{Repo: c.Repo, Base: from, Tip: to})
		if err != nil {
			return nil, err
		}
		return follower.Follow(ctx, at)
	}
	at, err := follow(draft.Commit, with, change.Place{Path: draft.Path, Line: draft.Line})
	if at == nil {
		return false, err
	}
	at, err = follow(with, without, *at)
	return at == nil, err
}
