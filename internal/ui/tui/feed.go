package tui

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/orchestrator"
)

const keptWarnings = 20

// A feed holds the little that events say and the refs do not. Its size is bounded, and adding never waits for the screen.
type feed struct {
	mu       sync.Mutex
	activity map[string]string
	warnings []string
	unseen   string

	// paused says that the work waits for the person, and stoppedTask that they have stopped one and may want it back.
	paused, stoppedTask atomic.Bool
}

func newFeed() *feed { return &feed{activity: map[string]string{}} }

func (f *feed) add(event orchestrator.Event) {
	if event.Type == orchestrator.AgentOutput {
		return
	}
	if event.Type == orchestrator.Error || event.Type == orchestrator.Log && event.Kind == orchestrator.Warning {
		f.warn(strings.TrimPrefix(event.Task+": "+event.Message, ": "))
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch event.Type {
	case orchestrator.WorktreeCreating:
		f.activity[event.Task] = "preparing its worktree"
	case orchestrator.MergeLockWaiting:
		f.activity[event.Task] = "waiting for its turn to merge into " + event.Target
	case orchestrator.GitMerging:
		f.activity[event.Task] = "merging into " + event.Target
	case orchestrator.MergeConflictResolving:
		f.activity[event.Task] = "resolving a conflict"
	case orchestrator.WorktreeCreated, orchestrator.AgentProcessStarted, orchestrator.GitMergeConflict, orchestrator.MergeConflictResolved,
		orchestrator.TaskCompleted, orchestrator.TaskFailed, orchestrator.TaskBlocked:
		delete(f.activity, event.Task)
	}
}

func (f *feed) warn(message string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unseen = words.Line(message, 1000); !slices.Contains(f.warnings, f.unseen) {
		f.warnings = append(f.warnings[max(0, len(f.warnings)-keptWarnings+1):], f.unseen)
	}
}

// newWarning returns the latest warning, once.
func (f *feed) newWarning() (message string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	message, f.unseen = f.unseen, ""
	return message
}

// doing says what this run is doing for a task, other than running its agent.
func (f *feed) doing(task string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.activity[task]
}

func (f *feed) replayWarnings(warn func(string)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, message := range f.warnings {
		warn(message)
	}
}
