package orchestrator

import (
	"cmp"
	"sync"
	"time"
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

type emitter struct {
	mu     sync.Mutex
	plan   string
	handle func(Event)
	redact func(string) string
}

func (e *emitter) emit(event Event) {
	if e.handle == nil {
		return
	}
	if event.Type != AgentOutput && e.redact != nil { // Agents' output comes masked.
		event.Message = e.redact(event.Message)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	event.Time, event.Plan = time.Now().UTC(), cmp.Or(event.Plan, e.plan)
	e.handle(event)
}

func (e *emitter) inform(task, message string) {
	e.emit(Event{Type: Log, Kind: Info, Task: task, Message: message})
}
