package machine

import (
	"context"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project/trust"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
)

// knownTrust is what was last worked out about the versions of the plan that may run.
type knownTrust struct {
	// source and tip are the version of the plan and the default branch at that time.
	source, tip gitstate.Hash
	versions    *schedule.Trust
}

// trusted returns the versions of the plan that may run, or nil if every task may.
func (p *Plan) trusted(ctx context.Context, board *ledger.Board) (*schedule.Trust, error) {
	w := p.Env.Project.Workspace
	if p.TrustAll || !trust.Needed(w) {
		return nil, nil
	}
	tip, err := w.Home.DefaultTip(ctx)
	if err != nil || p.trust.source == board.Adoption.Version() && p.trust.tip == tip {
		return p.trust.versions, err
	}
	versions, err := trust.Of(ctx, w, board)
	if err == nil {
		p.trust = knownTrust{source: board.Adoption.Version(), tip: tip, versions: versions}
	}
	return versions, err
}
