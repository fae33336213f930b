package orchestrator

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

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
	}
	if err != nil {
		return err
	}
	if err := v.readComments(ctx, v.host, v.thread(v.task.ID, v.pull.Number)); err != nil {
		return err
	}
	if v.progress, err = v.project.ProgressOf(v.key); err == nil && v.pull.State == prs.PullOpen && v.progress.Offered() && v.progress.Claim == nil {
		err = v.judge(ctx)
	}
	if err != nil {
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
		recall := &ledger.Recall{}
		for _, request := range fresh {
			recall.Reviews = append(recall.Reviews, request.ID)
		}
		return v.recall(ctx, recall, changesRequested(fresh))
	}
	if unread, err := v.awaitsMessage(v.key); err != nil {
		return err
	} else if unread {
		return v.recall(ctx, &ledger.Recall{}, messageWaits())
	}
	if conflicted, err := v.recallIfConflicting(ctx, head); conflicted || err != nil {
		return err
	}
	checks, err := v.host.Checks(ctx, v.pull.HeadSHA)
	if err != nil {
		return err
	}
	if prs.Overall(checks) == prs.Failed {
		return v.judgeFailure(ctx, head, checks)
	}
	if !v.task.AutoMerge {
		return nil
	}
	standing := review{sealed: v.progress.Commit, checked: head}
	if awaited := v.awaited(requests, checks); awaited != "" {
		standing.checked, standing.awaits = "", v.pull.URL+" waits for "+awaited
	} else if v.pull.Behind {
		standing.checked, standing.awaits = "", v.pull.URL+" waits for its checks, after being brought up to date"
		err = v.catchUp(ctx, head)
	}
	v.reviews[v.task.ID] = standing
	return err
}

// judgeFailure gives the agent a commit's failed checks once. If it changes nothing, paying it again would not either.
func (v *visit) judgeFailure(ctx context.Context, head git.Hash, checks []prs.Check) error {
	var fresh []string
	for _, check := range checks {
		if name := string(head) + " " + check.Name; check.State == prs.Failed && !slices.Contains(v.progress.PullRequest.Failed, name) {
			fresh = append(fresh, name)
		}
	}
	if len(fresh) == 0 {
		v.reviews[v.task.ID] = review{sealed: v.progress.Commit, awaits: v.pull.URL + " has a failed check, for which its agent changed nothing; run the check again"}
		_, err := v.host.Post(ctx, v.pull.Number, "unchanged "+v.pull.HeadSHA, unchangedComment)
		return err
	}
	failure, err := v.checksFailed(ctx, checks)
	if err != nil {
		return err
	}
	return v.recall(ctx, &ledger.Recall{Failed: fresh}, failure)
}

// catchUp merges the target into the pull request, for a rule that wants branches up to date.
func (v *visit) catchUp(ctx context.Context, head git.Hash) error {
	tip, err := fetchTip(ctx, v.repo, v.target)
	if err != nil {
		return err
	}
	if lacking, err := v.repo.Missing(ctx, head, tip); err != nil || len(lacking) == 0 {
		return err
	}
	tree, conflicts, err := v.repo.MergeTree(ctx, head, tip)
	if err != nil || len(conflicts) > 0 { // The next look finds the conflict.
		return err
	}
	commit, err := v.repo.CommitTree(ctx, tree, "Merge "+v.target+" into "+v.branch, head, tip)
	if err != nil {
		return err
	}
	return v.pushCommit(ctx, v.repo, v.task.ID, v.branch, commit)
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

func (v *visit) tellIfBlocked(ctx context.Context) error {
	p, err := v.project.ProgressOf(v.key)
	if err != nil || p.Status != plan.Blocked || p.Claim != nil {
		return err
	}
	_, err = v.host.Post(ctx, v.pull.Number, "blocked "+v.key.String()+p.LastAttempt().ID, blockedComment(p))
	return err
}
