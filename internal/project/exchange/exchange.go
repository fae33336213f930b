// Package exchange brings a clone up to date with its remote before a command
// reads the plan, and restores what the remote has lost.
package exchange

import (
	"context"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/state/ledger"
)

// Pull takes in what the remote has, and sends what was queued. If the remote
// cannot be used it says so, and the command goes on with what this clone has.
func Pull(ctx context.Context, p *project.Project) error {
	if !p.Syncs() {
		return nil
	}
	p.Home.DefaultBranch(ctx)
	err := p.Store().Fetch(ctx)
	if err == nil {
		if err = adoption.Follow(ctx, p); err == nil {
			err = p.SendQueued(ctx)
		}
	}
	return p.GoOnLocally(err)
}

// Board is [Project.Board] for a command that a person typed: it takes in what
// the remote has, and says if the file has edits that are not applied.
func Board(ctx context.Context, p *project.Project) (*ledger.Board, error) {
	if err := Pull(ctx, p); err != nil {
		return nil, err
	}
	board, err := p.Board(ctx)
	if err == nil {
		adoption.WarnOfEdits(ctx, p.Workspace, board)
	}
	return board, err
}

// Sync exchanges state with the remote, in every repository that is cloned, and fails if it cannot.
func Sync(ctx context.Context, p *project.Project) error {
	if !p.Store().Shared() {
		return nil
	}
	return exchange(ctx, p, (*gitstate.Store).Sync)
}

func exchange(ctx context.Context, p *project.Project, with func(*gitstate.Store, context.Context) error) error {
	p.Home.DefaultBranch(ctx)
	if err := with(p.Store(), ctx); err != nil {
		return err
	}
	if err := Pull(ctx, p); err != nil {
		return err
	}
	for _, repo := range p.OtherRepos(ctx) {
		if repo.Store.Shared() {
			if err := with(repo.Store, ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
