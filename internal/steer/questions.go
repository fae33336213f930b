package steer

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/project/proposals"
	"github.com/bloom/action/internal/state/ledger"
)

// remoteAnswerPoll is how often a person's wait asks the remote, which cannot call back.
const remoteAnswerPoll = 3 * time.Second

// BadQuestion is a mistake in how a question was put.
type BadQuestion string

func (b BadQuestion) Error() string { return string(b) }

// Ask stores a question and returns it with its id. An agent's is always about its own task.
func Ask(ctx context.Context, p *project.Project, q ledger.Question) (*ledger.Question, error) {
	q.ID, q.Task, q.Text = ledger.NewID("q-"), cmp.Or(q.Task, p.Attempt.Task), p.Redact(q.Text)
	for i, choice := range q.Choices {
		q.Choices[i] = p.Redact(strings.TrimSpace(choice))
	}
	switch {
	case strings.TrimSpace(q.Text) == "":
		return nil, BadQuestion("the question is empty")
	case q.Task == "" && (q.OnYes != "" || q.OnNo != "" || q.AddNote):
		return nil, BadQuestion("--on-yes, --on-no and --add-note act on a task; name it with --task")
	case len(q.Choices) > 0 && q.Type != "" && q.Type != ledger.Choice:
		return nil, BadQuestion("a question of type " + string(q.Type) + " has no choices; leave out the type or the choices")
	case q.Type != "": // A choice may come without a list, when the text names the options.
	case len(q.Choices) > 0:
		q.Type = ledger.Choice
	case q.OnYes != "" || q.OnNo != "":
		q.Type = ledger.YesNo
	default:
		q.Type = ledger.Open
	}
	var err error
	if q.Plan, err = planOfQuestion(ctx, p, q.Task); err != nil {
		return nil, err
	}
	if err := p.Do(ctx, &ledger.Ask{Question: q}); err != nil {
		return nil, err
	}
	return p.Question(q.ID)
}

func planOfQuestion(ctx context.Context, p *project.Project, taskID string) (string, error) {
	if taskID == "" {
		board, err := exchange.Board(ctx, p)
		if err != nil {
			return "", err
		}
		return board.Adoption.ID, nil
	}
	t, err := Find(ctx, p, taskID)
	if err != nil {
		return "", err
	}
	if t.ByAgent() && !t.Progress.HeldBy(t.Holder.Attempt) {
		return "", ledger.ErrSuperseded
	}
	return t.Holder.Plan, nil
}

// Answer answers a question, and lets the answer take effect unless an agent is at the task.
func Answer(ctx context.Context, p *project.Project, id, text string) (*ledger.Question, error) {
	if err := cmp.Or(p.RequirePerson("answer"), exchange.Pull(ctx, p)); err != nil {
		return nil, err
	}
	if err := p.Do(ctx, &ledger.Answer{ID: id, Text: p.Redact(text)}); err != nil {
		return nil, err
	}
	q, err := p.Question(id)
	if err == nil && q.Task == "" {
		return q, proposals.Settle(ctx, p.Workspace, q.Plan)
	}
	// An answer that is only queued may yet lose to another, and must have no effect until it has won.
	if queued, _ := p.Store().Queued(); err != nil || len(queued) > 0 {
		return q, err
	}
	progress, err := p.ProgressOf(ledger.Key{Plan: q.Plan, Task: q.Task})
	if err == nil && progress.Claim == nil {
		err = p.Do(ctx, q.Effect())
	}
	return q, err
}

// WaitAnswer returns a question once it has been answered.
func WaitAnswer(ctx context.Context, p *project.Project, id string) (*ledger.Question, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	changed := p.Changes(ctx)
	for due := true; ; {
		if due {
			if err := exchange.Pull(ctx, p); err != nil {
				return nil, err
			}
		}
		q, err := p.Question(id)
		switch {
		case err != nil:
			return nil, err
		case q.Status == ledger.Answered && q.Task == p.Attempt.Task && q.Task != "":
			return q, p.Do(ctx, q.Effect()) // The agent has its answer, and need not be resumed for it.
		case q.Status == ledger.Answered:
			return q, nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-changed:
			due = false
		case <-time.After(remoteAnswerPoll):
			due = true
		}
	}
}

// ClearAnswered removes a plan's answered questions, but for those whose answers
// have yet to take effect. It returns how many went and how many stay.
func ClearAnswered(ctx context.Context, w *project.Workspace, planID string) (cleared, kept int, err error) {
	questions, err := w.Questions(planID)
	if err = cmp.Or(w.RequirePerson("clear-answered"), err); err != nil {
		return 0, 0, err
	}
	if err := proposals.Settle(ctx, w, planID); err != nil {
		return 0, 0, err
	}
	op := &ledger.ClearAnswered{}
	for _, q := range questions {
		progress, err := w.ProgressOf(ledger.Key{Plan: q.Plan, Task: q.Task})
		switch {
		case err != nil:
			return 0, 0, err
		case q.Status != ledger.Answered:
		case q.Task == "" || progress.HasUsed(q.ID):
			op.IDs = append(op.IDs, q.ID)
		default:
			kept++
		}
	}
	return len(op.IDs), kept, w.Do(ctx, op)
}
