package brief

import (
	"cmp"
	"context"
	"slices"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// ConflictingTasks returns the finished tasks whose work theirs has and ours lacks, and that have changed one of the files.
func ConflictingTasks(ctx context.Context, repo *git.Repo, board *ledger.Board, ours, theirs git.Hash, files []string) ([]briefing.Dependency, error) {
	incoming, err := repo.Beyond(ctx, []git.Hash{theirs}, []git.Hash{ours})
	if err != nil {
		return nil, err
	}
	var tasks []briefing.Dependency
	for i := 0; i < board.Len() && len(tasks) < maxDependencies; i++ {
		if status := board.Status(i); status != plan.Done && status != plan.PendingMerge { // In a stack, theirs has work that is not merged yet.
			continue
		}
		p, err := board.Progress(i)
		if err != nil {
			return nil, err
		}
		from, to := p.Base, p.Commit
		if p.Landed != nil && p.Landed.From != "" && incoming[p.Landed.Commit] {
			from, to = p.Landed.From, p.Landed.Commit
		}
		if from == "" || !incoming[to] {
			continue
		}
		changes, err := repo.ChangedPaths(ctx, from, to)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(changes, func(c git.Change) bool { return slices.Contains(files, c.Path) }) {
			tasks = append(tasks, briefing.Dependency{ID: p.ID, Summary: cmp.Or(p.Summary, board.Task(i).Label())})
		}
	}
	return tasks, nil
}
