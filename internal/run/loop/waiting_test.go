package loop_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/run/attempt"
	"github.com/bloom/action/internal/run/loop"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work/job"
)

// limited is a machine whose agent meets a limit until a time.
type limited struct {
	*simRunner
	until time.Time
}

func (r limited) Attempt(ctx context.Context, spec attempt.Spec) attempt.Result {
	if !r.Now().Before(r.until) {
		return r.simRunner.Attempt(ctx, spec)
	}
	ending := &job.Ending{Outcome: ledger.RateLimited, Reason: "limited", RetryAt: r.until}
	if err := r.State.Do(ctx, r.Op(spec.Holder, spec.Board.Task(spec.Task), ending)); err != nil {
		r.fail("%v", err)
	}
	return attempt.Result{AgentHold: schedule.Hold{Kind: schedule.Waiting, Reason: "limited", Until: r.until}}
}

// laptop is a clone whose network can go away, and whose clock can jump ahead of its timers.
type laptop struct {
	git.Database
	offline atomic.Bool
	slept   atomic.Int64
}

func (l *laptop) Now() time.Time { return l.Database.Now().Add(time.Duration(l.slept.Load())) }

func (l *laptop) Fetch(ctx context.Context, remote string, refspecs []string) error {
	if l.offline.Load() {
		return errors.New("could not resolve host")
	}
	return l.Database.Fetch(ctx, remote, refspecs)
}

func (l *laptop) Push(ctx context.Context, remote string, updates []git.RefUpdate) error {
	if l.offline.Load() {
		return errors.New("could not resolve host")
	}
	return l.Database.Push(ctx, remote, updates)
}

func TestWaitingForALimitOutlastsSleepAndALostNetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 5 * time.Hour
		s := newSimulation(t, 0, simTasks, 1)
		process, ctx := s.world.Start(t.Context(), "r")
		defer process.End()
		clone := &laptop{Database: s.machines[0].home.View(process)}
		r := s.newRunner("r", s.machines[0], process, gitstate.New(clone, gitstate.Options{Remote: "origin", Operations: ledger.Operations()}))
		if err := r.State.Sync(ctx); err != nil {
			t.Fatal(err)
		}
		var awake atomic.Bool
		config := r.config()
		config.Worker, config.StayAwake = limited{r, r.Now().Add(limit)}, awake.Store
		ended := make(chan error)
		go func() { ended <- loop.New(config).Run(ctx) }()

		time.Sleep(time.Minute)
		if !awake.Load() {
			t.Error("the machine may sleep while the run waits")
		}
		// The network goes first, the lid is shut for longer than the limit lasts, and the network is slow to return.
		clone.offline.Store(true)
		time.Sleep(5 * time.Minute)
		clone.slept.Store(int64(2 * limit))
		time.Sleep(5 * time.Minute)
		clone.offline.Store(false)
		select {
		case err := <-ended:
			if err != nil || !s.allDone() {
				t.Errorf("the run ended with %v before the plan was done", err)
			}
		case <-time.After(10 * time.Minute):
			t.Fatal("the run has not noticed that the limit is over")
		}
	})
}
