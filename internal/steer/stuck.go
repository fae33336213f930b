package steer

import (
	"context"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/state/ledger"
)

// Stuck returns the tasks that will not move by themselves: blocked ones, and
// those in progress with no live runner.
func Stuck(w *project.Workspace, board *ledger.Board) ([]*ledger.Progress, error) {
	leases, err := w.Leases()
	var stuck []*ledger.Progress
	for i := 0; i < board.Len() && err == nil; i++ {
		if status := board.Status(i); status != plan.Blocked && status != plan.InProgress || board.Dropped(i) {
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
func ResetStuck(ctx context.Context, p *project.Project) ([]string, error) {
	if err := p.RequirePerson("reset"); err != nil {
		return nil, err
	}
	if _, err := exchange.Board(ctx, p); err != nil {
		return nil, err
	}
	board, err := adoption.Adopted(ctx, p)
	if err != nil {
		return nil, err
	}
	stuck, err := Stuck(p.Workspace, board)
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
