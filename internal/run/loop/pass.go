package loop

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
)

// never stands for a wait that has no end of its own.
const never = 24 * time.Hour

// pass does one round of what is due. It returns when the next is due at the latest, and whether there is to be one.
func (l *Loop) pass(ctx context.Context) (wake time.Time, more bool, err error) {
	acted, agenda, err := l.step(ctx)
	if err = l.remote.tolerate(err); err != nil {
		return time.Time{}, false, err
	}
	now := l.Runner.Now()
	if acted {
		return now, true, nil
	}
	if l.remote.down() {
		return l.waitForRemote(now, agenda)
	}
	if agenda.NeedsSlot && l.Slots != nil {
		agenda.Expecting = cmp.Or(agenda.Expecting, "the agents of other plans")
	}
	l.awaitsClock = !agenda.Due.IsZero() && !l.Runner.InCI()
	switch {
	case len(l.busy()) > 0:
		l.idle = ""
	case l.working():
		agenda.WakeBy(now.Add(schedule.Recheck))
	case !l.stays(agenda, now):
		return now, false, nil
	default:
		l.sayIdle(cmp.Or(agenda.Expecting, "nothing can move"))
	}
	agenda.WakeBy(now.Add(never))
	agenda.WakeBy(l.polls.wake())
	if l.Runner.State.Shared() {
		agenda.WakeBy(l.remote.next)
	}
	if agenda.OtherRunners || l.Watch {
		agenda.WakeBy(now.Add(schedule.Recheck))
	}
	return agenda.Wake, true, nil
}

// stays reports whether a runner with nothing to do waits for what is expected.
func (l *Loop) stays(agenda *schedule.Agenda, now time.Time) bool {
	if l.Slots == nil || agenda.Expecting == "" && !l.Watch {
		return false
	}
	return !l.Runner.InCI() || l.patience.lastsUntil(agenda.Due, now)
}

func (l *Loop) sayIdle(awaited string) {
	if awaited != l.idle {
		l.idle = awaited
		l.Runner.Events(event.Event{Type: event.AgentIdle, Message: awaited})
	}
}

// waitForRemote is the end of a pass while the remote cannot be reached.
func (l *Loop) waitForRemote(now time.Time, agenda *schedule.Agenda) (wake time.Time, more bool, err error) {
	outage := now.Sub(l.remote.lost)
	if outage > l.Runner.Lease { // Other runners may have taken the tasks by now, and nothing is to be paid for twice.
		l.attempts.stopAll(errors.New("the remote could not be reached for a whole lease"))
	}
	patience := min(l.Runner.Lease, maxOutage)
	limited := agenda != nil && !agenda.Due.IsZero() && !l.Runner.InCI()
	if limited {
		l.awaitsClock, l.remote.dueSince = true, time.Time{}
	} else if l.remote.dueSince.Before(l.remote.lost) {
		l.remote.dueSince = now
	}
	if l.awaitsClock { // A run that may have waited for hours allows the network longer to come back.
		patience, outage = maxOutageAfterWait, now.Sub(cmp.Or(l.remote.dueSince, now))
	}
	if l.working() || l.Watch || l.Slots != nil && outage < patience {
		return l.remote.next, true, nil
	}
	return now, false, l.remote.failure
}

// action does one kind of thing that is due, and reports whether that has changed the state.
type action func(context.Context, *schedule.Snapshot, *schedule.Agenda) (bool, error)

// step reads, decides and acts. Once it has changed the state its agenda is out of date, so it stops there.
func (l *Loop) step(ctx context.Context) (acted bool, agenda *schedule.Agenda, err error) {
	if err := l.remote.tolerate(l.remote.fetchIfDue(ctx, l.working())); err != nil {
		return false, nil, err
	}
	s, err := l.Snapshot(ctx)
	if err != nil {
		return false, nil, err
	}
	if agenda, err = schedule.Decide(s); err != nil {
		return false, nil, err
	}
	slog.Debug("decided", "start", len(agenda.Start), "land", len(agenda.Land), "take over", len(agenda.TakeOver), "expecting", agenda.Expecting)
	l.crowded = agenda.OtherRunners && l.Runner.State.Shared()
	l.attempts.steer(s, agenda)
	l.landings.steer(s, agenda)
	l.Announce(ctx, s)
	if l.remote.down() {
		return false, agenda, nil
	}
	for _, act := range []action{
		doChores(l.Before), l.offerAgents, l.polls.startIfDue, l.takeOver, l.whole.startIfDue, l.keepBooks, l.claimLandings, l.claimStarts, l.startLandings, doChores(l.After), l.pushQueued,
	} {
		if acted, err := act(ctx, s, agenda); acted || err != nil {
			return err == nil, agenda, err
		}
	}
	return false, agenda, nil
}

func doChores(chores []Chore) action {
	return func(ctx context.Context, s *schedule.Snapshot, _ *schedule.Agenda) (bool, error) {
		for _, chore := range chores {
			if changed, err := chore(ctx, s); changed || err != nil {
				return changed, err
			}
		}
		return false, nil
	}
}

// keepBooks asks checkpoints' questions and applies answers.
func (l *Loop) keepBooks(ctx context.Context, s *schedule.Snapshot, agenda *schedule.Agenda) (bool, error) {
	if len(agenda.Bookkeeping) == 0 {
		return false, nil
	}
	// An answer that is only queued may yet lose to another.
	if pushed, err := l.pushQueued(ctx, s, agenda); pushed || err != nil {
		return pushed, err
	}
	return l.changedAfter(l.Runner.State.Do(ctx, agenda.Bookkeeping...))
}

// pushQueued sends what others are waiting for. The rest goes with the next claim, landing or heartbeat.
func (l *Loop) pushQueued(ctx context.Context, _ *schedule.Snapshot, _ *schedule.Agenda) (bool, error) {
	queued, err := l.Runner.State.Queued()
	if err != nil || !slices.ContainsFunc(queued, func(entry gitstate.Entry) bool { return !ledger.CanWait(entry.Kind) }) {
		return false, err
	}
	return true, l.Runner.State.Sync(ctx)
}

// changedAfter takes the result of a write, and reports whether the state differs from the last
// snapshot's. A refusal means that somebody was quicker, and the runner then only looks again.
func (l *Loop) changedAfter(write error) (bool, error) {
	if write != nil && !gitstate.IsRefusal(write) {
		return false, write
	}
	for log, seen := range l.seen {
		if now, err := l.Runner.State.Read(log); err != nil || now.Commit() != seen {
			return true, err
		}
	}
	return false, nil
}

// maxJobWait is how long, in all, a CI job waits for the clock.
const maxJobWait = 5 * time.Minute

// patience keeps a CI job, which is paid by the minute, from sitting out a rate limit. A later job goes on.
type patience struct {
	spent   time.Duration
	awaited time.Time
}

func (p *patience) lastsUntil(due, now time.Time) bool {
	if due.IsZero() {
		return false
	}
	if !due.Equal(p.awaited) {
		p.spent, p.awaited = p.spent+due.Sub(now), due
	}
	return p.spent <= maxJobWait
}
