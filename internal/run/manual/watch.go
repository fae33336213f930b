package manual

import (
	"context"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work/machine"
)

// branch is a branch on which people can finish tasks, or take their work out again.
type branch struct {
	repo *repos.Repo
	name string
}

// Watcher finishes the tasks that people have finished through git. It is not safe for concurrent use.
type Watcher struct {
	Env machine.Env
	// PullMerged finishes a task whose offered commit is on its target, and reports whether it has.
	PullMerged func(ctx context.Context, board *ledger.Board, i int) (bool, error)

	// source is the version of the plan that tasks was worked out for.
	source gitstate.Hash
	// tasks has those that each branch can finish, and seen its tip when it was last searched.
	tasks map[branch][]int
	seen  map[branch]git.Hash
	// branches has the default branch before the targets, so that work which both have is said to be there.
	branches []branch
}

// Do searches the branches that have moved, and reports whether that has changed the state.
func (w *Watcher) Do(ctx context.Context, s *schedule.Snapshot) (bool, error) {
	if w.source != s.Board.Adoption.Version() {
		w.watch(ctx, s.Board)
	}
	for _, b := range w.branches {
		tip, err := b.repo.Store.Branch(b.name)
		if err != nil {
			return false, err
		}
		seen, searched := w.seen[b]
		if searched && (tip == seen || b.repo.MovedByBloom(b.name, seen, tip) && seen != "") {
			w.seen[b] = tip
			continue
		}
		search := search{env: w.Env, board: s.Board, branch: b, tip: tip, since: seen, tasks: w.tasks[b]}
		warned, err := search.warnOfLostWork(ctx)
		if err != nil {
			return false, err
		}
		found, err := search.finished(ctx)
		if err != nil {
			return false, err
		}
		changed, settled, err := w.finish(ctx, s.Board, found)
		if settled {
			w.seen[b] = tip
		}
		if changed || warned || err != nil {
			return true, err
		}
	}
	return false, nil
}

func (w *Watcher) watch(ctx context.Context, board *ledger.Board) {
	w.source, w.tasks, w.seen = board.Adoption.Version(), map[branch][]int{}, map[branch]git.Hash{}
	w.branches = nil
	defaults := map[*repos.Repo]string{}
	for i := range board.Len() {
		t := board.Task(i)
		repo, err := w.Env.Project.Repo(ctx, t.Repo)
		if err != nil { // The scheduler says why the task cannot run.
			continue
		}
		if defaults[repo] == "" {
			defaults[repo] = repo.DefaultFor(ctx, &board.Adoption)
		}
		main := defaults[repo]
		for _, name := range slices.Compact([]string{main, t.Target(board.Adoption.ID, main)}) {
			b := branch{repo, name}
			if w.tasks[b] == nil {
				w.branches = append(w.branches, b)
			}
			w.tasks[b] = append(w.tasks[b], i)
		}
	}
}

// finish records each finish. It says whether any was new, and whether none has to be tried again.
func (w *Watcher) finish(ctx context.Context, board *ledger.Board, found []*ledger.FinishByHand) (changed, settled bool, err error) {
	settled = true
	for _, op := range found {
		i, _ := board.Find(op.Task)
		before, err := w.Env.Progress(op.Key)
		switch {
		case err != nil:
			return changed, false, err
		case op.CountedIn(before):
			continue
		case before.Offered() && before.Commit == op.Commit:
			merged, err := w.PullMerged(ctx, board, i)
			if err != nil {
				return changed, false, err
			}
			changed, settled = changed || merged, settled && merged
			continue
		}
		if err := w.Env.State.Do(ctx, op); gitstate.IsRefusal(err) {
			settled = false
			continue
		} else if err != nil {
			return changed, false, err
		}
		if before.Status != plan.Done {
			w.Env.Completed(board.Task(i), before, &ledger.Landed{Target: op.Target, Commit: op.Commit, ByHand: true})
		}
		changed = true
	}
	return changed, settled, nil
}
