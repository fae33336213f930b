package orchestrator

import (
	"context"
	"fmt"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// mergeRecord is what a pull request that is merged at head changes in its repository: the note, and the refs that are now needless.
func mergeRecord(ctx context.Context, rt route, board *ledger.Board, t *plan.Task, p *ledger.Progress, head git.Hash, note *gitstate.AddNote) (gitstate.Change, error) {
	key := ledger.Key{Plan: board.Adoption.ID, Task: t.ID}
	note.Text = landingNote(key, t, p)
	if p.PullNumber() != 0 {
		note.Text += "Pull-Request: " + p.PullRequest.URL + "\n"
	}
	change := gitstate.Change{Ops: []gitstate.Op{note}, DropWork: map[string]git.Hash{}}
	if !rt.repo.Has(ctx, head) {
		return change, nil
	}
	work, err := rt.repo.Store.Work(key.WorkPrefix())
	for name, commit := range work {
		if reviewed, _ := rt.repo.Contains(ctx, head, commit); reviewed {
			change.DropWork[name] = commit
		}
	}
	return change, err
}

// dropMergedBranch honours auto_cleanup_merged for a branch that is still as it was merged.
func (r *runner) dropMergedBranch(ctx context.Context, rt route, board *ledger.Board, t *plan.Task, p *ledger.Progress, head git.Hash) {
	if !board.Git.AutoCleanupMerged || !rt.derived && (!p.MadeBranch || stillNeeded(board, t, rt.branch)) {
		return
	}
	// This fails, harmlessly, where the forge has deleted it or somebody has added to it.
	if rt.repo.Push(ctx, rt.repo.Origin(), git.RefUpdate{Name: git.Heads + rt.branch, Old: head}) == nil {
		r.emit(Event{Type: GitCleanup, Task: t.ID, Branch: rt.branch})
	}
}

// landedAt describes a merge that a forge has made, after fetching it for dependents to build on.
func landedAt(ctx context.Context, rt route, p *ledger.Progress, head, merge git.Hash) (ledger.Landed, error) {
	if !rt.repo.Has(ctx, merge) {
		if _, err := fetchTip(ctx, rt.repo, rt.target); err != nil {
			return ledger.Landed{}, err
		}
	}
	if !rt.repo.Has(ctx, merge) {
		return ledger.Landed{}, fmt.Errorf("the pull request of %s was merged as %s, which %s does not have", p.ID, merge.Short(), rt.target)
	}
	if !rt.repo.Has(ctx, head) && p.PullNumber() != 0 { // People have added to it, and its branch may have gone.
		_ = rt.repo.Fetch(ctx, rt.repo.Origin(), fmt.Sprintf("refs/pull/%d/head", p.PullNumber()))
	}
	whole, err := rt.repo.Contains(ctx, merge, head)
	return ledger.Landed{Target: rt.target, Commit: merge, Squashed: !whole}, err
}

// finishPull finishes a task whose pull request somebody has merged at head.
func (r *runner) finishPull(ctx context.Context, rt route, board *ledger.Board, t *plan.Task, p *ledger.Progress, head, merge git.Hash) (*ledger.Landed, error) {
	landed, err := landedAt(ctx, rt, p, head, merge)
	if err != nil {
		return nil, err
	}
	change, err := mergeRecord(ctx, rt, board, t, p, head, &gitstate.AddNote{Commit: merge})
	if err != nil {
		return nil, err
	}
	end := &ledger.EndPull{Key: ledger.Key{Plan: board.Adoption.ID, Task: t.ID}, Number: p.PullNumber(), Head: head, Landed: &landed}
	if rt.repo.Store == r.project.Store() {
		change.Ops = append(change.Ops, end)
		err = rt.repo.Store.Commit(ctx, change)
	} else if err = rt.repo.Store.Commit(ctx, change); err == nil {
		err = r.commit(ctx, end)
	}
	if err != nil {
		return nil, err
	}
	if whole, _ := rt.repo.Contains(ctx, head, p.Commit); !whole {
		r.project.Warnf("the pull request of %s was merged without some of its agent's commits, which are kept; `bloom gc` lists them", t.ID)
	}
	r.dropMergedBranch(ctx, rt, board, t, p, head)
	return &landed, nil
}

// noticeMerge finishes a task whose offered commit is on its target, which takes no forge to see.
func (r *runner) noticeMerge(ctx context.Context, board *ledger.Board, task string, p *ledger.Progress) (bool, error) {
	i, _ := board.Find(task)
	rt, err := routeOf(ctx, r.project, board.Key(i), board.Task(i), p)
	if err != nil {
		return false, err
	}
	tip, err := rt.repo.Store.Branch(rt.target)
	if err != nil {
		return false, err
	}
	merge, err := rt.repo.Arrival(ctx, tip, p.Commit)
	if err != nil || merge == "" {
		return false, err
	}
	landed, err := r.finishPull(ctx, rt, board, board.Task(i), p, p.Commit, merge)
	if gitstate.IsRefusal(err) {
		return false, nil
	} else if err == nil {
		r.completed(board.Task(i), p, landed)
	}
	return err == nil, err
}
