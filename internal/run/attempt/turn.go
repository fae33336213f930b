package attempt

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/brief"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/work/job"
)

const (
	// freshAfter is the number of failures in a row after which the conversation itself may be what is wrong.
	freshAfter = 2
	// maxFalseStarts is how many turns in a row may fail before any tool has run.
	maxFalseStarts = 3
	// maxFilled is how many new conversations may grow too long in one step.
	maxFilled = 3
	// maxVariable keeps a script's environment well inside what exec allows.
	maxVariable = 64 << 10
	shareSpent  = "it has spent its share of the budget"
)

// turn is one run of the agent.
type turn struct {
	*brief.Brief
	text    string
	session ledger.Session
	// dollars is the most that it may spend, or 0.
	dollars float64
}

func (t *turn) step() string {
	if t.Step == nil {
		return ""
	}
	return t.Step.ID
}

// converse runs the agent, turn after turn, until the task is reported done.
func (a *attempt) converse(ctx context.Context) error {
	if !a.task.ReviewsPlan { // The plan's review begins with its reviewer, who is announced.
		a.tell(event.Event{Type: event.TaskStarted, Path: a.place.tree.Top, Target: a.work.Target})
	}
	ctx, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	defer a.keepRecording(ctx, halt)()
	p, err := a.progress()
	if err != nil {
		return err
	}
	// A report outlives its runner, so that an agent that has finished is not paid again.
	if step := nextStep(a.task, p); a.place.resumed && a.place.conflict == nil && reported(p, step) {
		if _, err := a.brief(ctx, p); err != nil {
			return err
		}
		if done, err := a.acceptReport(ctx, p, step); err != nil || done {
			return err
		}
	}
	for first := true; ; first = false {
		if done, err := a.takeTurn(ctx, first); err != nil || done {
			return err
		}
	}
}

func (a *attempt) takeTurn(ctx context.Context, first bool) (done bool, err error) {
	t, err := a.compose(ctx, first)
	if err != nil {
		return false, err
	}
	if ctx.Err() != nil {
		return false, stopCause(ctx)
	}
	if err := a.beginTurn(ctx, t); err != nil {
		return false, err
	}
	if t.Step != nil {
		a.tell(event.Event{Type: event.StepStarted, Step: t.step()})
	}
	watch, err := a.watchOutside(ctx)
	if err != nil {
		return false, err
	}
	turnCtx, stopListening := a.listenForMessages(ctx)
	result := a.runAgent(turnCtx, t, watch)
	stopped := context.Cause(turnCtx)
	stopListening()
	if err := watch.report(context.WithoutCancel(ctx)); err != nil {
		return false, err
	}
	done, err = a.judge(ctx, t, result, stopped)
	if ctx.Err() == nil {
		err = blameGuard(err, result)
	}
	if ending, decided := errors.AsType[*job.Ending](err); err != nil && t.Step != nil && (!decided || ending.Outcome == ledger.Failed) {
		a.tell(event.Event{Type: event.StepFailed, Step: t.step(), Message: err.Error()})
	}
	return done, err
}

func (a *attempt) beginTurn(ctx context.Context, t *turn) error {
	var delivered []gitstate.Op
	for _, message := range t.Messages {
		if message.Status == ledger.Undelivered {
			delivered = append(delivered, &ledger.CloseInterjection{ID: message.ID, Status: ledger.Delivered})
		}
	}
	return a.saver.beginTurn(ctx, t.step(), t.Labels, delivered...)
}

// listenForMessages returns a context that ends when a person has a message that the turn did not begin with.
func (a *attempt) listenForMessages(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for ctx.Err() == nil {
			// A message that cannot be read now is still delivered after the turn.
			if unread, _ := a.env.UnreadMessages(a.spec.Holder.Key); len(unread) > 0 {
				cancel(job.ErrMessage)
			}
			select {
			case <-ctx.Done():
			case <-a.spec.Messages:
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// compose writes the next prompt, from the task's progress as it is now.
func (a *attempt) compose(ctx context.Context, first bool) (*turn, error) {
	p, err := a.progress()
	if err != nil {
		return nil, err
	}
	t := &turn{}
	if t.dollars, err = a.dollarsLeft(ctx, p); err != nil {
		return nil, err
	}
	if t.Brief, err = a.brief(ctx, p); err != nil {
		return nil, err
	}
	if s := p.Session; s != nil && s.ID != "" && a.falseStarts == 0 && cmp.Or(s.Agent, a.agent.Name) == a.agent.Name && (!first || p.Streak(ledger.Failed) < freshAfter && !escalated(p)) {
		t.session = *s
	}
	if t.session.Told {
		t.Resume(&t.session)
		if !first {
			t.Feedback = nil
		}
	}
	t.text, err = t.Text()
	if _, unset := errors.AsType[*briefing.UnsetError](err); unset { // The scheduler holds the task until there is a value.
		return nil, &job.Ending{Outcome: ledger.Stopped, Reason: err.Error(), RetryAt: a.env.Now().Add(time.Minute)}
	} else if err != nil {
		return nil, job.Block("%v", err)
	}
	return t, nil
}

// escalated reports whether the newest attempt follows the failure of another agent or model.
// It then gets a new conversation, since a strong model does worse when it goes on with a weak one's.
func escalated(p *ledger.Progress) bool {
	if len(p.History) < 2 {
		return false
	}
	now, before := p.LastAttempt(), p.History[len(p.History)-2]
	return before.Outcome == ledger.Failed && (before.Agent != now.Agent || before.Model != now.Model)
}

// brief gathers what the agent is to be told, and with it the prompts whose scopes it is held to.
func (a *attempt) brief(ctx context.Context, p *ledger.Progress) (*brief.Brief, error) {
	b, err := brief.For(ctx, a.env.Project.Workspace, a.spec.Board, a.spec.Task, p, a.agent)
	if err != nil {
		return nil, job.Block("%v", err)
	}
	b.Task.Branch = a.work.Branch
	if a.place.conflict != nil && len(a.place.tree.MergeHeads()) > 0 {
		b.Conflicts = a.place.conflict.Files
		board, err := a.env.Board(ctx) // The other task may have landed since this one was claimed.
		if err != nil {
			return nil, err
		}
		if b.ConflictsWith, err = brief.ConflictingTasks(ctx, a.work.Repo.Repo, board, a.place.begun, a.place.conflict.Theirs, b.Conflicts); err != nil {
			return nil, err
		}
	}
	if failure := a.place.setupFailure; failure != nil {
		b.Feedback = append(b.Feedback, briefing.Feedback{Kind: briefing.AttemptFailed, Summary: failure.Summary(), Detail: failure.Output})
	}
	if n := len(p.History); n > 1 && p.History[n-2].Agent != a.agent.Name && p.History[n-2].Outcome == ledger.RateLimited {
		b.Feedback = append(b.Feedback, briefing.Feedback{Kind: briefing.TakenOver})
	}
	if escalated(p) {
		b.Feedback = slices.Insert(b.Feedback, 0, briefing.Feedback{Kind: briefing.Escalated})
	}
	a.prompts = b.Prompts
	return b, nil
}

func (a *attempt) runAgent(ctx context.Context, t *turn, watch *outside) agent.Result {
	env := a.environ()
	if a.agent.ExitIsDone {
		env = slices.Concat(env, scriptVariables(t))
	}
	told := t.session
	told.Agent, told.Told, told.Answers, told.Messages, told.Prompts = a.agent.Name, true, told.Answers+len(t.Answers), len(t.Messages), t.Labels
	told.Task = t.TaskDigest()
	if !t.Resumed {
		told.Answers = len(t.Answers)
	}
	tree, pid := a.place.tree, 0
	box, boxErr := tree.Confinement.Box(ctx)
	policy, policyErr := tree.Confinement.AgentGuard(ctx)
	if err := errors.Join(boxErr, policyErr); err != nil {
		return agent.Result{Outcome: agent.Unavailable, Detail: err.Error(), Session: t.session.ID}
	}
	a.meter.startTurn(t.session, told)
	result := a.agent.Run(ctx, agent.Turn{
		Dir: tree.Top, GitDirs: []string{tree.GitDir},
		Prompt: t.text, Model: a.spec.Model, MaxUSD: t.dollars, Env: env, Launcher: tree.Confinement, Sandbox: box, Guard: policy, Tag: a.spec.Holder.Attempt, Log: a.log,
		Session: t.session.ID, SessionUsage: agent.Usage{USD: t.session.Usage.USD, Tokens: t.session.Usage.Tokens},
		// Some agents give a server none of their environment.
		MCP: slices.Concat([]string{"/usr/bin/env"}, a.env.Variables(a.spec.Board, a.spec.Holder),
			[]string{project.Executable(), "-f", a.env.Project.Path(a.spec.Board.Adoption.File), "mcp"}),
		OnStart: func(started int) {
			pid = started
			a.tell(event.Event{Type: event.AgentProcessStarted, PID: pid, Step: t.step()})
		},
		OnOutput: func(line string, kind agent.OutputKind) {
			if kind != agent.Error {
				a.meter.noteAnswering()
			}
			watch.noteOutput(line)
			a.env.Events(event.Event{Type: event.AgentOutput, Task: a.task.ID, Agent: a.agent.Name, Kind: string(kind), Message: line})
		},
		OnSession:  func(id string) { a.meter.noteSession(id, a.agent.Name) },
		OnUsage:    a.meter.noteUsage,
		OnToolCall: a.calls.add,
	})
	a.meter.endTurn(result)
	a.result.RanTool = a.result.RanTool || result.RanTool
	watch.settings = result.ChangedSettings
	if pid != 0 {
		a.tell(event.Event{Type: event.AgentProcessEnded, PID: pid, Step: t.step(), Message: string(result.Outcome)})
	}
	return result
}

// scriptVariables give a shell task what a prompt would tell an agent.
func scriptVariables(t *turn) (variables []string) {
	set := func(name, value string) {
		value = strings.ReplaceAll(value, "\x00", "")
		variables = append(variables, name+"="+value[:min(len(value), maxVariable)])
	}
	if n := len(t.Answers); n > 0 {
		set("BLOOM_ANSWER", t.Answers[n-1].Answer)
	}
	if n := len(t.Interjections); n > 0 {
		set("BLOOM_MESSAGE", t.Interjections[n-1])
	}
	for _, f := range t.Feedback {
		set("BLOOM_FEEDBACK", strings.TrimSpace(f.Summary+"\n"+f.Detail))
	}
	if len(t.Conflicts) > 0 {
		set("BLOOM_CONFLICTS", strings.Join(t.Conflicts, "\n"))
	}
	if t.Step != nil {
		set("BLOOM_STEP", t.step())
	}
	return variables
}
