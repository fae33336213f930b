package adoption

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
)

// ErrNewPlan marks a file that is not adopted because it looks like a new plan, while the last one is still open.
var ErrNewPlan = errors.New("looks like a new plan")

// ErrUnapplied marks a file with tasks that the plan does not have.
var ErrUnapplied = errors.New("has tasks that are not applied")

// CheckApplied returns [ErrUnapplied] if the file in the work tree asks for work that the adopted plan does not.
func CheckApplied(ctx context.Context, p *project.Project) error {
	board, err := p.Board(ctx)
	if err != nil || Compare(ctx, p.Workspace, board) == Applied {
		return err
	}
	content, err := p.PlanSource(ctx, board.Adoption.File)
	if err != nil || overtaken(ctx, p.Workspace, &board.Adoption, content) {
		return err
	}
	edited, err := plan.Parse(board.Adoption.File, content).Compile()
	if err != nil {
		return fmt.Errorf("%s %w, and mistakes; `bloom validate` lists them", board.Adoption.File, ErrUnapplied)
	}
	if edited, err = withAdditions(board, content, edited); err != nil {
		return err
	}
	d := differenceOf(board, edited)
	if waiting := slices.Concat(d.Added, d.rewritten); len(waiting) > 0 {
		return cmp.Or(d.checkSamePlan(board, false), fmt.Errorf("%s %w: %s; run `bloom apply`, then `bloom run`", board.Adoption.File, ErrUnapplied, words.Some(waiting)))
	}
	return nil
}

// Difference is what adopting a file does to a plan's tasks.
type Difference struct {
	// Round is the number of the round that the file begins, if it begins one.
	Round int `json:"new_round,omitempty"`
	// Renewed has the ids that an earlier round has used, and that now stand for new tasks.
	Renewed []string `json:"renewed,omitempty"`
	Added   []string `json:"added,omitempty"`
	Changed []string `json:"changed_tasks,omitempty"`
	Removed []string `json:"removed,omitempty"`

	// rewritten are the changed tasks that ask for other work, and stale those of them that are done.
	rewritten, stale []string
}

// Lines words the difference, with what a person would least expect first.
func (d Difference) Lines() (lines []string) {
	if d.Round > 0 {
		lines = append(lines, fmt.Sprintf("Round %d begins, with nothing spent yet", d.Round))
	}
	for _, part := range []struct {
		label string
		ids   []string
	}{{"New, with an id of the last round", d.Renewed}, {"Added", d.Added}, {"Changed", d.Changed}, {"Removed", d.Removed}} {
		if len(part.ids) > 0 {
			lines = append(lines, part.label+": "+words.Some(part.ids))
		}
	}
	return lines
}

func differenceOf(board *ledger.Board, next *plan.Plan) (d Difference) {
	for i := range next.Len() {
		id := next.TaskID(i)
		switch at, found := board.Find(id); {
		case !found:
			d.Added = append(d.Added, id)
		case !board.SameTask(at, next, i):
			d.Changed = append(d.Changed, id)
			if next.Task(i).AsksOtherWorkThan(board.Task(at)) {
				d.rewritten = append(d.rewritten, id)
			}
			if slices.Contains(d.rewritten, id) && board.Status(at) == plan.Done && board.Task(at).Status != plan.Done {
				d.stale = append(d.stale, id)
			}
		}
	}
	for i := range board.Len() {
		if _, kept := next.Find(board.TaskID(i)); !kept {
			d.Removed = append(d.Removed, board.TaskID(i))
		}
	}
	return d
}

// remove counts a task as removed, and no longer as changed.
func (d *Difference) remove(id string) {
	for _, ids := range []*[]string{&d.Changed, &d.rewritten, &d.stale} {
		*ids = slices.DeleteFunc(*ids, func(other string) bool { return other == id })
	}
	d.Removed = append(d.Removed, id)
}

// turnRound returns the operations that go before an adoption if the file begins a new round. It refuses
// a file that only looks as if it did, unless a person has asked for just that file with `bloom apply`.
func turnRound(ctx context.Context, p *project.Project, op *ledger.Adopt, mode Mode) (d Difference, ops []gitstate.Op, err error) {
	if op.Fresh || op.Previous == nil || op.Replaces == op.Source {
		return d, nil, nil
	}
	board, err := p.Board(ctx)
	if err != nil || board.Adoption.ID != op.Plan || !board.Adopted() {
		return d, nil, err
	}
	next, err := withAdditions(board, op.Content, op.Parsed)
	if err != nil {
		return d, nil, err
	}
	d = differenceOf(board, next)
	for i := range op.Previous.Len() { // An added task that the file had taken in goes when the file drops it.
		id := op.Previous.TaskID(i)
		_, written := op.Parsed.Find(id)
		_, added := next.Find(id)
		if !written && added && !slices.Contains(board.Adoption.Earlier, op.Source) {
			d.remove(id)
		}
	}
	round, err := board.Round()
	if err != nil {
		return d, nil, err
	}
	// An older version of the file, as on another branch, is no new plan.
	if slices.Contains(board.Adoption.Earlier, op.Source) && !round.Closed {
		return d, nil, nil
	}
	onPlan := ledger.OnPlan{Plan: op.Plan}
	if !round.Closed {
		finished := false
		if len(d.Removed) > 0 {
			finished, err = Shipped(ctx, p, board, mode)
		}
		if !finished {
			return d, nil, cmp.Or(err, d.checkSamePlan(board, mode&^DryRun == Asked))
		}
		ops, round.Earlier = append(ops, &ledger.CloseRound{OnPlan: onPlan}), round.Earlier+1
	} else if len(d.Added)+len(d.rewritten)+len(d.Removed) == 0 {
		return d, nil, nil
	}
	d.Round, d.Renewed = round.Earlier+1, renewed(board, op.Parsed, d)
	d.Changed = slices.DeleteFunc(d.Changed, func(id string) bool { return slices.Contains(d.Renewed, id) })
	forgotten := slices.Concat(d.Renewed, d.Removed)
	forget, err := forgetConversations(p, op.Plan, forgotten)
	return d, slices.Concat(ops, []gitstate.Op{&ledger.BeginRound{OnPlan: onPlan, Forgotten: forgotten}}, forget), err
}

// Shipped reports whether a plan is finished, and the default branch has all its work. Unless mode is a dry run, it records that.
func Shipped(ctx context.Context, p *project.Project, board *ledger.Board, mode Mode) (bool, error) {
	if !board.Finished() {
		return false, nil
	}
	shipment.Fetch(ctx, p, board)
	round, _, err := shipment.Find(ctx, p, board)
	if err == nil && mode&DryRun == 0 {
		round, err = shipment.Record(ctx, p, board)
	}
	if err != nil {
		return false, err
	}
	pending, err := shipment.Pending(ctx, p, board, round)
	return len(pending) == 0 && err == nil, err
}

// checkSamePlan refuses a file in which every task has changed, or which both drops tasks and changes finished ones.
func (d Difference) checkSamePlan(board *ledger.Board, asked bool) error {
	written := 0
	for i := range board.Len() {
		if !board.Task(i).Added {
			written++
		}
	}
	everyTask := len(d.rewritten) >= written
	if asked || len(d.stale) == 0 || !everyTask && len(d.Removed) == 0 {
		return nil
	}
	return gitstate.Refuse("%s %w, in which %s would count as done already; end the last one with `bloom ship` or `bloom close`, or keep its progress with `bloom apply`",
		board.Adoption.File, ErrNewPlan, words.Some(d.stale))
}

// renewed returns the tasks that the file has rewritten, and the checkpoints that stand after new work.
func renewed(board *ledger.Board, next *plan.Plan, d Difference) []string {
	ids := slices.Clone(d.rewritten)
	for i := range next.Len() {
		id := next.TaskID(i)
		if _, old := board.Find(id); !old || !next.Task(i).Checkpoint || slices.Contains(ids, id) {
			continue
		}
		for need := range next.Needs(i) {
			if slices.Contains(d.rewritten, next.TaskID(need)) || slices.Contains(d.Added, next.TaskID(need)) {
				ids = append(ids, id)
				break
			}
		}
	}
	return ids
}

// forgetConversations keeps the answers and messages that were meant for old tasks from reaching new ones with the same ids.
func forgetConversations(p *project.Project, planID string, tasks []string) (ops []gitstate.Op, _ error) {
	questions, questionsErr := p.Questions(planID)
	messages, messagesErr := p.Interjections(planID)
	old := &ledger.ClearAnswered{}
	for _, q := range questions {
		if slices.Contains(tasks, q.Task) {
			old.IDs = append(old.IDs, q.ID)
		}
	}
	if len(old.IDs) > 0 {
		ops = append(ops, old)
	}
	for _, message := range messages {
		if slices.Contains(tasks, message.Task) {
			ops = append(ops, &ledger.ForgetInterjection{ID: message.ID})
		}
	}
	return ops, errors.Join(questionsErr, messagesErr)
}
