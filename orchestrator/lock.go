package orchestrator

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/system/proc"
)

// farewell is how long a runner that has been told to stop goes on with an update that it has begun.
const farewell = 20 * time.Second

// lastWords returns a context that outlasts ctx, but not by long.
func lastWords(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(farewell, cancel) })
	return lasting, func() {
		stop()
		cancel()
	}
}

// takeLock waits for the target's merge lock, unless this landing has it already.
func (d *delivery) takeLock(ctx context.Context) error {
	if d.lock != nil {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var released <-chan struct{}
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, glance) {
		lock, broken, err := d.site.TryLock(ctx, d.self, d.lease, d.abandoned)
		event := Event{Task: d.parcels[0].task.ID, Target: d.target}
		if lock != nil {
			event.Message = proc.ID{Host: lock.Holder.Host}.Hostname()
		}
		switch {
		case err == nil:
			d.lock, event.Type = lock, MergeLockAcquired
			d.emit(event)
			return nil
		case !errors.Is(err, gitstate.ErrLocked):
			return err
		case broken:
			event.Type = MergeLockTimeout
			d.emit(event)
			continue
		case released == nil:
			event.Type, released = MergeLockWaiting, d.repo.Changes(ctx)
			d.emit(event)
			continue
		}
		// Neither a remote nor a holder that dies announces anything.
		wake := released
		if d.repo.Store.Shared() {
			wake = nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-wake:
		case <-time.After(pause/2 + rand.N(pause)):
		}
	}
}

// abandoned reports whether a lock that this landing does not hold is held by nobody.
func (d *delivery) abandoned(lock *gitstate.Lock) bool {
	return lock.Holder.ID == d.self.ID || project.Dead(lock.Holder) || !lock.Expires.After(time.Now())
}

// keepLock renews the lock until stop is called. The context ends if the lock is lost.
func (d *delivery) keepLock(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for tick := time.Tick(d.heartbeat()); ; {
			select {
			case <-done:
				return
			case <-tick:
				if err := d.repo.Store.Renew(ctx, d.lock, d.lease); errors.Is(err, gitstate.ErrLockLost) {
					cancel(err)
				}
			}
		}
	}()
	return ctx, func() {
		close(done)
		<-stopped
		cancel(nil)
	}
}

func (d *delivery) unlock(ctx context.Context) error {
	if d.lock == nil {
		return nil
	}
	lock := d.lock
	d.lock = nil
	return d.repo.Store.Release(ctx, lock)
}
