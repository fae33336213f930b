package orchestrator

import (
	"cmp"
	"context"
	"fmt"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/run/attempt"
	"github.com/bloom/action/internal/run/loop"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
)

// Conversation is the command that continues a task's conversation in a terminal.
type Conversation struct {
	Argv []string
	Dir  string
	Env  []string
}

// HandOver stops a task's agent, wherever it runs, and holds the task while talk
// runs its conversation for a person. Then it keeps the work and gives the task back.
func HandOver(ctx context.Context, options Options, task string, talk func(Conversation) error) error {
	options.Jobs, options.Tasks = 0, []string{task}
	opened, err := Open(ctx, options)
	if err != nil {
		return err
	}
	defer opened.Close()
	r := newRunner(opened.project, opened.events, options)
	defer r.close()
	if _, err := r.prepare(ctx); err != nil {
		return err
	}
	spec, err := r.claimForPerson(ctx, task)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // Ctrl-C belongs to the conversation from here on.
	stop := loop.KeepAlive(ctx, r.env.Runner, func() bool { return true })
	err = attempt.Talk(ctx, r.env, spec, func(c attempt.Conversation) error { return talk(Conversation(c)) })
	stop()
	return cmp.Or(err, loop.SignOff(ctx, r.env.Runner))
}

// claimForPerson claims a task, in the same update that takes it from whoever has it.
func (r *runner) claimForPerson(ctx context.Context, task string) (spec attempt.Spec, err error) {
	if err := r.plan.Follow(ctx); err != nil {
		return spec, err
	}
	s, err := r.plan.Snapshot(ctx)
	if err != nil {
		return spec, err
	}
	i, err := s.Board.Lookup(task)
	if err != nil {
		return spec, err
	}
	p, err := s.Board.Progress(i)
	if err != nil {
		return spec, err
	}
	if p.Status == plan.Done || len(p.History) == 0 {
		return spec, fmt.Errorf("%s is %s, so it has no conversation to resume", task, p.Status)
	}
	if hold := s.Machine.Trust.Hold(s.Board.Task(i), s.Board.Adoption.SourceFile()); hold.Kind != schedule.Free {
		return spec, fmt.Errorf("%s: %s", task, hold.Reason)
	}
	start := schedule.Start{Task: i}
	s.Machine.Choice.Override = cmp.Or(r.options.Agent, p.LastAttempt().Agent)
	start.Agent, start.Model = s.Machine.ChooseAgent(s.Board.Task(i), 0)
	start.Model = cmp.Or(start.Model, r.env.Project.User.Agent.ByName[start.Agent].DefaultModel)
	if err := r.checkInteractive(start.Agent); err != nil {
		return spec, err
	}
	claim, err := start.Claim(s.Board, r.env.Self, r.env.Clone, ledger.NewID("a-"))
	if err != nil {
		return spec, err
	}
	claim.Budget = plan.Budget{} // What a person spends is their own decision.
	return attempt.SpecOf(s.Board, start, claim), r.env.Commit(ctx, &ledger.SetStatus{Key: claim.Key, Status: p.Waiting()}, claim)
}

func (r *runner) checkInteractive(name string) error {
	def, err := r.env.Agent(name)
	if err != nil {
		return err
	}
	if _, err := def.InteractiveArgv(agent.Conversation{}); err != nil {
		return err
	}
	return def.Installed()
}
