package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/prs"
)

// thread returns the record of a task's pull request, or with no task of the plan's issue.
func (l *look) thread(task string, number int) *ledger.Thread {
	key := ledger.ThreadKey{Plan: l.board.Adoption.ID, Task: task, Number: number}
	for _, t := range l.threads {
		if t.ThreadKey == key {
			return t
		}
	}
	return &ledger.Thread{ThreadKey: key}
}

// errNotYet puts a question off until its place is known.
var errNotYet = errors.New("not yet")

// post puts a question where people will see it.
func (l *look) post(ctx context.Context, q *ledger.Question) error {
	if slices.Contains(l.putOff, q.Task) { // A task's questions appear in the order of their asking.
		return nil
	}
	forge, key, err := l.placeFor(ctx, q)
	if errors.Is(err, errNotYet) || noForge(err) && !l.usesIssue() {
		l.putOff = append(l.putOff, q.Task)
		return nil
	} else if err != nil {
		return err
	}
	comment, err := forge.Post(ctx, key.Number, "question "+q.ID, questionComment(q))
	if err != nil {
		return err
	}
	l.inform(q.Task, "posted "+q.ID+" at "+comment.URL)
	return l.project.Store().Do(ctx, &ledger.EditThread{ThreadKey: key, Post: &ledger.Posting{Question: q.ID, Comment: comment.ID}})
}

// placeFor returns the pull request of a question's task, if one is to be had, and else the plan's issue.
func (l *look) placeFor(ctx context.Context, q *ledger.Question) (prs.Forge, ledger.ThreadKey, error) {
	key := ledger.ThreadKey{Plan: l.board.Adoption.ID}
	if i, found := l.board.Find(q.Task); found && l.board.Task(i).OpenPR && l.board.Status(i) != plan.Done {
		v, err := l.newVisit(ctx, i)
		if err != nil {
			return nil, key, err
		}
		if key.Number, err = v.pullForQuestion(ctx, q); key.Number != 0 || err != nil {
			key.Task = q.Task
			return v.host, key, err
		}
	}
	if !l.usesIssue() {
		return nil, key, errNotYet
	}
	forge, err := l.forgeOf(ctx, l.project.Home)
	if err != nil {
		return nil, key, err
	}
	// A person may have closed the one that is known.
	issue, err := forge.EnsureIssue(ctx, "plan "+key.Plan, "Questions about "+cmp.Or(l.board.Title, "the plan in "+l.board.Adoption.File), issueBody(l.board))
	if err != nil {
		return nil, key, err
	}
	l.issue = l.thread("", issue.Number)
	return forge, l.issue.ThreadKey, nil
}

// pullForQuestion returns the number of the task's pull request, which it opens as a draft of the work so far. With no work it is 0.
func (v *visit) pullForQuestion(ctx context.Context, q *ledger.Question) (int, error) {
	p := v.progress
	switch {
	case p.PullNumber() != 0 && !p.PullRequest.Closed:
		return p.PullNumber(), nil
	case p.Claim != nil && time.Since(q.AskedAt) < 2*v.forgePoll(): // Most agents stop once they have asked.
		return 0, errNotYet
	case p.Claim != nil || p.Branch == "":
		return 0, nil
	}
	work, err := v.repo.Store.Work(v.key.WorkPrefix())
	commit := work[workName(v.key, p.WorkClone)]
	if err != nil || commit == "" || commit == p.Base || v.repo.RemoteURL(ctx, v.repo.Origin()) == "" {
		return 0, err
	}
	pull, err := prs.PullRequest{}, v.pushForReview(ctx, v.route, q.Task, commit)
	if err == nil {
		pull, err = v.openPull(ctx, v.route, v.key, v.task, p)
	}
	if errors.Is(err, prs.ErrUnreachable) || ctx.Err() != nil {
		return 0, err
	} else if err != nil { // The question matters more than its place.
		v.project.Warnf("%s has no draft pull request for its question: %s", q.Task, v.project.Redact(err.Error()))
		return 0, nil
	}
	return pull.Number, v.project.Store().Do(ctx, &ledger.OpenPull{Key: v.key, Number: pull.Number, URL: pull.URL, Draft: commit})
}

// visitIssue reads the plan's issue, and closes it when the plan is done.
func (l *look) visitIssue(ctx context.Context) error {
	if l.issue == nil {
		return nil
	}
	forge, err := l.forgeOf(ctx, l.project.Home)
	if err != nil {
		return err
	}
	err = l.readComments(ctx, forge, l.issue)
	if err == nil && l.allDone() {
		err = forge.CloseIssue(ctx, l.issue.Number)
	} else if !errors.Is(err, prs.ErrNotFound) { // An issue can be deleted.
		return err
	}
	if err != nil && !errors.Is(err, prs.ErrNotFound) {
		return err
	}
	closed := &ledger.EditThread{ThreadKey: l.issue.ThreadKey, Close: true}
	l.issue = nil
	return l.project.Store().Do(ctx, closed)
}
