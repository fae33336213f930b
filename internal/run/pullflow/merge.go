package pullflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/run/event"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/run/work"
	"github.com/bloom/action/internal/state/landing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

// mergeTries gives a forge some seconds to work out that a pull request can be merged.
const mergeTries = 4

// Merge returns the delivery in which the forge merges the head whose checks have passed.
func (pr *Pull) Merge(ctx context.Context, c *mergequeue.Candidate) (landing.Delivery, error) {
	forge, err := pr.flow.forge(ctx, pr.task.Repo)
	if err != nil {
		return landing.Delivery{}, err
	}
	p, head := c.Progress, c.Approved
	finish, note := &ledger.Finish{Holder: c.Holder, Commit: p.Commit, Head: head}, &gitstate.AddNote{}
	delivery := landing.Delivery{Finishes: []*ledger.Finish{finish}, Move: func() (err error) {
		if note.Commit, err = pr.askToMerge(ctx, forge, p, head); err == nil {
			finish.Landed, err = pr.landedAt(ctx, p, head, note.Commit)
		}
		return err
	}}
	delivery.Change, err = pr.mergeRecord(ctx, p, head, note)
	return delivery, err
}

// askToMerge has the forge merge. Git has found no conflict, so a refusal is a rule, or a forge that is still checking.
func (pr *Pull) askToMerge(ctx context.Context, forge prs.Forge, p *ledger.Progress, head git.Hash) (git.Hash, error) {
	pull := p.PullRequest
	_, body, _ := strings.Cut(p.Summary, "\n")
	options := prs.MergeOptions{
		Method:  prs.MergeMethod(pr.task.Def.Land),
		Title:   fmt.Sprintf("%s (#%d)", words.Line(pr.title(p), 100), pull.Number),
		Message: strings.TrimSpace(body + "\n\n" + pr.task.Key.Trailer()),
	}
	for try := 0; ; try++ {
		commit, err := forge.Merge(ctx, pull.Number, string(head), options)
		refused := errors.Is(err, prs.ErrNotMergeable)
		if errors.Is(err, prs.ErrHeadMoved) || refused && try == mergeTries-1 {
			return "", &mergequeue.Parked{Reason: pull.URL + " is not merged: " + words.Line(err.Error(), 300)}
		} else if !refused {
			return git.Hash(commit), err
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second << try):
		}
	}
}

// Merged tidies up after [Pull.Merge].
func (pr *Pull) Merged(ctx context.Context, c *mergequeue.Candidate) {
	pr.deleteBranch(ctx, c.Progress, c.Approved)
}

// mergeRecord is what a merge at head changes in the repository: it adds the note, and drops the work refs that are now needless.
func (pr *Pull) mergeRecord(ctx context.Context, p *ledger.Progress, head git.Hash, note *gitstate.AddNote) (gitstate.Change, error) {
	note.Text = mergequeue.Note(pr.task.Key, pr.task.Def, p)
	if p.PullNumber() != 0 {
		note.Text += "Pull-Request: " + p.PullRequest.URL + "\n"
	}
	change := gitstate.Change{Ops: []gitstate.Op{note}}
	has, err := pr.task.Repo.Has(ctx, head)
	if has {
		change.DropWork, err = pr.task.NeedlessWork(ctx, p, head)
	}
	return change, err
}

// deleteBranch honours auto_cleanup_merged for a branch that is still as it was merged.
func (pr *Pull) deleteBranch(ctx context.Context, p *ledger.Progress, head git.Hash) {
	task := pr.task
	disposable, err := task.Disposable(ctx, p)
	if err != nil {
		pr.env.Events.Warn(p.ID, "after landing: "+err.Error())
	}
	// The push fails, harmlessly, if the forge has deleted the branch or somebody has added to it.
	if disposable && task.Repo.Push(ctx, task.Repo.Origin(), git.RefUpdate{Name: git.Heads + task.Branch, Old: head}) == nil {
		pr.env.Events(event.Event{Type: event.GitCleanup, Task: p.ID, Branch: task.Branch})
	}
}

// landedAt describes a merge that a forge has made, after fetching it for dependents to build on.
func (pr *Pull) landedAt(ctx context.Context, p *ledger.Progress, head, merge git.Hash) (ledger.Landed, error) {
	task := pr.task
	landed := ledger.Landed{Target: task.Target, Commit: merge}
	has, err := pr.fetchUnlessHere(ctx, merge, func() error {
		_, err := task.FetchTip(ctx, task.Target)
		return err
	})
	if !has {
		return landed, cmp.Or(err, fmt.Errorf("the pull request of %s was merged as %s, which %s does not have", p.ID, merge.Short(), task.Target))
	}
	// People may have added to it, and its branch may have gone.
	if _, err := pr.fetchUnlessHere(ctx, head, func() error { return work.FetchPullHead(ctx, task.Repo, p.PullNumber()) }); err != nil {
		return landed, err
	}
	whole, err := task.Repo.Contains(ctx, merge, head)
	landed.Squashed = !whole
	return landed, err
}

// fetchUnlessHere reports whether this clone has a commit, after calling fetch if it did not.
func (pr *Pull) fetchUnlessHere(ctx context.Context, commit git.Hash, fetch func() error) (bool, error) {
	if has, err := pr.task.Repo.Has(ctx, commit); has || err != nil {
		return has, err
	}
	if err := fetch(); err != nil {
		return false, err
	}
	return pr.task.Repo.Has(ctx, commit)
}

// finish finishes a task whose pull request somebody has merged at head.
func (pr *Pull) finish(ctx context.Context, p *ledger.Progress, head, merge git.Hash) error {
	task := pr.task
	landed, err := pr.landedAt(ctx, p, head, merge)
	if err != nil {
		return err
	}
	change, err := pr.mergeRecord(ctx, p, head, &gitstate.AddNote{Commit: merge})
	if err != nil {
		return err
	}
	end := &ledger.EndPull{Key: task.Key, Number: p.PullNumber(), Head: head, Landed: &landed}
	if end.Base, err = pr.baseOf(ctx, p, head, merge); err != nil {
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
	if whole, err := task.Repo.Contains(ctx, head, p.Commit); whole || err != nil {
		return err
	}
	return pr.env.Warn(ctx, task.Key, "pull request", "the pull request of "+p.ID+" was merged without some of its agent's commits, which are kept; `bloom gc` lists them")
}

// baseOf returns where the task's own change begins in a head that people may have rebased or brought up to date.
func (pr *Pull) baseOf(ctx context.Context, p *ledger.Progress, head, merge git.Hash) (git.Hash, error) {
	repo := pr.task.Repo
	if has, err := repo.Has(ctx, head); !has || head == p.Commit || head == merge {
		return "", err
	}
	before, err := repo.Resolve(ctx, string(merge)+"^")
	if err != nil {
		return "", err
	}
	shared, err := repo.MergeBase(ctx, before, head)
	if err != nil {
		return "", err
	}
	if stillBeneath, err := repo.Contains(ctx, p.WorkBase(), shared); stillBeneath || err != nil {
		return "", err
	}
	return shared, nil
}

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
	err = f.Pull(task).finish(ctx, p, p.Commit, merge)
	if gitstate.IsRefusal(err) {
		return false, nil
	}
	return err == nil, err
}
