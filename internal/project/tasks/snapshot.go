package tasks

import (
	"time"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/run/schedule"
	"github.com/bloom/action/internal/state/ledger"
)

// Snapshot returns what the scheduler knows of a board on any machine.
func Snapshot(w *project.Workspace, board *ledger.Board) (*schedule.Snapshot, error) {
	s, err := schedule.Read(w.Store(), board, time.Duration(w.Config.Lease), project.Dead)
	if err != nil {
		return nil, err
	}
	s.Questions, err = w.Questions(board.Adoption.ID)
	return s, err
}
