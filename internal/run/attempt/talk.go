package attempt

import (
	"cmp"
	"context"
	"errors"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/machine"
)

// Conversation is the command that continues a task's conversation in a terminal.
type Conversation struct {
	Argv []string
	Dir  string
	Env  []string
}

// Talk is an attempt in which a person has the conversation: talk runs it. Then the work is kept and the task given back.
func Talk(ctx context.Context, env machine.Env, spec Spec, talk func(Conversation) error) error {
	a := newAttempt(env, spec)
	defer a.log.Close()
	err := a.talk(ctx, talk)
	a.finish(ctx, job.Stop("a person had the conversation, and has given it back"))
	if a.result.AgentHold.Kind != schedule.Free {
		return cmp.Or(err, errors.New(a.result.AgentHold.Reason))
	}
	return err
}

func (a *attempt) talk(ctx context.Context, talk func(Conversation) error) error {
	p, err := a.progress()
	if err != nil {
		return err
	}
	if err := a.prepare(ctx); err != nil {
		return err
	}
	b, err := a.brief(ctx, p)
	if err != nil {
		return err
	}
	conversation := agent.Conversation{Dir: a.place.tree.Top, Model: a.spec.Model}
	if p.Session != nil && a.agent.CanResume() && p.WorkClone == a.env.Clone {
		conversation.Session = p.Session.ID
	}
	if conversation.Session == "" {
		a.tell(event.Event{Type: event.SessionCorrupted, Message: "its conversation is not on this machine, so a new one starts with the context so far"})
		if conversation.Prompt, err = b.Text(); err != nil {
			return err
		}
	}
	argv, err := a.agent.InteractiveArgv(conversation)
	if err != nil {
		return err
	}
	if a.place.tree.State.Sandboxed() { // The conversation is in the sandbox's HOME, and the agent's files must not be run outside.
		argv = append([]string{agent.Bloom(), "sandbox", "--task=" + a.task.ID, "--agent=" + a.agent.Name, "--"}, argv...)
	}
	b.Messages = nil // Unread messages are kept for the agent's next attempt.
	if err := a.beginTurn(ctx, &turn{Brief: b}); err != nil {
		return err
	}
	defer a.keepRecording(ctx, func(error) {})() // What a person spends is their own decision.
	return talk(Conversation{Argv: argv, Dir: a.place.tree.Top, Env: agent.Environ(a.shell.Env, a.agent.PassEnv)})
}
