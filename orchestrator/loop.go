package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/ledger"
)

const (
	// glance is how often a waiting runner looks at what nothing announces: the
	// death of another runner on this machine, or a person's commit.
	glance = time.Second
	// never stands for a wait with no end of its own.
	never = 24 * time.Hour
)

// loop does what is due until nothing is, and returns when all its work has ended.
func (r *runner) loop(ctx context.Context) error {
	work, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer r.keepAlive(ctx)()
	changed := r.project.Changes(work)
	var failure error
	for work.Err() == nil {
		wake, more, err := r.pass(work)
		if work.Err() == nil {
			failure = err
		}
		if !more {
			break
		}
		if wait := time.Until(wake); wait > 0 {
			r.wait(work, changed, wait)
		}
	}
	stop(cmp.Or(failure, errInterrupted))
	for r.working() {
		(<-r.results)()
	}
	return failure
}

var errInterrupted = errors.New("the run was interrupted")

func (r *runner) wait(ctx context.Context, changed <-chan struct{}, limit time.Duration) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-changed:
	case <-timer.C:
	case finish := <-r.results:
		finish()
	}
	// Taking all that has ended lets one claim, and one landing, serve many tasks.
	for {
		select {
		case finish := <-r.results:
			finish()
		default:
			return
		}
	}
}

// working reports whether any attempt, landing or look at a forge is running.
func (r *runner) working() bool {
	for _, l := range r.lanes {
		if len(l.landing) > 0 {
			return true
		}
	}
	return len(r.attempts) > 0 || r.forge.looking
}

// pass does one round of what is due. It returns when the next is, at the latest, and whether there is to be one.
func (r *runner) pass(ctx context.Context) (wake time.Time, more bool, err error) {
	acted, a, err := r.step(ctx)
	if err = r.excuse(err); err != nil {
		return time.Time{}, false, err
	}
	now := time.Now()
	if acted {
		return now, true, nil
	}
	if r.link.down() {
		r.stopIfForsaken()
		if !r.working() && !r.patient() {
			return now, false, r.link.failure
		}
		return r.link.next, true, nil
	}
	if len(r.busy()) > 0 {
		r.idle = ""
	} else if r.working() {
		a.wakeBy(now.Add(glance))
	} else if a.expecting == "" && !r.options.Watch || r.options.Jobs == 0 || r.options.Job != "" && !r.patience.lasts(a) {
		return now, false, nil
	} else if awaited := cmp.Or(a.expecting, "nothing can move"); awaited != r.idle {
		r.idle = awaited
		r.emit(Event{Type: AgentIdle, Message: awaited})
	}
	a.wakeBy(now.Add(never))
	a.wakeBy(r.forge.wake())
	if r.project.Store().Shared() {
		a.wakeBy(r.link.next)
	}
	if a.rivals || r.options.Watch {
		a.wakeBy(now.Add(glance))
	}
	return a.wake, true, nil
}

// step observes, decides and acts. If it has changed the state, its agenda is out of date.
func (r *runner) step(ctx context.Context) (acted bool, a agenda, err error) {
	if err := r.excuse(r.pull(ctx)); err != nil {
		return false, a, err
	}
	s, err := r.observe(ctx)
	if err != nil {
		return false, a, err
	}
	if a, err = decide(s); err != nil {
		return false, a, err
	}
	r.steer(s, a)
	r.announce(ctx, s)
	if r.link.down() {
		return false, a, nil
	}
	for _, act := range []func(context.Context, *situation, *agenda) (bool, error){
		r.noticeHandwork, r.watchForge, r.takeOver, r.keepBooks, r.claimLandings, r.claimStarts, r.dispatch, r.reviewPrompts, r.pushLanded, r.push,
	} {
		if acted, err := act(ctx, s, &a); acted || err != nil {
			return acted && err == nil, a, err
		}
	}
	return false, a, nil
}

// steer stops and interrupts this runner's agents.
func (r *runner) steer(s *situation, a agenda) {
	for _, id := range a.superseded {
		if attempt := r.attempts[id]; attempt != nil {
			attempt.halt(ledger.ErrSuperseded.Error())
		}
	}
	for id, reason := range a.overBudget {
		if attempt := r.attempts[id]; attempt != nil {
			attempt.halt(reason)
		}
	}
	for _, attempt := range r.attempts {
		if attempt.tightened(s.board) { // Its limits were set when it began, so it is resumed with new ones.
			attempt.halt("the budget has been lowered")
		}
	}
	for _, message := range r.messages {
		if attempt := r.attempts[message.Task]; attempt != nil && message.Status == ledger.Undelivered {
			attempt.interrupt(message.ID)
		}
	}
}

// keepBooks asks checkpoints' questions and uses answers.
func (r *runner) keepBooks(ctx context.Context, s *situation, a *agenda) (bool, error) {
	if len(a.bookkeeping) == 0 {
		return false, nil
	}
	// An answer that is only queued may yet lose to another.
	if pushed, err := r.push(ctx, s, a); pushed || err != nil {
		return pushed, err
	}
	return r.record(ctx, a.bookkeeping...)
}

// record applies operations in this clone, to be sent with the next push. It reports whether they changed anything.
func (r *runner) record(ctx context.Context, ops ...gitstate.Op) (bool, error) {
	return r.changes(func() error { return r.project.Store().Do(ctx, ops...) })
}

// changes runs a write, and reports whether the state is other than before. A
// refusal means that somebody was quicker, and then the runner only looks again.
func (r *runner) changes(write func() error) (bool, error) {
	if err := write(); err != nil && !gitstate.IsRefusal(err) {
		return false, err
	}
	for log, seen := range r.seen {
		if now, err := r.project.Store().Read(log); err != nil || now.Commit() != seen {
			return true, err
		}
	}
	return false, nil
}
