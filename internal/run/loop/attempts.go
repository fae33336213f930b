package loop

import (
	"context"
	"errors"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/run/attempt"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
)

// attempts are the agents that a runner has at work, and what their endings have taught it.
type attempts struct {
	worker  Worker
	running map[string]*runningAttempt
	done    chan attemptResult
	started bool
	// agentHolds and taskHolds say, by name and by id, what this runner is not to start.
	agentHolds, taskHolds map[string]schedule.Hold
	falseStarts           falseStarts
}

type runningAttempt struct {
	spec attempt.Spec
	stop context.CancelCauseFunc
	// messages tells the attempt of a person's message, and told has those that it has been told of.
	messages chan struct{}
	told     map[string]bool
}

type attemptResult struct {
	attempt.Result
	spec attempt.Spec
}

func newAttempts(worker Worker) attempts {
	return attempts{
		worker: worker, running: map[string]*runningAttempt{}, done: make(chan attemptResult),
		agentHolds: map[string]schedule.Hold{}, taskHolds: map[string]schedule.Hold{},
		falseStarts: falseStarts{holds: map[schedule.Use]schedule.Hold{}, errors: map[plan.AgentChoice]map[string]string{}},
	}
}

func (a *attempts) start(ctx context.Context, spec attempt.Spec) {
	ctx, stop := context.WithCancelCause(ctx)
	messages := make(chan struct{}, 1)
	spec.Messages = messages
	a.running[spec.Holder.Task], a.started = &runningAttempt{spec: spec, stop: stop, messages: messages, told: map[string]bool{}}, true
	worker, done := a.worker, a.done
	go func() {
		defer stop(nil)
		done <- attemptResult{worker.Attempt(ctx, spec), spec}
	}()
}

func (a *attempts) finish(ended attemptResult) {
	id, agent := ended.spec.Holder.Task, ended.spec.Agent
	delete(a.running, id)
	a.falseStarts.note(ended)
	if ended.TaskHold.Kind != schedule.Free {
		a.taskHolds[id] = ended.TaskHold
	}
	if ended.AgentHold.Kind == schedule.Free || a.agentHolds[agent].Kind == schedule.Broken {
		return
	}
	a.agentHolds[agent] = ended.AgentHold
	for _, other := range a.running { // Other attempts with the broken agent would fail in the same way.
		if ended.AgentHold.Kind == schedule.Broken && other.spec.Agent == agent {
			other.stop(errors.New(ended.AgentHold.Reason))
		}
	}
}

// steer stops the agents that must not go on, and tells the others of people's messages.
func (a *attempts) steer(s *schedule.Snapshot, agenda *schedule.Agenda) {
	for id, running := range a.running {
		switch {
		case slices.Contains(agenda.Superseded, id):
			running.stop(ledger.ErrSuperseded)
		case agenda.OverBudget[id] != "":
			running.stop(errors.New(agenda.OverBudget[id]))
		case schedule.BudgetLowered(running.spec.Board, s.Board, id, s.Machine.Agents[running.spec.Agent]):
			running.stop(errors.New("the budget has been lowered")) // An attempt gets its limits when it begins, so it must be resumed to get new ones.
		}
	}
	for _, message := range s.Messages {
		running := a.running[message.Task]
		if running == nil || message.Status != ledger.Undelivered || running.told[message.ID] {
			continue
		}
		running.told[message.ID] = true
		select {
		case running.messages <- struct{}{}:
		default:
		}
	}
}

func (a *attempts) stopAll(cause error) {
	for _, running := range a.running {
		running.stop(cause)
	}
}

func (a *attempts) tasks() []*plan.Task {
	var tasks []*plan.Task
	for _, running := range a.running {
		tasks = append(tasks, running.spec.Board.Task(running.spec.Task))
	}
	return tasks
}
