package project

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/config"
)

// Agents returns the built-in agents and those of both configuration files.
func (w *Workspace) Agents() (*agent.Registry, error) { return w.agents() }

func (w *Workspace) loadAgents(ctx context.Context) (*agent.Registry, error) {
	definitions := w.Config.Agents
	if w.options.DefaultBranchOnly {
		data, err := w.Home.OnDefaultBranch(ctx, config.FileName)
		if err != nil {
			return nil, err
		}
		trusted, problems := config.ParseWorkspace(config.FileName, data)
		if err := problems.Err(); err != nil {
			return nil, err
		}
		definitions = trusted.Agents
	}
	return agent.Load(agent.Overlay{File: config.UserFile(), Agents: w.User.Agents}, agent.Overlay{File: config.FileName, Agents: definitions})
}

// AgentFor names the CLI that runs a task, given the one that it asks for and the
// one that a flag does. A flag never turns a script into a prompt.
func (w *Workspace) AgentFor(written, flag string) string {
	if written == "shell" {
		return written
	}
	return cmp.Or(flag, strings.TrimSpace(os.Getenv("BLOOM_AGENT")), written, w.User.Agent.DefaultNonInteractive, config.DefaultAgent)
}
