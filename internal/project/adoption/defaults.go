package adoption

import (
	"context"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
)

// inherit returns the operation that gives a plan the defaults of bloom.config.yaml, if it lacks them. Those are
// the work tree's, or the default branch's if that has a change to the file which the work tree lacks.
func inherit(ctx context.Context, p *project.Project, planID, has string) ([]gitstate.Op, error) {
	content, err := p.ReadFile(ctx, config.FileName)
	if err != nil {
		return nil, err
	}
	if newer, err := newerOnBranch(ctx, p, config.FileName, content); err != nil {
		return nil, err
	} else if newer != nil {
		content = newer
	}
	defaults, err := config.DefaultsIn(content)
	if err != nil || defaults == has {
		return nil, err
	}
	return []gitstate.Op{&ledger.Inherit{OnPlan: ledger.OnPlan{Plan: planID}, Defaults: &defaults}}, nil
}

// Inherit gives an adopted plan or job the defaults that bloom.config.yaml has now, and returns its board.
func Inherit(ctx context.Context, p *project.Project, board *ledger.Board) (*ledger.Board, error) {
	ops, err := inherit(ctx, p, board.Adoption.ID, board.Adoption.Inherited.Defaults)
	if len(ops) == 0 {
		return board, err
	}
	if err := p.Store().Do(ctx, ops...); err != nil {
		return nil, err
	}
	return p.Board(ctx)
}
