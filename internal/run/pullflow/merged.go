package pullflow

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sort"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work"
)

// FinishIfMerged finishes the i-th task of a board if its offered commit is on its target, which takes no forge to see.
func (f *Flow) FinishIfMerged(ctx context.Context, board *ledger.Board, i int) (bool, error) {
	task, err := f.Env.Work(ctx, board, i)
	if err != nil {
		return false, err
	}
	p, err := f.Env.Progress(task.Key)
	if err != nil {
		return false, err
	}
	tip, err := task.Repo.Store.Branch(task.Target)
	if err != nil {
		return false, err
	}
	merge, err := task.Repo.Arrival(ctx, tip, p.Commit)
	if err != nil || merge == "" {
		return false, err
	}
	err = f.Pull(task).finish(ctx, p, p.Commit, ledger.Landed{Target: task.Target, Commit: merge})
	if gitstate.IsRefusal(err) {
		return false, nil
	}
	return err == nil, err
}

// finishOrBlock finishes a task whose pull request somebody has merged at head, unless they have taken the merge out again.
// named is the commit that the forge gives for the merge, if it gives one.
func (pr *Pull) finishOrBlock(ctx context.Context, p *ledger.Progress, head, named git.Hash) error {
	landed, err := pr.landedAt(ctx, p, head, named)
	switch {
	case err != nil:
		return err
	case landed.Commit != "":
		return pr.finish(ctx, p, head, landed)
	}
	reason := p.PullRequest.URL + " was merged, but " + pr.task.Target + " no longer has its changes; " + pr.task.Command("reset") + " offers them again"
	return pr.block(ctx, &ledger.EndPull{Key: pr.task.Key, Number: p.PullNumber(), Undone: reason})
}

// landedAt fetches the target, and says which of its commits brought in head. That commit is empty if the target lacks head's changes.
func (pr *Pull) landedAt(ctx context.Context, p *ledger.Progress, head, named git.Hash) (landed ledger.Landed, err error) {
	task := pr.task
	tip, err := task.FetchTip(ctx, task.Target)
	if err != nil {
		return landed, err
	}
	has, err := task.Repo.Has(ctx, head)
	if err == nil && !has { // People have added to it, and its branch may have gone.
		err = work.FetchPullHead(ctx, task.Repo, p.PullNumber())
	}
	if err != nil {
		return landed, err
	}
	landed.Target = task.Target
	if landed.Commit, err = pr.findMerge(ctx, tip, head, named); landed.Commit == "" || err != nil {
		return landed, err
	}
	whole, err := task.Repo.Contains(ctx, landed.Commit, head)
	landed.Squashed = !whole
	return landed, err
}

// findMerge believes the forge only if the target has the commit that it names, since people reword merges and force-push them.
func (pr *Pull) findMerge(ctx context.Context, tip, head, named git.Hash) (git.Hash, error) {
	repo := pr.task.Repo
	if tip == "" { // The target has been deleted since, as when it was merged in its turn.
		tip = named
	}
	if has, err := repo.Has(ctx, tip); !has {
		return "", err
	}
	if there, err := repo.Contains(ctx, tip, named); there || err != nil {
		return named, err
	}
	if arrival, err := repo.Arrival(ctx, tip, head); arrival != "" || err != nil {
		return arrival, err
	}
	fork, err := repo.MergeBase(ctx, tip, head)
	if err != nil {
		return "", err
	}
	commits, err := repo.Commits(ctx, "--first-parent", "--reverse", string(tip), "^"+string(fork))
	first := sort.Search(len(commits), func(i int) bool {
		lacks, lacksErr := work.Lacks(ctx, repo, commits[i], work.Work{Base: fork, Tip: head})
		if lacksErr != nil {
			err = lacksErr
		}
		return !lacks
	})
	if first == len(commits) || err != nil {
		return "", err
	}
	return commits[first], nil
}

// finish records that head has landed.
func (pr *Pull) finish(ctx context.Context, p *ledger.Progress, head git.Hash, landed ledger.Landed) error {
	task := pr.task
	change, err := pr.mergeRecord(ctx, p, head, &gitstate.AddNote{Commit: landed.Commit})
	if err != nil {
		return err
	}
	end := &ledger.EndPull{Key: task.Key, Number: p.PullNumber(), Head: head, Landed: &landed}
	if end.Base, err = pr.baseOf(ctx, p, head, landed); err != nil {
		return err
	}
	if task.Repo.Store == pr.env.State {
		change.Ops = append(change.Ops, end)
		err = task.Repo.Store.Commit(ctx, change)
	} else if err = task.Repo.Store.Commit(ctx, change); err == nil {
		err = pr.env.Commit(ctx, end)
	}
	if err != nil {
		return err
	}
	pr.deleteBranch(ctx, p, head)
	pr.env.Completed(task.Def, p, &landed)
	left, err := task.Repo.Store.Work(task.Key.WorkPrefix())
	if len(left) == 0 && (p.Claim == nil || p.Commit != "") || err != nil {
		return err
	}
	return pr.env.Warn(ctx, task.Key, "pull request", "the pull request of "+p.ID+" was merged without some of its agent's commits, which are kept; `bloom gc` lists them")
}

// mergeRecord is what a merge at head changes in the repository: it adds the note, and drops the work refs that are now needless.
func (pr *Pull) mergeRecord(ctx context.Context, p *ledger.Progress, head git.Hash, note *gitstate.AddNote) (gitstate.Change, error) {
	note.Text = land.Note(pr.task.Key, pr.task.Def, p)
	if p.PullNumber() != 0 {
		note.Text += "Pull-Request: " + p.PullRequest.URL + "\n"
	}
	change := gitstate.Change{Ops: []gitstate.Op{note}, DropWork: map[string]git.Hash{}}
	if has, err := pr.task.Repo.Has(ctx, head); !has {
		return change, err
	}
	merged, err := pr.task.NeedlessWork(ctx, p, head)
	if err != nil {
		return change, err
	}
	replaced, err := pr.replacedWork(ctx, p, head)
	maps.Copy(change.DropWork, merged)
	maps.Copy(change.DropWork, replaced)
	return change, err
}

// replacedWork returns the work refs of what Bloom had pushed, if people have put head in its place. That work stays in this clone.
func (pr *Pull) replacedWork(ctx context.Context, p *ledger.Progress, head git.Hash) (map[string]git.Hash, error) {
	task, pushed := pr.task, p.PullRequest.Pushed
	if has, err := task.Repo.Has(ctx, pushed); !has {
		return nil, err
	}
	kept, keptErr := task.Repo.Contains(ctx, head, pushed)
	ahead, aheadErr := task.Repo.Contains(ctx, pushed, head)
	tip, tipErr := task.RemoteTip(task.Branch)
	pushedAfterMerge := ahead && tip != head
	if err := errors.Join(keptErr, aheadErr, tipErr); err != nil || kept || pushedAfterMerge {
		return nil, err
	}
	if _, err := task.KeepPrivately(ctx, pushed); err != nil {
		return nil, err
	}
	return task.NeedlessWork(ctx, p, pushed)
}

// baseOf returns where the task's own change begins in a head that people may have rebased or brought up to date. It is "" if that has not moved.
func (pr *Pull) baseOf(ctx context.Context, p *ledger.Progress, head git.Hash, landed ledger.Landed) (git.Hash, error) {
	repo := pr.task.Repo
	if has, err := repo.Has(ctx, head); !has || head == p.Commit {
		return "", err
	}
	if head == landed.Commit {
		return pr.baseAfterFastForward(ctx, p, head)
	}
	before, err := repo.Resolve(ctx, string(landed.Commit)+"^")
	if err != nil {
		return "", err
	}
	shared, err := repo.MergeBase(ctx, before, head)
	if err != nil {
		return "", err
	}
	if kept, err := repo.Contains(ctx, head, p.Base); !kept {
		return shared, err
	}
	if stillBeneath, err := repo.Contains(ctx, p.Base, shared); stillBeneath || err != nil {
		return "", err
	}
	return shared, nil
}

// baseAfterFastForward finds the task's first commit by its author, date and message, which a rebase keeps.
// A target that was fast-forwarded has no merge to show where the pull request began.
func (pr *Pull) baseAfterFastForward(ctx context.Context, p *ledger.Progress, head git.Hash) (git.Hash, error) {
	repo, base := pr.task.Repo, []git.Hash{p.Base}
	if has, err := repo.Has(ctx, p.PullRequest.Pushed); !has {
		return "", err
	}
	own, err := repo.Log(ctx, []git.Hash{p.PullRequest.Pushed}, base)
	if err != nil {
		return "", err
	}
	merged, err := repo.Log(ctx, []git.Hash{head}, base)
	for _, c := range slices.Backward(merged) {
		if len(c.Parents) == 1 && slices.ContainsFunc(own, func(o git.Commit) bool { return o.Author == c.Author && o.Message == c.Message }) {
			return c.Parents[0], nil
		}
	}
	return "", err
}

// deleteBranch honours auto_cleanup_merged for a branch that is still as it was merged.
func (pr *Pull) deleteBranch(ctx context.Context, p *ledger.Progress, head git.Hash) {
	task := pr.task
	disposable, err := task.Disposable(ctx, p)
	if disposable {
		err = pr.releaseBranch(ctx)
	}
	if err != nil {
		pr.env.Events.Warn(p.ID, "after landing: "+err.Error())
		return
	}
	pr.deleteBase(ctx, p.PullRequest.On)
	// The push fails, harmlessly, if the forge has deleted the branch or somebody has added to it.
	if disposable && task.Repo.Push(ctx, task.Repo.Origin(), git.RefUpdate{Name: git.Heads + task.Branch, Old: head}) == nil {
		pr.env.Events(event.Event{Type: event.GitCleanup, Task: p.ID, Branch: task.Branch})
	}
}
