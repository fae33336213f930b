package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/view"
)

type api struct{ project *project.Project }

func (a api) plan(r *http.Request) (*view.Plan, error) {
	return view.Of(r.Context(), a.project)
}

// events streams the plan: at once, and then whenever it differs.
func (a api) events(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	var last []byte
	view.Follow(r.Context(), a.project, func(plan *view.Plan, err error) {
		name := "plan"
		data, _ := json.Marshal(plan) // It is plain data.
		if err != nil {
			name = "problem"
			data, _ = json.Marshal(problem{err.Error()})
		}
		if !bytes.Equal(data, last) {
			last = data
			fmt.Fprintf(w, "retry: 1000\nevent: %s\ndata: %s\n\n", name, data)
			_ = http.NewResponseController(w).Flush() // When the client has gone, the context ends.
		}
	})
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
