package loop

import (
	"fmt"
	"regexp"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/schedule"
)

// falseStarts finds the cause of errors that no definition lists, by comparing the tasks that failed before any tool ran.
// One task's error may be its own. When two fail in the same words, the cause is the account, the model or the machine.
type falseStarts struct {
	holds map[schedule.Use]schedule.Hold
	// errors has, for each agent and model, the first task that failed in certain words since that agent last worked.
	errors map[plan.AgentChoice]map[string]string
}

// identifiers are the words of an error that differ from one request to the next, such as its id and its time.
var identifiers = regexp.MustCompile(`[\w-]*\d[\w-]*`)

func (f *falseStarts) note(ended attemptResult) {
	id, choice := ended.spec.Holder.Task, plan.AgentChoice{Agent: ended.spec.Agent, Model: ended.spec.Model}
	if ended.FailedToBegin == "" {
		if ended.RanTool {
			delete(f.errors, choice)
		}
		return
	}
	if f.errors[choice] == nil {
		f.errors[choice] = map[string]string{}
	}
	wording := identifiers.ReplaceAllString(ended.FailedToBegin, "")
	if other, seen := f.errors[choice][wording]; seen && other != id {
		reason := fmt.Sprintf("%s cannot work, since it fails alike on %s and %s: %s", choice.Agent, other, id, ended.FailedToBegin)
		f.holds[schedule.Use{AgentChoice: choice}] = schedule.Hold{Kind: schedule.Broken, Reason: reason}
		return
	}
	f.errors[choice][wording] = id
	reason := fmt.Sprintf("%s fails before it does any work: %s", choice.Agent, ended.FailedToBegin)
	f.holds[schedule.Use{AgentChoice: choice, Task: id}] = schedule.Hold{Kind: schedule.Broken, Reason: reason}
}
