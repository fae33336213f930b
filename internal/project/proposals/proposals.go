// Package proposals puts the tasks that agents propose to a person, and carries out the answers.
package proposals

import (
	"context"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
)

// Due returns the operations that a plan's proposals call for: a question for each that has none, and a decision for each that has its answer.
func Due(w *project.Workspace, planID string) ([]gitstate.Op, error) {
	state, err := w.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	adoption, err := ledger.AdoptionOf(state, planID)
	if adoption == nil || adoption.Proposals == 0 || adoption.Withdrawn {
		return nil, err
	}
	added, err := ledger.AddedTasks(state, planID)
	if err != nil {
		return nil, err
	}
	questions, err := w.Questions(planID)
	if err != nil {
		return nil, err
	}
	queued, err := w.Store().Queued()
	if err != nil {
		return nil, err
	}
	// An answer that is only queued may yet lose to another, and must have no effect until it has won.
	answersStand := !slices.ContainsFunc(queued, func(entry gitstate.Entry) bool { return entry.Kind == (&ledger.Answer{}).Kind() })
	var ops []gitstate.Op
	for _, task := range added {
		if task.State != ledger.Proposed {
			continue
		}
		question := task.Question(planID)
		switch i := slices.IndexFunc(questions, func(q *ledger.Question) bool { return q.ID == question.ID }); {
		case i < 0:
			ops = append(ops, &ledger.Ask{Question: question})
		case questions[i].Status == ledger.Answered && answersStand:
			ops = append(ops, &ledger.DecideProposal{Key: ledger.Key{Plan: planID, Task: task.ID}, Accept: questions[i].IsYes()})
		}
	}
	return ops, nil
}

// Settle does what is due for a plan's proposals, on behalf of a command.
func Settle(ctx context.Context, w *project.Workspace, planID string) error {
	ops, err := Due(w, planID)
	if len(ops) == 0 {
		return err
	}
	return w.Do(ctx, ops...)
}
