package mergequeue

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/run/event"
	"github.com/bloom/action/internal/run/job"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/proc"
)

// takeLock waits for the target's merge lock, unless this batch has it already.
func (j *landingJob) takeLock(ctx context.Context) error {
	if j.lock != nil {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var released <-chan struct{}
	announced := false
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		lock, broken, err := j.site.TryLock(ctx, j.Runner.Self, j.Runner.Lease, j.abandoned)
		e := event.Event{Task: j.pending[0].Task.ID, Target: j.target.Branch}
		if lock != nil {
			e.Message = proc.ID{Host: lock.Holder.Host}.Hostname()
		}
		switch {
		case err == nil:
			j.lock, e.Type = lock, event.MergeLockAcquired
			j.Runner.Events(e)
			return nil
		case !errors.Is(err, gitstate.ErrLocked):
			return err
		case broken:
			e.Type = event.MergeLockTimeout
			j.Runner.Events(e)
			continue
		case !announced:
			announced, e.Type = true, event.MergeLockWaiting
			j.Runner.Events(e)
			if !j.target.Store.Shared() { // A remote announces nothing, and is only asked again.
				released = j.Changes(ctx, j.target.Store)
			}
			continue
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-released:
		case <-time.After(pause/2 + rand.N(pause)):
		}
	}
}

// abandoned reports whether a lock that this batch does not hold is held by nobody.
func (j *landingJob) abandoned(lock *gitstate.Lock) bool {
	return lock.Holder.ID == j.Runner.Self.ID || j.Dead(lock.Holder) || !lock.Expires.After(j.Runner.Now())
}

// verifyUnderLock keeps the lock for as long as verifying takes, and stops verifying if the lock is lost.
func (j *landingJob) verifyUnderLock(ctx context.Context, onto git.Hash) (*outcome, error) {
	locked, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	stop := job.Every(locked, j.Runner.Heartbeat(), func(context.Context) {
		// Cutting a renewal short would leave it in doubt, so it does not stop with the ticker.
		if err := j.target.Store.Renew(locked, j.lock, j.Runner.Lease); errors.Is(err, gitstate.ErrLockLost) {
			lose(err)
		}
	})
	defer stop()
	o, err := j.verifyBatch(locked, onto)
	if cause := context.Cause(locked); err != nil && errors.Is(cause, gitstate.ErrLockLost) {
		return nil, cause
	}
	return o, err
}

func (j *landingJob) unlock(ctx context.Context) error {
	if j.lock == nil {
		return nil
	}
	lock := j.lock
	j.lock = nil
	return j.target.Store.Release(ctx, lock)
}
