package machine

import (
	"context"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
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
	versions, err := p.trustedVersions(ctx, board)
	if err != nil {
		return nil, err
	}
	if versions != nil {
		versions.Branch, versions.BranchOnly = workspace.Home.DefaultBranch(ctx), branchOnly
	}
	p.trust = trust{source: board.Adoption.Version(), tip: tip, versions: versions}
	return versions, nil
}

// trustedVersions compiles the trusted versions of the plan's file, or returns nil if the adopted one is among them.
// An added task is only a prompt, so it is trusted wherever the defaults that it gets are.
func (p *Plan) trustedVersions(ctx context.Context, board *ledger.Board) (*schedule.Trust, error) {
	additions, err := board.Additions()
	if err != nil {
		return nil, err
	}
	if job := additions.Job; job != nil && !slices.Equal(job.Verify, p.Env.Project.TypedVerify(board.Adoption.ID)) {
		return &schedule.Trust{TypedElsewhere: true}, nil
	}
	contents, err := p.Env.Project.TrustedSources(ctx, board.Adoption)
	if err != nil {
		return nil, err
	}
	versions := &schedule.Trust{}
	for _, content := range contents {
		if ledger.SourceID(content) == board.Adoption.Source {
			return nil, nil
		}
		if version, err := plan.ParseWith(board.Adoption.SourceFile(), content, additions).Compile(); err == nil {
			versions.Versions = append(versions.Versions, version)
		}
	}
	return versions, nil
}
