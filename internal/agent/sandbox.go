package agent

import (
	"fmt"
	"slices"

	"github.com/bloom/action/internal/sandbox"
)

// FitsSandbox says why the agent cannot work in Bloom's sandbox, or returns nil.
func (d *Definition) FitsSandbox() error {
	if d.permissions().OwnSandbox {
		return fmt.Errorf("%s in %s mode needs a sandbox of its own, which cannot start inside Bloom's; run `bloom config unset agents.%[1]s.mode`", d.Name, d.Mode)
	}
	return nil
}

// Admit lets the agent into a sandbox. env is the environment that it would have outside, and
// withBloom says whether its `bloom` commands are answered. The caller must close the result.
func (d *Definition) Admit(box *sandbox.Box, env []string, withBloom bool) (*sandbox.Visit, error) {
	if err := d.FitsSandbox(); err != nil {
		return nil, err
	}
	guest := sandbox.Guest{Needs: d.Sandbox, Env: env}
	guest.Needs.Env = slices.Concat(guest.Needs.Env, d.PassEnv)
	if withBloom {
		guest.Bloom = env
	}
	return box.Admit(guest)
}
