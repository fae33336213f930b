package orchestrator

import (
	"context"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/promptstore"
)

// promptReview is what the prompts' staleness was last judged by.
type promptReview struct {
	prompts, source gitstate.Hash
	done            int
	withdrawn       bool
	minute          time.Time
}

// reviewPrompts archives the prompts that have gone stale, and withdraws their deployed copies.
func (r *runner) reviewPrompts(ctx context.Context, s *situation, _ *agenda) (bool, error) {
	records, err := r.project.Store().Read(gitstate.Prompts)
	if err != nil || records.Commit() == "" {
		return false, err
	}
	review := promptReview{records.Commit(), s.board.Adoption.Source, s.board.Counts()[plan.Done], s.board.Adoption.Withdrawn, s.now.Truncate(time.Minute)}
	if review == r.prompts {
		return false, nil
	}
	r.prompts = review
	prompts, err := promptstore.LibraryOf(r.project.Workspace, s.board)
	if err != nil {
		return false, err
	}
	stale, err := prompts.Stale()
	if err != nil {
		return false, err
	}
	_, err = promptstore.Archive(ctx, r.project.Workspace, prompts, stale...)
	if err != nil { // A file that cannot be removed is no reason to stop agents.
		r.project.Warnf("%v", err)
		return false, nil
	}
	for _, entry := range stale {
		r.inform("", "archived the prompt "+entry.Label()+", since "+entry.Stale)
	}
	return false, nil
}
