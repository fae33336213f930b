package orchestrator

import (
	"context"
	"fmt"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/landing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// planTidying adds to a landing what it makes needless, and the task's own branch where others may want it.
func (d *delivery) planTidying(ctx context.Context, load *landing.Delivery, p *parcel) error {
	work, err := d.repo.Store.Work(p.holder.WorkPrefix())
	for name, commit := range work {
		if landed, _ := d.repo.Contains(ctx, p.progress.Commit, commit); landed {
			load.DropWork[name] = commit
		}
	}
	if err != nil || p.derived || p.inPlace() || !d.repo.Store.Shared() {
		return err
	}
	move := gitstate.Move{Branch: p.branch, To: p.progress.Commit}
	if move.From, err = d.repo.Store.Branch(p.branch); err != nil {
		return err
	}
	if d.disposable(ctx, p) {
		move.To = ""
	}
	if behind, _ := d.repo.Contains(ctx, p.progress.Commit, move.From); behind || move.From == "" {
		load.Moves = append(load.Moves, move)
	}
	return nil
}

// disposable reports whether a parcel's branch is to be deleted once it has landed.
func (d *delivery) disposable(ctx context.Context, p *parcel) bool {
	if !p.board.Git.AutoCleanupMerged || p.inPlace() || !p.derived && !p.progress.MadeBranch {
		return false
	}
	board, err := d.project.Board(ctx)
	return err == nil && (p.derived || !stillNeeded(board, p.task, p.branch))
}

// stillNeeded reports whether a branch is any task's target, or matters to an unfinished one other than t.
func stillNeeded(board *ledger.Board, t *plan.Task, branch string) bool {
	for i := range board.Len() {
		other := board.Task(i)
		unfinished := board.Status(i) != plan.Done && other.ID != t.ID
		if other.Repo == t.Repo && (other.MergeInto == branch || unfinished && (other.Branch == branch || other.BaseBranch == branch)) {
			return true
		}
	}
	return false
}

// tidy deletes a landed task's branch, if the plan asks for that and nothing has been added to it since.
func (d *delivery) tidy(ctx context.Context, a *arrival) {
	if !d.disposable(ctx, a.parcel) || d.repo.CheckoutOf(a.branch) != nil {
		return
	}
	if d.repo.UpdateRefs(ctx, nil, git.RefUpdate{Name: git.Heads + a.branch, Old: a.progress.Commit}) == nil {
		d.emit(Event{Type: GitCleanup, Task: a.task.ID, Branch: a.branch})
	}
}

// followLocally brings this clone's copy of the target up to the remote's, where that disturbs nobody.
func (d *delivery) followLocally(ctx context.Context, tip git.Hash) {
	local, err := d.repo.Ref(git.Heads + d.target)
	if err != nil || local == tip || d.repo.CheckoutOf(d.target) != nil {
		return
	}
	if behind, _ := d.repo.Contains(ctx, tip, local); behind || local == "" {
		_ = d.repo.UpdateRefs(ctx, nil, git.RefUpdate{Name: git.Heads + d.target, Old: local, New: tip}) // A convenience only.
	}
}

// pushLanded pushes the tasks that have landed in this clone alone: for push_to_remote, or because the plan is shared by now.
func (r *runner) pushLanded(ctx context.Context, s *situation, _ *agenda) (bool, error) {
	var ops []gitstate.Op
	for i := range s.board.Len() {
		if !s.board.Unpushed(i) && !r.owesPush(ctx, s.board, i) {
			continue
		}
		t := s.board.Task(i)
		if r.parked[t.ID].holdAt(s.now).kind != free {
			continue
		}
		if err := r.pushTask(ctx, s.board, i); err != nil && ctx.Err() == nil {
			r.fail(t.ID, fmt.Errorf("landed, but not pushed: %w", err))
			r.park(t.ID, parking{reason: "landed, but not pushed: " + r.project.Redact(err.Error()), failed: true})
		} else if err == nil {
			ops = append(ops, &ledger.MarkPushed{Key: s.board.Key(i), Shared: r.project.Store().Shared()})
		}
	}
	if len(ops) == 0 {
		return false, nil
	}
	return r.record(ctx, ops...)
}

// owesPush reports whether this clone has a landing from before the plan was shared.
func (r *runner) owesPush(ctx context.Context, board *ledger.Board, i int) bool {
	if !board.Local(i) || !r.project.Store().Shared() {
		return false
	}
	repo, repoErr := r.project.Repo(ctx, board.Task(i).Repo)
	p, err := board.Progress(i)
	return repoErr == nil && err == nil && repo.Store.Shared() && p.LastAttempt().Clone == r.clone
}

func (r *runner) pushTask(ctx context.Context, board *ledger.Board, i int) error {
	t := board.Task(i)
	p, err := board.Progress(i)
	if err != nil {
		return err
	}
	repo, err := r.project.Repo(ctx, t.Repo)
	if err != nil {
		return err
	}
	push := func(branch string, commit git.Hash) error {
		tip, err := repo.Ref(git.Heads + branch)
		if err != nil || tip == "" {
			return err
		}
		if p.Landed.Unpushed {
			return r.pushBranch(ctx, repo, t.ID, branch, tip)
		}
		// Nobody has asked for the branch to be pushed, so what a person has added to it stays here.
		if kept, err := repo.Contains(ctx, tip, commit); !kept {
			return err
		}
		return r.pushBranch(ctx, repo, t.ID, branch, commit)
	}
	if err := push(p.Landed.Target, p.Landed.Commit); err != nil || t.Branch == "" || t.Branch == p.Landed.Target {
		return err
	}
	return push(t.Branch, p.Commit)
}

func (r *runner) pushBranch(ctx context.Context, repo *repos.Repo, task, branch string, tip git.Hash) error {
	if theirs, _ := repo.Store.Branch(branch); repo.Store.Shared() {
		if has, err := repo.Contains(ctx, theirs, tip); has || err != nil {
			return err
		}
	}
	return r.pushCommit(ctx, repo, task, branch, tip)
}

func (r *runner) pushCommit(ctx context.Context, repo *repos.Repo, task, branch string, commit git.Hash) error {
	event := Event{Type: GitPushing, Task: task, Branch: branch, Commit: string(commit)}
	r.emit(event)
	if err := repo.PushBranch(ctx, repo.Origin(), branch, commit); err != nil {
		return err
	}
	event.Type = GitPushed
	r.emit(event)
	return nil
}
