package orchestrator

import (
	"context"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/landing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/proc"
)

// takeOver frees the tasks of runners that have died or gone silent.
func (r *runner) takeOver(ctx context.Context, s *situation, a *agenda) (bool, error) {
	if len(a.lapse) == 0 {
		return false, nil
	}
	if r.project.Store().Shared() && time.Since(r.link.fetched) > time.Second {
		r.link.next = time.Time{} // The heartbeat that is missing may be waiting on the remote.
		return true, nil
	}
	var ops []gitstate.Op
	var taken []*ledger.Lapse
	for _, i := range a.lapse {
		op, err := r.lapse(ctx, s.board, i)
		if err != nil {
			return false, err
		}
		if op != nil {
			ops, taken = append(ops, op), append(taken, op)
		}
	}
	if len(ops) == 0 {
		return false, nil
	}
	// One update takes them all: a runner may have held dozens, and pushes are scarce.
	return r.changes(func() error {
		err := r.commit(ctx, ops...)
		for _, op := range taken {
			if err == nil {
				err = r.tookOver(s.board, op)
			}
		}
		return err
	})
}

// lapse returns the operation that frees the i-th task, or nil if that cannot be done from here.
func (r *runner) lapse(ctx context.Context, board *ledger.Board, i int) (*ledger.Lapse, error) {
	p, err := board.Progress(i)
	if err != nil {
		return nil, err
	}
	site := landing.Site{Plan: r.project.Store()}
	if p.Landing != nil {
		rt, err := routeOf(ctx, r.project, board.Key(i), board.Task(i), p)
		if err != nil {
			r.project.Warnf("%s was landing when its runner stopped, and cannot be looked at from here: %v", p.ID, err)
			return nil, nil
		}
		site = rt.site(r.project)
	}
	return site.Lapse(ctx, board.Key(i), p)
}

// tookOver tells of a task that has been freed, and ends what is left of its agent.
func (r *runner) tookOver(before *ledger.Board, op *ledger.Lapse) error {
	i, _ := before.Find(op.Task)
	p, err := before.Progress(i)
	if err != nil {
		return err
	}
	if p.Claim.Runner.ID != r.self.ID {
		r.inform(p.ID, "taken from a runner that stopped, on "+proc.ID{Host: p.Claim.Runner.Host}.Hostname())
	}
	if op.Landed != nil {
		r.completed(before.Task(i), p, op.Landed)
	}
	return proc.EndTagged(op.Attempt)
}
