package local

import (
	"context"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/run/schedule"
	"github.com/bloom/action/internal/state/ledger"
)

// trust remembers which versions of the plan may run.
type trust struct {
	// source and tip are the version of the plan and the default branch that versions was worked out for.
	source, tip gitstate.Hash
	// versions is nil if the adopted file itself is trusted.
	versions *schedule.Trust
}

// trusted returns the versions of the plan that the user has seen or their team has accepted, or nil if every task may run.
func (p *Plan) trusted(ctx context.Context, board *ledger.Board) (*schedule.Trust, error) {
	workspace := p.Env.Project
	branchOnly := p.DefaultBranchOnly || workspace.Root == ""
	if p.TrustAll || !branchOnly && !p.Env.State.Shared() {
		return nil, nil
	}
	tip, err := workspace.Home.DefaultTip(ctx)
	if err != nil || p.trust.source == board.Adoption.Version() && p.trust.tip == tip {
		return p.trust.versions, err
	}
	// An added task is only a prompt, so it is trusted wherever the defaults that it gets are.
	additions, err := board.Additions()
	if err != nil {
		return nil, err
	}
	file := board.Adoption.File
	versions := &schedule.Trust{Branch: workspace.Home.DefaultBranch(ctx), BranchOnly: branchOnly}
	for _, read := range []func(context.Context, string) ([]byte, error){workspace.ReadFile, workspace.Home.OnDefaultBranch} {
		content, err := read(ctx, file)
		if err != nil {
			return nil, err
		}
		if ledger.SourceID(content) == board.Adoption.Source {
			versions = nil
			break
		}
		if version, err := plan.ParseWith(file, content, additions).Compile(); err == nil {
			versions.Versions = append(versions.Versions, version)
		}
	}
	p.trust = trust{source: board.Adoption.Version(), tip: tip, versions: versions}
	return versions, nil
}
