// Package intake takes in work that is given as text: a task that is added to a plan, and a job that has no plan.
package intake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/project/proposals"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/text/textfile"
)

// Result is what has become of a task that was added.
type Result struct {
	ID    string            `json:"id"`
	Plan  string            `json:"plan"`
	State ledger.AddedState `json:"state"`
	// Question is the one whose answer decides on a proposal.
	Question string `json:"question,omitempty"`
}

// Explanation says why the task is not part of the plan. It is empty if it is.
func (r Result) Explanation() string {
	switch r.State {
	case ledger.Proposed:
		return fmt.Sprintf("%s is a proposal, and runs only if a person answers %s with yes. Do not wait for that; go on with your own task.", r.ID, r.Question)
	case ledger.Declined:
		return r.ID + " has been proposed before, and a person has declined it."
	}
	return ""
}

// Add adds a task to the plan, under an id made of its text if it has none. From an agent, it may become a proposal.
func Add(ctx context.Context, p *project.Project, task plan.Added) (Result, error) {
	return add(ctx, p, task, "")
}

// Propose is [Add] for a caller that is known to be an agent, even if it works on no task of the plan.
func Propose(ctx context.Context, p *project.Project, task plan.Added) (Result, error) {
	return add(ctx, p, task, "an agent")
}

// add takes the proposer to be outsider if the caller is the agent of no task.
func add(ctx context.Context, p *project.Project, task plan.Added, outsider string) (Result, error) {
	if err := exchange.Pull(ctx, p); err != nil {
		return Result{}, err
	}
	board, err := adoption.Adopted(ctx, p)
	if err != nil {
		return Result{}, err
	}
	adoption.WarnOfEdits(ctx, p.Workspace, board)
	op := &ledger.AddTask{OnPlan: ledger.OnPlan{Plan: board.Adoption.ID}, Added: task}
	if op.Text, err = cleanText(p.Workspace, task.Text); err != nil {
		return Result{}, err
	}
	caller, err := steer.CallingTask(ctx, p, board)
	if err != nil {
		return Result{}, err
	}
	op.Proposer = outsider
	if caller != "" {
		op.Proposer = "the agent of " + caller
	}
	if caller != "" && len(op.After) == 0 { // What an agent finds is usually about its own work.
		op.After = []string{caller}
	}
	op.After = slices.DeleteFunc(op.After, func(id string) bool { return id == "" })
	state, err := p.Store().Read(gitstate.State)
	if err != nil {
		return Result{}, err
	}
	earlier, err := ledger.AddedTasks(state, op.Plan)
	if err != nil {
		return Result{}, err
	}
	if i := slices.IndexFunc(earlier, func(t *ledger.AddedTask) bool { return repeats(op, t) }); i >= 0 {
		return resultOf(op.Plan, earlier[i]), nil
	}
	if op.ID == "" {
		op.ID, err = freeID(idFor(op.Text, "task"), func(id string) (bool, error) {
			return ledger.TaskIDTaken(state, ledger.Key{Plan: op.Plan, Task: id}, board.Plan, earlier)
		})
		if err != nil {
			return Result{}, err
		}
	}
	if err := p.Do(ctx, op); err != nil {
		return Result{}, err
	}
	if err := proposals.Settle(ctx, p.Workspace, op.Plan); err != nil {
		return Result{}, err
	}
	return stored(p, op)
}

// repeats reports whether the operation asks again for an earlier task, as a script or an agent that is run twice does.
// A person who gives the same text with no id means a second task.
func repeats(op *ledger.AddTask, t *ledger.AddedTask) bool {
	sameTask := op.Text == t.Text && op.Proposer == t.Proposer && slices.Equal(op.After, t.After)
	return sameTask && (op.ID == t.ID || op.ID == "" && op.Proposer != "")
}

func stored(p *project.Project, op *ledger.AddTask) (Result, error) {
	state, err := p.Store().Read(gitstate.State)
	if err != nil {
		return Result{}, err
	}
	added, err := ledger.AddedTasks(state, op.Plan)
	if err != nil {
		return Result{}, err
	}
	i := slices.IndexFunc(added, func(t *ledger.AddedTask) bool { return t.ID == op.ID })
	if i < 0 {
		return Result{}, fmt.Errorf("the plan has changed meanwhile, and does not have %s; add it again", op.ID)
	}
	return resultOf(op.Plan, added[i]), nil
}

func resultOf(planID string, t *ledger.AddedTask) Result {
	result := Result{ID: t.ID, Plan: planID, State: t.State}
	if t.State == ledger.Proposed {
		result.Question = t.Question(planID).ID
	}
	return result
}

// cleanText returns a task's text as it is stored: however its file was saved, and without this process's secrets.
func cleanText(w *project.Workspace, text string) (string, error) {
	decoded, err := textfile.Decode([]byte(text))
	if err != nil {
		return "", fmt.Errorf("the task's text: %w", err)
	}
	return w.Redact(strings.TrimSpace(string(decoded))), nil
}
