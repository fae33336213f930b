package worktree

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/bloom/action/internal/guard"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/system/proc"
)

// globalConfig, in a tree's git directory, is the agent's copy of the user's global git configuration.
// Under Landlock the user's own file would become unreadable as soon as anything replaced it.
const globalConfig = "bloom-global-config"

// purpose is what a process is started for, which decides what the guard lets it read.
type purpose int

const (
	// forCommands is for setup, verify, teardown, hooks and git.
	forCommands purpose = iota
	// forCheckout is for git in a tree that no agent has been in. That obeys only the user's settings, and may need their credentials.
	forCheckout
)

func (c *Confinement) guardPolicy(p purpose) guard.Policy {
	t := c.tree
	return guard.Policy{
		Read: t.State.Guard.Read, State: t.State.Guard.Write, Write: []string{t.Top, t.GitDir}, Credentials: p == forCheckout,
		Protect: append(repos.WorktreesHomes(), t.Origin.Dir(), t.Origin.CommonDir, t.pool.workspaceDir),
	}
}

func (c *Confinement) guard(p purpose) (_ *guard.Guard, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.guards == nil {
		c.guards = map[purpose]*guard.Guard{}
	}
	if c.guards[p] == nil {
		made, err := guard.New(c.guardPolicy(p))
		if err != nil {
			return nil, err
		}
		c.guards[p] = made
	}
	return c.guards[p], nil
}

func (c *Confinement) runGuarded(ctx context.Context, p purpose, spec proc.Spec) (int, error) {
	launcher, err := c.guard(p)
	if err != nil {
		return -1, err
	}
	return launcher.Run(ctx, spec)
}

func (c *Confinement) closeGuards() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, open := range c.guards {
		open.Close()
	}
	clear(c.guards)
}

// refusalIn returns the path that a command's output says the guard has refused, or nil.
func (c *Confinement) refusalIn(output string) *guard.Refusal {
	if c.tree.State.Guard == nil {
		return nil
	}
	commands, err := c.guard(forCommands)
	if err != nil {
		return nil
	}
	watcher := commands.Watch(c.tree.Top)
	_, _ = watcher.Write([]byte(output)) // It never fails.
	return watcher.Refusal()
}

// installedTools are folders of the user's checkout that an agent may read, since the user's hooks and PATH lead there.
var installedTools = []string{"node_modules", ".venv", "venv", ".direnv", ".devenv", ".devbox", ".pixi"}

// AgentGuard returns what an agent may reach in the tree, or nil if the tree has no guard. Unlike the tree's commands, it cannot read the user's checkout.
func (c *Confinement) AgentGuard(ctx context.Context) (*guard.Policy, error) {
	t := c.tree
	if t.State.Guard == nil {
		return nil, nil
	}
	s, err := t.pool.settingsOf(ctx, t.Origin)
	if err != nil {
		return nil, err
	}
	borrowed, err := c.borrowed(ctx, s)
	policy := c.guardPolicy(forCommands)
	policy.Hide, policy.Read = []string{t.Origin.Dir(), t.Origin.CommonDir, t.Origin.SourceDir(ctx), t.pool.workspaceDir}, slices.Concat(policy.Read, borrowed)
	policy.Env = []string{"GIT_CONFIG_GLOBAL=" + t.gitFile(globalConfig)}
	for _, name := range installedTools {
		policy.Read = append(policy.Read, filepath.Join(t.Origin.Dir(), name))
	}
	return &policy, err
}
