package project

import (
	"context"
	"errors"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// remoteState is what this process has learned from its exchanges with the remote.
type remoteState struct {
	offline atomic.Bool
	mu      sync.Mutex
	refused []gitstate.Entry
	// refusedWork has the last refusal of each work ref.
	refusedWork map[string]error
}

// Syncs reports whether commands reach the remote by themselves. An agent's do
// not: its runner syncs for it, so that it needs no credentials.
func (w *Workspace) Syncs() bool {
	return w.Store().Shared() && !w.options.NoSync && w.Attempt.Attempt == ""
}

// SendQueued syncs with the remote if this clone has changes to send.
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
	for _, entry := range w.Refused() {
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
	if !w.remote.offline.Load() {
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
func (w *Workspace) Offline() bool { return w.remote.offline.Load() }

// GoOnLocally takes the result of an exchange with the remote. If the remote cannot be used,
// it warns and returns nil, so that the command goes on with what this clone has.
func (w *Workspace) GoOnLocally(err error) error {
	_, damaged := errors.AsType[*gitstate.DamageError](err)
	offline := damaged || errors.Is(err, gitstate.ErrUnreachable) || errors.Is(err, git.ErrRefused)
	if w.remote.offline.Store(offline); offline {
		w.Warnf("%s", w.Redact(err.Error()))
		return nil
	}
	return err
}

// Refused returns the queued changes that this process has sent, and that no longer applied by then.
func (w *Workspace) Refused() []gitstate.Entry {
	w.remote.mu.Lock()
	defer w.remote.mu.Unlock()
	return slices.Clone(w.remote.refused)
}

func (w *Workspace) noteRefused(entry gitstate.Entry) {
	w.remote.mu.Lock()
	w.remote.refused = append(w.remote.refused, entry)
	w.remote.mu.Unlock()
	w.Warnf("a queued change no longer applies: %s (%s); `bloom log` keeps it", entry.Summary, entry.Refused)
}

// WorkRefusal returns why the remote has refused the work ref with that name, or nil if it has not.
func (w *Workspace) WorkRefusal(name string) error {
	w.remote.mu.Lock()
	defer w.remote.mu.Unlock()
	return w.remote.refusedWork[name]
}

func (w *Workspace) noteRefusedWork(name string, err error) {
	w.remote.mu.Lock()
	if w.remote.refusedWork == nil {
		w.remote.refusedWork = map[string]error{}
	}
	w.remote.refusedWork[name] = err
	w.remote.mu.Unlock()
	w.Warnf("the work of %s stays in this clone alone: %s", path.Dir(name), w.Redact(err.Error()))
}

// NoSync reports whether the user has asked to stay off the network.
func (w *Workspace) NoSync() bool { return w.options.NoSync }
