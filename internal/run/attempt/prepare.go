package attempt

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/redact"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/worktree"
)

// place is an attempt's work tree, and what is known of how it was prepared.
type place struct {
	tree     *worktree.Tree
	upstream *work.Upstream
	// begun is the tip that the agent starts from.
	begun git.Hash
	// resumed says that the tree is as this clone's last attempt left it.
	resumed bool
	// conflict is the merge that has been left to the agent.
	conflict *work.Conflict
	// setupFailure is for the agent to mend, since its own work has broken setup.
	setupFailure *worktree.CommandError
	leftOut      []string
}

// prepare readies the work tree: the work so far or else the base, on everything that the task builds on.
func (a *attempt) prepare(ctx context.Context) error {
	p, err := a.progress()
	if err != nil {
		return err
	}
	if err := a.open(ctx, p); err != nil {
		return err
	}
	a.tell(event.Event{Type: event.WorktreeCreating, Path: a.work.Repo.WorktreeDir(a.work.Key)})
	if p.PullRequest != nil {
		if _, err := a.work.FetchTip(ctx, a.work.Branch); err != nil {
			return err
		}
	}
	if a.place.upstream, err = a.work.Upstream(ctx, p); err != nil {
		return err
	}
	checkout := &checkout{env: a.env, work: a.work, upstream: a.place.upstream, progress: p, script: a.agent.IsShell(), sandbox: a.shell.Sandbox, guard: a.shell.Guard}
	if err := checkout.run(ctx); err != nil {
		if checkout.tree != nil {
			checkout.tree.Confinement.Stop()
		}
		return err
	}
	tree := checkout.tree
	a.place.tree, a.place.resumed, a.place.conflict = tree, checkout.start.InTree, checkout.update.Conflict
	a.saver.start(checkout)
	if checkout.start.InTree || checkout.update.Pushed != "" || checkout.update.Replayed {
		if err := a.saver.takeOver(ctx); err != nil {
			return err
		}
	}
	if err := a.reopenLostSteps(ctx, p); err != nil {
		return err
	}
	if err := a.setUp(ctx, checkout.update.Work, checkout.start.New); err != nil {
		return err
	}
	a.tell(event.Event{Type: event.WorktreeCreated, Path: tree.Top})
	if a.place.begun, err = tree.Head(ctx); err != nil {
		return err
	}
	return a.openConflict(ctx)
}

// open finds the task's agent and repository, and ends what earlier attempts in this clone have left running.
func (a *attempt) open(ctx context.Context, p *ledger.Progress) (err error) {
	if a.agent, err = a.env.Agent(a.spec.Agent); err != nil {
		return err
	}
	if a.work, err = a.env.Work(ctx, a.spec.Board, a.spec.Task); err != nil {
		return err
	}
	a.saver = &saver{work: a.work, holder: a.spec.Holder, spend: a.spend}
	if err := a.work.CheckBranches(); err != nil && !a.spec.Review { // A reviewer works in a copy, and moves no branch.
		return err
	}
	for _, earlier := range p.History {
		if earlier.Clone == a.env.Clone && earlier.CutOff() {
			if err := proc.EndTagged(earlier.ID); err != nil {
				return err
			}
		}
	}
	if err := a.env.Pool.CleanUpAfterDead(ctx); err != nil {
		a.env.Events.Warn(a.task.ID, "after a runner that died: "+err.Error())
	}
	shell, err := a.env.ShellFor(a.agent.IsShell(), a.work, a.spec.Holder, a.log)
	if err != nil {
		return err
	}
	if a.shell, err = a.env.Pool.NewShell(shell); err != nil {
		return err
	}
	// A warning or a reason may repeat a secret that only the task's processes know: one in a copied file, or one that a hook has quoted.
	a.env.Redact = func(text string) string { return redact.FromEnv(a.environ()).String(text) }
	a.work.Runner = a.env.Runner
	return nil
}

// environ returns the agent's variables. Unlike the shell's, they have Bloom mask what a hook has quoted, which the hook's own output must still show.
func (a *attempt) environ() []string {
	if a.place.tree == nil {
		return a.shell.Env
	}
	return append(slices.Clip(a.shell.Env), a.place.tree.Hooks.Refusals(a.work.Key))
}

// setUp runs the task's copy and setup. If setup fails on work that the agent has done, the agent is asked to mend that.
func (a *attempt) setUp(ctx context.Context, w work.Work, isNew bool) error {
	if a.task.ReviewsPlan { // The plan's review does no work here; setup runs in the reviewer's own tree.
		return nil
	}
	warnings, err := a.place.tree.Prepare(ctx, a.task, a.shell)
	failure, failed := errors.AsType[*worktree.CommandError](err)
	if failed && !isNew && failure.Refusal == nil {
		saved, savedErr := a.place.tree.Snapshot(ctx, "Compare")
		if savedErr == nil && (w.Base != w.Tip || saved != w.Tip) {
			a.place.setupFailure, err = failure, nil
		}
	}
	return cmp.Or(err, a.warn(ctx, warnings...))
}

// openConflict starts the merge that conflicts, unless one is open already.
func (a *attempt) openConflict(ctx context.Context) error {
	tree, conflict := a.place.tree, a.place.conflict
	if conflict != nil {
		if err := tree.StartMerge(ctx, conflict.Theirs, "Merge "+conflict.With+" into "+a.work.Branch); err != nil {
			return err
		}
	}
	heads := tree.MergeHeads()
	if len(heads) == 0 || len(tree.State.Conflicts) == 0 { // A merge of the agent's own is for it to finish or abort.
		a.place.conflict = nil
		return nil
	}
	a.place.conflict = &work.Conflict{Theirs: heads[0], Files: slices.Sorted(maps.Keys(tree.State.Conflicts))}
	a.tell(event.Event{Type: event.MergeConflictResolving, Commit: heads[0], Files: a.place.conflict.Files})
	return nil
}

// reopenLostSteps has those steps done again whose work never left the clone that did them.
func (a *attempt) reopenLostSteps(ctx context.Context, p *ledger.Progress) error {
	var ops []gitstate.Op
	for _, step := range a.task.Steps {
		commit := p.Steps[step.ID].Commit
		if commit == "" || p.WorkClone == a.env.Clone {
			continue
		}
		has, err := a.work.Repo.Has(ctx, commit)
		if err != nil {
			return err
		}
		if !has {
			a.env.Events.Info(a.task.ID, "the work of step "+step.ID+" was never pushed, so it is done again")
			ops = append(ops, &ledger.SetStep{Holder: a.spec.Holder, Step: step.ID, Status: plan.StepPending})
		}
	}
	return a.env.State.Do(ctx, ops...)
}
