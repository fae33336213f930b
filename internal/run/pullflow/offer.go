package pullflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/prs"
)

// Offer pushes verified work, opens its pull request, and lets go of the claim.
func (pr *Pull) Offer(ctx context.Context, c *mergequeue.Candidate) error {
	p := c.Progress
	if err := pr.checkUnchanged(ctx, p); err != nil {
		return err
	}
	var offered ledger.PullRequest
	if p.PullRequest != nil && !p.PullRequest.Closed {
		offered = *p.PullRequest
	}
	wasOn := offered.On
	offered.Head, offered.Below = p.Commit, pr.task.Below
	changes, err := pr.task.Repo.ChangedPaths(ctx, p.Base, p.Commit)
	if err != nil && offered.Empty() {
		return err
	} else if len(changes) == 0 && offered.Empty() {
		return pr.env.State.Do(ctx, &ledger.Park{Holder: c.Holder, Reason: offered.Awaited(), PullRequest: &offered})
	}
	// The base moves first, so that the push is checked, and dismisses approvals, by the rules of the new one.
	if offered.On, err = pr.moveBase(ctx, p); err != nil {
		return err
	}
	if err := pr.push(ctx, p, p.Commit); err != nil {
		return pr.recoverFrom(ctx, c, err)
	}
	offered.Pushed = p.Commit
	opened, err := pr.open(ctx, p, offered.On)
	if err == nil {
		offered.Number, offered.URL, offered.Described, offered.Proposed = opened.Number, opened.URL, opened.Described, offered.On == ""
	}
	reason := offered.Awaited()
	switch {
	case offered.Number == 0:
		reason = words.Line(pr.env.Redact(pr.explainUnopened(err)), 2*job.MaxReason)
		pr.env.Events.Info(p.ID, reason)
	case err != nil && wasOn != "": // It must not be left as a draft, so all this is done again.
		return err
	case err != nil:
		pr.env.Events.Fail(p.ID, err)
	case wasOn != "" && offered.On == "":
		pr.env.Events.Info(p.ID, offered.URL+" now goes to "+pr.task.Target+", and is ready for review")
	}
	ctx, cancel := job.WithGrace(ctx)
	defer cancel()
	if err := pr.env.State.Do(ctx, &ledger.Park{Holder: c.Holder, Reason: reason, PullRequest: &offered}); err != nil {
		return err
	}
	if wasOn != offered.On {
		pr.deleteBase(ctx, wasOn)
	}
	return nil
}

// checkUnchanged returns [gitstate.ErrBranchMoved] if people have pushed to the pull request, or rewritten its target, while verify ran.
func (pr *Pull) checkUnchanged(ctx context.Context, p *ledger.Progress) error {
	if _, err := pr.task.FetchTip(ctx, pr.task.Branch); err != nil {
		return err
	}
	u, err := pr.task.Upstream(ctx, p)
	if err != nil {
		return err
	}
	revived, revivedErr := u.Revives(ctx, p.Commit)
	fits, err := u.Fits(ctx, p.Base, u.Onto.Tip)
	if err := errors.Join(revivedErr, err); err != nil || revived == nil && fits {
		return err
	}
	return gitstate.ErrBranchMoved
}

// recoverFrom returns [gitstate.ErrBranchMoved] if another round can cure the failure of a push, and else the failure.
func (pr *Pull) recoverFrom(ctx context.Context, c *mergequeue.Candidate, failure error) error {
	task, p := pr.task, c.Progress
	refusal, refused := errors.AsType[*git.RefusalError](failure)
	if !refused || !refusal.AboutWorkflows() {
		return failure
	}
	// GitHub takes a workflow from this token only as some branch has it now, so the work must take in the target's changes.
	if _, err := task.FetchTip(ctx, task.Target); err != nil {
		return err
	}
	u, err := task.Upstream(ctx, p)
	if err != nil {
		return err
	}
	update, err := u.Update(ctx, p.Sealed(), true)
	switch {
	case err != nil:
		return err
	case update.Conflict != nil:
		return task.Conflicted(update.Conflict)
	case update.Tip == p.Commit: // The task has changed a workflow itself.
		return failure
	}
	if err := u.LastCheck(ctx, update.Tip); err != nil {
		return err
	}
	save := task.SaveOp(c.Holder, update, "")
	save.Continued = p.Commit
	return cmp.Or(task.Save(ctx, update.Tip, save, &ledger.Seal{Holder: c.Holder, Commit: update.Tip}), gitstate.ErrBranchMoved)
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
	theirs, err := task.RemoteTip(task.Branch)
	if err != nil || theirs == commit {
		return err
	}
	if err := pr.checkReplaceable(ctx, p, commit, theirs); err != nil {
		return err
	}
	if err := pr.pushOnto(ctx, u, commit, theirs); !pr.dequeueFor(ctx, p, err) {
		return err
	}
	return pr.pushOnto(ctx, u, commit, theirs)
}

// pushOnto pushes only if the branch is still at theirs. An ordinary push would also succeed
// if a person had just dropped the branch's last commits, and so would bring those back.
func (pr *Pull) pushOnto(ctx context.Context, u *work.Upstream, commit, theirs git.Hash) error {
	task := pr.task
	if err := task.CheckRemoteTarget(ctx, commit); err != nil {
		return err
	}
	lease := theirs
	if forward, err := task.Repo.Contains(ctx, commit, theirs); err != nil {
		return err
	} else if forward && !task.Repo.Store.Shared() { // A lease takes an atomic push, which only sharing demands of a host.
		lease = ""
	}
	err := task.PushBranch(ctx, u, task.Branch, commit, lease)
	if err == nil {
		return nil
	}
	if now, fetchErr := task.FetchTip(ctx, task.Branch); fetchErr == nil && now != theirs {
		return fmt.Errorf("%s: %w", task.Branch, gitstate.ErrBranchMoved)
	}
	return err
}

func (pr *Pull) pushMissingTarget(ctx context.Context, u *work.Upstream) error {
	task := pr.task
	tip, err := pr.latestTip(ctx, task.Target)
	if tip != "" || err != nil {
		return err
	}
	start, err := task.Onto()
	if err != nil {
		return err
	}
	return task.PushBranch(ctx, u, task.Target, start.Tip, "")
}

// latestTip returns a branch as the remote has it. A plan that is shared keeps that up to date by itself.
func (pr *Pull) latestTip(ctx context.Context, branch string) (git.Hash, error) {
	if pr.task.Repo.Store.Shared() {
		return pr.task.RemoteTip(branch)
	}
	return pr.task.FetchTip(ctx, branch)
}

// checkReplaceable returns [gitstate.ErrBranchMoved] unless commit may take the place of the remote's tip. It may if it
// contains that tip, if the work took that in before it was replayed, or if it is left from earlier work.
func (pr *Pull) checkReplaceable(ctx context.Context, p *ledger.Progress, commit, theirs git.Hash) error {
	has, err := pr.task.Repo.Contains(ctx, commit, theirs)
	if err != nil || theirs == "" {
		return err
	}
	takenIn := p.PullRequest != nil && p.PullRequest.Pushed == theirs
	switch {
	case has:
		return nil
	case !takenIn && (p.PullRequest != nil || !pr.task.Derived):
		return fmt.Errorf("%s: %w", pr.task.Branch, gitstate.ErrBranchMoved)
	}
	_, err = pr.task.KeepPrivately(ctx, theirs)
	return err
}

// open makes sure that the pushed branch has a pull request, and that it describes the work. It returns the operation that records that.
// on is its base if it is stacked. It is a draft then, and until the work is sealed. One that has ended is left as it is, for a poll to find.
func (pr *Pull) open(ctx context.Context, p *ledger.Progress, on string) (*ledger.OpenPull, error) {
	forge, err := pr.flow.forge(ctx, pr.task.Repo)
	if err != nil {
		return nil, err
	}
	proposal, err := pr.proposal(ctx, p, on)
	if err != nil {
		return nil, err
	}
	var pull prs.PullRequest
	var known ledger.PullRequest
	if p.PullNumber() != 0 && !p.PullRequest.Closed {
		known = *p.PullRequest
		pull, err = forge.Pull(ctx, known.Number)
	} else {
		pull, err = pr.create(ctx, forge, proposal)
	}
	opened := &ledger.OpenPull{Key: pr.task.Key, Number: pull.Number, URL: pull.URL, On: on, Described: forge.Fingerprint(proposal.Body)}
	if err != nil || pull.State != prs.PullOpen {
		return opened, err
	}
	// Only the draft for a question gets another title, since reviewers know a pull request by its first.
	if known.Proposed || len(known.Below) > 0 || pull.Title != pr.task.Def.Label() {
		proposal.Title = ""
	}
	if err := forge.Describe(ctx, pull, proposal.Title, proposal.Body, known.Described); err != nil {
		return opened, err
	}
	// Once it has been marked ready, a draft is a person's way to hold it.
	if pull.Draft && !proposal.Draft && !known.Proposed {
		err = forge.MarkReady(ctx, pull.Number)
	}
	return opened, err
}

func (pr *Pull) create(ctx context.Context, forge *prs.Client, proposal prs.Proposal) (prs.PullRequest, error) {
	e := event.Event{Type: event.GitPRCreating, Task: pr.task.Key.Task, Branch: proposal.Head, Target: proposal.Base}
	pr.env.Events(e)
	pull, err := forge.EnsurePull(ctx, proposal)
	if err == nil {
		e.Type, e.URL = event.GitPRCreated, pull.URL
		pr.env.Events(e)
	}
	return pull, err
}
