// Package pullflow takes a task's work through a pull request, and talks with people on the forge.
// It relies on no event: a [Watcher] polls, and every step is safe to repeat.
package pullflow

import (
	"context"
	"errors"
	"sync"

	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/machine"
	"github.com/bloom/action/prs"
)

// Flow reaches the forges of a run's repositories. It is safe for concurrent use.
type Flow struct {
	Env    machine.Env
	Engine *land.Engine

	mu     sync.Mutex
	forges map[*repos.Repo]*prs.Client
	// dequeued has the heads that have been seen to leave a merge queue.
	dequeued sync.Map
}

// forge returns the forge that hosts a repository's pull requests.
func (f *Flow) forge(ctx context.Context, repo *repos.Repo) (*prs.Client, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.forges[repo]; known != nil {
		return known, nil
	}
	forge, err := f.Env.Project.Forge(ctx, repo)
	if err != nil {
		return nil, err
	}
	if f.forges == nil {
		f.forges = map[*repos.Repo]*prs.Client{}
	}
	f.forges[repo] = forge
	return forge, nil
}

// usesIssue reports whether questions that have no pull request are posted on an issue.
func (f *Flow) usesIssue() bool { return f.Env.InCI() || f.Env.Project.Config.Forge.Issue }

// noForge reports whether err says that there is no forge to ask, as opposed to one that has failed.
func noForge(err error) bool {
	_, unknown := errors.AsType[*prs.UnknownHostError](err)
	return unknown || errors.Is(err, prs.ErrNoToken)
}

// stopsPoll reports whether every further request would fail as this one has.
func stopsPoll(err error) bool {
	_, limited := errors.AsType[*prs.RateLimitError](err)
	return limited || errors.Is(err, prs.ErrUnreachable) || errors.Is(err, context.Canceled)
}

// Pull is one task's pull request, which may not be open yet. It implements [mergequeue.PullRequest].
type Pull struct {
	flow *Flow
	env  machine.Env
	task *work.Task
}

// Pull returns the pull request of a task's work.
func (f *Flow) Pull(task *work.Task) *Pull { return &Pull{flow: f, env: f.Env, task: task} }
