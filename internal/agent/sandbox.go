package agent

import (
	"fmt"
	"os"
	"slices"

	"github.com/bloom/action/internal/sandbox"
)

// FitsSandbox says why the agent cannot work in Bloom's sandbox, or returns nil.
func (d *Definition) FitsSandbox() error { return d.fitsSandbox(Environ(os.Environ(), d.PassEnv)) }

func (d *Definition) fitsSandbox(env []string) error {
	if d.permissions().OwnSandbox {
		return fmt.Errorf("%s in %s mode needs a sandbox of its own, which cannot start inside Bloom's; run `bloom config unset agents.%[1]s.mode`", d.Name, d.Mode)
	}
	if err := d.Sandbox.CheckSignIn(env); err != nil {
		return fmt.Errorf("%s cannot work in the sandbox, since %w", d.Name, err)
	}
	return nil
}

// Admit lets the agent into a sandbox. env is the environment that it would have outside, and
// withBloom says whether its `bloom` commands are answered. The caller must close the result.
func (d *Definition) Admit(box *sandbox.Box, env []string, model string, withBloom bool) (*sandbox.Visit, error) {
	if err := d.fitsSandbox(env); err != nil {
		return nil, err
	}
	guest := sandbox.Guest{Needs: d.Sandbox, Env: env, Model: model}
	guest.Needs.Env = slices.Concat(guest.Needs.Env, d.PassEnv)
	if withBloom {
		guest.Bloom = env
	}
	return box.Admit(guest)
}
