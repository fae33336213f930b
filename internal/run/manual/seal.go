// Package manual finds and seals the work that people have finished by hand.
package manual

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/bloom/action/internal/agent/attemptlog"
	"github.com/bloom/action/internal/project/brief"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/gate"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/machine"
	"github.com/bloom/action/internal/work/seal"
	"github.com/bloom/action/internal/work/worktree"
)

// Seal seals the work of a task that a person has said to land: with `bloom done --land`, or with a
// yes to its agent's question. The first waives the task's scope, and the second does not.
func Seal(ctx context.Context, env machine.Env, task *work.Task, holder ledger.Holder) error {
	p, err := env.Held(holder)
	if err != nil {
		return err
	}
	u, err := task.Upstream(ctx, p)
	if err != nil {
		return err
	}
	gates, err := gatesFor(ctx, env, task, p)
	if err != nil {
		return err
	}
	tree, start, err := findWork(ctx, env, task, u, p)
	if err != nil {
		return err
	}
	if tree != nil {
		defer tree.Confinement.Stop()
	}
	var result *seal.Result
	if start.InTree {
		result, err = sealTree(ctx, env, holder, &seal.Sealer{Work: task, Upstream: u, Progress: p, Pool: env.Pool, Tree: tree, Gates: gates, Stop: ctx})
	} else {
		result, err = sealBranch(ctx, task, u, p, start, gates)
	}
	if ending, refused := errors.AsType[*job.Ending](err); refused && ending.Outcome == ledger.Failed && len(gates) == 0 {
		return job.Block("%s; see to that, then run %s", ending.Reason, "`"+shellquote.Command("done", task.Key.Task)+" --land`")
	} else if err != nil {
		return err
	}

	if tree != nil && !start.InTree {
		if err := machine.RetireTree(ctx, tree, task, u, p, start.Tip); err != nil {
			return err
		}
	}
	save := task.SaveOp(holder, result.Update, "")
	if !start.InTree { // What the person has made may land as one commit, and then lives on only in that.
		save.Continued = start.Tip
	}
	if _, err := task.FollowWithBranch(ctx, start.Local, result.Tip); err != nil {
		return err
	}
	if err := task.Save(ctx, result.Tip, save, &ledger.Seal{Holder: holder, Commit: result.Tip, Inspection: &result.Inspection}); err != nil || !start.InTree {
		return err
	}
	return cmp.Or(tree.KeepLeftOut(result.LeftOut), env.Pool.Release(tree))
}

func gatesFor(ctx context.Context, env machine.Env, task *work.Task, p *ledger.Progress) ([]gate.Gate, error) {
	last := p.LastAttempt()
	if last.Outcome != ledger.Asked {
		return nil, nil
	}
	def, err := env.Agent(last.Agent)
	if err != nil {
		return nil, err
	}
	i, _ := task.Board.Find(task.Key.Task)
	b, err := brief.For(ctx, env.Project.Workspace, task.Board, i, p, def)
	if err != nil {
		return nil, err
	}
	return env.Gates(ctx, task, def, b.Prompts)
}

// findWork returns where the task's newest work is: in its tree, or on a branch.
func findWork(ctx context.Context, env machine.Env, task *work.Task, u *work.Upstream, p *ledger.Progress) (*worktree.Tree, work.Start, error) {
	tree, current, err := env.Tree(ctx, task, p)
	if err != nil {
		return nil, work.Start{}, err
	}
	if p.Branch == "" || p.Base == "" { // No agent has worked on it, so all that the branch has is the person's.
		tip, err := task.Repo.Tip(task.Branch)
		local, _, localErr := task.LocalBranch()
		if err = errors.Join(err, localErr); err == nil && tip == "" {
			err = job.Block("it has no changes to land; make some in the checkout that %s gives you, or run %s to finish it as it is", task.Command("start"), task.Command("done"))
		}
		if err != nil {
			return nil, work.Start{}, err
		}
		heads, err := task.Repo.Independent(ctx, tip, cmp.Or(local, tip))
		if err != nil {
			return nil, work.Start{}, err
		}
		if len(heads) > 1 { // Landing takes in, or asks about, what the remote has.
			heads[0] = local
		}
		return nil, work.Start{Work: work.Work{Tip: heads[0]}, Local: local}, nil
	}
	start, err := task.Start(ctx, u, p, current)
	if err == nil && start.New && start.Found.Base == start.Found.Tip {
		err = job.Block("this clone has no work of it to land; run %s to have it done again, or %s to finish it as it is", task.Command("reset"), task.Command("done"))
	}
	return tree, start, err
}

func sealTree(ctx context.Context, env machine.Env, holder ledger.Holder, s *seal.Sealer) (*seal.Result, error) {
	if len(s.Tree.MergeHeads()) > 0 {
		return nil, job.Fail("a merge is unfinished in %s", s.Tree.Top)
	}
	log := attemptlog.Open(env.Project.LogFile(holder.Key, s.Progress.LastAttempt().ID))
	defer log.Close()
	shell, err := env.Shell(s.Work, holder, log)
	if err != nil {
		return nil, err
	}
	if s.Shell, err = env.Pool.NewShell(shell); err != nil {
		return nil, err
	}
	defer s.Shell.Close(ctx)
	result, err := s.Seal(ctx)
	if err == nil && result.InTree != result.Tip {
		_, err = s.Work.KeepPrivately(ctx, result.InTree)
	}
	return result, err
}

func sealBranch(ctx context.Context, task *work.Task, u *work.Upstream, p *ledger.Progress, start work.Start, gates []gate.Gate) (*seal.Result, error) {
	w, err := task.FollowRemoteBranch(ctx, u, p, start.Work)
	if err != nil {
		return nil, err
	}
	if task.InPlace() && u.Onto.Tip == "" && w.Base == "" { // The work is on its target already, and no record says where it began.
		return &seal.Result{Update: work.Update{Work: w}}, nil
	}
	w, own, err := u.Own(ctx, w)
	if errors.Is(err, work.ErrBaseLost) {
		return nil, task.BaseTakenOff(p.Base)
	} else if err != nil {
		return nil, err
	}
	if w.Tip == p.Marked {
		return nil, gate.Unresolved(p.Conflicts)
	}
	result := &seal.Result{Update: work.Update{Work: w}}
	found, err := task.SecretsIn(ctx, w.Base, own)
	if err != nil {
		return nil, err
	}
	// No snapshot may land, nor a commit with conflict markers or a secret, so such work becomes one commit.
	if len(found) > 0 || slices.ContainsFunc(own, func(c git.Commit) bool { return work.IsSnapshot(c) || c.Hash == p.Marked }) {
		if _, err := task.KeepPrivately(ctx, w.Tip); err != nil {
			return nil, err
		}
		if result.Tip, err = task.Repo.Commit(ctx, git.Commit{Tree: own[0].Tree, Parents: []git.Hash{w.Base}, Message: task.Message(p)}); err != nil {
			return nil, err
		}
	}
	_, result.Warnings, err = seal.Judge(ctx, task, result.Work, gates)
	if len(found) > 0 {
		text := "it lands as one commit, since in an earlier commit " + found[0].String()
		result.Warnings = append(result.Warnings, ledger.Warning{Kind: "history", Text: text, OfWork: true})
	}
	return result, err
}
