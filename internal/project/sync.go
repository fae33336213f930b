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

// Syncs reports whether commands reach the remote by themselves. An agent's do
// not: its runner syncs for it, so that it needs no credentials.
func (w *Workspace) Syncs() bool {
	return w.Store().Shared() && !w.options.NoSync && w.Attempt.Attempt == ""
}

func (w *Workspace) SendQueued(ctx context.Context) error {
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
	if !w.Syncs() {
		return nil
	}
	if !w.offline.Load() {
		if err := w.GoOnLocally(w.SendQueued(ctx)); err != nil {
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

func (w *Workspace) GoOnLocally(err error) error {
	_, damaged := errors.AsType[*gitstate.DamageError](err)
	offline := damaged || errors.Is(err, gitstate.ErrUnreachable) || errors.Is(err, git.ErrRefused)
	if w.offline.Store(offline); offline {
		w.Warnf("%s", w.Redact(err.Error()))
		return nil
	}
	return err
}

// Refused returns the queued changes that this process has sent, and that no longer applied by then.
func (w *Workspace) Refused() []gitstate.Entry {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.refused)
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

// NoSync reports whether the user has asked to stay off the network.
func (w *Workspace) NoSync() bool { return w.options.NoSync }
