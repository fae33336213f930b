package view

import (
	"cmp"
	"context"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/text/shellquote"
)

// State is a task's status as a person who watches would put it.
type State string

// The states.
const (
	Done     State = "done"
	Landing  State = "landing" // its work is sealed, and is being merged, or reviewed by an agent
	InReview State = "review"  // its work waits for a person's approval
	Running  State = "running"
	Asking   State = "asking"
	Blocked  State = "blocked"
	Ready    State = "ready"
	Waiting  State = "waiting" // for other tasks, a budget, the clock, an agent that can work, or a runner to take it over
	Dropped  State = "dropped"
)

// States lists every state, from the furthest along.
func States() []State {
	return []State{Done, Landing, InReview, Running, Asking, Blocked, Ready, Waiting, Dropped}
}

// Standing is how a task stands, in the words that every view uses.
type Standing struct {
	State State `json:"state"`
	// Detail says in a few words why the task is in that state, and Next what a person can type about it.
	Detail string `json:"detail,omitempty"`
	Next   string `json:"next,omitempty"`
	// NeedsPerson says that the task cannot move until a person has seen to it.
	NeedsPerson bool `json:"needs_person,omitempty"`
}

// Reader says how the tasks of one board stand.
type Reader struct {
	project *project.Project
	*schedule.Snapshot
}

// NewReader returns a reader that also knows what the last run in this clone could not do.
func NewReader(ctx context.Context, p *project.Project, board *ledger.Board) (Reader, error) {
	s, err := Snapshot(ctx, p.Workspace, board)
	if err == nil {
		addLocalHolds(p.Workspace, s)
	}
	return Reader{p, s}, err
}

// Standing returns how the i-th task stands. Its commands can be pasted where the user is.
func (r Reader) Standing(ctx context.Context, i int) (Standing, error) {
	p, err := r.Board.Progress(i)
	if err != nil {
		return Standing{}, err
	}
	s, err := r.standing(i, p)
	s.Detail, s.Next = r.project.AimQuoted(ctx, s.Detail), r.project.Aim(ctx, s.Next)
	return s, err
}

func (r Reader) standing(i int, p *ledger.Progress) (Standing, error) {
	if p.Status == plan.Done {
		if p.Landed == nil {
			return Standing{State: Done}, nil
		}
		return Standing{State: Done, Detail: p.Landed.String()}, nil
	}
	hold, err := r.Explain(i)
	s := Standing{State: Waiting, Detail: hold.Reason, Next: hold.Next, NeedsPerson: hold.Kind == schedule.Broken || hold.Yours}
	question := schedule.OpenQuestion(r.Questions, p)
	switch {
	case r.Board.Dropped(i):
		s.State = Dropped
	case p.Status == plan.Blocked:
		s.State = Blocked
	case question != nil && question.Status == ledger.Pending:
		hold = schedule.QuestionHold(question)
		s = Standing{State: Asking, Detail: hold.Reason, Next: hold.Next, NeedsPerson: true}
	case p.Claim != nil && !r.Leases.Expiry(p.Claim).After(r.Now) && p.Claim.Runner.Job == "":
		s = Standing{State: Waiting, Detail: "its runner is gone; the next run takes it over", Next: "bloom run"}
	case p.Claim != nil && p.Status == plan.PendingMerge:
		s = Standing{State: Landing, Detail: p.Reason}
	case p.Claim != nil:
		s = Standing{State: Running, Next: shellquote.Command("logs", p.ID)}
	case p.AwaitsReview() && schedule.NeedsApproval(r.Board.Task(i), p): // The first test spares a long list the decoding of every task.
		s.State = InReview
	case p.Status == plan.PendingMerge && hold.Kind == schedule.Free:
		s = Standing{State: Landing, Detail: p.Reason, Next: "bloom run"}
	case p.Status == plan.PendingMerge:
		if s.State = Landing; p.Offered() && s.Next == "" {
			s.Next = p.PullRequest.URL
		}
	case p.Status == plan.InProgress:
		s.State = Running
	case hold.Kind == schedule.Free || question != nil:
		s = Standing{State: Ready, Detail: p.Reason, Next: "bloom run"}
	case !r.Board.Unblocked(i): // What can be typed is about the tasks that it needs.
		s.Next = ""
	}
	return s, err
}

// Details is all that is known of one task.
type Details struct {
	ledger.TaskView
	Standing
}

// Details returns the i-th task with its progress, and how it stands.
func (r Reader) Details(ctx context.Context, i int) (Details, error) {
	task, taskErr := r.Board.View(i)
	standing, err := r.Standing(ctx, i)
	return Details{task, standing}, cmp.Or(taskErr, err)
}
