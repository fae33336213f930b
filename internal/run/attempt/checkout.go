package attempt

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/machine"
	"github.com/bloom/action/internal/work/worktree"
)

// checkout puts a task's newest work in its tree, on top of everything that it builds on.
type checkout struct {
	env      machine.Env
	work     *work.Task
	upstream *work.Upstream
	progress *ledger.Progress
	script   bool
	sandbox  *plan.Sandbox
	guard    *plan.Guard

	tree   *worktree.Tree
	start  work.Start
	update work.Update
}

func (c *checkout) run(ctx context.Context) (err error) {
	p := c.progress
	var current bool
	if c.tree, current, err = c.env.Tree(ctx, c.work, p); err != nil {
		return err
	}
	if c.tree != nil && current { // A retired tree keeps the guard that its agent had.
		c.tree.State.Guard = c.guard
	}
	if c.start, err = c.work.Start(ctx, c.upstream, p, current); err != nil {
		return err
	}
	if current && c.start.New { // A person has agreed to go on from the branch as it is, and this tree is on it.
		head, err := c.tree.Head(ctx)
		if err != nil {
			return err
		}
		c.start.InTree, c.tree.State.Base = head == c.start.Tip, c.start.Base
	}
	if c.start.InTree {
		err = c.resumeTree(ctx)
	} else {
		err = c.newTree(ctx)
	}
	if err != nil {
		return err
	}
	c.tree.State.Base = c.update.Base
	return c.tree.SaveState()
}

func (c *checkout) newTree(ctx context.Context) (err error) {
	if c.tree != nil {
		if err := machine.RetireTree(ctx, c.tree, c.work, c.upstream, c.progress, c.start.Tip); err != nil {
			return err
		}
	}
	var own []git.Commit
	if !c.start.New {
		if own, err = c.work.Repo.Log(ctx, []git.Hash{c.start.Tip}, []git.Hash{c.start.Base}); err != nil {
			return err
		}
	}
	unfinished := len(own) > 0 && work.IsSnapshot(own[0]) && !own[0].IsMerge()
	tip := c.start.Tip
	if !unfinished && c.progress.Marked == "" {
		if c.update, err = c.putOnUpstream(ctx, c.start.Work); err != nil {
			return err
		}
		tip = c.update.Tip
	}
	c.tree, err = c.env.Pool.New(ctx, c.work.Repo, worktree.Checkout{
		Path: c.work.Repo.WorktreeDir(c.work.Key), Branch: c.work.Branch, Commit: tip, MayPush: c.script,
		Exclude: "/" + dynprompt.DeployPrefix(c.work.Key.Plan) + "*" + dynprompt.Extension,
		Sandbox: c.sandbox, Guard: c.guard, Home: c.work.Repo.SandboxHome(c.work.Key),
	})
	if err != nil {
		return err
	}
	c.tree.State.Base = cmp.Or(c.update.Base, c.start.Base)
	if c.update.Tip != "" {
		return nil
	}
	if unfinished { // What was uncommitted when it was saved is uncommitted again.
		if err := c.tree.MoveHead(ctx, own[0].Parents[0]); err != nil {
			return err
		}
		c.tree.State.HasWork = true
	}
	return c.updateTree(ctx)
}

func (c *checkout) resumeTree(ctx context.Context) error {
	if err := errors.Join(c.tree.Recover(), c.tree.Refresh(ctx, c.script), c.tree.Export()); err != nil {
		return err
	}
	if err := c.tree.RecoverPruned(ctx); err != nil {
		return err
	}
	if err := c.checkBaseKept(ctx); err != nil {
		return err
	}
	return c.updateTree(ctx)
}

// checkBaseKept blocks the task if a person has taken its base off its branch, in its tree.
func (c *checkout) checkBaseKept(ctx context.Context) error {
	head, err := c.tree.Ref(git.Heads + c.work.Branch)
	if err != nil || head == "" || c.progress.History[max(0, len(c.progress.History)-2)].CutOff() { // After a crash it is the agent's doing.
		return err
	}
	err = c.work.CheckBaseKept(ctx, c.upstream, c.progress, work.Work{Base: c.tree.State.Base, Tip: head})
	if _, blocked := errors.AsType[*job.Ending](err); blocked { // The person is about to agree to the branch as the tree has it.
		return cmp.Or(c.work.MoveBranch(ctx, c.start.Local, head), err)
	}
	return err
}

// updateTree brings a tree that may have uncommitted files up to date.
func (c *checkout) updateTree(ctx context.Context) error {
	if err := c.reopenMarked(ctx); err != nil {
		return err
	}
	head, err := c.tree.Head(ctx)
	if err != nil {
		return err
	}
	w := work.Work{Base: c.tree.State.Base, Tip: head}
	c.update = work.Update{Work: w}
	if c.tree.Unfinished() || c.tree.CurrentBranch() != c.work.Branch || head == "" {
		return nil // The agent must first finish what it began.
	}
	if c.update, err = c.putOnUpstream(ctx, w); err != nil || c.update.Tip == head && c.update.Conflict == nil {
		return err
	}
	if c.update.Conflict == nil {
		if switched, err := c.tree.Switch(ctx, c.update.Tip); switched || err != nil {
			return cmp.Or(err, c.tree.UpdateSubmodules(ctx))
		}
	}
	// The uncommitted files are in the way, so they become a part of the work that is put on upstream.
	if w.Tip, err = c.tree.Snapshot(ctx, "Keep the unfinished work of "+c.work.Def.Label()); err != nil {
		return err
	}
	if w.Tip != head {
		if c.update, err = c.putOnUpstream(ctx, w); err != nil {
			return err
		}
		if err := c.tree.MoveHead(ctx, w.Tip); err != nil {
			return err
		}
	}
	return cmp.Or(c.tree.Reset(ctx, c.update.Tip), c.tree.UpdateSubmodules(ctx))
}

// reopenMarked hands over, as an open merge, a conflict that was committed with its markers.
func (c *checkout) reopenMarked(ctx context.Context) error {
	marked := c.progress.Marked
	head, err := c.tree.Ref(git.Heads + c.work.Branch)
	if err != nil {
		return err
	}
	if has, err := c.work.Repo.Contains(ctx, head, marked); !has {
		return err
	}
	beneath, err := c.work.Repo.Resolve(ctx, string(marked)+"^")
	if err != nil {
		return err
	}
	if _, err := c.work.KeepPrivately(ctx, head); err != nil {
		return err
	}
	return c.tree.ReopenMarked(ctx, c.progress.Unresolved, beneath)
}

// putOnUpstream returns the work with what people have pushed and what the task carries. It touches no file.
func (c *checkout) putOnUpstream(ctx context.Context, w work.Work) (work.Update, error) {
	p, u := c.progress, c.upstream
	if err := c.work.DeepenIfCutOff(ctx, u, w.Tip); err != nil {
		return work.Update{}, err
	}
	followed := work.Update{Work: w}
	var err error
	if !c.start.New {
		if followed, err = c.follow(ctx, w); err != nil || followed.Conflict != nil {
			return followed, err
		}
		own, _, err := u.Own(ctx, followed.Work)
		if errors.Is(err, work.ErrBaseLost) { // The agent did that, and is told so when it reports.
			return followed, nil
		} else if err != nil {
			return work.Update{}, err
		}
		followed.Work = own
	}
	// Work that has come back gets its target too, since that may be what it failed with.
	sentBack := !c.start.New && (p.Feedback != nil || slices.ContainsFunc(p.History, func(a ledger.Attempt) bool { return a.Outcome == ledger.Conflicted }))
	update, err := u.Update(ctx, followed.Work, sentBack)
	update.Pushed, update.Replayed = followed.Pushed, update.Replayed || followed.Replayed
	if err == nil && update.Replayed && !c.start.New {
		_, err = c.work.KeepPrivately(ctx, w.Tip)
	}
	return update, err
}

func (c *checkout) follow(ctx context.Context, w work.Work) (work.Update, error) {
	w, err := c.work.FollowRemoteBranch(ctx, c.upstream, c.progress, w)
	if err != nil {
		return work.Update{}, err
	}
	return c.work.FollowPull(ctx, c.upstream, c.progress, w)
}
