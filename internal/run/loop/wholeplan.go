package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/work/job"
)

// WholePlan is the work on a plan as a whole that a runner does unasked, such as a rejection that was requested in a comment.
type WholePlan interface {
	// Next names the piece of that work that is due, or returns "".
	Next(ctx context.Context, s *schedule.Snapshot) (string, error)
	// Do does that piece. It may verify, and so take any time.
	Do(ctx context.Context, name string) error
}

// passingFailures is how often a runner that does not stay tries again after a lost race or an outage.
const passingFailures = 3

// wholePlan does one piece of such work at a time, beside the loop.
type wholePlan struct {
	WholePlan
	runner job.Runner
	// stays says that the runner keeps trying whatever has failed.
	stays   bool
	running bool
	done    chan error
	// name is the piece that was started last. If it failed, failure says why, and retry when it is tried again, if ever.
	name    string
	failure error
	tries   int
	wait    time.Duration
	retry   time.Time
}

func (w *wholePlan) startIfDue(ctx context.Context, s *schedule.Snapshot, agenda *schedule.Agenda) (bool, error) {
	if w.WholePlan == nil || w.running {
		return false, nil
	}
	name, err := w.Next(ctx, s)
	switch {
	case err != nil:
		return false, err
	case name != w.name:
		w.name, w.failure, w.tries, w.wait = name, nil, 0, 0
	case w.failure != nil && w.retry.IsZero():
		return false, nil
	case w.retry.After(s.Now):
		agenda.Expecting = cmp.Or(agenda.Expecting, "another try")
		agenda.WakeBy(w.retry)
		return false, nil
	}
	if w.running = name != ""; w.running {
		work, done := w.WholePlan, w.done
		go func() { done <- work.Do(ctx, name) }()
	}
	return false, nil
}

func (w *wholePlan) finish(err error) {
	w.running, w.failure, w.retry = false, err, time.Time{}
	if w.tries++; err == nil && w.tries > 1 {
		w.failure = fmt.Errorf("%s is still due after it was done", w.name)
	}
	passing := gitstate.IsRefusal(err) || errors.Is(err, gitstate.ErrUnreachable)
	if err != nil && (w.stays || passing && w.tries <= passingFailures) {
		w.wait = job.BackOff(w.wait)
		w.retry = w.runner.Now().Add(w.wait)
	}
	if err != nil && w.stays {
		w.failure = nil
		w.runner.Events.Fail("", err)
	}
}
