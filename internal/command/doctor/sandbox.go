package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/sandbox"
)

// sandbox tries to get out of a real sandbox. sandboxed has the agents that are to work in one; only then is a failure a problem.
func (e *examination) sandbox(ctx context.Context, registry *agent.Registry, sandboxed map[string]bool) {
	err := sandbox.Prove(ctx, agent.Bloom())
	obstacle, known := errors.AsType[*sandbox.Obstacle](err)
	if err != nil && !known {
		obstacle = &sandbox.Obstacle{Cause: err.Error(), Cure: "mend that, and run `bloom doctor` again"}
	}
	switch {
	case len(sandboxed) == 0 && err == nil:
		e.add("sandbox", OK, "no task asks for it, and it would work here; `sandbox: true` in the plan's defaults turns it on", "")
	case len(sandboxed) == 0:
		e.add("sandbox", OK, "no task asks for it, and "+obstacle.Error(), "")
	case err != nil:
		e.add("sandbox", Problem, obstacle.Cause, obstacle.Cure)
	default:
		e.add("sandbox", OK, "it starts, and a program in it could not get out", "")
	}
	for _, name := range slices.Sorted(maps.Keys(sandboxed)) {
		if definition, err := registry.Get(name); err == nil && definition.FitsSandbox() != nil {
			cause, cure, _ := strings.Cut(definition.FitsSandbox().Error(), "; ")
			e.add("sandbox", Problem, cause, cure)
		}
	}
}
