package doctor

import (
	"context"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/guard"
)

const guardIsOff = "it is off, so agents can change and read whatever you can"

// guard tries to get past a real guard. Only where an agent is needed is a failure a problem.
func (e *examination) guard(ctx context.Context, user config.User, needed bool) {
	setting, err := user.GuardSetting()
	if err != nil {
		e.add("guard", Problem, err.Error(), "unset BLOOM_GUARD")
		return
	}
	reach, _ := guard.Describe() // The proof fails for the same reason.
	switch err := guard.Prove(ctx); {
	case setting.Off:
		e.add("guard", Advice, guardIsOff, "bloom config unset guard, and unset BLOOM_GUARD")
	case err != nil && needed:
		e.add("guard", Problem, "no agent can start, since "+err.Error(), guard.TurnOff)
	case err != nil:
		e.add("guard", Advice, "an agent could not start, since "+err.Error(), guard.TurnOff)
	default:
		e.add("guard", OK, reach.String(), "")
	}
}

// GuardOf says what confines an agent on this machine. It starts no process.
func GuardOf(definition *agent.Definition, user config.User) string {
	setting, err := user.GuardSetting()
	reach, lacking := guard.Describe()
	switch {
	case definition.IsShell():
		return "none, since a script is your own"
	case err != nil:
		return err.Error()
	case setting.Off:
		return guardIsOff
	case lacking != nil:
		return "no agent can start, since " + lacking.Error() + "; to run agents unguarded: " + guard.TurnOff
	case definition.HasOwnSandbox():
		return "its own sandbox stands in for it"
	}
	return reach.String()
}
