package orchestrator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

// maxLogs is how many failed checks an agent is shown the log of.
const maxLogs = 3

// recall gives the task back to its agent, who must keep all that the pull request has.
func (v *visit) recall(ctx context.Context, recall *ledger.Recall, why *verdict, mustContain ...git.Hash) error {
	p, holder, head := v.progress, ledger.Holder{Key: v.key, Attempt: ledger.NewID("a-")}, git.Hash(v.pull.HeadSHA)
	recall.Key, recall.Tried = v.key, len(p.History)
	if why.feedback != nil {
		why.feedback.Detail = v.project.Redact(why.feedback.Detail)
	}
	end := v.ending(holder, v.task, why)
	end.MustContain = append(slices.Clone(mustContain), head)
	end.From = originAmong(v.route, mustContain)
	if err := v.commit(ctx, &ledger.ClaimLanding{Key: v.key, Attempt: holder.Attempt, Runner: v.self, Commit: p.Commit}, recall, end); err != nil {
		return err
	}
	return v.ended(v.key, v.task, end, p.Attempts)
}

func (v *visit) checksFailed(ctx context.Context, checks []prs.Check) (*verdict, error) {
	var names, logs []string
	for _, check := range checks {
		if check.State != prs.Failed {
			continue
		}
		if names = append(names, check.Name); len(logs) < maxLogs {
			log, err := v.host.CheckLog(ctx, check)
			if err != nil {
				return nil, err
			}
			logs = append(logs, check.Name+":\n"+log)
		}
	}
	return sentBack(briefing.CheckFailed, "its pull request failed "+words.Some(names), logs), nil
}

func changesRequested(requests []prs.Review) *verdict {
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

func sentBack(kind briefing.FeedbackKind, summary string, parts []string) *verdict {
	detail := strings.Join(parts, "\n\n")
	detail = strings.ToValidUTF8(detail[:min(len(detail), maxLogs*maxOutput+1024)], "")
	return &verdict{outcome: ledger.Failed, reason: summary, feedback: &ledger.Feedback{Kind: string(kind), Summary: summary, Detail: detail}}
}

func (v *visit) recallIfConflicting(ctx context.Context, head git.Hash) (bool, error) {
	tip, err := v.repo.Store.Branch(v.target)
	if !v.repo.Store.Shared() {
		tip, err = fetchTip(ctx, v.repo, v.target)
	}
	if err != nil || tip == "" || v.pull.Base != v.target || !v.repo.Has(ctx, head) {
		return false, err
	}
	_, files, err := v.repo.MergeTree(ctx, tip, head)
	if err != nil || len(files) == 0 {
		return false, err
	}
	err = v.recall(ctx, &ledger.Recall{}, &verdict{outcome: ledger.Conflicted, reason: "it conflicts with " + v.target + " in " + words.Some(files)}, tip)
	if err == nil {
		v.emit(Event{Type: GitMergeConflict, Task: v.task.ID, Branch: v.branch, Target: v.target, Files: files})
	}
	return true, err
}
