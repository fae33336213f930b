package orchestrator

import (
	"cmp"
	"context"
	"fmt"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/agent/attemptlog"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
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
	r, err := open(ctx, options)
	if err != nil {
		return err
	}
	defer r.project.Close()
	if err := r.prepare(ctx); err != nil {
		return err
	}
	a, err := r.seize(ctx, task)
	if err != nil {
		return err
	}
	// Ctrl-C belongs to the conversation from here on.
	ctx = context.WithoutCancel(ctx)
	r.holding.Store(1)
	stop := r.keepAlive(ctx)
	a.log = attemptlog.Open(r.project.LogFile(a.holder.Key, a.holder.Attempt))
	defer a.log.Close()
	err = a.talk(ctx, talk)
	ended := a.end(ctx, &verdict{outcome: ledger.Stopped, reason: "a person had the conversation, and has given it back"})
	stop()
	return cmp.Or(err, ended, r.signOff(ctx))
}

// seize claims a task, in the same update that takes it from whoever has it.
func (r *runner) seize(ctx context.Context, task string) (*attempt, error) {
	if err := r.fetchBranches(ctx); err != nil {
		return nil, err
	}
	board, err := r.project.Board(ctx)
	if err != nil {
		return nil, err
	}
	i, _ := board.Find(task)
	p, err := board.Progress(i)
	if err != nil {
		return nil, err
	}
	if p.Status == plan.Done || len(p.History) == 0 {
		return nil, fmt.Errorf("%s is %s, so it has no conversation to resume", task, p.Status)
	}
	if h := r.distrust(ctx, board, i); h.kind != free {
		return nil, fmt.Errorf("%s: %s", task, h.reason)
	}
	r.options.Agent = cmp.Or(r.options.Agent, p.LastAttempt().Agent)
	a, claim, err := r.newAttempt(board, start{task: i})
	if err != nil {
		return nil, err
	}
	if _, err := a.agent.InteractiveArgv(agent.Conversation{}); err != nil {
		return nil, err
	}
	if err := a.agent.Installed(); err != nil {
		return nil, err
	}
	claim.Budget = plan.Budget{} // What a person spends is their own decision.
	return a, r.project.Store().Commit(ctx, gitstate.Change{Ops: []gitstate.Op{&ledger.SetStatus{Key: claim.Key, Status: p.Waiting()}, claim}})
}

func (a *attempt) talk(ctx context.Context, talk func(Conversation) error) error {
	if err := a.setUp(ctx); err != nil {
		return err
	}
	p, err := a.progress()
	if err != nil {
		return err
	}
	b, err := a.brief(ctx)
	if err != nil {
		return err
	}
	conversation := agent.Conversation{Dir: a.tree.Top, Model: a.model}
	if p.Session != nil && a.agent.CanResume() && p.WorkClone == a.clone {
		conversation.Session = p.Session.ID
	}
	if conversation.Session == "" {
		a.tell(Event{Type: SessionCorrupted, Message: "its conversation is not on this machine, so a new one starts with the context so far"})
		if conversation.Prompt, err = b.Text(); err != nil {
			return err
		}
	}
	argv, err := a.agent.InteractiveArgv(conversation)
	if err != nil {
		return err
	}
	b.Messages = nil // They stay for the agent.
	if err := a.begin(ctx, &turn{Brief: b}); err != nil {
		return err
	}
	defer a.keepMetering(ctx)()
	return talk(Conversation{Argv: argv, Dir: a.tree.Top, Env: agent.Environ(a.environ(a.board, a.repo, a.holder), a.agent.PassEnv)})
}
