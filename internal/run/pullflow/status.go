package pullflow

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/view"
)

// statusComment says where the plan stands, and one task or else all that are unfinished.
func (p *poll) statusComment(ctx context.Context, board *ledger.Board, task string) (string, error) {
	s, err := view.Snapshot(ctx, p.env.Project.Workspace, board)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %d of %s done.", code(cmp.Or(board.Title, board.Adoption.ID)), board.Counts()[plan.Done], words.Count(board.Len(), "task", "tasks"))
	if cost := s.Spending.Usage.Cost(); cost != "" {
		fmt.Fprintf(&b, " Spent: %s.", cost)
	}
	var lines []string
	for i := range board.Len() {
		if id := board.TaskID(i); id != task && (task != "" || board.Status(i) == plan.Done) {
			continue
		}
		standing, err := standingOf(s, i)
		if err != nil {
			return "", err
		}
		lines = append(lines, code(board.TaskID(i))+" is "+standing)
	}
	b.WriteString("\n")
	writeList(&b, "Status", lines)
	return b.String(), nil
}

func standingOf(s *schedule.Snapshot, i int) (string, error) {
	status := s.Board.Status(i)
	if status == plan.Done {
		return "done", nil
	}
	hold, err := s.Explain(i)
	switch {
	case hold.Kind == schedule.Free:
		return "ready", err
	case hold.Kind == schedule.Broken:
		return "blocked: " + hold.Reason, err
	case status == plan.PendingMerge:
		return "landing: " + hold.Reason, err
	case s.Board.Claimed(i):
		return "running: " + hold.Reason, err
	}
	return "waiting: " + hold.Reason, err
}
