package schedule

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/words"
)

// ChooseAgent returns the agent and the model that the plan and the user want for a task, after it has failed some attempts.
func (m Machine) ChooseAgent(t *plan.Task, failures int) (agent, model string) {
	choice := plan.AgentChoice{Agent: cmp.Or(t.Agent, m.Choice.Default), Model: t.Model}
	if failures > 0 && len(t.Escalate) > 0 && choice.Agent != "shell" {
		next := t.Escalate[min(failures, len(t.Escalate))-1]
		choice = plan.AgentChoice{Agent: cmp.Or(next.Agent, choice.Agent), Model: next.Model}
	}
	if override := m.Choice.Override; override != "" && choice.Agent != "shell" && override != choice.Agent {
		if t.Agent != "" || choice.Model != t.Model { // The model is one of another agent's.
			choice.Model = ""
		}
		choice.Agent = override
	}
	if t.Added && m.Agents[choice.Agent].Script { // An added task's text is a prompt, and must never run as a script.
		choice = plan.AgentChoice{Agent: m.Choice.Default}
	}
	return choice.Agent, cmp.Or(choice.Model, m.Agents[choice.Agent].DefaultModel)
}

// AgentsOf names every agent that may come to work on a task.
func (m Machine) AgentsOf(t *plan.Task) []string {
	var names []string
	for failures := range len(t.Escalate) + 1 {
		name, _ := m.ChooseAgent(t, failures)
		names = append(names, name)
	}
	for _, fallback := range t.Fallback {
		names = append(names, fallback.Agent)
	}
	if t.Review != nil && t.Review.Agent != plan.Human {
		names = append(names, t.Review.Agent)
	}
	return names
}

// NextAgent returns who runs or reviews a task now: the first agent that nothing holds. If all
// are held, it returns the preferred one, with the hold that ends first.
func (s *Snapshot) NextAgent(t *plan.Task, p *ledger.Progress) (plan.AgentChoice, Hold) {
	if review := p.Reviewer(t); review != nil && p.AwaitsReview() {
		reviewer := s.withDefaultModel(plan.AgentChoice{Agent: review.Agent, Model: review.Model})
		if s.Machine.Agents[reviewer.Agent].Script {
			return reviewer, Hold{Kind: Broken, Reason: reviewer.Agent + " runs scripts, and cannot review", Next: shellquote.Command("approve", p.ID)}
		}
		return reviewer, cmp.Or(s.agentHold(t, reviewer, p.LastReview(), p), s.unmeteredHold(reviewer.Agent, t))
	}
	var preferred plan.AgentChoice
	preferred.Agent, preferred.Model = s.Machine.ChooseAgent(t, p.Attempts)
	if t.Added && s.Machine.Agents[preferred.Agent].Script {
		return preferred, Hold{Kind: Broken, Reason: "its text is a prompt, and the agent " + preferred.Agent + " would run it as a script; choose another agent"}
	}
	first := s.agentHold(t, preferred, p.LastAttempt(), p)
	if first.Kind == Free || preferred.Agent == "shell" {
		return preferred, first
	}
	if len(t.Fallback) > 0 {
		if hold := s.leftToOtherRunner(preferred.Agent); hold.Kind != Free {
			return preferred, hold
		}
	}
	for _, fallback := range t.Fallback {
		hold := cmp.Or(s.agentHold(t, s.withDefaultModel(fallback), p.LastAttempt(), p), s.unmeteredHold(fallback.Agent, t))
		if hold.Kind == Free {
			return s.withDefaultModel(fallback), hold
		}
		if !hold.Until.IsZero() && earlier(first.Until, hold.Until).Equal(hold.Until) {
			first = hold
		}
	}
	return preferred, first
}

// leftToOtherRunner is the hold of a task whose own agent another live runner offers to run. That is better than any fallback.
func (s *Snapshot) leftToOtherRunner(agent string) Hold {
	for _, beat := range s.Leases.Heartbeats {
		expiry := beat.At.Add(s.Leases.Length)
		offers := beat.Plan == s.Board.Adoption.ID && slices.Contains(beat.Agents, agent)
		if offers && beat.Runner.ID != s.Self && expiry.After(s.Now) && !s.Leases.Dead(beat.Runner) {
			host := proc.ID{Host: beat.Runner.Host}.Hostname()
			return Hold{Kind: Waiting, Reason: agent + " cannot work here, so a runner on " + host + " is to take it", Until: expiry}
		}
	}
	return Hold{}
}

// Offer returns the agents for which other runners should not fall back. Each is free to
// work here, and this runner would take every unfinished task that has it and a fallback.
func (s *Snapshot) Offer() ([]string, error) {
	ready := map[string]bool{}
	for _, i := range s.Machine.WithFallback {
		if s.Board.Status(i) == plan.Done {
			continue
		}
		p, err := s.Board.Progress(i)
		if err != nil {
			return nil, err
		}
		t := s.Board.Task(i)
		agent, model := s.Machine.ChooseAgent(t, p.Attempts)
		soFar, seen := ready[agent]
		ready[agent] = (soFar || !seen) && s.Wants(i) && cmp.Or(s.machineHold(t), s.agentHold(t, plan.AgentChoice{Agent: agent, Model: model}, p.LastAttempt(), p)).Kind == Free
	}
	maps.DeleteFunc(ready, func(_ string, ok bool) bool { return !ok })
	return slices.Sorted(maps.Keys(ready)), nil
}

func (s *Snapshot) withDefaultModel(choice plan.AgentChoice) plan.AgentChoice {
	choice.Model = cmp.Or(choice.Model, s.Machine.Agents[choice.Agent].DefaultModel)
	return choice
}

// agentHold is what keeps an agent from working on this machine. last is the task's newest run, which may have met a limit.
func (s *Snapshot) agentHold(t *plan.Task, choice plan.AgentChoice, last *ledger.Attempt, p *ledger.Progress) Hold {
	name := choice.Agent
	if s.Machine.Agents != nil {
		switch agent, known := s.Machine.Agents[name]; {
		case !known:
			return Hold{Kind: Broken, Reason: fmt.Sprintf("unknown agent %q; `bloom agent list` shows those that are defined here", name)}
		case agent.Problem != "":
			return Hold{Kind: Broken, Reason: agent.Problem, Next: "bloom doctor"}
		case agent.SandboxProblem != "" && t.Sandbox != nil:
			return Hold{Kind: Broken, Reason: agent.SandboxProblem}
		}
	}
	// A limit holds one agent on one machine. The record carries it over to that machine's next run.
	sameMachine := s.Machine.Name == "" || s.Machine.Name == last.Machine
	if last.Outcome == ledger.RateLimited && cmp.Or(name, last.Agent) == last.Agent && sameMachine && p.NotBefore.After(s.Now) {
		return Hold{Kind: Waiting, Reason: fmt.Sprintf("%s is tried again at %s", p.ID, Clock(p.NotBefore, s.Now)), Until: p.NotBefore}
	}
	return cmp.Or(s.AgentHolds[name].at(s.Now), s.UseHolds[Use{AgentChoice: choice}], s.UseHolds[Use{choice, p.ID}])
}

// Use is an agent with one model, on one task or, if Task is empty, on any.
type Use struct {
	plan.AgentChoice
	Task string
}

// unmeteredHold keeps a fallback or a reviewer from running where no budget could stop it.
func (s *Snapshot) unmeteredHold(name string, t *plan.Task) Hold {
	whole, own := s.Board.Budget, t.Budget
	onlyDollars := cmp.Or(whole.USD, own.USD) != nil && cmp.Or(whole.Tokens, own.Tokens) == nil && cmp.Or(whole.Time, own.Time) == nil
	if agent, known := s.Machine.Agents[name]; known && onlyDollars && !agent.ReportsCost {
		return Hold{Kind: Broken, Reason: name + " reports no cost, and the budget is in dollars alone; set one in tokens or time too"}
	}
	return Hold{}
}

// NeedsApproval reports whether a task's work waits for a person's review.
func NeedsApproval(t *plan.Task, p *ledger.Progress) bool {
	review := p.Reviewer(t)
	return review != nil && p.AwaitsReview() && (review.Agent == plan.Human || p.Review.NeedsPerson())
}

// explainReview is the hold of work that waits for a verdict.
func (s *Snapshot) explainReview(t *plan.Task, p *ledger.Progress) Hold {
	if NeedsApproval(t, p) {
		hold := Hold{Kind: Waiting, Reason: ledger.WaitsForYou, Yours: true}
		if p.Evidence != nil && p.Evidence.NeedsAgreement {
			hold.Reason += " of its changes to " + words.Some(p.Evidence.ChangedTests)
		}
		if p.Review.NeedsPerson() && p.Reason != ledger.WaitsForYou {
			hold.Reason += ", since " + p.Reason
		}
		hold.Next = fmt.Sprintf("%s; %s, or %s TEXT", shellquote.Command("diff", p.ID), shellquote.Command("approve", p.ID), shellquote.Command("reject", p.ID))
		return hold
	}
	_, agentHold := s.NextAgent(t, p)
	return cmp.Or(s.budgetHold(t, p), s.machineHold(t), agentHold)
}
