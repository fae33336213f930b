package pullflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/prs"
)

// baseBranch is the branch that Bloom makes for the pull request to be based on, if it has to.
func (pr *Pull) baseBranch() string { return plan.BaseBranchOf(pr.task.Key.Plan, pr.task.Key.Task) }

// moveBase gives an open pull request the base that its place in the stack calls for. It returns that, or "" if it is the target.
func (pr *Pull) moveBase(ctx context.Context, p *ledger.Progress) (string, error) {
	on, err := pr.stackBase(ctx, p)
	if err != nil || p.PullNumber() == 0 || p.PullRequest.Closed || p.PullRequest.On == "" && on == "" {
		return on, err
	}
	forge, err := pr.flow.forge(ctx, pr.task.Repo)
	if err != nil {
		return "", err
	}
	pull, err := forge.Pull(ctx, p.PullNumber())
	switch base := cmp.Or(on, pr.task.Target); {
	case err != nil:
		return "", err
	case pull.State != prs.PullOpen: // A poll must still find it as a part of its stack.
		return "", &mergequeue.Parked{Reason: pull.URL + " has been " + string(pull.State) + " meanwhile"}
	case pull.Base != base:
		return on, forge.Retarget(ctx, pull.Number, base)
	}
	return on, nil
}

// stackBase returns the branch against which the work shows only its own change, or "" if it is not stacked.
// That is a lower pull request's if one has all that the work builds on. Otherwise it pushes a branch that has.
func (pr *Pull) stackBase(ctx context.Context, p *ledger.Progress) (on string, _ error) {
	task := pr.task
	if len(task.Below) == 0 {
		return "", nil
	}
	for _, lower := range task.Below {
		i, _ := task.Board.Find(lower.Task)
		below, err := task.Board.Progress(i)
		if err != nil {
			return "", err
		}
		if below.PullRequest.Empty() {
			continue
		}
		tip, err := pr.latestTip(ctx, task.BranchOf(i, below))
		if err != nil {
			return "", err
		}
		kept, keptErr := task.Repo.Contains(ctx, tip, lower.Commit)
		hasAll, err := task.Repo.Contains(ctx, lower.Commit, p.Base)
		if err = cmp.Or(keptErr, err); err != nil {
			return "", err
		}
		if !kept { // Pushing now could bring back what a person has just removed there.
			return "", &mergequeue.Parked{Reason: "the branch of " + lower.Task + " below it has just been rewritten or deleted"}
		}
		if hasAll && on == "" {
			on = task.BranchOf(i, below)
		}
	}
	if on != "" {
		return on, nil
	}
	u, err := task.Upstream(ctx, p)
	if err != nil {
		return "", err
	}
	tip, err := task.FetchTip(ctx, pr.baseBranch())
	if err == nil && tip != "" && tip != p.Base {
		_, err = task.KeepPrivately(ctx, tip)
	}
	if err == nil && tip != p.Base {
		err = task.PushBranch(ctx, u, pr.baseBranch(), p.Base, tip)
	}
	return pr.baseBranch(), err
}

// deleteBase deletes a former base of the pull request. Nothing depends on that, so a failure is only a warning.
func (pr *Pull) deleteBase(ctx context.Context, base string) {
	if err := pr.task.DeleteStackBase(ctx, base); err != nil {
		pr.env.Events.Warn(pr.task.Key.Task, base+" is no longer needed, and cannot be deleted: "+err.Error())
	}
}

// pullsAbove reads the pull requests that are based on the task's branch.
func (pr *Pull) pullsAbove(ctx context.Context) (pulls []prs.PullRequest, _ error) {
	for _, i := range pr.task.Board.Uppers(pr.task.Position()) {
		upper, err := pr.env.Progress(pr.task.Board.Key(i))
		if err != nil {
			return nil, err
		}
		if upper.PullNumber() == 0 || upper.PullRequest.On != pr.task.Branch {
			continue
		}
		forge, err := pr.flow.forge(ctx, pr.task.Repo)
		if err != nil {
			return nil, err
		}
		pull, err := forge.Pull(ctx, upper.PullNumber())
		if err != nil {
			return nil, err
		}
		if pull.Base == pr.task.Branch {
			pulls = append(pulls, pull)
		}
	}
	return pulls, nil
}

// releaseBranch moves the pull requests that are based on the task's branch to its target. Deleting the branch would
// otherwise close them, or send them to the wrong base. They stay drafts until they have been restacked.
func (pr *Pull) releaseBranch(ctx context.Context) error {
	above, err := pr.pullsAbove(ctx)
	for _, pull := range above {
		if pull.State == prs.PullOpen && err == nil {
			forge, _ := pr.flow.forge(ctx, pr.task.Repo) // It has just read this pull request.
			err = forge.Retarget(ctx, pull.Number, pr.task.Target)
		}
	}
	return err
}

// awaitedOfStack says what about its stack keeps auto_merge from merging the pull request.
func (r *review) awaitedOfStack(ctx context.Context) (string, error) {
	if r.progress.PullRequest.Manual {
		return "a person to merge it, since it replaces one that was closed", nil
	}
	above, err := r.pullsAbove(ctx)
	if i := slices.IndexFunc(above, func(pull prs.PullRequest) bool { return pull.State == prs.PullMerged }); i >= 0 {
		return fmt.Sprintf("a person to merge it, since #%d was merged into it", above[i].Number), nil
	}
	return "", err
}

// inStack reports whether the pull request is stacked, or has others stacked on it.
func (r *review) inStack() bool {
	return r.progress.PullRequest.On != "" || len(r.task.Board.Uppers(r.task.Position())) > 0
}

// followStack acts on what has happened to a stacked pull request. It reports false if that is to be treated as for any other.
func (r *review) followStack(ctx context.Context) (handled bool, _ error) {
	recorded := r.progress.PullRequest
	board, err := r.env.Board(ctx) // The poll may have finished the tasks below it by now.
	if err != nil {
		return true, err
	}
	i, found := board.Find(r.progress.ID)
	switch {
	case !found:
		return true, nil
	case r.pull.State == prs.PullMerged && r.pull.Base == r.task.Target:
		return false, r.finishBeneath(ctx, board, i)
	case r.pull.State == prs.PullMerged:
		return true, r.followFolded(ctx, board, i)
	case recorded.Closed || r.pull.State == prs.PullOpen && r.pull.Base == recorded.On:
		return false, nil
	}
	base, err := r.task.FetchTip(ctx, recorded.On)
	switch {
	case err != nil:
		return true, err
	case r.pull.State == prs.PullClosed && base == "" && r.pull.Base == recorded.On && r.forge.ClosesWithBase():
		return true, r.replace(ctx, "was closed, and its base has been deleted", true)
	case r.pull.State == prs.PullOpen && base != "" && r.idle() && len(board.Lowers(i)) > 0:
		// On any other base, it would bring the work below it along, past that work's own review.
		if err := r.forge.Retarget(ctx, r.pull.Number, recorded.On); err != nil {
			return true, err
		}
		_, err = r.forge.Post(ctx, r.pull.Number, "base "+r.pull.Base, "This pull request builds on unmerged work, so Bloom has put it back on "+code(recorded.On)+".")
		return true, err
	}
	return false, nil
}

// replace has the work offered in a new pull request, with no agent.
func (r *review) replace(ctx context.Context, why string, manual bool) error {
	if _, err := r.forge.Post(ctx, r.pull.Number, "replaced", "This pull request "+why+", so its work goes on in a new one."); err != nil {
		return err
	}
	if err := r.env.Commit(ctx, &ledger.NotePull{Key: r.task.Key, Replace: r.pull.Number, Manual: manual}); err != nil {
		return err
	}
	r.env.Events.Info(r.progress.ID, r.pull.URL+" "+why+", so its work is offered again")
	r.deleteBase(ctx, r.progress.PullRequest.On)
	return nil
}

// followFolded follows a pull request that was merged into its stack, and not into its target. The task is
// done if the lower pull request then takes it along. If that cannot happen, the work is offered again.
func (r *review) followFolded(ctx context.Context, board *ledger.Board, i int) error {
	for need := range board.Needs(i) {
		lower, err := board.Progress(need)
		if err != nil {
			return err
		}
		if r.task.BranchOf(need, lower) != r.pull.Base {
			continue
		}
		if lower.Status != plan.Done {
			if inTime, err := r.foldedInTime(ctx, lower); err != nil {
				return err
			} else if inTime {
				return r.noteFolded(ctx, lower)
			}
			continue
		}
		if lower.Landed == nil || lower.Landed.Target != r.task.Target {
			continue
		}
		if taken, err := r.takenAlongBy(ctx, lower); err != nil {
			return err
		} else if taken {
			return r.finish(ctx, r.progress, git.Hash(r.pull.HeadSHA), ledger.Landed{Target: r.task.Target, Commit: lower.Landed.Commit, Squashed: true})
		}
	}
	return r.replace(ctx, "was merged into "+r.pull.Base+", which does not take it to "+r.task.Target, false)
}

// foldedInTime reports whether the work reached the branch of an unfinished lower task before that was merged in its turn.
func (r *review) foldedInTime(ctx context.Context, lower *ledger.Progress) (bool, error) {
	if r.progress.PullRequest.Folded || lower.PullNumber() == 0 {
		return true, nil
	}
	pull, err := r.readPull(ctx, lower.PullNumber())
	if err != nil || pull.State != prs.PullMerged {
		return true, err
	}
	return r.task.Repo.Contains(ctx, git.Hash(pull.HeadSHA), git.Hash(r.pull.MergeCommit))
}

// takenAlongBy reports whether a lower task has landed with the work that was merged into its branch.
func (r *review) takenAlongBy(ctx context.Context, lower *ledger.Progress) (bool, error) {
	repo, pull := r.task.Repo, r.progress.PullRequest
	if err := cmp.Or(work.FetchPullHead(ctx, repo, lower.PullNumber()), work.FetchPullHead(ctx, repo, r.pull.Number)); err != nil {
		return false, err
	}
	if has, err := repo.Contains(ctx, lower.Commit, git.Hash(r.pull.MergeCommit)); has || !pull.Folded || err != nil {
		return has, err
	}
	// It was merged there in time, and the lower branch has been rewritten since.
	lacks, err := work.Lacks(ctx, repo, lower.Commit, work.Work{Base: r.progress.Base, Tip: pull.Pushed})
	return !lacks, err
}

func (r *review) noteFolded(ctx context.Context, lower *ledger.Progress) error {
	if r.progress.PullRequest.Folded {
		return nil
	}
	text := fmt.Sprintf("#%d was merged into this branch, so this pull request now has the work of %s too. Review both before you merge it.", r.pull.Number, code(r.progress.ID))
	if lower.PullNumber() != 0 {
		if _, err := r.forge.Post(ctx, lower.PullNumber(), fmt.Sprint("folded ", r.pull.Number), text); err != nil {
			return err
		}
	}
	return r.env.Commit(ctx, &ledger.NotePull{Key: r.task.Key, Folded: true})
}

// finishBeneath finishes the tasks whose work a person has merged into the target together with this pull request.
func (r *review) finishBeneath(ctx context.Context, board *ledger.Board, i int) error {
	head := git.Hash(r.pull.HeadSHA)
	landed, err := r.landedAt(ctx, r.progress, head, git.Hash(r.pull.MergeCommit))
	if landed.Commit == "" || err != nil {
		return err
	}
	for _, at := range board.Beneath(i) {
		task, taskErr := r.env.Work(ctx, board, at)
		p, err := board.Progress(at)
		if err = cmp.Or(taskErr, err); err != nil {
			return err
		}
		if taken, err := task.Repo.Contains(ctx, head, p.PullRequest.Pushed); err != nil {
			return err
		} else if !taken {
			continue
		}
		if _, err := r.forge.Post(ctx, p.PullNumber(), "taken", fmt.Sprintf("This work was merged as a part of #%d, so %s is done.", r.pull.Number, code(p.ID))); err != nil {
			return err
		}
		if err := r.flow.Pull(task).finish(ctx, p, p.PullRequest.Pushed, landed); err != nil {
			return err
		}
		if err := r.forge.CloseIssue(ctx, p.PullNumber()); stopsPoll(err) { // The forge may have seen that it is merged.
			return err
		}
	}
	return nil
}

// tellIfHeld has an open pull request say which task below it keeps it from going on, for as long as one does.
func (r *review) tellIfHeld(ctx context.Context) error {
	if r.pull.State != prs.PullOpen || !r.task.Def.Stack {
		return nil
	}
	board, why := r.task.Board, ""
	for _, i := range slices.Backward(board.Beneath(r.task.Position())) {
		lower, err := board.Progress(i)
		switch {
		case err != nil:
			return err
		case lower.PullNumber() != 0 && lower.PullRequest.Closed:
			why = fmt.Sprintf("%s, #%d, below it is closed. This pull request waits until that is reopened or replaced.", code(lower.ID), lower.PullNumber())
		case lower.Status == plan.Blocked:
			why = code(lower.ID) + " below it is blocked. This pull request waits until that is retried."
		}
	}
	return r.forge.SayHeld(ctx, r.pull, why)
}

// stackList shows the task among the unmerged pull requests below it and the tasks directly above it. It is empty if there are none.
func (pr *Pull) stackList() (lines []string, _ error) {
	board, at := pr.task.Board, pr.task.Position()
	for _, i := range board.Beneath(at) {
		p, err := board.Progress(i)
		if err != nil {
			return nil, err
		}
		if p.PullNumber() != 0 {
			lines = append(lines, fmt.Sprintf("%s, #%d, is to be merged before it", code(p.ID), p.PullNumber()))
		}
	}
	lines = append(lines, "**"+code(pr.task.Key.Task)+" is this pull request**")
	for _, i := range board.Uppers(at) {
		lines = append(lines, code(board.TaskID(i))+" builds on it")
	}
	if len(lines) == 1 {
		return nil, nil
	}
	return lines, nil
}
