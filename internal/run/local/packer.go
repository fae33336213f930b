package local

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
)

// packingInterval is how often a runner looks whether its repositories need packing.
const packingInterval = 2 * time.Second

// PackInBackground keeps the plan's repositories packed. Git does that after `git commit` and the like, which Bloom never runs.
// stop cuts short a packing that is under way, so that none holds up the end of a run.
func (e Env) PackInBackground(ctx context.Context, board *ledger.Board) (stop func()) {
	all := []*repos.Repo{e.Project.Home}
	for _, name := range board.Repos() {
		repo, err := e.Project.Repo(ctx, name)
		if err == nil && !slices.Contains(all, repo) { // The scheduler says why a repository cannot be opened.
			all = append(all, repo)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		var packedAt gitstate.Hash
		for {
			// Only a change of state comes with new objects, so an idle runner does not look.
			if state, err := e.State.Read(gitstate.State); err == nil && state.Commit() != packedAt {
				packedAt = state.Commit()
				packRepos(ctx, all)
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(packingInterval):
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

func packRepos(ctx context.Context, all []*repos.Repo) {
	for _, repo := range all {
		if err := repo.PackIfDue(ctx); err != nil { // The objects stay loose, which only takes more room.
			slog.Debug("packing failed", "dir", repo.Dir(), "error", err)
		}
	}
}
