// Package job has what a run's jobs share. A job is an attempt, a landing or a
// poll of a forge: it runs beside the loop, gets values, and returns a result.
package job

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

// Runner is what a job knows of the process that it runs in. Nothing in it changes during a run.
type Runner struct {
	Self gitstate.Runner
	// Clone identifies the clone that the runner works in.
	Clone string
	Lease time.Duration
	// State holds the plan's progress. Its clock is the runner's.
	State *gitstate.Store
	// Board reads the plan as it is now.
	Board  func(context.Context) (*ledger.Board, error)
	Events event.Sink
	// Redact hides secrets in text that is about to be stored.
	Redact func(string) string
}

// InCI reports whether the runner is a CI job, whose clone is thrown away when it ends.
func (r Runner) InCI() bool { return r.Self.Job != "" }

// Heartbeat is how often the runner shows that it is alive.
func (r Runner) Heartbeat() time.Duration { return r.Lease / 4 }

// Now is the time by the runner's clock.
func (r Runner) Now() time.Time { return r.State.Now() }

// Commit applies operations where they count: on the remote, if the plan has one.
func (r Runner) Commit(ctx context.Context, ops ...gitstate.Op) error {
	return r.State.Commit(ctx, gitstate.Change{Ops: ops})
}

// Progress returns a task's record as this clone has it now.
func (r Runner) Progress(key ledger.Key) (*ledger.Progress, error) {
	state, err := r.State.Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	return ledger.ProgressOf(state, key)
}

// Held is [Runner.Progress] for a task that the caller has claimed. If
// the claim has gone, it returns the record with [ledger.ErrSuperseded].
func (r Runner) Held(holder ledger.Holder) (*ledger.Progress, error) {
	p, err := r.Progress(holder.Key)
	if err == nil && !p.HeldBy(holder.Attempt) {
		err = gitstate.Refuse("%s: %w", holder.Task, ledger.ErrSuperseded)
	}
	return p, err
}

// CurrentTask returns a task as the plan has it now, or as it was if it has been removed.
func (r Runner) CurrentTask(ctx context.Context, t *plan.Task) (*plan.Task, error) {
	board, err := r.Board(ctx)
	if err != nil {
		return nil, err
	}
	if i, found := board.Find(t.ID); found {
		return board.Task(i), nil
	}
	return t, nil
}

// UnreadMessages returns what people have told a task and no agent has read.
func (r Runner) UnreadMessages(key ledger.Key) ([]*ledger.Interjection, error) {
	records, err := r.State.Read(gitstate.Questions)
	if err != nil {
		return nil, err
	}
	messages, err := ledger.Interjections(records)
	return slices.DeleteFunc(messages, func(m *ledger.Interjection) bool {
		return m.Plan != key.Plan || m.Task != key.Task || m.Status != ledger.Undelivered
	}), err
}

// Warn stores a warning on a task and tells of it, unless the task has it already.
func (r Runner) Warn(ctx context.Context, key ledger.Key, kind, text string) error {
	warning := ledger.Warning{Kind: kind, Text: r.Redact(text)}
	p, err := r.Progress(key)
	if err != nil || slices.Contains(p.Warnings, warning) {
		return err
	}
	r.Events.Warn(key.Task, warning.Text)
	return r.State.Do(ctx, &ledger.Warn{Key: key, Warnings: []ledger.Warning{warning}})
}

// Completed tells of a task that has just become done.
func (r Runner) Completed(t *plan.Task, p *ledger.Progress, landed *ledger.Landed) {
	r.Events(event.Event{
		Type: event.TaskCompleted, Task: t.ID, Title: t.Title, Agent: p.LastAttempt().Agent, Branch: p.Branch,
		Target: landed.Target, Commit: landed.Commit, Message: landed.String(), Usage: p.Usage(),
	})
}

// gracePeriod is how long a job that has been told to stop may go on with a write that it has begun.
const gracePeriod = 20 * time.Second

// WithGrace returns a context that ends a short while after ctx does.
func WithGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(gracePeriod, cancel) })
	return lasting, func() {
		stop()
		cancel()
	}
}

// Every calls do at each interval, in the background, until stop is called. Stop waits for a call that is under way.
func Every(ctx context.Context, interval time.Duration, do func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for tick := time.Tick(interval); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				do(ctx)
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// BackOff returns how long a runner that stays waits before it tries something again, given how long it waited the last time.
func BackOff(last time.Duration) time.Duration { return min(max(2*last, 2*time.Second), 2*time.Minute) }
