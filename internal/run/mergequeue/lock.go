package mergequeue

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/work/job"
)

// takeLock waits for the target's merge lock, unless this batch has it already. It returns
// without the lock if nothing is left to land, as when the lock's holder has landed it all.
func (j *landingJob) takeLock(ctx context.Context) error {
	if j.lock != nil {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var released <-chan struct{}
	announced := false
	for pause := 50 * time.Millisecond; ; pause = max(pause, min(2*pause, time.Second)) {
		lock, broken, err := j.tryLock(ctx, announced)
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
				continue
			}
			pause = j.target.Store.PollInterval()
			if err := j.showSealed(ctx); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-released:
		case <-time.After(pause/2 + rand.N(pause)):
		}
		if err := j.target.Store.FetchUnlessNewer(ctx, pause/2); err != nil {
			return err
		}
		if err := j.recheck(ctx); err != nil || len(j.pending) == 0 {
			return err
		}
	}
}

// tryLock spares the remote a question if the lock has just been seen in other hands.
func (j *landingJob) tryLock(ctx context.Context, upToDate bool) (lock *gitstate.Lock, broken bool, err error) {
	if lock, err = j.target.Store.Lock(j.target.Branch); upToDate && err == nil && lock != nil && !j.abandoned(lock) {
		return lock, false, gitstate.ErrLocked
	}
	return j.site.TryLock(ctx, j.Runner.Self, j.Runner.Lease, j.abandoned)
}

// showSealed pushes what is queued, so that whoever has the lock next can land this batch with its own.
func (j *landingJob) showSealed(ctx context.Context) error {
	queued, err := j.Runner.State.Queued()
	if len(queued) == 0 || j.site.Plan != j.site.Repo {
		return err
	}
	return j.Runner.State.Sync(ctx)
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
