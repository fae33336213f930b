package worktree

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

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

// guards holds the guards of one tree, each from when it is first needed until the tree is stopped.
type guards struct {
	tree *Tree
	mu   sync.Mutex
	open map[purpose]*guard.Guard
}

func (g *guards) policy(p purpose) guard.Policy {
	t := g.tree
	return guard.Policy{
		Read: t.State.Guard.Read, State: t.State.Guard.Write, Write: []string{t.Top, t.GitDir}, Credentials: p == forCheckout,
		Protect: []string{t.Origin.Dir(), t.Origin.CommonDir, t.pool.workspaceDir, repos.WorktreesHome()},
	}
}

func (g *guards) get(p purpose) (_ *guard.Guard, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open == nil {
		g.open = map[purpose]*guard.Guard{}
	}
	if g.open[p] == nil {
		made, err := guard.New(g.policy(p))
		if err != nil {
			return nil, err
		}
		g.open[p] = made
	}
	return g.open[p], nil
}

func (g *guards) run(ctx context.Context, p purpose, spec proc.Spec) (int, error) {
	launcher, err := g.get(p)
	if err != nil {
		return -1, err
	}
	return launcher.Run(ctx, spec)
}

func (g *guards) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, open := range g.open {
		open.Close()
	}
	clear(g.open)
}

// refusalIn returns the path that a command's output says the guard has refused, or nil.
func (g *guards) refusalIn(output string) *guard.Refusal {
	if g.tree.State.Guard == nil {
		return nil
	}
	commands, err := g.get(forCommands)
	if err != nil {
		return nil
	}
	watcher := commands.Watch(g.tree.Top)
	_, _ = watcher.Write([]byte(output)) // It never fails.
	return watcher.Refusal()
}

// installedTools are folders of the user's checkout that an agent may read, since the user's hooks and PATH lead there.
var installedTools = []string{"node_modules", ".venv", "venv", ".direnv", ".devenv", ".devbox", ".pixi"}

// AgentGuard returns what an agent may reach in the tree, or nil if the tree has no guard. Unlike the tree's commands, it cannot read the user's checkout.
func (t *Tree) AgentGuard(ctx context.Context) (*guard.Policy, error) {
	if t.State.Guard == nil {
		return nil, nil
	}
	s, err := t.pool.settingsOf(ctx, t.Origin)
	if err != nil {
		return nil, err
	}
	borrowed, err := t.borrowed(ctx, s)
	policy := t.guards.policy(forCommands)
	policy.Hide, policy.Read = []string{t.Origin.Dir(), t.Origin.CommonDir, t.Origin.SourceDir(ctx), t.pool.workspaceDir}, slices.Concat(policy.Read, borrowed)
	policy.Env = []string{"GIT_CONFIG_GLOBAL=" + t.gitFile(globalConfig)}
	for _, name := range installedTools {
		policy.Read = append(policy.Read, filepath.Join(t.Origin.Dir(), name))
	}
	return &policy, err
}
