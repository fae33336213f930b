// Package schedule decides what is due in a plan, and explains why a task does
// not move. It is pure: it reads no clock, runs no git and changes nothing.
package schedule

import (
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// Snapshot is all that a decision rests on.
type Snapshot struct {
	Now       time.Time
	Board     *ledger.Board
	Round     ledger.Round
	Spending  ledger.Spending
	Questions []*ledger.Question
	Messages  []*ledger.Interjection
	Leases    ledger.Leases
	// Shared says that runners in other clones may work on the plan.
	Shared bool
	// Pulls has, by task, how its pull request stood when the forge was last asked. The plan's own is under "".
	Pulls map[string]Pull
	// Unfilled returns what the prompts of a task lack for an agent, or nil. It is asked only of tasks that are about to start.
	Unfilled func(task int, agent string) *briefing.UnsetError

	// Self is the deciding runner's id. It and the rest are empty in a snapshot that is only looked at.
	Self string
	// Busy has, by task, the attempt that this runner is working on or landing.
	Busy map[string]string
	// Slots is how many more agents may start, and Rotation where to begin looking for their tasks.
	Slots, Rotation int
	// Wanted has the tasks to start and land; nil means all.
	Wanted  map[string]bool
	Machine Machine
	// TaskHolds and AgentHolds are what this runner has found that it cannot do, by task and by agent.
	TaskHolds, AgentHolds map[string]Hold
	// UseHolds keep an agent from less than all of its work.
	UseHolds map[Use]Hold
}

// Machine is what may keep one runner from a task that another could take. The zero value keeps it from none.
type Machine struct {
	// Name is what attempts record of it. It is empty for CI jobs, which all have the same accounts.
	Name string
	// Agents has the agents that the machine knows, by name. It is nil for a runner that starts none.
	Agents map[string]Agent
	// WithFallback has the positions of the tasks that name a fallback.
	WithFallback []int
	// Choice says which of them runs a task.
	Choice AgentChoice
	// Repos has, by the name that tasks give it, why a repository cannot be worked in.
	Repos map[string]string
	// Trust is nil if every task may run.
	Trust *Trust
	// LacksTools says that verify must be left to a CI job that has the project's tools.
	LacksTools bool
}

// Agent is what the scheduler needs to know of an agent's CLI.
type Agent struct {
	// Problem is why it cannot run here.
	Problem string
	// SandboxProblem is why it cannot run a task that has a sandbox.
	SandboxProblem             string
	DefaultModel               string
	ReportsCost, ReportsTokens bool
	// Uncounted is the spending that it leaves out of what it reports.
	Uncounted string
	// Script says that it runs a task's instructions as a script, and so cannot be resumed.
	Script bool
}

// AgentChoice is the user's say in which agent runs a task.
type AgentChoice struct {
	// Override replaces the agent of every task that is no script, and Default is for tasks that name none.
	Override, Default string
}

// Trust has the versions of the plan that the user has seen or their team has accepted. A plan is
// code, so a task whose definition has come through the state ref alone does not run.
type Trust struct {
	Versions []*plan.Plan
	// Defaults are those of the same versions.
	Defaults []*plan.Task
	// Branch is the default branch, and BranchOnly says that only its version counts.
	Branch     string
	BranchOnly bool
	// TypedElsewhere says that the plan is a job whose --verify was not typed in this clone.
	TypedElsewhere bool
}

// Pull is how a task's open pull request stands.
type Pull struct {
	// Sealed is the task's commit that the rest is about.
	Sealed git.Hash
	// Approved is the head that auto_merge may merge. Otherwise Awaits may say what it waits for.
	Approved git.Hash
	Awaits   string
}

// ForgeNews is what one poll of the forges has found.
type ForgeNews struct {
	// Pulls has, by task, how its open pull request stands.
	Pulls map[string]Pull
	// EndedRuns are the CI runs that are over. One can be run again, so this holds only until the next poll.
	EndedRuns []string
	// Next is when to poll again.
	Next time.Time
}

// PullOf returns how a task's pull request stands, if that is known for the work that it has now.
func (s *Snapshot) PullOf(p *ledger.Progress) Pull {
	if pull := s.Pulls[p.ID]; p.Offered() && pull.Sealed == p.Commit {
		return pull
	}
	return Pull{}
}

// Wants reports whether the i-th task is one to start and land.
func (s *Snapshot) Wants(i int) bool {
	return !s.Board.Adoption.Withdrawn && (s.Wanted == nil || s.Wanted[s.Board.TaskID(i)])
}

// Read takes the snapshot of a board that is the same on every machine. dead reports whether a runner is known to have ended.
func Read(state *gitstate.Store, board *ledger.Board, lease time.Duration, dead func(gitstate.Runner) bool) (*Snapshot, error) {
	s := &Snapshot{Now: state.Now(), Board: board, Shared: state.Shared(), Leases: ledger.Leases{Length: lease, Dead: dead}}
	var err error
	if s.Spending, err = board.Spending(); err != nil {
		return nil, err
	}
	round, err := board.Round()
	if err != nil {
		return nil, err
	}
	s.Round = *round
	s.Leases.Heartbeats, err = state.Heartbeats()
	return s, err
}
