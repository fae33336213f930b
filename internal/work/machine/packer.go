package machine

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
)

const (
	// packingInterval is how often a runner looks whether its repositories need packing.
	packingInterval = 2 * time.Second
	// packingGrace is how long packing may go on after the run's own work. It usually needs a fraction of that.
	packingGrace = time.Second
)

// PackInBackground keeps the plan's repositories packed until stop is called.
// Git does that after `git commit` and the like, which Bloom never runs.
func (e Env) PackInBackground(ctx context.Context, board *ledger.Board) (stop func()) {
	all := []*repos.Repo{e.Project.Home}
	for _, name := range board.Repos() {
		repo, err := e.Project.Repo(ctx, name)
		if err == nil && !slices.Contains(all, repo) { // The scheduler says why a repository cannot be opened.
			all = append(all, repo)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	stopping, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		var packedAt gitstate.Hash
		for last := false; ; {
			// New objects come with a change of state, so an idle runner does not look.
			if state, err := e.State.Read(gitstate.State); err == nil && state.Commit() != packedAt {
				packedAt, all = state.Commit(), pack(ctx, all)
			}
			if last {
				return
			}
			select {
			case <-stopping:
				last = true
			case <-time.After(packingInterval):
			}
		}
	}()
	return func() {
		defer cancel()
		defer time.AfterFunc(packingGrace, cancel).Stop()
		close(stopping)
		<-done
	}
}

// pack packs the repositories that are due, and returns those that are worth trying again in this run.
func pack(ctx context.Context, all []*repos.Repo) (again []*repos.Repo) {
	for _, repo := range all {
		if err := repo.PackIfDue(ctx); err != nil { // The objects stay loose, which only takes more room.
			slog.Debug("not packing", "dir", repo.Dir(), "reason", err)
			continue
		}
		again = append(again, repo)
	}
	return again
}
