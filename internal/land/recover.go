package land

import (
	"cmp"
	"context"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work"
)

// Settle is the one recovery. It finds out whether a move that was announced under a lock has
// happened: it breaks that lock, so that the answer is final, and looks for the commit on the branch.
func Settle(ctx context.Context, store *gitstate.Store, history work.Git, branch, lock string, commit git.Hash) (moved bool, _ error) {
	store.Track(branch)
	if err := store.Release(ctx, &gitstate.Lock{ID: lock, Target: branch}); err != nil {
		return false, err
	}
	if err := store.Fetch(ctx); err != nil {
		return false, err
	}
	tip, err := store.Branch(branch)
	if err != nil {
		return false, err
	}
	return history.Contains(ctx, tip, commit)
}

// Finishes is the [Record] of a move that lands tasks.
type Finishes []*ledger.Finish

// Intent implements [Record].
func (f Finishes) Intent(branch, lock string) (ops []gitstate.Op) {
	for _, finish := range f {
		begin := &ledger.BeginLanding{Holder: finish.Holder, Commit: finish.Commit, Landing: ledger.Landing{Target: branch, Lock: lock}}
		if finish.Landed.Commit != "" {
			begin.Result = &finish.Landed
		}
		ops = append(ops, begin)
	}
	return ops
}

// Result implements [Record].
func (f Finishes) Result(bool) (ops []gitstate.Op) {
	for _, finish := range f {
		ops = append(ops, finish)
	}
	return ops
}

// SettleTask returns where a task has landed that had begun to, or nil if it has not.
func SettleTask(ctx context.Context, store *gitstate.Store, history work.Git, p *ledger.Progress) (*ledger.Landed, error) {
	intent, proof := p.Landing, p.Commit
	if intent.Result != nil { // A squashed or rebased landing does not contain the sealed commit.
		proof = intent.Result.Commit
	}
	if moved, err := Settle(ctx, store, history, intent.Target, intent.Lock, proof); err != nil || !moved {
		return nil, err
	}
	tip, err := store.Branch(intent.Target)
	return cmp.Or(intent.Result, &ledger.Landed{Target: intent.Target, Commit: tip, NoChanges: p.Commit == p.Base}), err
}

// planMove is the [Record] of a move that rejects or ships work.
type planMove struct {
	ledger.OnPlan
	move ledger.Move
}

func (p *planMove) Intent(_, lock string) []gitstate.Op {
	p.move.Lock = lock
	return []gitstate.Op{&ledger.BeginMove{OnPlan: p.OnPlan, Move: p.move}}
}

func (p *planMove) Result(announced bool) []gitstate.Op {
	return []gitstate.Op{&ledger.EndMove{OnPlan: p.OnPlan, Move: p.move, Announced: announced, Moved: true}}
}

// Recover settles the moves that were announced for a plan as a whole, and never recorded. It leaves
// those alone whose transaction may still be at work.
func (e *Engine) Recover(ctx context.Context) error {
	board, round, err := e.Read(ctx)
	if err != nil {
		return err
	}
	for _, move := range round.Moves {
		repo, err := e.Host.Repo(ctx, board, move.Repo)
		if err != nil {
			return err
		}
		if busy, err := e.stillMoving(ctx, repo, move); err != nil {
			return err
		} else if busy {
			continue
		}
		end := &ledger.EndMove{OnPlan: ledger.OnPlan{Plan: board.Adoption.ID}, Move: move, Announced: true}
		if end.Moved, err = Settle(ctx, repo.Store, repo.Git, move.Branch, move.Lock, move.To); err != nil {
			return err
		}
		if err := e.Runner.Commit(ctx, end); err != nil {
			return err
		}
	}
	return nil
}

// stillMoving reports whether the lock under which a move was announced is held and alive.
func (e *Engine) stillMoving(ctx context.Context, repo *Repo, move ledger.Move) (bool, error) {
	if err := repo.Store.Fetch(ctx); err != nil {
		return false, err
	}
	lock, err := repo.Store.Lock(move.Branch)
	if lock == nil || cmp.Or(move.Lock, lock.ID) != lock.ID {
		return false, err
	}
	if lock.Holder.ID == e.Runner.Self.ID {
		return len(e.turn(repo.Target(move.Branch))) > 0, nil
	}
	return !e.Dead(lock.Holder) && lock.Expires.After(e.Runner.Now()), nil
}
