// Package issues makes a job of an issue or a pull request when somebody who may push comments `/bloom do` on it.
// It also replies to their other commands where no plan or job is listening.
// It relies on no event: it reads the latest comments, and acts on each once.
package issues

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer/intake"
	"github.com/bloom/action/prs"
)

const (
	// maxAge is how long a command counts. It outlasts a runner's night off, and several of the Action's scheduled runs.
	maxAge = 48 * time.Hour
	// overlap is how far a look reaches back into the last, for comments that the forge was slow to list.
	overlap = time.Minute
	// allIssues stands for a plan in the record of the commands that have been acted on.
	allIssues = "(issues)"
)

// Reader finds the commands on a repository's issues. It is not safe for concurrent use.
type Reader struct {
	// Project is the plan whose defaults the jobs get. Its file need not exist.
	Project *project.Project
	Forge   *prs.Client
	// Say is told of each command that is acted on.
	Say func(message string)

	// OnlyEnded limits it to replying on pull requests that are merged or that their plan has left behind, for a run that starts no jobs.
	OnlyEnded bool
	// newest is the time, by the forge's clock, of the latest comment that has been dealt with.
	newest time.Time
}

// Read acts on each new command, and replies to it. One that fails is tried again at the next call, and does not hold up the rest.
func (r *Reader) Read(ctx context.Context) (failure error) {
	oldest := r.Project.Store().Now().Add(-maxAge)
	since := slices.MaxFunc([]time.Time{oldest, r.newest.Add(-overlap)}, time.Time.Compare)
	comments, err := r.Forge.IssueComments(ctx, since)
	if err != nil {
		return err
	}
	newest := r.newest
	for _, comment := range comments {
		if comment.Created.Before(oldest) {
			continue
		}
		err := r.consider(ctx, comment, comments)
		if _, limited := errors.AsType[*prs.RateLimitError](err); limited || ctx.Err() != nil {
			return err
		}
		failure = cmp.Or(failure, err)
		if comment.Created.After(newest) {
			newest = comment.Created
		}
	}
	if failure == nil {
		r.newest = newest
	}
	return failure
}

// command is one from somebody who may push.
type command struct {
	prs.IssueComment
	verb prs.Verb
	// pull is set if the command is on one.
	pull prs.PullRequest
	// leftBehind says that the pull request is a closed one of Bloom's, which its plan no longer follows.
	leftBehind bool
	// text is what follows the verb, and mistake is what is wrong with the way it is written, if anything is.
	text    string
	mistake error
}

func (c command) threadOf(planID string) ledger.ThreadKey {
	return ledger.ThreadKey{Plan: planID, Number: c.Issue}
}

func (c command) replyKey() string { return fmt.Sprint("reply ", c.ID) }

func (r *Reader) consider(ctx context.Context, comment prs.IssueComment, all []prs.IssueComment) error {
	parsed, found, mistake := prs.ParseCommand(comment.Body)
	if !found || comment.Bot || r.OnlyEnded && !comment.OnPull {
		return nil
	}
	c := command{IssueComment: comment, verb: parsed.Verb, text: parsed.Text, mistake: mistake}
	if handled, err := r.handled(c); err != nil {
		return err
	} else if handled != nil {
		if handled.Reply != "" && !slices.ContainsFunc(all, func(other prs.IssueComment) bool { return other.HasKey(c.replyKey()) }) {
			_, err = r.Forge.Post(ctx, c.Issue, c.replyKey(), handled.Reply)
		}
		return err
	}
	if ours, err := r.isForReader(ctx, &c); !ours {
		return err
	}
	writer, err := r.Forge.CanWrite(ctx, c.Author)
	if err != nil {
		return err
	}
	if !writer {
		r.Project.Warnf("%s is ignored, since %s has no write permission", c.URL, c.Author)
		return nil
	}
	if answered, err := r.Forge.HasPosted(ctx, c.Issue, c.replyKey()); answered || err != nil {
		return err // A runner that does not share this one's state has been first.
	}
	return r.carryOut(ctx, c)
}

// isForReader reports whether no plan or job reads the command itself. It reads the command's pull request.
func (r *Reader) isForReader(ctx context.Context, c *command) (ours bool, err error) {
	if c.OnPull {
		if c.pull, err = r.Forge.Pull(ctx, c.Issue); err != nil || c.pull.State == prs.PullMerged {
			return err == nil, err
		}
		if c.leftBehind, err = r.isLeftBehind(c.pull); c.leftBehind || err != nil {
			return err == nil, err
		}
		if r.OnlyEnded || !c.pull.Fork && (strings.HasPrefix(c.pull.Head, "bloom/") || strings.Contains(c.pull.Body, ledger.TaskTrailer+":")) {
			return false, nil
		}
	}
	if c.verb == prs.Do {
		return true, nil
	}
	jobs, err := r.Project.OpenJobs()
	if err != nil || slices.ContainsFunc(jobs, func(job *ledger.Adoption) bool { return job.Issue() == c.Issue }) {
		return false, err
	}
	if c.OnPull {
		return true, nil
	}
	issue, err := r.Forge.IssueAt(ctx, c.Issue, r.Project.Store().Now().Add(time.Hour)) // Only its present text matters.
	if err != nil || !issue.Marked || issue.Open {
		return err == nil && !issue.Marked, err
	}
	followed, err := r.isFollowed(c.Issue)
	return !followed && err == nil, err
}

// isFollowed reports whether a plan still reads an issue for questions. It does so once more after a person has closed that.
func (r *Reader) isFollowed(issue int) (bool, error) {
	records, recordsErr := r.Project.Store().Read(gitstate.Questions)
	plans, err := r.Project.Outlines()
	if err = cmp.Or(recordsErr, err); err != nil {
		return false, err
	}
	for _, p := range plans {
		threads, err := ledger.Threads(records, p.ID)
		if err != nil || slices.ContainsFunc(threads, func(t *ledger.Thread) bool { return t.Number == issue && !t.Closed }) {
			return true, err
		}
	}
	return false, nil
}

// isLeftBehind reports whether a pull request is closed, and comes from a plan in this state that no longer follows it.
func (r *Reader) isLeftBehind(pull prs.PullRequest) (known bool, _ error) {
	if pull.State != prs.PullClosed || pull.Fork {
		return false, nil
	}
	state, err := r.Project.Store().Read(gitstate.State)
	if err != nil {
		return false, err
	}
	plans, err := ledger.Adoptions(state)
	for _, adoption := range plans {
		var followed bool
		if _, rest, found := strings.Cut(pull.Body, ledger.Key{Plan: adoption.ID}.Trailer()); found {
			task, _, _ := strings.Cut(rest, "\n")
			p, err := ledger.ProgressOf(state, ledger.Key{Plan: adoption.ID, Task: strings.TrimSpace(task)})
			if err != nil {
				return false, err
			}
			followed = p.Status != plan.Done && p.PullNumber() == pull.Number
		} else if pull.Head == plan.Branch(adoption.ID) {
			round, err := ledger.RoundOf(state, adoption.ID)
			if err != nil {
				return false, err
			}
			followed = slices.ContainsFunc(round.Pulls, func(offered ledger.PlanPull) bool { return offered.Number == pull.Number })
		} else {
			continue
		}
		if known = true; followed && !adoption.Withdrawn {
			return false, nil
		}
	}
	return known, err
}

func (r *Reader) handled(c command) (*ledger.Handled, error) {
	records, err := r.Project.Store().Read(gitstate.Questions)
	if err != nil {
		return nil, err
	}
	thread, err := ledger.ThreadOf(records, c.threadOf(allIssues))
	if err != nil {
		return nil, err
	}
	return thread.Find("", c.ID), nil
}

// carryOut starts the job in the one update that records its comment, so that two runners cannot both start it.
func (r *Reader) carryOut(ctx context.Context, c command) error {
	store := r.Project.Store()
	if err := store.Fetch(ctx); err != nil {
		return err
	}
	issue, err := r.Forge.IssueAt(ctx, c.Issue, c.Created)
	if errors.Is(err, prs.ErrTextUnknown) {
		c.mistake = errors.New("the issue may have changed since your command, so read it again and repeat the command")
	} else if err != nil {
		return err
	}
	record := &ledger.EditThread{ThreadKey: c.threadOf(allIssues), Handle: &ledger.Handled{Comment: c.ID, Author: c.Author, Text: r.Project.Redact(c.Body)}}
	id, ops, err := r.jobFor(ctx, c, issue)
	outcome := "started the job " + id
	if record.Handle.Reply = startedReply(id, c); err == nil {
		err = store.Commit(ctx, gitstate.Change{Ops: append([]gitstate.Op{record}, ops...)})
	}
	if gitstate.IsRefusal(err) && !errors.Is(err, ledger.ErrHandled) {
		outcome, record.Handle.Reply = "started nothing: "+err.Error(), r.Project.Redact(refusedReply(err, c))
		err = store.Commit(ctx, gitstate.Change{Ops: []gitstate.Op{record}})
	}
	if errors.Is(err, ledger.ErrHandled) {
		return nil
	} else if err != nil {
		return err
	}
	r.Say(fmt.Sprintf("%s on #%d: /bloom %s %s", c.Author, c.Issue, c.verb, outcome))
	_, err = r.Forge.Post(ctx, c.Issue, c.replyKey(), record.Handle.Reply)
	return err
}

// jobFor returns the operations that start a command's job. What the command's author must be told is a refusal.
func (r *Reader) jobFor(ctx context.Context, c command, issue prs.IssueText) (id string, ops []gitstate.Op, err error) {
	switch {
	case c.pull.State == prs.PullMerged:
		return "", nil, gitstate.Refuse("this pull request is merged, so Bloom takes no more commands here; for more work, open an issue and comment `/bloom do` there")
	case c.leftBehind:
		return "", nil, gitstate.Refuse("this pull request is closed, and Bloom no longer follows it; if its work has a newer one, comment there")
	case c.mistake != nil:
		return "", nil, gitstate.Refuse("%w", c.mistake)
	case c.verb != prs.Do:
		return "", nil, gitstate.Refuse("no job is at work here; `/bloom do` starts one")
	case c.pull.Fork:
		return "", nil, gitstate.Refuse("this pull request comes from a fork, and Bloom cannot push there or run its code with the repository's secrets")
	case c.pull.State == prs.PullClosed:
		return "", nil, gitstate.Refuse("the pull request is closed")
	case c.Edited: // Any writer can edit a comment, and its time says nothing of when the command was put in.
		return "", nil, gitstate.Refuse("an edited comment does not count, so write a new one")
	case !issue.Open:
		return "", nil, gitstate.Refuse("the issue is closed")
	case issue.Marked:
		return "", nil, gitstate.Refuse("this issue is for a plan's questions, so open another for the job")
	}
	if ops, err = r.giveUpEarlier(c); err != nil {
		return "", nil, err
	}
	request := intake.Request{ID: fmt.Sprint("issue-", c.Issue), Text: jobText(c, issue), JobOptions: plan.JobOptions{OpenPR: true}}
	if c.OnPull {
		text := cmp.Or(visible(c.text), "Make the failed checks pass, and address the reviews.")
		request = intake.Request{ID: fmt.Sprint("pull-", c.Issue), Text: text, JobOptions: plan.JobOptions{On: c.pull.Head}}
	}
	start, err := intake.Prepare(ctx, r.Project, request)
	if err != nil {
		return "", nil, cmp.Or(ctx.Err(), gitstate.Refuse("%w", err))
	}
	start.Issue, start.Comment = c.Issue, c.ID
	// With a thread on the issue, the job's runner takes commands there, and closes the issue when the job is done.
	return start.Plan, append(ops, start, &ledger.EditThread{ThreadKey: c.threadOf(start.Plan)}), nil
}

// giveUpEarlier returns the operations that end the issue's earlier jobs. It refuses if one is still under way.
func (r *Reader) giveUpEarlier(c command) (ops []gitstate.Op, err error) {
	jobs, err := r.Project.Jobs()
	for _, job := range slices.DeleteFunc(jobs, func(job *ledger.Adoption) bool { return job.Withdrawn || job.Issue() != c.Issue }) {
		progress, err := r.Project.ProgressOf(ledger.Key{Plan: job.ID, Task: job.ID})
		if err != nil {
			return nil, err
		}
		switch progress.Status {
		case plan.Done:
			ops = append(ops, &ledger.EditThread{ThreadKey: c.threadOf(job.ID), Close: true})
		case plan.Blocked:
			ops = append(ops, &ledger.Withdraw{Plan: job.ID})
		default:
			return nil, gitstate.Refuse("the job %s is at work here; `/bloom interject <text>` tells its agent more", job.ID)
		}
	}
	return ops, err
}
