package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

// taskBranches starts the names of the branches that Bloom derives for a plan's tasks.
func taskBranches(planID string) string { return path.Dir(plan.TaskBranch(planID, "any")) + "/" }

// fetchTip returns where a branch is now on the remote that has the pull requests, or "".
func fetchTip(ctx context.Context, repo *repos.Repo, branch string) (git.Hash, error) {
	if repo.Store.Shared() {
		repo.Store.Track(branch)
		if err := repo.Store.Fetch(ctx); err != nil {
			return "", err
		}
		return repo.Store.Branch(branch)
	}
	// A pattern is no error when it matches nothing.
	tracking := "refs/remotes/" + repo.Origin() + "/" + branch
	if err := repo.Fetch(ctx, repo.Origin(), "+"+git.Heads+branch+"*:"+tracking+"*"); err != nil {
		return "", err
	}
	return repo.Ref(tracking)
}

// propose verifies a task's work as it would merge, and offers it for review.
func (d *delivery) propose(ctx context.Context, p *parcel) error {
	if p.checked != "" {
		return d.mergePull(ctx, p)
	}
	if d.repo.RemoteURL(ctx, d.repo.Origin()) == "" {
		return fmt.Errorf("open_pr needs the remote %s to push %s to; add it, or land with merge_into", d.repo.Origin(), p.branch)
	}
	if err := d.takeInPushes(ctx, p); err != nil || len(d.parcels) == 0 {
		return err
	}
	tip, err := d.foundation()
	if err == nil {
		err = d.followTarget(ctx, tip)
	}
	if err != nil || len(d.parcels) == 0 {
		return err
	}
	s, err := d.sift(ctx, tip, d.parcels)
	if err != nil {
		return err
	}
	if len(s.accepted) == 0 {
		return d.sendBack(ctx, s)
	}
	if s.tip == tip { // There is nothing to review, so it ends as any task with no changes does.
		d.pullRequest = false
		return d.round(ctx)
	}
	if err := d.pushForReview(ctx, p.route, p.task.ID, p.progress.Commit); err != nil {
		return err
	}
	offered := *cmp.Or(p.progress.PullRequest, &ledger.PullRequest{})
	if offered.Head = p.progress.Commit; offered.Closed {
		offered = ledger.PullRequest{Head: offered.Head}
	}
	offered.Pushed = offered.Head
	pull, err := d.openPull(ctx, p.route, p.holder.Key, p.task, p.progress)
	if err == nil {
		offered.Number, offered.URL, offered.Proposed = pull.Number, pull.URL, true
	}
	reason := offered.Awaited()
	if offered.Number == 0 {
		reason = words.Line(d.project.Redact(unopened(p.route, p.holder.Key, err)), 2*maxReason)
		d.inform(p.task.ID, reason)
	} else if err != nil {
		d.fail(p.task.ID, err)
	}
	ctx, cancel := lastWords(ctx)
	defer cancel()
	if err := d.project.Store().Do(ctx, &ledger.Park{Holder: p.holder, Reason: reason, PullRequest: &offered}); err != nil {
		return err
	}
	d.settle(p)
	return nil
}

// unopened says what to do about a branch that is pushed and has no pull request.
func unopened(rt route, key ledger.Key, cause error) string {
	byHand := fmt.Sprintf("open a pull request from it to %s; the task is done once that is merged (if squashed, end the message with `%s: %s`)", rt.target, doneTrailer, key)
	if unknown, ok := errors.AsType[*prs.UnknownHostError](cause); ok && unknown.Host == "" {
		return rt.branch + " is pushed; " + byHand
	} else if ok {
		return fmt.Sprintf("%s is pushed; %s. If %s is GitHub, Gitea or Forgejo, set forge.kind", rt.branch, byHand, unknown.Host)
	}
	return fmt.Sprintf("%s is pushed, and its pull request is not open yet: %v", rt.branch, cause)
}

// takeInPushes merges into the sealed work what people have pushed to its branch since its agent began.
func (d *delivery) takeInPushes(ctx context.Context, p *parcel) error {
	theirs, err := fetchTip(ctx, d.repo, p.branch)
	if err != nil || theirs == "" || !d.repo.Has(ctx, p.progress.Commit) {
		return err
	}
	if has, err := d.repo.Contains(ctx, p.progress.Commit, theirs); has || err != nil {
		return err
	}
	if forcePushed(ctx, d.repo, p.progress, theirs) {
		return d.transplant(ctx, p, p.progress.PullRequest.Pushed, theirs, &ledger.Rework{Pushed: theirs})
	}
	tree, conflicts, err := d.repo.MergeTree(ctx, p.progress.Commit, theirs)
	if err != nil {
		return err
	}
	if len(conflicts) > 0 {
		d.emit(Event{Type: GitMergeConflict, Task: p.task.ID, Branch: p.branch, Target: p.branch, Files: conflicts})
		v := &verdict{outcome: ledger.Conflicted, reason: "it conflicts with what was pushed to " + p.branch + " in " + words.Some(conflicts)}
		return d.reject(ctx, p, v, p.progress.Commit, theirs)
	}
	commit, err := d.repo.CommitTree(ctx, tree, "Merge "+theirs.Short()+" into "+p.branch, p.progress.Commit, theirs)
	if err != nil {
		return err
	}
	if err := d.saveWork(ctx, p.route, p.holder.Key, commit, &ledger.Seal{Holder: p.holder, Commit: commit}); err != nil {
		return err
	}
	p.progress, err = heldProgress(d.runner, p.holder)
	return err
}

// pushForReview pushes a task's branch, and its target if the remote lacks that.
func (r *runner) pushForReview(ctx context.Context, rt route, task string, commit git.Hash) error {
	target, err := rt.repo.Store.Branch(rt.target)
	if err == nil && !rt.repo.Store.Shared() {
		target, err = fetchTip(ctx, rt.repo, rt.target)
	}
	if err == nil && target == "" {
		if target, err = rt.base(); err == nil {
			err = r.pushCommit(ctx, rt.repo, task, rt.target, target)
		}
	}
	if err != nil {
		return err
	}
	return r.pushCommit(ctx, rt.repo, task, rt.branch, commit)
}

// openPull makes sure that a task's pushed branch has a pull request, and that it describes the work.
// It is a draft until the work is sealed. One that has ended is returned as it is, for a look to find.
func (r *runner) openPull(ctx context.Context, rt route, key ledger.Key, t *plan.Task, p *ledger.Progress) (prs.PullRequest, error) {
	forge, err := r.forgeOf(ctx, rt.repo)
	if err != nil {
		return prs.PullRequest{}, err
	}
	proposal := prs.Proposal{Head: rt.branch, Base: rt.target, Title: t.Label(), Body: pullBody(key, t, p), Draft: p.Commit == ""}
	var pull prs.PullRequest
	known := p.PullNumber() != 0 && !p.PullRequest.Closed
	if known {
		if pull, err = forge.Pull(ctx, p.PullNumber()); err != nil || pull.State != prs.PullOpen {
			return pull, err
		}
	} else {
		r.emit(Event{Type: GitPRCreating, Task: t.ID, Branch: rt.branch, Target: rt.target})
		if pull, err = forge.EnsurePull(ctx, proposal); err != nil {
			return pull, err
		}
		r.emit(Event{Type: GitPRCreated, Task: t.ID, Branch: rt.branch, Target: rt.target, URL: pull.URL})
	}
	if held := known && p.PullRequest.Proposed; pull.Draft && !proposal.Draft && !held {
		if err := forge.MarkReady(ctx, pull.Number); err != nil {
			return pull, err
		}
	}
	// What a person has written in place of Bloom's description stays.
	if pull.Body != proposal.Body && isPullBody(key, pull.Body) {
		err = forge.UpdatePull(ctx, pull.Number, "", proposal.Body)
	}
	return pull, err
}
