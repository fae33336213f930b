package schedule

import (
	"slices"
	"time"

	"github.com/bloom/action/internal/files/plan"
)

// minLandingWait is how long a slot is kept free, at least, for a task that waits only for work that is landing.
const minLandingWait = time.Second

// inOrder returns the tasks that should get a slot, the most urgent first. It also has
// urgent tasks that are not ready yet, but will be once this runner's sealed work has landed.
func (a *Agenda) inOrder(s *Snapshot, ready []int) ([]int, error) {
	if len(ready) == 0 {
		return nil, nil
	}
	first := s.Rotation % len(ready)
	order := slices.Concat(ready[first:], ready[:first])
	imminent, err := a.imminent(s)
	if order = append(order, imminent...); len(order) <= s.Slots || s.Slots == 0 || err != nil {
		return order, err
	}
	// The plan cannot end before its longest path does, so that must not wait for other tasks.
	lengths := s.Board.PathLengths()
	slices.SortStableFunc(order, func(i, j int) int { return lengths[j] - lengths[i] })
	return order, nil
}

// imminent returns the tasks that wait only for work that this runner has just sealed. Landing usually takes far less time than
// an agent does. If it takes more than a quarter of that, as with a slow verify, an idle slot costs more than it is likely to save.
func (a *Agenda) imminent(s *Snapshot) ([]int, error) {
	landing := map[int]bool{}
	for id := range s.Busy {
		i, found := s.Board.Find(id)
		if !found || s.Board.Status(i) != plan.PendingMerge || s.Board.Task(i).OpenPR || s.Board.Task(i).Review != nil {
			continue
		}
		p, err := s.Board.Progress(i)
		if err != nil {
			return nil, err
		}
		last := p.LastAttempt()
		if until := last.EndedAt.Add(max(minLandingWait, last.EndedAt.Sub(last.StartedAt)/4)); until.After(s.Now) {
			landing[i] = true
			a.WakeBy(until)
		}
	}
	var tasks []int
	for i := 0; i < s.Board.Len() && len(landing) > 0; i++ {
		waits, waitsForOthers := false, false
		for need := range s.Board.Unmet(i) {
			waits, waitsForOthers = true, waitsForOthers || !landing[need]
		}
		if waits && !waitsForOthers && s.Board.Status(i).Runnable() && s.Wants(i) && !s.Board.Task(i).Checkpoint {
			tasks = append(tasks, i)
		}
	}
	return tasks, nil
}
