package pullflow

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
func (p *poll) thread(task string, number int) *ledger.Thread {
	return findThread(p.threads, ledger.ThreadKey{Plan: p.board.Adoption.ID, Task: task, Number: number})
}

func findThread(threads []*ledger.Thread, key ledger.ThreadKey) *ledger.Thread {
	for _, t := range threads {
		if t.ThreadKey == key {
			return t
		}
	}
	return &ledger.Thread{ThreadKey: key}
}

// jobOf returns the job if the plan is one and the thread is the issue that it was made of, and otherwise nil.
func (p *poll) jobOf(thread *ledger.Thread) *ledger.Job {
	if job := p.board.Adoption.Job; job != nil && job.Issue == thread.Number {
		return job
	}
	return nil
}

// errNotYet puts a question off until its place is known.
var errNotYet = errors.New("not yet")

// post puts a question where people will see it.
func (p *poll) post(ctx context.Context, q *ledger.Question) error {
	if slices.Contains(p.putOff, q.Task) { // A task's questions appear in the order of their asking.
		return nil
	}
	forge, key, err := p.placeFor(ctx, q)
	if errors.Is(err, errNotYet) || noForge(err) && !p.flow.usesIssue() {
		p.putOff = append(p.putOff, q.Task)
		return nil
	} else if err != nil {
		return err
	}
	comment, err := forge.Post(ctx, key.Number, "question "+q.ID, questionComment(q))
	if err != nil {
		return err
	}
	p.env.Events.Info(q.Task, "posted "+q.ID+" at "+comment.URL)
	return p.env.State.Do(ctx, &ledger.EditThread{ThreadKey: key, Post: &ledger.Posting{Question: q.ID, Comment: comment.ID}})
}

// placeFor returns the pull request of a question's task, if one is to be had, and else the plan's issue.
func (p *poll) placeFor(ctx context.Context, q *ledger.Question) (*prs.Client, ledger.ThreadKey, error) {
	key := ledger.ThreadKey{Plan: p.board.Adoption.ID}
	if i, found := p.board.Find(q.Task); found && p.board.Task(i).OpenPR && p.board.Status(i) != plan.Done {
		r, err := p.newReview(ctx, i)
		if err != nil {
			return nil, key, err
		}
		if key.Number, err = r.pullForQuestion(ctx, q, 2*p.interval); key.Number != 0 || err != nil {
			key.Task = q.Task
			return r.forge, key, err
		}
	}
	onJobsIssue := p.issue != nil && p.jobOf(p.issue) != nil
	if !p.flow.usesIssue() && !onJobsIssue {
		return nil, key, errNotYet
	}
	forge, err := p.flow.forge(ctx, p.env.Project.Home)
	if err != nil {
		return nil, key, err
	}
	if onJobsIssue {
		return forge, p.issue.ThreadKey, nil
	}
	// A person may have closed the one that is known.
	issue, err := forge.EnsureIssue(ctx, "plan "+key.Plan, "Questions about "+cmp.Or(p.board.Title, "the plan in "+p.board.Adoption.File), issueBody(p.board))
	if err != nil {
		return nil, key, err
	}
	p.issue = p.thread("", issue.Number)
	return forge, p.issue.ThreadKey, nil
}

// pullForQuestion returns the number of the task's pull request, which it opens as a draft of the work so far.
// With no work it returns 0. Most agents stop once they have asked, so it gives a running one some time to.
func (r *review) pullForQuestion(ctx context.Context, q *ledger.Question, wait time.Duration) (int, error) {
	p, task := r.progress, r.task
	switch {
	case p.PullNumber() != 0 && !p.PullRequest.Closed:
		return p.PullNumber(), nil
	case p.Claim != nil && r.env.Now().Sub(q.AskedAt) < wait:
		return 0, errNotYet
	case p.Claim != nil || p.Branch == "":
		return 0, nil
	}
	saved, err := task.Repo.Store.Work(task.Key.WorkPrefix())
	commit := saved[task.Key.WorkName(p.WorkClone)]
	if err != nil || commit == "" || commit == p.Base || task.Repo.RemoteURL(ctx, task.Repo.Origin()) == "" {
		return 0, err
	}
	var opened *ledger.OpenPull
	on, err := r.stackBase(ctx, p)
	if err == nil {
		err = r.push(ctx, p, commit)
	}
	if err == nil {
		opened, err = r.open(ctx, p, on)
	}
	if errors.Is(err, prs.ErrUnreachable) || ctx.Err() != nil {
		return 0, err
	} else if err != nil { // The question matters more than its place.
		r.env.Project.Warnf("%s has no draft pull request for its question: %s", q.Task, r.env.Redact(err.Error()))
		return 0, nil
	}
	opened.Draft = commit
	return opened.Number, r.env.State.Do(ctx, opened)
}

// checkIssue reads the plan's issue, and closes it when the plan is done.
func (p *poll) checkIssue(ctx context.Context) error {
	if p.issue == nil {
		return nil
	}
	forge, err := p.flow.forge(ctx, p.env.Project.Home)
	if err != nil {
		return err
	}
	err = p.readComments(ctx, forge, p.issue)
	job := p.jobOf(p.issue)
	if err == nil && job != nil && job.On != "" {
		err = p.tellOfJob(ctx, forge)
	}
	if err == nil && p.allDone() {
		if job == nil || job.On == "" && !p.board.Dropped(0) { // Otherwise it is somebody's pull request, or an issue that is not resolved.
			err = forge.CloseIssue(ctx, p.issue.Number)
		}
	} else if !errors.Is(err, prs.ErrNotFound) { // An issue can be deleted.
		return err
	}
	if err != nil && !errors.Is(err, prs.ErrNotFound) {
		return err
	}
	closed := &ledger.EditThread{ThreadKey: p.issue.ThreadKey, Close: true}
	p.issue = nil
	return p.env.State.Do(ctx, closed)
}

// tellOfJob says on a person's pull request how the job that works on it has ended.
func (p *poll) tellOfJob(ctx context.Context, forge *prs.Client) error {
	key := ledger.Key{Plan: p.board.Adoption.ID, Task: p.board.Adoption.ID}
	progress, err := p.env.Progress(key)
	var text string
	switch {
	case err != nil:
		return err
	case progress.Status == plan.Blocked:
		text = blockedComment(progress)
	case progress.Status != plan.Done:
		return nil
	case !progress.ChangedTarget():
		text = "The job " + code(key.Task) + " has changed nothing." + agentsWords(progress.Notes, progress)
	default:
		text = "The job " + code(key.Task) + " has added its work, up to " + progress.LandedAt().Short() + "." + agentsWords(progress.Notes, progress)
	}
	_, err = forge.Post(ctx, p.issue.Number, "ended "+key.String()+progress.LastAttempt().ID, text)
	return err
}
