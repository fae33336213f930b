package ledger

import (
	"cmp"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/files/toolchain"
)

// Inherit changes what a plan gets from its repository. A field that is nil stays as it is.
type Inherit struct {
	OnPlan
	Defaults *string                       `json:"defaults,omitempty"`
	Found    *map[string]toolchain.Project `json:"found,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Inherit) Kind() string { return "inherit" }

// Summary implements [gitstate.Op].
func (o *Inherit) Summary() string {
	return "Give plan " + o.Plan + " the checks and defaults of its repository"
}

// Apply implements [gitstate.Op].
func (o *Inherit) Apply(tx *gitstate.Tx) error {
	adoption, err := AdoptionOf(tx, o.Plan)
	if adoption == nil {
		return err
	}
	adoption.Inherited = plan.Inherited{Defaults: *cmp.Or(o.Defaults, &adoption.Inherited.Defaults), Found: *cmp.Or(o.Found, &adoption.Inherited.Found)}
	next, err := adoption.compile(tx)
	if err != nil {
		return err
	}
	adoption.Gates = next.Gates()
	return adoption.saveAdded(tx)
}
