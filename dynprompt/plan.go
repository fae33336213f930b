package dynprompt

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Plan is what prompts need to know of the plan they belong to. One with only
// an ID stands for a plan that is yet to be written.
type Plan struct {
	ID, Title string
	// Tasks are in file order.
	Tasks []Task
	// Removed says that the plan's file is gone.
	Removed bool
}

// A Task is one of a plan's tasks.
type Task struct {
	ID, Phase string
	Done      bool
}

func (p Plan) taskAt(index int) string {
	if index < 1 || index > len(p.Tasks) {
		return ""
	}
	return p.Tasks[index-1].ID
}

// complete reports whether some tasks match, and all of those are done.
func (p Plan) complete(matches func(Task) bool) bool {
	return slices.ContainsFunc(p.Tasks, matches) &&
		!slices.ContainsFunc(p.Tasks, func(t Task) bool { return !t.Done && matches(t) })
}

// samePhase compares phases by their first number, or as words if they have none.
func samePhase(a, b string) bool {
	return a != "" && b != "" && strings.EqualFold(phaseKey(a), phaseKey(b))
}

func phaseKey(phase string) string {
	start := strings.IndexAny(phase, "0123456789")
	if start < 0 {
		return strings.TrimSpace(phase)
	}
	rest := phase[start:]
	number := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789."))]
	return strings.TrimLeft(strings.TrimRight(number, "."), "0")
}

// taskOf returns the id of the task that the i-th step index stands for. An
// index that had no task when it was stored counts in the plan as it is now.
func (v Version) taskOf(i int, plan Plan) string {
	if i < len(v.Tasks) && v.Tasks[i] != "" {
		return v.Tasks[i]
	}
	return plan.taskAt(v.StepIndices[i])
}

// Covers reports whether one of v's step_indices is task, or it has none and belongs to the task's phase.
func (v Version) Covers(task Task, plan Plan) bool {
	for i := range v.StepIndices {
		if v.taskOf(i, plan) == task.ID {
			return true
		}
	}
	return len(v.StepIndices) == 0 && samePhase(v.Phase, task.Phase)
}

// AppliesTo reports whether task should run with v, which is so if v covers it. A stale prompt
// applies to nothing. One that was archived for being stale applies again once
// it no longer is, as when a finished task is reopened.
func (v Version) AppliesTo(task Task, plan Plan, now time.Time) bool {
	return !v.Retired() && v.Covers(task, plan) && v.Staleness(plan, now) == ""
}

// Retired reports whether somebody archived v while it was current. It then applies to nothing for good.
func (v Version) Retired() bool { return v.Archival != nil && !v.Archival.Stale }

// Staleness returns the reason why v is of no more use, or "" if it is current.
func (v Version) Staleness(plan Plan, now time.Time) string {
	if plan.Removed {
		return "its plan was removed"
	}
	if plan.complete(func(Task) bool { return true }) {
		return "its plan is complete"
	}
	if v.phaseComplete(plan) && !slices.ContainsFunc(plan.Tasks, func(t Task) bool { return !t.Done && v.Covers(t, plan) }) {
		return "its phase is complete"
	}
	if end, ok := deadline(v.ExpiresAfter); ok && !now.Before(end) {
		return "it expired after " + v.ExpiresAfter
	}
	for i, index := range v.StepIndices {
		id := v.taskOf(i, plan)
		switch {
		case len(plan.Tasks) == 0 && id == "":
		case id == "":
			return fmt.Sprintf("its plan has no step %d", index)
		case !slices.ContainsFunc(plan.Tasks, func(t Task) bool { return t.ID == id }):
			return fmt.Sprintf("its step %d, task %q, is no longer in the plan", index, id)
		}
	}
	return ""
}

func (v Version) phaseComplete(plan Plan) bool {
	if v.Phase != "" || v.ExpiresAfter != phaseCompletion {
		return plan.complete(func(t Task) bool { return samePhase(v.Phase, t.Phase) })
	}
	// With no phase of its own, the prompt belongs to those of its tasks.
	covered := slices.DeleteFunc(slices.Clone(plan.Tasks), func(t Task) bool { return !v.Covers(t, plan) })
	return plan.complete(func(t Task) bool {
		return slices.ContainsFunc(covered, func(c Task) bool { return c.ID == t.ID || samePhase(c.Phase, t.Phase) })
	})
}
