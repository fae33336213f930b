package pullflow

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/run/event"
	"github.com/bloom/action/internal/run/schedule"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

// review is one task's pull request, as a poll has found it on the forge.
type review struct {
	*Pull
	forge    prs.Forge
	progress *ledger.Progress
	pull     prs.PullRequest
}

func (p *poll) newReview(ctx context.Context, i int) (*review, error) {
	task, err := p.env.Work(ctx, p.board, i)
	if err != nil {
		return nil, err
	}
	r := &review{Pull: p.flow.Pull(task)}
	if err := r.reload(); err != nil {
		return nil, err
	}
	r.forge, err = p.flow.forge(ctx, task.Repo)
	return r, err
}

func (r *review) reload() (err error) {
	r.progress, err = r.env.Progress(r.task.Key)
	return err
}

// checkPull acts on all that has happened to the i-th task's pull request.
func (p *poll) checkPull(ctx context.Context, i int) error {
	r, err := p.newReview(ctx, i)
	if _, unknown := errors.AsType[*prs.UnknownHostError](err); unknown { // The task's reason says what to do.
		return nil
	} else if err != nil || r.progress.Status == plan.Done {
		return err
	}
	if found, err := r.find(ctx); !found {
		return err
	}
	if r.pull.State == prs.PullMerged {
		r.task.Target = r.pull.Base
		return r.finish(ctx, r.progress, git.Hash(r.pull.HeadSHA), git.Hash(r.pull.MergeCommit))
	}
	if err := r.recordState(ctx); err != nil {
		return err
	}
	if err := p.readComments(ctx, r.forge, p.thread(r.progress.ID, r.pull.Number)); err != nil {
		return err
	}
	if err := r.reload(); err != nil {
		return err
	}
	if r.pull.State == prs.PullOpen && r.progress.Offered() && r.progress.Claim == nil {
		standing, err := r.judge(ctx)
		if err != nil {
			return err
		}
		standing.Sealed = r.progress.Commit
		p.news.Pulls[r.progress.ID] = standing
	}
	return r.tellIfBlocked(ctx)
}

// find reads the task's pull request. It opens one if the runner that pushed the branch could not.
func (r *review) find(ctx context.Context) (found bool, err error) {
	if number := r.progress.PullNumber(); number != 0 {
		r.pull, err = r.forge.Pull(ctx, number)
		return err == nil, err
	}
	if !r.progress.Offered() || r.progress.Claim != nil {
		return false, nil
	}
	// A person may have opened one, and merged it too.
	r.pull, err = r.forge.FindPull(ctx, r.task.Branch, r.task.Target)
	if err != nil && !errors.Is(err, prs.ErrNotFound) {
		return false, err
	}
	if r.pull.State != prs.PullMerged || git.Hash(r.pull.HeadSHA) != r.progress.Commit {
		if r.pull, err = r.open(ctx, r.progress); err != nil {
			return false, err
		}
	}
	if err = r.env.Commit(ctx, &ledger.OpenPull{Key: r.task.Key, Number: r.pull.Number, URL: r.pull.URL}); err == nil {
		err = r.reload()
	}
	return err == nil, err
}

// recordState records that the pull request has been closed, or opened again.
func (r *review) recordState(ctx context.Context) error {
	wasClosed := r.progress.PullRequest.Closed
	switch {
	case r.pull.State == prs.PullOpen && wasClosed:
		return r.env.Commit(ctx, &ledger.OpenPull{Key: r.task.Key, Number: r.pull.Number, URL: r.pull.URL})
	case r.pull.State == prs.PullClosed && !wasClosed:
		if err := r.env.Commit(ctx, &ledger.EndPull{Key: r.task.Key, Number: r.pull.Number}); err != nil {
			return err
		}
		r.env.Events(event.Event{Type: event.TaskBlocked, Task: r.task.Def.ID, Title: r.task.Def.Title, Message: r.pull.URL + " was closed without merging"})
	}
	return nil
}

// judge sends offered work back to its agent if there is cause, and otherwise says whether it can be merged.
func (r *review) judge(ctx context.Context) (schedule.Pull, error) {
	head := git.Hash(r.pull.HeadSHA)
	if head != r.progress.Commit {
		// People have pushed, or else the forge has yet to notice Bloom's own push.
		if tip, err := r.task.FetchTip(ctx, r.task.Branch); err != nil || tip != head {
			return schedule.Pull{}, err
		}
	}
	requests, err := r.forge.ChangeRequests(ctx, r.pull.Number)
	if err != nil {
		return schedule.Pull{}, err
	}
	if recalled, err := r.recallIfDue(ctx, requests); recalled || err != nil {
		return schedule.Pull{}, err
	}
	checks, err := r.forge.Checks(ctx, r.pull.HeadSHA)
	switch {
	case err != nil:
		return schedule.Pull{}, err
	case prs.Overall(checks) == prs.Failed:
		return r.judgeFailure(ctx, checks)
	case !r.task.Def.AutoMerge:
		return schedule.Pull{}, nil
	}
	if awaited := r.awaited(requests, checks); awaited != "" {
		return schedule.Pull{Awaits: r.pull.URL + " waits for " + awaited}, nil
	}
	if r.pull.Behind {
		return schedule.Pull{Awaits: r.pull.URL + " waits for its checks, after being brought up to date"}, r.catchUp(ctx, head)
	}
	return schedule.Pull{Approved: head}, nil
}

// judgeFailure gives the agent a commit's failed checks once. If it changes nothing, paying it again would not either.
func (r *review) judgeFailure(ctx context.Context, checks []prs.Check) (schedule.Pull, error) {
	var fresh []string
	for _, check := range checks {
		if name := r.pull.HeadSHA + " " + check.Name; check.State == prs.Failed && !slices.Contains(r.progress.PullRequest.Failed, name) {
			fresh = append(fresh, name)
		}
	}
	if len(fresh) == 0 {
		_, err := r.forge.Post(ctx, r.pull.Number, "unchanged "+r.pull.HeadSHA, unchangedComment)
		return schedule.Pull{Awaits: r.pull.URL + " has a failed check, for which its agent changed nothing; run the check again"}, err
	}
	failure, err := r.checksFailed(ctx, checks)
	if err != nil {
		return schedule.Pull{}, err
	}
	return schedule.Pull{}, r.recall(ctx, &ledger.Recall{Failed: fresh}, failure)
}

// catchUp merges the target into the pull request, for a rule that wants branches up to date.
func (r *review) catchUp(ctx context.Context, head git.Hash) error {
	task := r.task
	tip, err := task.FetchTip(ctx, task.Target)
	if err != nil {
		return err
	}
	if has, err := task.Repo.Contains(ctx, head, tip); has || err != nil {
		return err
	}
	tree, conflicts, err := task.Repo.MergeTree(ctx, head, tip)
	if err != nil || len(conflicts) > 0 { // The next poll finds the conflict.
		return err
	}
	commit, err := task.Repo.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{head, tip}, Message: "Merge " + task.Target + " into " + task.Branch})
	if err != nil {
		return err
	}
	u, err := task.Upstream(ctx, r.progress)
	if err != nil {
		return err
	}
	return task.PushBranch(ctx, u, task.Branch, commit, "")
}

// awaited says what keeps auto_merge from merging, if anything does.
func (r *review) awaited(requests []prs.Review, checks []prs.Check) string {
	switch {
	case r.pull.Draft:
		return "someone to mark it ready"
	case r.pull.Base != r.task.Target:
		return "a person to merge it, since its base is no longer " + r.task.Target
	case len(requests) > 0:
		return "the approval of " + requests[0].Author
	case prs.Overall(checks) == prs.NoChecks:
		return "a first check; auto_merge merges nothing that no check has passed"
	case prs.Overall(checks) == prs.Pending:
		pending := checks[slices.IndexFunc(checks, func(c prs.Check) bool { return c.State == prs.Pending })]
		return words.Line(strings.TrimSuffix("the check "+pending.Name+": "+pending.Summary, ": "), 200)
	case r.pull.Protected:
		return "what the rules of " + r.task.Target + " require"
	}
	return ""
}

func (r *review) tellIfBlocked(ctx context.Context) error {
	if err := r.reload(); err != nil || r.progress.Status != plan.Blocked || r.progress.Claim != nil {
		return err
	}
	_, err := r.forge.Post(ctx, r.pull.Number, "blocked "+r.task.Key.String()+r.progress.LastAttempt().ID, blockedComment(r.progress))
	return err
}
