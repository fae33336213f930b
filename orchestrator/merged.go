package orchestrator

import (
	"cmp"
	"context"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// mergedBranches finds the tasks whose branches a person has merged into to, among the commits of span.
func (r *runner) mergedBranches(ctx context.Context, board *ledger.Board, to destination, span []string, tasks []int) (finished []*ledger.FinishByHand, err error) {
	heads, err := r.branchHeads(board, to, tasks)
	if err != nil || len(heads) == 0 {
		return nil, err
	}
	arrived, err := to.repo.Commits(ctx, span...)
	if err != nil {
		return nil, err
	}
	var trunk []git.Hash
	var landed map[git.Hash]bool
	for _, h := range heads {
		if !slices.Contains(arrived, h.commit) {
			continue
		}
		if trunk == nil {
			if trunk, err = to.repo.Commits(ctx, append([]string{"--first-parent"}, span...)...); err != nil {
				return nil, err
			}
			if landed, err = landedCommits(ctx, to.repo, append([]string{"--merges"}, span...)); err != nil {
				return nil, err
			}
		}
		// What came with another task's landing is no person's doing.
		if landed[h.commit] && !h.sealed {
			continue
		}
		// A branch that was only made from the target, or brought up to it, has no work of its own.
		if h.sealed || !slices.Contains(trunk, h.commit) || to.repo.CommittedOn(ctx, h.branch, h.commit) {
			finished = append(finished, &ledger.FinishByHand{Key: board.Key(h.task), Target: to.target, Commit: h.commit})
		}
	}
	return finished, nil
}

// branchHead is where an unfinished task's work has got to.
type branchHead struct {
	task   int
	branch string
	commit git.Hash
	sealed bool
}

func (r *runner) branchHeads(board *ledger.Board, to destination, tasks []int) (heads []branchHead, err error) {
	unfinished, results := map[string]int{}, map[git.Hash]bool{}
	for _, i := range tasks {
		t := board.Task(i)
		if t.Branch == "" && (board.Status(i) == plan.Done || board.Status(i) == plan.Todo && !board.Recorded(i)) {
			continue
		}
		p, err := board.Progress(i)
		if err != nil {
			return nil, err
		}
		if p.Status == plan.Done {
			results[p.Commit] = true
			continue
		}
		h := branchHead{task: i, branch: cmp.Or(p.Branch, t.Branch), commit: p.Commit, sealed: p.Commit != ""}
		if unfinished[h.branch]++; h.branch == "" || h.branch == to.target || p.Claim != nil {
			continue
		}
		if h.commit == "" {
			if h.commit, err = to.repo.Tip(h.branch); err != nil {
				return nil, err
			}
		}
		if h.commit == "" { // A branch is often deleted as it is merged.
			work, err := to.repo.Store.Work(board.Key(i).WorkPrefix())
			if h.commit = work[workName(board.Key(i), p.WorkClone)]; err != nil {
				return nil, err
			}
		}
		if h.commit != "" && h.commit != p.Base {
			heads = append(heads, h)
		}
	}
	// On a branch that tasks share, commits belong to the one that has begun.
	return slices.DeleteFunc(heads, func(h branchHead) bool {
		p, _ := board.Progress(h.task)
		return results[h.commit] || unfinished[h.branch] > 1 && p.Branch == ""
	}), nil
}
