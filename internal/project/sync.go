package project

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// syncs reports whether commands reach the remote by themselves. An agent's do
// not: its runner syncs for it, so that it needs no credentials.
func (w *Workspace) syncs() bool {
	return w.Store().Shared() && !w.options.NoSync && w.Attempt.Attempt == ""
}

// Pull takes in what the remote has, and sends what was queued. If the remote
// cannot be used it says so, and the command goes on with what this clone has.
func (p *Project) Pull(ctx context.Context) error {
	if !p.syncs() {
		return nil
	}
	p.Home.DefaultBranch(ctx)
	err := p.Store().Fetch(ctx)
	if err == nil {
		if err = p.Follow(ctx); err == nil {
			err = p.sendQueued(ctx)
		}
	}
	return p.goOnLocally(err)
}

// Sync exchanges state with the remote, in every repository that is cloned, and fails if it cannot.
func (p *Project) Sync(ctx context.Context) error {
	if !p.Store().Shared() {
		return nil
	}
	return p.exchange(ctx, (*gitstate.Store).Sync)
}

func (p *Project) exchange(ctx context.Context, with func(*gitstate.Store, context.Context) error) error {
	p.Home.DefaultBranch(ctx)
	if err := with(p.Store(), ctx); err != nil {
		return err
	}
	if err := p.Pull(ctx); err != nil {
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

// OtherRepos returns the repositories beside Home that the configuration or the plan names and that are there to be opened.
func (p *Project) OtherRepos(ctx context.Context) []*Repo {
	var names []string
	for _, listed := range p.Config.Repos {
		names = append(names, listed.Name)
	}
	if board, err := p.Board(ctx); err == nil {
		names = append(names, board.Repos()...)
	}
	slices.Sort(names)
	var repos []*Repo
	for _, name := range slices.Compact(names) {
		if repo, err := p.Repo(ctx, name); err == nil && repo != p.Home {
			repos = append(repos, repo)
		}
	}
	return repos
}

func (w *Workspace) sendQueued(ctx context.Context) error {
	if queued, err := w.Store().Queued(); err != nil || len(queued) == 0 {
		return err
	}
	return w.Store().Sync(ctx)
}

// Do applies operations for a person or an agent, and sends them if it can.
// It returns the refusal of one that the remote's state no longer allows.
func (w *Workspace) Do(ctx context.Context, ops ...gitstate.Op) error {
	began := w.Store().Now().Truncate(time.Millisecond)
	if err := w.Store().Do(ctx, ops...); err != nil {
		return err
	}
	if err := w.Push(ctx); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, entry := range w.refused {
		if !entry.Time.Before(began) && slices.ContainsFunc(ops, func(op gitstate.Op) bool { return op.Kind() == entry.Kind }) {
			return gitstate.Refuse("%s", entry.Refused)
		}
	}
	return nil
}

// Push sends what is queued, or says that it stays queued.
func (w *Workspace) Push(ctx context.Context) error {
	if !w.syncs() {
		return nil
	}
	if !w.offline.Load() {
		if err := w.goOnLocally(w.sendQueued(ctx)); err != nil {
			return err
		}
	}
	queued, err := w.Store().Queued()
	if len(queued) > 0 {
		w.Warnf("%s queued in this clone; `bloom sync` sends the queue", words.Count(len(queued), "change is", "changes are"))
	}
	return err
}

// Offline reports whether the last exchange with the remote failed.
func (w *Workspace) Offline() bool { return w.offline.Load() }

func (w *Workspace) goOnLocally(err error) error {
	_, damaged := errors.AsType[*gitstate.DamageError](err)
	offline := damaged || errors.Is(err, gitstate.ErrUnreachable) || errors.Is(err, git.ErrRefused)
	if w.offline.Store(offline); offline {
		w.Warnf("%s", w.Redact(err.Error()))
		return nil
	}
	return err
}

func (w *Workspace) noteRefused(entry gitstate.Entry) {
	w.mu.Lock()
	w.refused = append(w.refused, entry)
	w.mu.Unlock()
	w.Warnf("a queued change no longer applies: %s (%s); `bloom log` keeps it", entry.Summary, entry.Refused)
}

// WorkRefusal returns why the remote has refused the work ref with that name, or nil if it has not.
func (w *Workspace) WorkRefusal(name string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.refusedWork[name]
}

func (w *Workspace) noteRefusedWork(name string, err error) {
	w.mu.Lock()
	w.refusedWork[name] = err
	w.mu.Unlock()
	w.Warnf("the work of %s stays in this clone alone: %s", path.Dir(name), w.Redact(err.Error()))
}
