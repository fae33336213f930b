package loop

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/work/job"
)

// A remote cannot call back, so it is asked: soon after a change, and less often the longer nothing happens.
const (
	QuickPoll = 250 * time.Millisecond
	slowPoll  = 5 * time.Second
	// maxOutage is how long a runner with nothing else to do waits for a remote that has gone away.
	maxOutage = 30 * time.Second
	// maxOutageAfterWait takes its place for a runner that has been waiting for a limit to end.
	maxOutageAfterWait = time.Hour
)

// remote is what a runner knows of the remote that holds the plan's state.
type remote struct {
	runner        job.Runner
	plan          Plan
	fetched, next time.Time
	interval      time.Duration
	wasBusy       bool
	// failure is why the remote cannot be reached, and lost is since when.
	failure error
	lost    time.Time
	// dueSince is when, during this outage, the runner found that nothing waits for the clock any more.
	dueSince time.Time
}

func (r *remote) down() bool { return r.failure != nil }

// tolerate turns an error that says that the remote cannot be reached into a wait for it, and returns any other.
func (r *remote) tolerate(err error) error {
	if !errors.Is(err, gitstate.ErrUnreachable) {
		return err
	}
	now := r.runner.Now()
	if r.lost.IsZero() {
		r.lost = now
		r.runner.Events.Warn("", err.Error())
	}
	if !r.down() {
		r.next = now.Add(min(slowPoll, max(QuickPoll, now.Sub(r.lost)/4)))
	}
	r.failure = err
	return nil
}

// hurry makes a fetch due now, and reports true, unless the last one is fresh.
func (r *remote) hurry() bool {
	stale := r.runner.State.Shared() && r.runner.Now().Sub(r.fetched) > time.Second
	if stale {
		r.next, r.interval = time.Time{}, QuickPoll
	}
	return stale
}

// fetchIfDue takes in what the remote has. busy says that the runner has work of its own, so that news is less urgent.
func (r *remote) fetchIfDue(ctx context.Context, busy bool) error {
	store := r.runner.State
	if r.wasBusy && !busy && !r.down() { // From now on it waits for what others do.
		r.interval = store.PollInterval()
		r.next = r.fetched.Add(r.interval)
	}
	r.wasBusy = busy
	if r.runner.Now().Before(r.next) {
		return nil
	}
	before, err := store.Read(gitstate.State)
	if err != nil {
		return err
	}
	wasDown := r.down()
	r.failure = nil
	switch {
	case wasDown: // A fetch alone would not tell that pushing works again.
		err = store.Sync(ctx)
	case r.interval > 0: // The run has fetched once before the loop begins.
		err = store.FetchUnlessNewer(ctx, r.interval/2)
	}
	if err == nil {
		err = r.plan.Follow(ctx)
	}
	if err != nil {
		return err
	}
	after, err := store.Read(gitstate.State)
	if err != nil {
		return err
	}
	if after.Commit() != before.Commit() {
		r.interval = 0
		if busy {
			r.interval = schedule.Recheck
		}
	}
	if !wasDown {
		r.lost = time.Time{} // Only now has it worked twice in a row.
	}
	least := store.PollInterval()
	if busy {
		least *= 3
	}
	r.interval = min(max(2*r.interval, QuickPoll, least), slowPoll, max(r.runner.Heartbeat(), QuickPoll))
	r.fetched = r.runner.Now()
	r.next = r.fetched.Add(r.interval)
	return nil
}

// offerAgents tells other runners, through the heartbeat, when the agents that this one can run have changed.
func (l *Loop) offerAgents(ctx context.Context, s *schedule.Snapshot, _ *schedule.Agenda) (bool, error) {
	if !l.Runner.State.Shared() {
		return false, nil
	}
	agents, err := s.Offer()
	if err != nil || slices.Equal(agents, l.offered) {
		return false, err
	}
	l.Runner.State.Offer(s.Board.Adoption.ID, agents)
	l.offering.Store(len(agents) > 0)
	if err := l.Runner.State.Beat(ctx, l.Runner.Self, 0); err != nil {
		return false, err
	}
	l.offered = agents
	return true, nil
}

// KeepAlive sends the runner's heartbeat whenever it is holding tasks, until stop is called.
func KeepAlive(ctx context.Context, runner job.Runner, holding func() bool) (stop func()) {
	return job.Every(context.WithoutCancel(ctx), runner.Heartbeat(), func(ctx context.Context) {
		if holding() {
			// The loop finds out for itself if the remote has gone.
			_ = runner.State.Beat(ctx, runner.Self, runner.Heartbeat()/2)
		}
	})
}

// SignOff sends what is still queued, and removes the runner's heartbeat.
func SignOff(ctx context.Context, runner job.Runner) error {
	store := runner.State
	beats, err := store.Heartbeats()
	if err != nil {
		return err
	}
	beats = slices.DeleteFunc(beats, func(beat gitstate.Heartbeat) bool { return beat.Runner.ID != runner.Self.ID })
	if err := store.Retire(ctx, beats...); err != nil {
		return err
	}
	if queued, err := store.Queued(); err != nil || len(queued) == 0 {
		return err
	}
	return store.Sync(ctx)
}
