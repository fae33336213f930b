package worktree

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/bloom/action/internal/guard"
	"github.com/bloom/action/internal/sandbox"
	"github.com/bloom/action/internal/system/proc"
)

// Confinement starts the processes that work in one tree: in its sandbox or under its guard, if it has one. It is a [proc.Launcher].
type Confinement struct {
	tree *Tree
	box  *lazyBox

	mu sync.Mutex
	// guards has each guard from when it is first needed until the tree is stopped.
	guards map[purpose]*guard.Guard
}

func confine(t *Tree) *Confinement {
	c := &Confinement{tree: t}
	c.box = &lazyBox{pool: t.pool, policy: c.sandboxPolicy}
	return c
}

// Sandboxed reports whether the tree's processes run in a sandbox.
func (s State) Sandboxed() bool { return s.Sandbox != nil }

// Confined reports whether they are kept from the user's credentials, by a sandbox or by the guard.
func (s State) Confined() bool { return s.Sandbox != nil || s.Guard != nil }

// Run implements [proc.Launcher].
func (c *Confinement) Run(ctx context.Context, spec proc.Spec) (int, error) {
	return c.run(ctx, forCommands, spec)
}

func (c *Confinement) run(ctx context.Context, p purpose, spec proc.Spec) (int, error) {
	switch state := &c.tree.State; {
	case state.Sandbox != nil:
		return c.box.Run(ctx, spec)
	case state.Guard != nil:
		return c.runGuarded(ctx, p, spec)
	}
	return c.tree.pool.launcher.Run(ctx, spec)
}

// Box returns the tree's running sandbox, or nil if it is not sandboxed.
func (c *Confinement) Box(ctx context.Context) (*sandbox.Box, error) {
	if !c.tree.State.Sandboxed() {
		return nil, nil
	}
	return c.box.get(ctx)
}

// Stop ends every process in the tree's sandbox, and frees its guards. The next command starts anew.
func (c *Confinement) Stop() {
	c.box.stop()
	c.closeGuards()
}

// gitLimit is how long one of Bloom's own git commands may take in a sandbox, where an agent can make it wait for ever.
const gitLimit = 10 * time.Minute

// gitLauncher starts Bloom's own git commands in a tree.
type gitLauncher struct{ tree *Tree }

func (l gitLauncher) Run(ctx context.Context, spec proc.Spec) (int, error) {
	if l.tree.State.Sandbox != nil {
		limited, cancel := context.WithTimeoutCause(ctx, gitLimit, fmt.Errorf("it has not finished in %v", gitLimit))
		defer cancel()
		ctx = limited
	}
	if !l.tree.State.Prepared {
		return l.tree.Confinement.run(ctx, forCheckout, spec)
	}
	return l.tree.Confinement.Run(ctx, spec)
}
