package project

import (
	"context"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/proc"
)

// Dead reports whether a runner is a process of this machine that has certainly ended.
func Dead(r gitstate.Runner) bool {
	return proc.ID{Host: r.Host, PID: r.PID, Started: r.Started}.Dead()
}

// Leases returns what decides which claims have lapsed, as of now.
func (w *Workspace) Leases() (ledger.Leases, error) {
	beats, err := w.Store().Heartbeats()
	return ledger.Leases{Length: time.Duration(w.Config.Lease), Heartbeats: beats, Dead: Dead}, err
}

// Stuck returns the tasks that will not move by themselves: blocked ones, and
// those in progress with no live runner.
func (w *Workspace) Stuck(board *ledger.Board) ([]*ledger.Progress, error) {
	leases, err := w.Leases()
	var stuck []*ledger.Progress
	for i := 0; i < board.Len() && err == nil; i++ {
		if status := board.Status(i); status != plan.Blocked && status != plan.InProgress {
			continue
		}
		var p *ledger.Progress
		if p, err = board.Progress(i); err == nil && (p.Claim == nil || !leases.Expiry(p.Claim).After(w.Store().Now())) {
			stuck = append(stuck, p)
		}
	}
	return stuck, err
}

// ResetStuck makes the [Workspace.Stuck] tasks ready again, and returns their ids.
func (p *Project) ResetStuck(ctx context.Context) ([]string, error) {
	if err := p.ForPeople("reset"); err != nil {
		return nil, err
	}
	if _, err := p.Current(ctx); err != nil {
		return nil, err
	}
	board, err := p.Adopted(ctx)
	if err != nil {
		return nil, err
	}
	stuck, err := p.Stuck(board)
	if err != nil {
		return nil, err
	}
	ids, ops := []string{}, []gitstate.Op{}
	for _, task := range stuck {
		ids = append(ids, task.ID)
		ops = append(ops, &ledger.SetStatus{Key: ledger.Key{Plan: board.Adoption.ID, Task: task.ID}, Status: task.Waiting(), Afresh: true})
	}
	return ids, p.Do(ctx, ops...)
}
