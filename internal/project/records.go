package project

import (
	"context"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/ledger"
)

// Questions returns a plan's questions, oldest first.
func (w *Workspace) Questions(planID string) ([]*ledger.Question, error) {
	records, err := w.Store().Read(gitstate.Questions)
	if err != nil {
		return nil, err
	}
	questions, err := ledger.Questions(records)
	return slices.DeleteFunc(questions, func(q *ledger.Question) bool { return q.Plan != planID }), err
}

// Interjections returns a plan's interjections, oldest first.
func (w *Workspace) Interjections(planID string) ([]*ledger.Interjection, error) {
	records, err := w.Store().Read(gitstate.Questions)
	if err != nil {
		return nil, err
	}
	messages, err := ledger.Interjections(records)
	return slices.DeleteFunc(messages, func(m *ledger.Interjection) bool { return m.Plan != planID }), err
}

// Question returns one question, of any plan.
func (w *Workspace) Question(id string) (*ledger.Question, error) {
	records, err := w.Store().Read(gitstate.Questions)
	if err != nil {
		return nil, err
	}
	return ledger.QuestionOf(records, id)
}

// ProgressOf reads one task's record, of any plan.
func (w *Workspace) ProgressOf(key ledger.Key) (*ledger.Progress, error) {
	state, err := w.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	return ledger.ProgressOf(state, key)
}

// Changes returns a channel that receives after any process has changed this clone's state.
func (w *Workspace) Changes(ctx context.Context) <-chan struct{} { return w.Home.Changes(ctx) }
