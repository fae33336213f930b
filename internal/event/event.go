// Package event is how the parts of a run say what happens. The orchestrator passes it on to its caller.
package event

import (
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// Type says what an [Event] reports. The values are those of the orchestrator's public event types.
type Type string

// The types of event that the parts of a run send.
const (
	AgentIdle           Type = "agent:idle"
	AgentOutput         Type = "agent:output"
	AgentProcessStarted Type = "agent:process_started"
	AgentProcessEnded   Type = "agent:process_ended"
	SessionCorrupted    Type = "session:corrupted"

	TaskFound     Type = "task:found"
	TaskStarted   Type = "task:started"
	TaskCompleted Type = "task:completed"
	TaskFailed    Type = "task:failed"
	TaskBlocked   Type = "task:blocked"

	StepStarted       Type = "step:started"
	StepCompleted     Type = "step:completed"
	StepFailed        Type = "step:failed"
	StepsAllCompleted Type = "steps:all_completed"

	GitPushing       Type = "git:pushing"
	GitPushed        Type = "git:pushed"
	GitMerging       Type = "git:merging"
	GitMerged        Type = "git:merged"
	GitMergeConflict Type = "git:merge_conflict"
	GitCleanup       Type = "git:cleanup"
	GitPRCreating    Type = "git:pr_creating"
	GitPRCreated     Type = "git:pr_created"
	WorktreeCreating Type = "worktree:creating"
	WorktreeCreated  Type = "worktree:created"

	MergeLockWaiting       Type = "merge:lock_waiting"
	MergeLockAcquired      Type = "merge:lock_acquired"
	MergeLockTimeout       Type = "merge:lock_timeout"
	MergeConflictResolving Type = "merge:conflict_resolving"
	MergeConflictResolved  Type = "merge:conflict_resolved"

	Error Type = "error"
	Log   Type = "log"
)

// Event is something that has happened. Fields that do not apply are empty.
type Event struct {
	Type                     Type
	Task, Title, Step, Agent string
	Attempt, PID             int
	Question                 string
	Branch, Target           string
	Commit                   git.Hash
	Path, URL                string
	Files                    []string
	Kind, Message            string
	Usage                    ledger.Usage
}

// Sink receives events. It is safe for concurrent use.
type Sink func(Event)

// Info tells of progress.
func (s Sink) Info(task, message string) {
	s(Event{Type: Log, Kind: "info", Task: task, Message: message})
}

// Warn tells of something that a person should know, and that stops nothing.
func (s Sink) Warn(task, message string) {
	s(Event{Type: Log, Kind: "warning", Task: task, Message: message})
}

// Fail tells of an error that the run goes on after.
func (s Sink) Fail(task string, err error) { s(Event{Type: Error, Task: task, Message: err.Error()}) }
