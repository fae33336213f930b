package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/brief"
	"github.com/bloom/action/internal/state/ledger"
)

const (
	// freshAfter failures in a row, the conversation itself may be what is wrong.
	freshAfter = 2
	// maxVariable keeps a script's environment well inside what exec allows.
	maxVariable = 64 << 10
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
	p, err := a.progress()
	if err != nil {
		return err
	}
	// A report outlives its runner, so that an agent that has finished is not paid again.
	if a.untouched {
		a.markBegun()
	}
	if step := a.nextStep(p); a.untouched && a.theirs == "" && reported(p, step) {
		if _, err := a.brief(ctx); err != nil {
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
	turnCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	t, err := a.compose(ctx, first)
	if err != nil {
		return false, err
	}
	if halted := a.beginListening(t, cancel); halted != "" {
		return false, &verdict{outcome: ledger.Stopped, reason: halted}
	}
	if err := a.begin(ctx, t); err != nil {
		return false, err
	}
	if t.Step != nil {
		a.tell(Event{Type: StepStarted, Step: t.step()})
	}
	result := a.runAgent(turnCtx, t)
	done, err = a.judge(ctx, t, result, context.Cause(turnCtx))
	if v, decided := errors.AsType[*verdict](err); err != nil && t.Step != nil && (!decided || v.outcome == ledger.Failed) {
		a.tell(Event{Type: StepFailed, Step: t.step(), Message: err.Error()})
	}
	return done, err
}

// compose writes the next prompt, from the task's progress as it is now.
func (a *attempt) compose(ctx context.Context, first bool) (*turn, error) {
	p, err := a.progress()
	if err != nil {
		return nil, err
	}
	now, err := a.project.Board(ctx)
	if err != nil {
		return nil, err
	}
	i, found := now.Find(a.task.ID)
	spending, err := now.Spending()
	if !found || err != nil {
		return nil, cmp.Or(err, ledger.ErrSuperseded)
	}
	t := &turn{dollars: dollarsLeft(a.allowance, a.meter.total(), now.Task(i).Budget, p.Usage())}
	if reason := spentBudget(now, spending, i, p); reason != "" || t.dollars < 0 {
		return nil, &verdict{outcome: ledger.Stopped, reason: cmp.Or(reason, shareSpent)}
	}
	if t.Brief, err = a.brief(ctx); err != nil {
		return nil, err
	}
	if s := p.Session; s != nil && s.ID != "" && cmp.Or(s.Agent, a.agent.Name) == a.agent.Name && (!first || p.Streak(ledger.Failed) < freshAfter) {
		t.session = *s
	}
	if t.session.Told {
		if t.Resume(&t.session); !first {
			t.Feedback = nil
		}
	}
	if t.text, err = t.Text(); err != nil {
		return nil, hopeless("%v", err)
	}
	return t, nil
}

// brief gathers what the agent is to be told, and with it the scopes that it is held to.
func (a *attempt) brief(ctx context.Context) (*brief.Brief, error) {
	p, err := a.progress()
	if err != nil {
		return nil, err
	}
	b, err := brief.For(ctx, a.project.Workspace, a.board, a.position, p, a.agent)
	if err != nil {
		return nil, hopeless("%v", err)
	}
	if b.Task.Branch = a.branch; a.tree.Merging() {
		b.Conflicts = a.names()
	}
	a.prompts = b.Prompts
	return b, nil
}

const shareSpent = "it has spent its share of the budget"

// beginListening lets the loop end the turn. It returns why the attempt is halted, if it is already.
func (a *attempt) beginListening(t *turn, cancel context.CancelCauseFunc) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cancelTurn, a.delivered = cancel, map[string]bool{}
	for _, message := range t.Messages {
		a.delivered[message.ID] = true
	}
	return a.halted
}

// begin records the turn. From the first one on, other clones continue from this one's work.
func (a *attempt) begin(ctx context.Context, t *turn) error {
	ops := []gitstate.Op{&ledger.Begin{
		Holder: a.holder, Branch: a.branch, Base: a.start, From: a.from, Made: a.made, Step: t.step(), Prompts: t.Labels, Conflicts: t.Conflicts,
		MustContain: a.joined, Released: a.released,
	}}
	for _, message := range t.Messages {
		if message.Status == ledger.Undelivered {
			ops = append(ops, &ledger.CloseInterjection{ID: message.ID, Status: ledger.Delivered})
		}
	}
	var head gitstate.Hash
	earlier, err := a.repo.Store.Work(a.holder.WorkPrefix())
	if err == nil && len(earlier) > 0 && !a.begun {
		if head, err = a.tree.Head(ctx); err == nil {
			err = a.checkNoCopies(ctx, head)
		}
	}
	if err == nil {
		err = a.save(ctx, head, ops...)
	}
	if err == nil {
		a.markBegun()
	}
	return err
}

func (a *attempt) runAgent(ctx context.Context, t *turn) agent.Result {
	variables := a.taskVariables(a.board, a.holder)
	env := a.environ(a.board, a.repo, a.holder)
	if a.agent.ExitIsDone {
		env = append(env, scriptVariables(t)...)
	}
	told := t.session
	told.Agent, told.Told, told.Answers, told.Messages, told.Prompts = a.agent.Name, true, told.Answers+len(t.Answers), len(t.Messages), t.Labels
	if !t.Resumed {
		told.Answers = len(t.Answers)
	}
	a.meter.startTurn(t.session, told)
	pid := 0
	result := a.agent.Run(ctx, agent.Turn{
		Dir: a.tree.Top, GitDirs: slices.Compact([]string{a.tree.GitDir, a.tree.CommonDir, a.project.Home.CommonDir}),
		Prompt: t.text, Model: a.model, MaxUSD: t.dollars, Env: env, Tag: a.holder.Attempt, Log: a.log,
		Session: t.session.ID, SessionUsage: agent.Usage{USD: t.session.Usage.USD, Tokens: t.session.Usage.Tokens},
		// Some agents give a server none of their environment.
		MCP: slices.Concat([]string{"/usr/bin/env"}, variables, []string{project.Executable(), "-f", a.project.Path(a.board.Adoption.File), "mcp"}),
		OnStart: func(started int) {
			pid = started
			a.tell(Event{Type: AgentProcessStarted, PID: pid, Step: t.step()})
		},
		OnOutput: func(line string, kind agent.OutputKind) {
			if kind != agent.Error {
				a.meter.noteAnswering()
			}
			a.emit(Event{Type: AgentOutput, Task: a.task.ID, Agent: a.agent.Name, Kind: string(kind), Message: line})
		},
		OnSession: func(id string) { a.meter.noteSession(id, a.agent.Name) },
		OnUsage:   a.meter.noteUsage,
	})
	a.meter.endTurn(result)
	if pid != 0 {
		a.tell(Event{Type: AgentProcessEnded, PID: pid, Step: t.step(), Message: string(result.Outcome)})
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

// backOff is how long to leave a provider alone that has not said when its limit ends.
func backOff(limitsInARow int) time.Duration {
	return min(2*time.Second<<min(limitsInARow, 10), 15*time.Minute)
}

// turnedAway is the verdict on a turn that the agent's provider, or this machine, would not run.
func (a *attempt) turnedAway(p *ledger.Progress, result agent.Result) error {
	if result.Outcome != agent.RateLimited {
		a.agentHold = hold{kind: broken, reason: fmt.Sprintf("%s cannot work: %s", a.agent.Name, result.Detail)}
		a.tell(Event{Type: Error, Message: a.agentHold.reason})
		return &verdict{outcome: ledger.Stopped, reason: a.agentHold.reason}
	}
	if a.retryAt = result.RetryAt; !a.retryAt.After(time.Now()) {
		a.retryAt = time.Now().Add(backOff(p.Streak(ledger.RateLimited)))
	}
	a.agentHold = hold{kind: waiting, reason: fmt.Sprintf("%s is rate limited until %s", a.agent.Name, clock(a.retryAt)), until: a.retryAt}
	return &verdict{outcome: ledger.RateLimited, reason: a.agentHold.reason + ": " + result.Detail}
}
