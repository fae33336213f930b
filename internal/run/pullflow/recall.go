package pullflow

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/run/job"
	"github.com/bloom/action/internal/run/work"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

// maxLogs is how many failed checks an agent is shown the log of.
const maxLogs = 3

// recallIfDue takes the work back from review for a new request for changes, a person's message or a conflict.
func (r *review) recallIfDue(ctx context.Context, requests []prs.Review) (bool, error) {
	// A request stands until its author approves, but the agent is given it once.
	fresh := slices.DeleteFunc(slices.Clone(requests), func(request prs.Review) bool {
		return slices.Contains(r.progress.PullRequest.Reviews, request.ID)
	})
	if len(fresh) > 0 {
		recall := &ledger.Recall{}
		for _, request := range fresh {
			recall.Reviews = append(recall.Reviews, request.ID)
		}
		return true, r.recall(ctx, recall, changesRequested(fresh))
	}
	unread, err := r.env.UnreadMessages(r.task.Key)
	if err != nil {
		return false, err
	}
	if len(unread) > 0 {
		return true, r.recall(ctx, &ledger.Recall{}, job.Stop(job.ErrMessage.Error()))
	}
	files, err := r.conflicts(ctx)
	if err != nil || len(files) == 0 {
		return false, err
	}
	return true, r.recall(ctx, &ledger.Recall{}, r.task.Conflicted(&work.Conflict{With: r.task.Target, Files: files}))
}

// recall gives the task back to its agent.
func (r *review) recall(ctx context.Context, recall *ledger.Recall, why *job.Ending) error {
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
	tip, err := r.targetTip(ctx)
	if err != nil || tip == "" || r.pull.Base != r.task.Target {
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
			if err != nil {
				return nil, err
			}
			logs = append(logs, check.Name+":\n"+log)
		}
	}
	return sentBack(briefing.CheckFailed, "its pull request failed "+words.Some(names), logs), nil
}

func changesRequested(requests []prs.Review) *job.Ending {
	var authors, remarks []string
	for _, request := range requests {
		authors, remarks = append(authors, request.Author), append(remarks, request.Author+" wrote:\n"+request.Body)
		for _, c := range request.Comments {
			where := strings.TrimSuffix(fmt.Sprint(c.Path, ":", c.Line), ":0")
			remarks = append(remarks, strings.TrimSpace(where+"\n"+c.DiffHunk)+"\n"+request.Author+": "+c.Body)
		}
	}
	return sentBack(briefing.ChangesRequested, words.Some(slices.Compact(slices.Sorted(slices.Values(authors))))+" requested changes", remarks)
}

func sentBack(kind briefing.FeedbackKind, summary string, parts []string) *job.Ending {
	detail := strings.Join(parts, "\n\n")
	return job.FailWith(kind, summary, strings.ToValidUTF8(detail[:min(len(detail), maxLogs*job.MaxDetail+1024)], ""))
}
