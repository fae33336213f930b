package web

import (
	"net/http"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/view"
)

// api answers the requests about one plan.
type api struct {
	*site
	project *project.Project
}

func (a api) plan(r *http.Request) (*view.Plan, error) {
	return view.Of(r.Context(), a.project)
}

// planEvents streams the plan: at once, and then whenever it differs.
func (s *site) planEvents(w http.ResponseWriter, r *http.Request) {
	p, err := s.planOf(r)
	if err != nil {
		writeJSON(w, statusOf(err), problem{err.Error()})
		return
	}
	view.Follow(r.Context(), p, stream[*view.Plan](w, "plan"))
}

func (a api) questions(r *http.Request) ([]*ledger.Question, error) {
	board, err := a.project.Board(r.Context())
	if err != nil {
		return nil, err
	}
	questions, err := a.project.Questions(board.Adoption.ID)
	return append([]*ledger.Question{}, questions...), err
}

func (a api) answer(r *http.Request) (*ledger.Question, error) {
	sent, err := body[struct{ Answer string }](r)
	if err != nil {
		return nil, err
	}
	if _, err := a.project.Question(r.PathValue("id")); err != nil {
		return nil, statusError{http.StatusNotFound, err}
	}
	return steer.Answer(r.Context(), a.project, r.PathValue("id"), sent.Answer)
}
