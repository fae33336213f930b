package pullflow

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bloom/action/internal/run/event"
	"github.com/bloom/action/internal/run/job"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/run/work"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

// Offer pushes verified work, opens its pull request, and lets go of the claim.
func (pr *Pull) Offer(ctx context.Context, c *mergequeue.Candidate) error {
	p := c.Progress
	if err := pr.push(ctx, p, p.Commit); err != nil {
		return err
	}
	var offered ledger.PullRequest
	if p.PullRequest != nil && !p.PullRequest.Closed {
		offered = *p.PullRequest
	}
	offered.Head, offered.Pushed = p.Commit, p.Commit
	pull, err := pr.open(ctx, p)
	if err == nil {
		offered.Number, offered.URL, offered.Proposed = pull.Number, pull.URL, true
	}
	reason := offered.Awaited()
	if offered.Number == 0 {
		reason = words.Line(pr.env.Redact(pr.explainUnopened(err)), 2*job.MaxReason)
		pr.env.Events.Info(p.ID, reason)
	} else if err != nil {
		pr.env.Events.Fail(p.ID, err)
	}
	ctx, cancel := job.WithGrace(ctx)
	defer cancel()
	return pr.env.State.Do(ctx, &ledger.Park{Holder: c.Holder, Reason: reason, PullRequest: &offered})
}

// explainUnopened says what to do about a branch that is pushed and has no pull request.
func (pr *Pull) explainUnopened(cause error) string {
	task := pr.task
	byHand := fmt.Sprintf("open a pull request from it to %s; the task is done once that is merged (if squashed, end the message with `%s: %s`)",
		task.Target, ledger.DoneTrailer, task.Key)
	unknown, noForge := errors.AsType[*prs.UnknownHostError](cause)
	switch {
	case !noForge:
		return fmt.Sprintf("%s is pushed, and its pull request is not open yet: %v", task.Branch, cause)
	case unknown.Host == "":
		return task.Branch + " is pushed; " + byHand
	}
	return fmt.Sprintf("%s is pushed; %s. If %s is GitHub, Gitea or Forgejo, set forge.kind", task.Branch, byHand, unknown.Host)
}

// push puts a commit on the task's branch on the remote, and pushes the target first if the remote lacks that.
func (pr *Pull) push(ctx context.Context, p *ledger.Progress, commit git.Hash) error {
	task := pr.task
	u, err := task.Upstream(ctx, p)
	if err != nil {
		return err
	}
	if err := pr.pushMissingTarget(ctx, u); err != nil {
		return err
	}
	replaced, err := pr.replacedBy(ctx, p, commit)
	if err != nil {
		return err
	}
	if replaced != "" {
		if _, err := task.KeepPrivately(ctx, replaced); err != nil {
			return err
		}
	}
	return task.PushBranch(ctx, u, task.Branch, commit, replaced)
}

func (pr *Pull) pushMissingTarget(ctx context.Context, u *work.Upstream) error {
	task := pr.task
	tip, err := pr.targetTip(ctx)
	if tip != "" || err != nil {
		return err
	}
	start, err := task.Onto()
	if err != nil {
		return err
	}
	return task.PushBranch(ctx, u, task.Target, start.Tip, "")
}

// targetTip returns the target as the remote has it. A plan that is shared keeps that up to date by itself.
func (pr *Pull) targetTip(ctx context.Context) (git.Hash, error) {
	if pr.task.Repo.Store.Shared() {
		return pr.task.RemoteTip(pr.task.Target)
	}
	return pr.task.FetchTip(ctx, pr.task.Target)
}

// replacedBy returns the remote's tip of the task's branch, if commit is to take its place. That is
// only so for a tip that the work has taken in before it was replayed, or one left from earlier work.
func (pr *Pull) replacedBy(ctx context.Context, p *ledger.Progress, commit git.Hash) (git.Hash, error) {
	theirs, err := pr.task.RemoteTip(pr.task.Branch)
	if theirs == "" || err != nil {
		return "", err
	}
	if has, err := pr.task.Repo.Contains(ctx, commit, theirs); has || err != nil {
		return "", err
	}
	if p.PullRequest == nil && pr.task.Derived || p.PullRequest != nil && p.PullRequest.Pushed == theirs {
		return theirs, nil
	}
	return "", nil
}

// open makes sure that the pushed branch has a pull request, and that it describes the work.
// It is a draft until the work is sealed. One that has ended is returned as it is, for a poll to find.
func (pr *Pull) open(ctx context.Context, p *ledger.Progress) (prs.PullRequest, error) {
	forge, err := pr.flow.forge(ctx, pr.task.Repo)
	if err != nil {
		return prs.PullRequest{}, err
	}
	proposal, err := pr.proposal(ctx, p)
	if err != nil {
		return prs.PullRequest{}, err
	}
	var pull prs.PullRequest
	known := p.PullNumber() != 0 && !p.PullRequest.Closed
	if known {
		pull, err = forge.Pull(ctx, p.PullNumber())
	} else {
		pull, err = pr.create(ctx, forge, proposal)
	}
	if err != nil || pull.State != prs.PullOpen {
		return pull, err
	}
	// Once it has been marked ready, a draft is a person's way to hold it.
	if held := known && p.PullRequest.Proposed; pull.Draft && !proposal.Draft && !held {
		if err := forge.MarkReady(ctx, pull.Number); err != nil {
			return pull, err
		}
	}
	// What a person has written in place of Bloom's description or title stays.
	if pull.Body == proposal.Body || !isPullBody(pr.task.Key, pull.Body) {
		return pull, nil
	}
	if pull.Title != pr.task.Def.Label() && !strings.HasPrefix(pull.Body, pull.Title+"\n") {
		proposal.Title = ""
	}
	return pull, forge.UpdatePull(ctx, pull.Number, proposal.Title, proposal.Body)
}

func (pr *Pull) create(ctx context.Context, forge prs.Forge, proposal prs.Proposal) (prs.PullRequest, error) {
	e := event.Event{Type: event.GitPRCreating, Task: pr.task.Key.Task, Branch: proposal.Head, Target: proposal.Base}
	pr.env.Events(e)
	pull, err := forge.EnsurePull(ctx, proposal)
	if err == nil {
		e.Type, e.URL = event.GitPRCreated, pull.URL
		pr.env.Events(e)
	}
	return pull, err
}
