package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/text/suggest"
)

// Status is where a task stands.
type Status string

// The statuses.
const (
	Todo         Status = "todo"
	Ready        Status = "ready_for_agent"
	Assigned     Status = "assigned"
	InProgress   Status = "in_progress"
	PendingMerge Status = "done_pending_merge"
	Done         Status = "done"
	Blocked      Status = "blocked"
)

// Statuses lists every status in the order of a task's life.
var Statuses = []Status{Todo, Ready, Assigned, InProgress, PendingMerge, Done, Blocked}

// Runnable reports whether an agent may take the task once its dependencies are done.
func (s Status) Runnable() bool { return s == Todo || s == Ready || s == Assigned }

// UnmarshalText accepts any case and separator, as in "In Progress".
func (s *Status) UnmarshalText(text []byte) (err error) {
	if strings.EqualFold(string(text), "ready") {
		text = []byte(Ready)
	}
	*s, err = parseName(string(text), Statuses)
	return err
}

// StepStatus is where a step stands.
type StepStatus string

// The statuses of a step.
const (
	StepPending    StepStatus = "pending"
	StepInProgress StepStatus = "in_progress"
	StepDone       StepStatus = "done"
)

// UnmarshalText accepts any case and separator, and "todo" for pending.
func (s *StepStatus) UnmarshalText(text []byte) (err error) {
	if strings.EqualFold(string(text), string(Todo)) {
		text = []byte(StepPending)
	}
	*s, err = parseName(string(text), []StepStatus{StepPending, StepInProgress, StepDone})
	return err
}

func parseName[T ~string](text string, known []T) (T, error) {
	name := T(strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ' ' || r == '-' }), "_"))
	if name == "" || slices.Contains(known, name) {
		return name, nil
	}
	names := make([]string, len(known))
	for i, k := range known {
		names[i] = string(k)
	}
	if hint := suggest.Hint(text, names); hint != "" {
		return "", fmt.Errorf("unknown status %q%s", text, hint)
	}
	return "", fmt.Errorf("unknown status %q; use one of %s", text, strings.Join(names, ", "))
}
