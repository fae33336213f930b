package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/briefing"
	"github.com/bloom/action/internal/git"
	"github.com/bloom/action/internal/ledger"
	"github.com/bloom/action/internal/plan"
	"github.com/bloom/action/internal/words"
	"github.com/bloom/action/prs"
)

// maxLogs is how many failed checks an agent is shown the log of.
const maxLogs = 3

// review is how an open pull request stands.
type review struct {
	// sealed is the offered commit that the rest is about.
	sealed git.Hash
	// checked is the head to merge, or else awaits may say what auto_merge waits for.
	checked git.Hash
	awaits  string
}

func (s *situation) reviewOf(p *ledger.Progress) review {
	if seen := s.reviews[p.ID]; p.Offered() && seen.sealed == p.Commit {
		return seen
	}
	return review{}
}

// visit is a look at one task's pull request.
type visit struct {
	*look
	route
	host     prs.Forge
	key      ledger.Key
	task     *plan.Task
	progress *ledger.Progress
	pull     prs.PullRequest
}

func (l *look) newVisit(ctx context.Context, i int) (v *visit, err error) {
	v = &visit{look: l, key: l.board.Key(i), task: l.board.Task(i)}
	if v.progress, err = l.project.ProgressOf(v.key); err != nil {
		return nil, err
	}
	if v.route, err = routeOf(ctx, l.project, v.key, v.task, v.progress); err != nil {
		return nil, err
	}
	v.host, err = l.forgeOf(ctx, v.repo)
	return v, err
}

func (l *look) visitPull(ctx context.Context, i int) error {
	v, err := l.newVisit(ctx, i)
	if _, unknown := errors.AsType[*prs.UnknownHostError](err); unknown { // The task's reason says what to do.
		return nil
	} else if err != nil || v.progress.Status == plan.Done {
		return err
	}
	if found, err := v.find(ctx); !found {
		return err
	}
	p := v.progress
	switch {
	case v.pull.State == prs.PullMerged:
		v.target = v.pull.Base
		landed, err := v.finishPull(ctx, v.route, v.board, v.task, p, git.Hash(v.pull.HeadSHA), git.Hash(v.pull.MergeCommit))
		if err == nil {
			v.merged = append(v.merged, func() { v.completed(v.task, p, landed) })
		}
		return err
	case v.pull.State == prs.PullClosed && !p.PullRequest.Closed:
		if err = v.commit(ctx, &ledger.EndPull{Key: v.key, Number: v.pull.Number}); err == nil {
			v.emit(Event{Type: TaskBlocked, Task: v.task.ID, Title: v.task.Title, Message: v.pull.URL + " was closed without merging"})
		}
	case v.pull.State == prs.PullOpen && p.PullRequest.Closed:
		err = v.commit(ctx, &ledger.OpenPull{Key: v.key, Number: v.pull.Number, URL: v.pull.URL})
	case v.pull.State == prs.PullOpen && p.Offered() && p.Claim == nil:
		err = v.judge(ctx)
	}
	if err != nil {
		return err
	}
	if err := v.readComments(ctx, v.host, v.thread(v.task.ID, v.pull.Number)); err != nil {
		return err
	}
	return v.tellIfBlocked(ctx)
}

// find reads the task's pull request. If the runner that pushed its branch could not open one, it does.
func (v *visit) find(ctx context.Context) (found bool, err error) {
	if number := v.progress.PullNumber(); number != 0 {
		v.pull, err = v.host.Pull(ctx, number)
		return err == nil, err
	}
	if !v.progress.Offered() || v.progress.Claim != nil {
		return false, nil
	}
	// A person may have opened one, and merged it too.
	if v.pull, err = v.host.FindPull(ctx, v.branch, v.target); err != nil && !errors.Is(err, prs.ErrNotFound) {
		return false, err
	}
	if v.pull.State != prs.PullMerged || git.Hash(v.pull.HeadSHA) != v.progress.Commit {
		if v.pull, err = v.openPull(ctx, v.route, v.key, v.task, v.progress); err != nil {
			return false, err
		}
	}
	if err = v.commit(ctx, &ledger.OpenPull{Key: v.key, Number: v.pull.Number, URL: v.pull.URL}); err == nil {
		v.progress, err = v.project.ProgressOf(v.key)
	}
	return err == nil, err
}

// judge sends offered work back to its agent if there is cause, and else sees whether it can be merged.
func (v *visit) judge(ctx context.Context) error {
	head := git.Hash(v.pull.HeadSHA)
	if head != v.progress.Commit {
		// People have pushed, or else the forge has yet to notice Bloom's own push.
		if tip, err := fetchTip(ctx, v.repo, v.branch); err != nil || tip != head {
			return err
		}
	}
	requests, err := v.host.ChangeRequests(ctx, v.pull.Number)
	if err != nil {
		return err
	}
	// A request stands until its author approves, but the agent is given it once.
	fresh := slices.DeleteFunc(slices.Clone(requests), func(r prs.Review) bool { return slices.Contains(v.progress.PullRequest.Reviews, r.ID) })
	if len(fresh) > 0 {
		return v.recall(ctx, changesRequested(fresh), fresh)
	}
	if conflicted, err := v.recallIfConflicting(ctx, head); conflicted || err != nil {
		return err
	}
	checks, err := v.host.Checks(ctx, v.pull.HeadSHA)
	if err != nil {
		return err
	}
	if prs.Overall(checks) == prs.Failed {
		failure, err := v.checksFailed(ctx, checks)
		if err != nil {
			return err
		}
		return v.recall(ctx, failure, nil)
	}
	if v.task.AutoMerge {
		standing := review{sealed: v.progress.Commit, checked: head}
		if awaited := v.awaited(requests, checks); awaited != "" {
			standing.checked, standing.awaits = "", v.pull.URL+" waits for "+awaited
		}
		v.reviews[v.task.ID] = standing
	}
	return nil
}

// awaited says what keeps auto_merge from merging, if anything does.
func (v *visit) awaited(requests []prs.Review, checks []prs.Check) string {
	switch {
	case v.pull.Draft:
		return "someone to mark it ready"
	case v.pull.Base != v.target:
		return "a person to merge it, since its base is no longer " + v.target
	case len(requests) > 0:
		return "the approval of " + requests[0].Author
	case prs.Overall(checks) == prs.NoChecks:
		return "a first check; auto_merge merges nothing that no check has passed"
	case prs.Overall(checks) == prs.Pending:
		pending := checks[slices.IndexFunc(checks, func(c prs.Check) bool { return c.State == prs.Pending })]
		return words.Line(strings.TrimSuffix("the check "+pending.Name+": "+pending.Summary, ": "), 200)
	case v.pull.Protected:
		return "what the rules of " + v.target + " require"
	}
	return ""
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
	err = v.recall(ctx, &verdict{outcome: ledger.Conflicted, reason: "it conflicts with " + v.target + " in " + words.Some(files)}, nil, tip)
	if err == nil {
		v.emit(Event{Type: GitMergeConflict, Task: v.task.ID, Branch: v.branch, Target: v.target, Files: files})
	}
	return true, err
}

// recall gives the task back to its agent, who must keep all that the pull request has.
func (v *visit) recall(ctx context.Context, why *verdict, requests []prs.Review, mustContain ...git.Hash) error {
	p, holder := v.progress, ledger.Holder{Key: v.key, Attempt: ledger.NewID("a-")}
	recall := &ledger.Recall{Key: v.key, Tried: len(p.History)}
	for _, request := range requests {
		recall.Reviews = append(recall.Reviews, request.ID)
	}
	if why.feedback != nil {
		why.feedback.Detail = v.project.Redact(why.feedback.Detail)
	}
	end := v.ending(holder, v.task, why)
	end.MustContain = append(slices.Clone(mustContain), git.Hash(v.pull.HeadSHA))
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
	return sentBack(briefing.ChangesRequested, words.Some(authors)+" requested changes", remarks)
}

func sentBack(kind briefing.FeedbackKind, summary string, parts []string) *verdict {
	detail := strings.Join(parts, "\n\n")
	detail = strings.ToValidUTF8(detail[:min(len(detail), maxLogs*maxOutput+1024)], "")
	return &verdict{outcome: ledger.Failed, reason: summary, feedback: &ledger.Feedback{Kind: string(kind), Summary: summary, Detail: detail}}
}

func (v *visit) tellIfBlocked(ctx context.Context) error {
	p, err := v.project.ProgressOf(v.key)
	if err != nil || p.Status != plan.Blocked || p.Claim != nil {
		return err
	}
	_, err = v.host.Post(ctx, v.pull.Number, "blocked "+v.key.String()+p.LastAttempt().ID, blockedComment(p))
	return err
}
