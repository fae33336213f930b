package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer/ship"
	"github.com/bloom/action/internal/system/git"
)

// shipping is a ship that the page has asked for. The server keeps it, so that every tab learns how it ends, also after a reload.
type shipping struct {
	ID      string   `json:"id"`
	Plan    string   `json:"plan"`
	Running bool     `json:"running,omitempty"`
	Failed  bool     `json:"failed,omitempty"`
	Lines   []string `json:"lines,omitempty"`
	// Merges are the tasks in which an agent has caught the plan up for it.
	Merges []string `json:"merges,omitempty"`
}

func (a api) previewShip(r *http.Request) (*ship.Preview, error) {
	preview, err := a.command().PreviewShip(r.Context(), ship.Request{})
	return preview, a.refusal(r.Context(), "ship", err)
}

func (a api) ship(r *http.Request) ([]ship.Result, error) {
	sent, err := body[struct {
		Pull    bool                `json:"pr"`
		Land    plan.LandStyle      `json:"land"`
		Partial bool                `json:"partial"`
		Landed  map[string]git.Hash `json:"landed"`
	}](r)
	before, boardErr := a.project.Board(r.Context())
	if err = cmp.Or(err, boardErr); err != nil {
		return nil, err
	}
	current := shipping{ID: ledger.NewID("s-"), Plan: before.Adoption.ID, Running: true}
	if !a.note(current) {
		return nil, errors.New("the plan is being shipped already")
	}
	request := ship.Request{Pull: sent.Pull, Land: sent.Land, Partial: sent.Partial, Previewed: sent.Landed}
	results, err := a.command().Ship(r.Context(), request)
	current.Running, current.Lines = false, a.command().Shipped(request, results)
	if err != nil {
		err = a.refusal(r.Context(), "ship", err)
		current.Failed, current.Lines = true, []string{err.Error()}
	}
	if after, err := a.project.Board(r.Context()); err == nil {
		earlier := finishedMerges(before)
		current.Merges = slices.DeleteFunc(finishedMerges(after), func(id string) bool { return slices.Contains(earlier, id) })
	}
	a.note(current)
	return results, err
}

// note records how a ship stands. It reports false if another ship of the plan is running.
func (s *site) note(current shipping) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if other := s.ships[current.Plan]; other.Running && other.ID != current.ID {
		return false
	}
	s.ships[current.Plan] = current
	return true
}

func finishedMerges(board *ledger.Board) (ids []string) {
	for _, i := range land.MergeTasks(board, "") {
		if board.Status(i) == plan.Done {
			ids = append(ids, board.TaskID(i))
		}
	}
	return ids
}
