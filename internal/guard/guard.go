// Package guard keeps a command from changing the user's files, and from reading their credentials.
//
// It is meant to stop accidents, needs nothing installed, and leaves the network open. It uses
// Landlock on Linux and sandbox-exec on macOS. docs/security.md describes it for users.
package guard

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/bloom/action/internal/system/proc"
)

// Policy says what a command may reach beyond the usual: it may read all but credentials, and write to temporary folders and package caches.
// A path may start with ~, or with a variable as in ${NAME:-~/default}.
type Policy struct {
	// Read and Write win over all that is hidden. Those that do not exist are passed over.
	Read, Write []string
	// State are writable too, and are made if need be, since only what exists can be granted.
	State []string
	// Hide are unreadable, and Protect stay read-only even inside a temporary folder.
	Hide, Protect []string
	// Credentials lets the command read those as well.
	Credentials bool
	// Env is added to each command's environment.
	Env []string
}

// Guard starts commands under one policy. It is a [proc.Launcher], and is safe for concurrent use.
type Guard struct {
	access    access
	env       []string
	mechanism mechanism
	// ownTemp is set if the system's temporary folder holds something that must stay closed.
	ownTemp string
}

// New returns a guard, which the caller must close.
func New(policy Policy) (*Guard, error) {
	g := &Guard{access: policy.resolve(), env: slices.Clone(policy.Env)}
	if !g.access.mayWrite(resolved(os.TempDir())) {
		var err error
		if g.ownTemp, err = os.MkdirTemp("", "bloom-"); err != nil {
			return nil, err
		}
		g.access.write, g.env = append(g.access.write, resolved(g.ownTemp)), append(g.env, "TMPDIR="+g.ownTemp)
	}
	if !g.access.mayWrite(resolved("/tmp")) { // Java does not go by TMPDIR.
		g.env = append(g.env, "JAVA_TOOL_OPTIONS="+strings.TrimSpace(`"-Djava.io.tmpdir=`+g.TempDir()+`" `+os.Getenv("JAVA_TOOL_OPTIONS")))
	}
	return g, nil
}

// TempDir is a temporary folder that the guard's commands can write to.
func (g *Guard) TempDir() string {
	if g.ownTemp != "" {
		return g.ownTemp
	}
	return os.TempDir()
}

// Run implements [proc.Launcher].
func (g *Guard) Run(ctx context.Context, spec proc.Spec) (int, error) {
	if spec.Env == nil {
		spec.Env = os.Environ()
	}
	spec.Env = slices.Concat(spec.Env, g.env)
	if !g.access.ssh { // Hiding the keys is of no use while the agent that holds them signs for anyone.
		spec.Env = slices.DeleteFunc(spec.Env, func(entry string) bool { return strings.HasPrefix(entry, "SSH_AUTH_SOCK=") })
	}
	return proc.Run(ctx, g.mechanism.confine(g.access, spec))
}

// Close frees what the guard holds. Commands that linger stay confined.
func (g *Guard) Close() {
	g.mechanism.close()
	if g.ownTemp != "" {
		_ = os.RemoveAll(g.ownTemp) // What is left is in a temporary folder.
	}
}
