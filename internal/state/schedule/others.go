package schedule

import (
	"slices"

	"github.com/bloom/action/internal/files/plan"
)

// SealedByOthers returns the tasks that other runners hold and wait to land, and that this one
// may land together with a task of its own. Running their checks must take nothing that its own do not.
func (s *Snapshot) SealedByOthers(own *plan.Task) ([]int, error) {
	var tasks []int
	for i := range s.Board.Len() {
		if !s.Board.Claimed(i) || s.Board.Status(i) != plan.PendingMerge || !s.Wants(i) {
			continue
		}
		t := s.Board.Task(i)
		p, err := s.Board.Progress(i)
		if err != nil {
			return nil, err
		}
		waiting := p.Claim.Runner.ID != s.Self && p.Commit != "" && p.Landing == nil && p.PullRequest == nil && OpenQuestion(s.Questions, p) == nil
		if waiting && sameGates(t, own) && s.machineHold(t).Kind == Free {
			tasks = append(tasks, i)
		}
	}
	return tasks, nil
}

// sameGates reports whether one verify can stand for both tasks on any machine. A copied file, such as .env, differs from one to the next.
func sameGates(a, b *plan.Task) bool {
	return len(a.Copy) == 0 && len(b.Copy) == 0 && a.Repo == b.Repo && a.TimeLimit() == b.TimeLimit() &&
		slices.Equal(a.Verify, b.Verify) && slices.Equal(a.Setup, b.Setup) && slices.Equal(a.Teardown, b.Teardown)
}
