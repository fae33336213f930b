package orchestrator

import (
	"slices"
	"sync"
	"time"

	"github.com/bloom/action/internal/event"
)

// EventType says what an [Event] reports.
type EventType string

// The types of event.
const (
	AgentStarted        EventType = "agent:started" // the runner has begun
	AgentIdle           EventType = "agent:idle"    // it has nothing to do for now; Message says why
	AgentOutput         EventType = "agent:output"
	AgentProcessStarted EventType = "agent:process_started"
	AgentProcessEnded   EventType = "agent:process_ended"

	TaskFound     EventType = "task:found"
	TaskStarted   EventType = "task:started"
	TaskCompleted EventType = "task:completed" // its work has landed
	TaskFailed    EventType = "task:failed"    // one attempt has
	TaskBlocked   EventType = "task:blocked"

	StepStarted       EventType = "step:started"
	StepCompleted     EventType = "step:completed"
	StepFailed        EventType = "step:failed"
	StepsAllCompleted EventType = "steps:all_completed"

	GitPulling       EventType = "git:pulling"
	GitPulled        EventType = "git:pulled"
	GitPushing       EventType = "git:pushing"
	GitPushed        EventType = "git:pushed"
	GitMerging       EventType = "git:merging"
	GitMerged        EventType = "git:merged"
	GitMergeConflict EventType = "git:merge_conflict"
	GitCleanup       EventType = "git:cleanup"
	GitPRCreating    EventType = "git:pr_creating"
	GitPRCreated     EventType = "git:pr_created"

	WorktreeCreating EventType = "worktree:creating"
	WorktreeCreated  EventType = "worktree:created"

	MergeLockWaiting       EventType = "merge:lock_waiting"
	MergeLockAcquired      EventType = "merge:lock_acquired"
	MergeLockTimeout       EventType = "merge:lock_timeout" // an abandoned lock was broken
	MergeConflictResolving EventType = "merge:conflict_resolving"
	MergeConflictResolved  EventType = "merge:conflict_resolved"

	SessionCorrupted EventType = "session:corrupted"

	Error EventType = "error"
	Log   EventType = "log"
)

// The kinds of [Log] event.
const (
	Info    = "info"
	Warning = "warning"
	// Question says that a question waits for a person; [Event.Question] is its id.
	Question = "question"
)

// Event is something that has happened. Fields that do not apply are empty. Its
// texts have their secrets masked, but may hold any character.
type Event struct {
	Type EventType `json:"type"`
	Time time.Time `json:"time"`
	Plan string    `json:"plan,omitempty"`

	Task  string `json:"task,omitempty"`
	Title string `json:"title,omitempty"`
	Step  string `json:"step,omitempty"`
	Agent string `json:"agent,omitempty"`
	// Attempt counts, from 1, the attempts that go against max_attempts.
	Attempt  int    `json:"attempt,omitempty"`
	PID      int    `json:"pid,omitempty"`
	Question string `json:"question,omitempty"`

	Branch string   `json:"branch,omitempty"`
	Target string   `json:"target,omitempty"`
	Commit string   `json:"commit,omitempty"`
	Path   string   `json:"path,omitempty"`
	Files  []string `json:"files,omitempty"`
	URL    string   `json:"url,omitempty"`

	// Kind is text, tool or error for [AgentOutput], and [Info], [Warning] or [Question] for [Log].
	Kind    string `json:"kind,omitempty"`
	Message string `json:"message,omitempty"`
	// Usage is the task's total, on [TaskCompleted].
	Usage Usage `json:"usage,omitzero"`
}

// emitter passes events to [Options.OnEvent], one at a time.
type emitter struct {
	mu     sync.Mutex
	plan   string
	handle func(Event)
	redact func(string) string
	// done has the tasks that were completed during this call.
	done []string
}

// forward is the [event.Sink] of a run's parts.
func (e *emitter) forward(from event.Event) {
	e.emit(Event{
		Type: EventType(from.Type), Task: from.Task, Title: from.Title, Step: from.Step, Agent: from.Agent,
		Attempt: from.Attempt, PID: from.PID, Question: from.Question,
		Branch: from.Branch, Target: from.Target, Commit: string(from.Commit), Path: from.Path, Files: from.Files, URL: from.URL,
		Kind: from.Kind, Message: from.Message, Usage: Usage(from.Usage),
	})
}

func (e *emitter) emit(event Event) {
	if event.Type != AgentOutput && e.redact != nil { // Agents' output comes masked.
		event.Message = e.redact(event.Message)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if event.Type == TaskCompleted {
		// A task lands twice in one run if a revised prompt has sent it back.
		e.done = append(slices.DeleteFunc(slices.Clone(e.done), func(id string) bool { return id == event.Task }), event.Task)
	}
	if e.handle != nil {
		event.Time, event.Plan = time.Now().UTC(), e.plan
		e.handle(event)
	}
}

func (e *emitter) completed() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clip(e.done)
}
