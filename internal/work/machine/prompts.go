package machine

import (
	"context"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/library"
	"github.com/bloom/action/internal/project/promptstore"
	"github.com/bloom/action/internal/state/schedule"
)

// PromptArchiver archives the prompts that have gone stale, and keeps the deployed copies in step. It is not safe for concurrent use.
type PromptArchiver struct {
	Env Env

	last staleness
}

// staleness is all that decides whether a prompt is stale.
type staleness struct {
	prompts, source gitstate.Hash
	done            int
	withdrawn       bool
	minute          time.Time
}

// Do is a [loop.Chore]. It changes no task, so it always reports false.
func (a *PromptArchiver) Do(ctx context.Context, s *schedule.Snapshot) (bool, error) {
	records, err := a.Env.State.Read(gitstate.Prompts)
	if err != nil || records.Commit() == "" {
		return false, err
	}
	now := staleness{records.Commit(), s.Board.Adoption.Version(), s.Board.Counts()[plan.Done], s.Board.Adoption.Withdrawn, s.Now.Truncate(time.Minute)}
	if now == a.last {
		return false, nil
	}
	a.last = now
	workspace := a.Env.Project.Workspace
	prompts, err := promptstore.LibraryOf(ctx, workspace, s.Board)
	if err != nil {
		return false, err
	}
	stale, err := prompts.Stale()
	if err != nil {
		return false, err
	}
	if _, err = promptstore.Archive(ctx, a.Env.Project, prompts, stale...); err == nil {
		_, err = library.Refresh(workspace.Home.Repo, records, prompts.Plan.ID)
	}
	if err != nil {
		workspace.Warnf("%v", err) // A file that cannot be changed is no reason to stop agents.
		return false, nil
	}
	for _, entry := range stale {
		a.Env.Events.Info("", "archived the prompt "+entry.Label()+", since "+entry.Stale)
	}
	return false, nil
}
