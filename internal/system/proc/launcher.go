package proc

import "context"

// Launcher starts every process that touches a task's files: its agent, its setup
// and verify commands, hooks and git. A sandbox is one.
type Launcher interface {
	Run(ctx context.Context, spec Spec) (exitCode int, err error)
}

// Direct is the Launcher that runs commands as they are, as the user.
type Direct struct{}

// Run implements [Launcher].
func (Direct) Run(ctx context.Context, spec Spec) (int, error) { return Run(ctx, spec) }
