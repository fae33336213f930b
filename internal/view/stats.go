package view

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
)

// Record is how one agent and model has done, over all plans, jobs and rounds.
type Record struct {
	Agent string `json:"agent"`
	Model string `json:"model,omitempty"`
	// Tasks counts those that it has worked on, and Kept those that are done with its work.
	Tasks int `json:"tasks"`
	Kept  int `json:"kept"`
	// FirstAttempt counts the tasks that it began, and whose first attempt passed every gate and was never rejected.
	FirstAttempt       int `json:"first_attempt"`
	RejectedByReviewer int `json:"rejected_by_reviewer"`
	RejectedByPerson   int `json:"rejected_by_person"`
	// Spent is the cost of all its attempts, and PerKept is that divided by Kept.
	Spent   ledger.Usage `json:"spent"`
	PerKept ledger.Usage `json:"per_kept,omitzero"`
}

// Stats returns a record for each agent and model that has worked in the workspace, the busiest first.
func Stats(w *project.Workspace) ([]*Record, error) {
	state, err := w.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	adoptions, err := w.Adoptions(state)
	if err != nil {
		return nil, err
	}
	// A task that goes on into the next round is in both. The id of its first attempt tells it from a new one of the same name.
	tasks := map[string]*ledger.Progress{}
	for _, adopted := range adoptions {
		board, err := w.BoardOf(state, adopted)
		if err != nil {
			return nil, err
		}
		all, err := board.EarlierTasks()
		for i := 0; i < board.Len() && err == nil; i++ {
			current := &ledger.ClosedTask{}
			current.Progress, err = board.Progress(i)
			all = append(all, current)
		}
		if err != nil {
			return nil, err
		}
		for _, task := range all {
			if history := task.Progress.History; len(history) > 0 {
				tasks[history[0].ID] = task.Progress
			}
		}
	}
	return tally(slices.Collect(maps.Values(tasks))), nil
}

func tally(tasks []*ledger.Progress) []*Record {
	records := []*Record{}
	recordOf := func(a ledger.Attempt) *Record {
		if i := slices.IndexFunc(records, func(r *Record) bool { return r.Agent == a.Agent && r.Model == a.Model }); i >= 0 {
			return records[i]
		}
		records = append(records, &Record{Agent: a.Agent, Model: a.Model})
		return records[len(records)-1]
	}
	for _, p := range tasks {
		counted, flawless := map[*int]bool{}, true
		countOnce := func(n *int) {
			if !counted[n] {
				*n, counted[n] = *n+1, true
			}
		}
		for n, attempt := range p.History {
			r := recordOf(attempt)
			r.Spent = r.Spent.Plus(attempt.Usage)
			countOnce(&r.Tasks)
			byReviewer, byPerson := rejectionsOf(p, n)
			if byReviewer {
				countOnce(&r.RejectedByReviewer)
			}
			if byPerson {
				countOnce(&r.RejectedByPerson)
			}
			flawless = flawless && !byPerson && attempt.Outcome != ledger.Failed && attempt.Outcome != ledger.Refused
		}
		if last := recordOf(*p.LastAttempt()); p.Status == plan.Done && p.LastAttempt().Outcome == ledger.Sealed {
			if last.Kept++; flawless {
				last.FirstAttempt++
			}
		}
	}
	for _, r := range records {
		if n := float64(r.Kept); n > 0 {
			r.PerKept = ledger.Usage{USD: r.Spent.USD / n, Tokens: r.Spent.Tokens / int64(r.Kept), Seconds: r.Spent.Seconds / n}
		}
	}
	slices.SortFunc(records, func(a, b *Record) int {
		return cmp.Or(b.Tasks-a.Tasks, cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Model, b.Model))
	})
	return records
}

// rejectionsOf reports who has rejected the work of a task's n-th attempt, which is what happened before the next began.
func rejectionsOf(p *ledger.Progress, n int) (byReviewer, byPerson bool) {
	attempt := p.History[n]
	follows := func(at time.Time) bool {
		return !at.Before(attempt.StartedAt) && (n+1 == len(p.History) || at.Before(p.History[n+1].StartedAt))
	}
	if attempt.Outcome == ledger.Failed && strings.HasPrefix(attempt.Detail, "rejected by ") {
		byReviewer = slices.ContainsFunc(p.Reviews, func(r ledger.Attempt) bool {
			return follows(r.StartedAt) && strings.HasPrefix(r.Detail, "rejected by ")
		})
		return byReviewer, !byReviewer
	}
	return false, slices.ContainsFunc(p.Notes, func(note ledger.Note) bool {
		reason, _, _ := strings.Cut(note.Text, ":")
		return follows(note.At) && slices.Contains([]string{ledger.WorkRejected, ledger.ChangesRequested}, reason)
	})
}
