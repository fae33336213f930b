package planning

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/guard"
)

// Terminal is where a person talks to the agent.
type Terminal struct{ In, Out, Err *os.File }

// Session is one planning command's work with an agent.
type Session struct {
	Folder
	// Agent and Model default to the user's settings.
	Agent, Model string
	// Request is what the user asked for, and may be empty.
	Request string
	// Terminal is nil when the agent is to work alone. Log then gets what it says and does.
	Terminal *Terminal
	Log      io.Writer

	// shipped says that the plan in the file is finished and shipped, so that the next one begins a new round.
	shipped      bool
	conversation string
	usage        agent.Usage
	// inConversation is the part of usage that the current conversation caused.
	inConversation agent.Usage
	lastMessage    string
}

func (s *Session) definition() (*agent.Definition, error) {
	name := s.AgentFor("", s.Agent)
	if s.Terminal != nil {
		name = cmp.Or(s.Agent, strings.TrimSpace(os.Getenv("BLOOM_AGENT")), s.User.Agent.DefaultInteractive, config.DefaultAgent)
	}
	agents, err := s.Agents()
	if err != nil {
		return nil, err
	}
	definition, err := agents.Get(name)
	if err != nil {
		return nil, err
	}
	if definition.ExitIsDone {
		return nil, fmt.Errorf("%s runs scripts and cannot plan; choose another with --agent", name)
	}
	if err := definition.Installed(); err != nil {
		return nil, fmt.Errorf("%w; or choose another with --agent", err)
	}
	return definition, nil
}

// tell gives the agent a job and waits for it to end. A follow-up goes into the
// same conversation where that can be had, and else after the job's own prompt.
func (s *Session) tell(ctx context.Context, job, followUp string) error {
	definition, err := s.definition()
	if err != nil {
		return err
	}
	prompt, err := s.opening(job)
	if err = cmp.Or(err, os.MkdirAll(s.Dir(), 0o777)); err != nil {
		return err
	}
	if followUp != "" {
		prompt += "\n" + followUp
	}
	model := cmp.Or(s.Model, s.User.Agent.ByName[definition.Name].DefaultModel)
	if s.Terminal != nil {
		return s.converse(definition, agent.Conversation{Dir: s.Dir(), Model: model, Prompt: prompt})
	}
	turn := agent.Turn{Dir: s.Dir(), Model: model, Log: s.Log, Prompt: followUp, Session: s.conversation, SessionUsage: s.inConversation}
	if turn.Guard, err = s.guard(); err != nil {
		return err
	}
	if turn.Session != "" {
		if result := s.run(ctx, definition, turn); result.Outcome != agent.SessionLost {
			return result.Err(definition.Name)
		}
	}
	turn.Prompt, turn.Session, s.inConversation = prompt, "", agent.Usage{}
	return s.run(ctx, definition, turn).Err(definition.Name)
}

// guard returns what a planner that works alone may reach, or nil if the guard is off. It reads the checkout, and writes in the plan's folder.
func (s *Session) guard() (*guard.Policy, error) {
	chosen, err := s.User.GuardFor(nil, s.Warnf)
	if chosen == nil {
		return nil, err
	}
	return &guard.Policy{Read: chosen.Read, State: chosen.Write, Write: []string{s.Dir()}, Protect: []string{s.Top()}}, nil
}

func (s *Session) run(ctx context.Context, definition *agent.Definition, turn agent.Turn) agent.Result {
	result := definition.Run(ctx, turn)
	for _, path := range result.ChangedSettings {
		s.Warnf("%s changed during the agent's turn; look at that, since its settings can run commands as you", path)
	}
	s.usage, s.inConversation = s.usage.Plus(result.Usage), s.inConversation.Plus(result.Usage)
	s.conversation, s.lastMessage = result.Session, result.Text
	return result
}

// converse takes no context: Ctrl-C in the terminal is the agent's to interpret.
func (s *Session) converse(definition *agent.Definition, c agent.Conversation) error {
	argv, err := definition.InteractiveArgv(c)
	if err != nil {
		return fmt.Errorf("%w; use --non-interactive", err)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, s.Terminal.In, s.Terminal.Out, s.Terminal.Err
	cmd.Env = agent.Environ(cmd.Environ(), definition.PassEnv)
	if err := cmd.Run(); err != nil && !leftWithCtrlC(cmd.ProcessState) {
		return fmt.Errorf("%s failed: %w", definition.Name, err)
	}
	return nil
}

func leftWithCtrlC(state *os.ProcessState) bool {
	if state == nil {
		return false
	}
	status, _ := state.Sys().(syscall.WaitStatus)
	return status.Signal() == syscall.SIGINT || state.ExitCode() == 128+int(syscall.SIGINT)
}
