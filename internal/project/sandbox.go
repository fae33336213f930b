package project

import (
	"path/filepath"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/sandbox"
)

// Sandbox returns the sandbox that applies on this machine where a plan asks for the one given, which may be nil.
// The user's configuration can force one, and the agents' own programs are readable in it.
func (w *Workspace) Sandbox(asked *plan.Sandbox) (*plan.Sandbox, error) {
	chosen := asked.With(w.User.Sandbox)
	if chosen == nil {
		return nil, nil
	}
	agents, err := w.Agents()
	if err != nil {
		return nil, err
	}
	var programs []string
	for _, name := range agents.Names() {
		definition, err := agents.Get(name)
		if err != nil {
			return nil, err
		}
		programs = append(programs, definition.Sandbox.Read...)
		if program := definition.Executable(); filepath.IsAbs(program) {
			programs = append(programs, sandbox.Installation(program)...)
		}
	}
	return chosen.With(&plan.Sandbox{Read: programs}), nil
}
