package orchestrator

import (
	"context"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/view"
)

// Plan is an open plan, on which a program does what a person does with the bloom command.
// The configuration is read when the plan is opened, and the state afresh by every call. A Plan is not safe for concurrent use.
type Plan struct {
	project *project.Project
	options Options
	events  *emitter
}

// Open opens the plan that options name. [Plan.Run] and [Plan.Advance] use the rest of them.
func Open(ctx context.Context, options Options) (*Plan, error) {
	options.OnEvent = oneAtATime(options.OnEvent)
	events := &emitter{handle: options.OnEvent}
	p, err := openProject(ctx, options, events)
	if err != nil {
		return nil, err
	}
	return &Plan{project: p, options: options, events: events}, nil
}

// Close releases what the plan holds open.
func (p *Plan) Close() { p.project.Close() }

// Task is a task and where it stands.
type Task struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	// Status is todo, ready_for_agent, assigned, in_progress, done_pending_merge, done or blocked.
	Status string `json:"status"`
	// CanStart says that a run could start or land it now. If it is not done and cannot, Reason says why.
	CanStart bool   `json:"can_start"`
	Reason   string `json:"reason,omitempty"`
	// Summary is what its agent said that it changed.
	Summary  string   `json:"summary,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Target and Commit are where it landed.
	Target string `json:"target,omitempty"`
	Commit string `json:"commit,omitempty"`
	Usage  Usage  `json:"usage,omitzero"`
}

// Tasks lists the tasks in the order of the file.
func (p *Plan) Tasks(ctx context.Context) ([]Task, error) {
	s, err := p.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	list := make([]Task, s.Board.Len())
	for i := range list {
		if list[i], err = describeTask(s, i); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (p *Plan) snapshot(ctx context.Context) (*schedule.Snapshot, error) {
	board, err := exchange.Board(ctx, p.project)
	if err != nil {
		return nil, err
	}
	return view.Snapshot(ctx, p.project.Workspace, board)
}

func describeTask(s *schedule.Snapshot, i int) (Task, error) {
	progress, err := s.Board.Progress(i)
	if err != nil {
		return Task{}, err
	}
	t := Task{ID: progress.ID, Title: s.Board.Task(i).Title, Status: string(progress.Status), Summary: progress.Summary, Usage: Usage(progress.Usage())}
	for _, warning := range progress.Warnings {
		t.Warnings = append(t.Warnings, warning.Text)
	}
	if landed := progress.Landed; landed != nil {
		t.Target, t.Commit = landed.Target, string(landed.Commit)
	}
	if progress.Status == plan.Done {
		return t, nil
	}
	hold, err := s.Explain(i)
	t.CanStart, t.Reason = hold.Kind == schedule.Free, hold.Reason
	return t, err
}

// OpenQuestion is a question that waits for a person's answer.
type OpenQuestion struct {
	ID   string `json:"id"`
	Task string `json:"task,omitempty"`
	Text string `json:"question"`
	// Type is yes_no, choice or open, and Choices has the answers that a choice takes.
	Type    string   `json:"type"`
	Choices []string `json:"choices,omitempty"`
}

// Questions lists the questions that have no answer yet, oldest first.
func (p *Plan) Questions(ctx context.Context) ([]OpenQuestion, error) {
	s, err := p.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	var open []OpenQuestion
	for _, q := range s.Questions {
		if q.Status == ledger.Pending {
			open = append(open, OpenQuestion{ID: q.ID, Task: q.Task, Text: q.Text, Type: string(q.Type), Choices: q.Choices})
		}
	}
	return open, nil
}

// Answer answers a question. The next run or advance acts on it.
func (p *Plan) Answer(ctx context.Context, question, answer string) error {
	_, err := steer.Answer(ctx, p.project, question, answer)
	return err
}

// Reset makes a task ready again, with all its attempts. Its work so far is kept.
func (p *Plan) Reset(ctx context.Context, task string) error {
	t, err := steer.Find(ctx, p.project, task)
	if err != nil {
		return err
	}
	return t.Reset(ctx)
}
