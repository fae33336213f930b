// Package view shows a whole plan at a glance, from the state on the refs
// alone. So it is the same whichever machine the work runs on.
package view

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/system/git"
)

// Plan is a plan at one moment.
type Plan struct {
	ID     string       `json:"id"`
	Title  string       `json:"title"`
	File   string       `json:"file"`
	Budget plan.Budget  `json:"budget"`
	Spent  ledger.Usage `json:"spent"`
	// Tasks are in file order.
	Tasks []Task `json:"tasks"`
	// CriticalPath is the chain with the most unfinished tasks, and of those the one that has taken longest.
	CriticalPath []string `json:"critical_path"`
	// Pulls are the tasks' open pull requests, in an order in which they can be merged.
	Pulls []Pull `json:"pull_requests,omitempty"`
	// Questions are those that wait for an answer, oldest first.
	Questions []*ledger.Question `json:"questions"`
	// Revision changes with every change to the state, the questions or the prompts.
	Revision string `json:"revision"`

	// Offline says that the remote cannot be reached, so that the plan may be out of date.
	Offline bool `json:"offline,omitempty"`
	// Queued describes the changes that were made in this clone while it was offline, and have not been sent.
	Queued []string `json:"queued,omitempty"`
	// Edits says how the plan's file differs from the plan that is shown, if it does.
	Edits string `json:"edits,omitempty"`
	// EditsCommand is what to type about that.
	EditsCommand string `json:"edits_command,omitempty"`
}

// Task is what a list or a graph shows of a task.
type Task struct {
	ID     string      `json:"id"`
	Title  string      `json:"title"`
	Status plan.Status `json:"status"`
	Standing
	Phase *plan.Phase `json:"phase,omitempty"`
	// Agent is the CLI that ran the task last or will run it. A checkpoint has none.
	Agent string `json:"agent,omitempty"`
	// Needs lists its dependencies, implied ones too.
	Needs     []string `json:"needs"`
	Steps     int      `json:"steps,omitempty"`
	StepsDone int      `json:"steps_done,omitempty"`
	// Runner is the host or CI job that holds the task.
	Runner   string           `json:"runner,omitempty"`
	Usage    ledger.Usage     `json:"usage"`
	Attempts []ledger.Attempt `json:"attempts"`
	// LandingSince is when a runner began to merge and verify the task's work, if one is doing so now.
	LandingSince time.Time `json:"landing_since,omitzero"`
	// NeedsApproval says that its work waits for a person's review.
	NeedsApproval bool `json:"needs_approval,omitempty"`
	// Commit is its sealed work. An approval names it, so that newer work is not approved unread.
	Commit git.Hash `json:"commit,omitempty"`
	// Evidence is set once the task's work has passed verify, or has gone on without any.
	Evidence *ledger.Evidence `json:"evidence,omitempty"`
	// Verifies says that the task has verify commands.
	Verifies bool `json:"verifies,omitempty"`
	// Messages are what people have written to its agent, oldest first.
	Messages []*ledger.Interjection `json:"messages,omitempty"`
	// MessageWarning is the result of [MessageWarning].
	MessageWarning string `json:"message_warning,omitempty"`
}

// MessageWarning says what a message would do to a task whose script has run, or returns "" for any other task.
// A script can read a message only as it starts, so it repeats what it has done, which a person who writes to an agent does not expect.
func MessageWarning(p *project.Project, t *plan.Task, progress *ledger.Progress) string {
	if p.AgentFor(t.Agent, "") != "shell" || t.ReviewsPlan || len(progress.History) == 0 || progress.Status == plan.Done {
		return ""
	}
	return "A message runs this script again, with your text in BLOOM_MESSAGE."
}

// Label is the task's title, or its id if it has none.
func (t Task) Label() string { return cmp.Or(t.Title, t.ID) }

// HasAgent reports whether an agent is working on the task now, or is waiting for an answer.
func (t Task) HasAgent() bool {
	return len(t.Attempts) > 0 && t.Attempts[len(t.Attempts)-1].EndedAt.IsZero()
}

// Busy reports whether a runner has a process for the task now: its agent or its verify.
func (t Task) Busy() bool { return t.HasAgent() || !t.LandingSince.IsZero() }

// Of reads the project's plan as this clone has it.
func Of(ctx context.Context, p *project.Project) (*Plan, error) {
	// The revision is read first, so that it is never newer than what it stands for.
	revision, err := Revision(p.Store())
	if err != nil {
		return nil, err
	}
	board, err := p.Board(ctx)
	if err != nil {
		return nil, err
	}
	o, err := ofBoard(ctx, p, board)
	if err == nil {
		o.Revision = revision
	}
	return o, err
}

func ofBoard(ctx context.Context, p *project.Project, board *ledger.Board) (*Plan, error) {
	r, err := NewReader(ctx, p, board)
	if err != nil {
		return nil, err
	}
	o := &Plan{
		ID: board.Adoption.ID, Title: board.Title, File: board.Adoption.File, Budget: board.Budget, Spent: r.Spending.Usage,
		Tasks: make([]Task, board.Len()), Questions: []*ledger.Question{},
	}
	for _, q := range r.Questions {
		if StillOpen(board, q) {
			o.Questions = append(o.Questions, q)
		}
	}
	for i := range o.Tasks {
		if o.Tasks[i], err = r.task(ctx, i); err != nil {
			return nil, err
		}
	}
	if o.Pulls, err = pullsOf(board); err != nil {
		return nil, err
	}
	messages, err := p.Interjections(board.Adoption.ID)
	if err != nil {
		return nil, err
	}
	for _, message := range messages {
		if i, err := board.Lookup(message.Task); err == nil {
			o.Tasks[i].Messages = append(o.Tasks[i].Messages, message)
		}
	}
	if difference, command := adoption.Describe(ctx, p.Workspace, board); difference != "" {
		o.EditsCommand = p.Aim(ctx, command)
		o.Edits = difference + "; run " + o.EditsCommand
	}
	o.CriticalPath, o.Offline = criticalPath(o.Tasks), p.Offline()
	o.Queued, err = Queued(p)
	return o, err
}

// StillOpen reports whether a question needs an answer: it has none, and its task is not finished.
func StillOpen(board *ledger.Board, q *ledger.Question) bool {
	if q.Status != ledger.Pending || q.Task == "" {
		return q.Status == ledger.Pending
	}
	i, err := board.Lookup(q.Task)
	return err == nil && board.Open(i)
}

// Queued describes the changes that wait in this clone because the remote cannot be reached.
func Queued(p *project.Project) (summaries []string, _ error) {
	if !p.Offline() {
		return nil, nil // A runner queues changes all the time, and sends them in a moment.
	}
	entries, err := p.Store().Queued()
	for _, entry := range entries {
		summaries = append(summaries, entry.Summary)
	}
	return summaries, err
}

// Revision returns text that changes with the state, the questions and the prompts.
func Revision(store *gitstate.Store) (string, error) {
	var tips []string
	for _, log := range []gitstate.Log{gitstate.State, gitstate.Questions, gitstate.Prompts} {
		snapshot, err := store.Read(log)
		if err != nil {
			return "", err
		}
		tips = append(tips, snapshot.Commit().Short())
	}
	return strings.Join(tips, "-"), nil
}

func (r Reader) task(ctx context.Context, i int) (Task, error) {
	definition := r.Board.Task(i)
	progress, err := r.Board.Progress(i)
	if err != nil {
		return Task{}, err
	}
	t := Task{
		ID: definition.ID, Title: definition.Title, Status: progress.Status, Phase: definition.Phase, Needs: []string{},
		Steps: len(definition.Steps), Usage: progress.Usage(), Attempts: append([]ledger.Attempt{}, progress.History...),
	}
	if !definition.Checkpoint {
		t.Agent = cmp.Or(progress.LastAttempt().Agent, r.project.AgentFor(definition.Agent, ""))
	}
	for need := range r.Board.Needs(i) {
		t.Needs = append(t.Needs, r.Board.TaskID(need))
	}
	for _, step := range definition.Steps {
		if progress.Steps[step.ID].Status == plan.StepDone {
			t.StepsDone++
		}
	}
	t.NeedsApproval, t.Commit = schedule.NeedsApproval(definition, progress), progress.Commit
	t.MessageWarning = MessageWarning(r.project, definition, progress)
	t.Verifies, t.Evidence = len(definition.Verify) > 0, progress.Shown()
	if t.Standing, err = r.Standing(ctx, i); err != nil {
		return t, err
	}
	if progress.Claim != nil {
		r.showClaim(&t, progress.Claim)
	}
	return t, nil
}

// showClaim adds what the runner that holds a task is doing with it.
func (r Reader) showClaim(t *Task, claim *ledger.Held) {
	t.Runner = ledger.MachineOf(claim.Runner)
	last := &ledger.Attempt{}
	if len(t.Attempts) > 0 {
		last = &t.Attempts[len(t.Attempts)-1]
	}
	switch lost := claim.Runner.Job == "" && !r.Leases.Expiry(claim).After(r.Now); {
	case lost && last.EndedAt.IsZero():
		// Nobody has recorded the end yet. The runner's last sign of life is the closest that is known.
		heartbeats := ledger.Leases{Heartbeats: r.Leases.Heartbeats, Dead: func(gitstate.Runner) bool { return false }}
		last.Outcome, last.EndedAt = ledger.Lapsed, heartbeats.Expiry(claim)
	case !lost && t.State == Landing:
		t.LandingSince = slices.MaxFunc([]time.Time{claim.At, last.EndedAt}, time.Time.Compare)
	}
}

// Name is the plan's title, or its id if it has none.
func (p *Plan) Name() string { return cmp.Or(p.Title, p.ID) }

// Count returns how many tasks are in one of the states.
func (p *Plan) Count(states ...State) (n int) {
	for _, t := range p.Tasks {
		if slices.Contains(states, t.State) {
			n++
		}
	}
	return n
}

// Total counts the tasks that are not dropped.
func (p *Plan) Total() int { return len(p.Tasks) - p.Count(Dropped) }
