package view

import (
	"context"
	"time"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/promptstore"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
)

// Snapshot returns what the scheduler knows of a board on any machine.
func Snapshot(ctx context.Context, w *project.Workspace, board *ledger.Board) (*schedule.Snapshot, error) {
	s, err := schedule.Read(w.Store(), board, time.Duration(w.Config.Lease), project.Dead)
	if err != nil {
		return nil, err
	}
	s.Unfilled = promptstore.NewChecker(ctx, w, board).Unfilled
	s.Questions, err = w.Questions(board.Adoption.ID)
	return s, err
}
