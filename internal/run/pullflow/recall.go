package pullflow

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/prs"
)

// maxLogs is how many failed checks an agent is shown the log of.
const maxLogs = 3

// recallIfDue takes the work back from review for a new request for changes, a person's message, a
// newly failed check, rewritten history or a conflict.
func (r *review) recallIfDue(ctx context.Context, v verdicts) (bool, error) {
	for _, recall := range []func() (bool, error){
		func() (bool, error) { return r.recallForReviews(ctx, v.requests) },
		func() (bool, error) { return r.recallForMessage(ctx) },
		func() (bool, error) { return r.recallForChecks(ctx, v.Checks) },
		func() (bool, error) { return r.offerAgainIfRewritten(ctx, git.Hash(r.pull.HeadSHA)) },
		func() (bool, error) { return r.recallForConflict(ctx) },
	} {
		if recalled, err := recall(); recalled || err != nil {
			return recalled, err
		}
	}
	return false, nil
}

// recallForReviews gives the agent each request once, although it stands until its author approves.
func (r *review) recallForReviews(ctx context.Context, requests []prs.Review) (bool, error) {
	recall := &ledger.Recall{}
	var fresh []prs.Review
	for _, request := range requests {
		if !slices.Contains(r.progress.PullRequest.Reviews, request.ID) {
			fresh, recall.Reviews = append(fresh, request), append(recall.Reviews, request.ID)
		}
	}
	if len(fresh) == 0 {
		return false, nil
	}
	return true, r.recall(ctx, recall, changesRequested(fresh))
}

func (r *review) recallForMessage(ctx context.Context) (bool, error) {
	unread, err := r.env.UnreadMessages(r.task.Key)
	if len(unread) == 0 || err != nil {
		return false, err
	}
	return true, r.recall(ctx, &ledger.Recall{}, job.Stop(job.ErrMessage.Error()))
}

// recallForChecks gives the agent a commit's failed checks once. If it changes nothing, paying it again would not either.
func (r *review) recallForChecks(ctx context.Context, checks []prs.Check) (bool, error) {
	recall := &ledger.Recall{}
	for _, check := range checks {
		name := r.pull.HeadSHA + " " + check.Name
		if check.State == prs.Failed && !slices.Contains(r.progress.PullRequest.Failed, name) {
			recall.Failed = append(recall.Failed, name)
		}
	}
	if len(recall.Failed) == 0 {
		return false, nil
	}
	failure, err := r.checksFailed(ctx, checks)
	if err != nil {
		return false, err
	}
	return true, r.recall(ctx, recall, failure)
}

func (r *review) recallForConflict(ctx context.Context) (bool, error) {
	files, err := r.conflicts(ctx)
	if len(files) == 0 || err != nil {
		return false, err
	}
	return true, r.recall(ctx, &ledger.Recall{}, r.task.Conflicted(&work.Conflict{With: r.task.Target, Files: files}))
}

// recall gives the task back to its agent.
func (r *review) recall(ctx context.Context, recall *ledger.Recall, why *job.Ending) error {
	if err := r.leaveQueue(ctx); err != nil {
		return err
	}
	key, p := r.task.Key, r.progress
	holder := ledger.Holder{Key: key, Attempt: ledger.NewID("a-")}
	recall.Key, recall.Tried = key, len(p.History)
	end := r.env.Op(holder, r.task.Def, why)
	claim := &ledger.ClaimLanding{Key: key, Attempt: holder.Attempt, Runner: r.env.Self, Commit: p.Commit}
	if err := r.env.Commit(ctx, claim, recall, end); err != nil {
		return err
	}
	return r.env.Ended(r.task.Def, end)
}

// conflicts returns the files in which the pull request conflicts with its target.
func (r *review) conflicts(ctx context.Context) ([]string, error) {
	head := git.Hash(r.pull.HeadSHA)
	tip, err := r.latestTip(ctx, r.task.Target)
	if err != nil || tip == "" {
		return nil, err
	}
	if has, err := r.task.Repo.Has(ctx, head); !has {
		return nil, err
	}
	_, files, err := r.task.Repo.MergeTree(ctx, tip, head)
	return files, err
}

func (r *review) checksFailed(ctx context.Context, checks []prs.Check) (*job.Ending, error) {
	var names, logs []string
	for _, check := range checks {
		if check.State != prs.Failed {
			continue
		}
		if names = append(names, check.Name); len(logs) < maxLogs {
			log, err := r.forge.CheckLog(ctx, check)
			if stopsPoll(err) {
				return nil, err
			} else if err != nil {
				log = "Its log cannot be read. " + check.Summary + " " + check.URL
			}
			logs = append(logs, check.Name+":\n"+log)
		}
	}
	return sentBack(briefing.CheckFailed, "its pull request failed "+words.Some(names), logs), nil
}

func changesRequested(requests []prs.Review) *job.Ending {
	var remarks []string
	for _, request := range requests {
		remarks = append(remarks, request.Author+" wrote:\n"+request.Body)
		for _, c := range request.Comments {
			where := strings.TrimSuffix(fmt.Sprint(c.Path, ":", c.Line), ":0")
			remarks = append(remarks, strings.TrimSpace(where+"\n"+c.DiffHunk)+"\n"+request.Author+": "+c.Body)
		}
	}
	return sentBack(briefing.ChangesRequested, words.Some(authorsOf(requests))+" requested changes", remarks)
}

func authorsOf(requests []prs.Review) (authors []string) {
	for _, request := range requests {
		if !slices.Contains(authors, request.Author) {
			authors = append(authors, request.Author)
		}
	}
	return authors
}

func sentBack(kind briefing.FeedbackKind, summary string, parts []string) *job.Ending {
	detail := strings.Join(parts, "\n\n")
	return job.FailWith(kind, summary, strings.ToValidUTF8(detail[:min(len(detail), maxLogs*job.MaxDetail+1024)], ""))
}
