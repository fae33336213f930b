package loop

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/work/job"
)

// landings are a runner's merge queue, the batches that are on their way, and the work that could not land.
type landings struct {
	runner job.Runner
	lander *mergequeue.Lander
	// retry says to try parked work again after a while.
	retry   bool
	queue   mergequeue.Queue
	running map[*mergequeue.Candidate]runningLanding
	done    chan landingResult
	parked  map[string]parking
}

type runningLanding struct {
	batch mergequeue.Batch
	stop  context.CancelCauseFunc
}

type landingResult struct {
	mergequeue.Result
	batch mergequeue.Batch
}

type parking struct {
	mergequeue.Parked
	until time.Time
	wait  time.Duration
}

func newLandings(runner job.Runner, lander *mergequeue.Lander, retry bool, slots int) landings {
	return landings{
		runner: runner, lander: lander, retry: retry, queue: mergequeue.Queue{Examiners: slots},
		running: map[*mergequeue.Candidate]runningLanding{}, done: make(chan landingResult), parked: map[string]parking{},
	}
}

// start lands the batches that are due. It returns when to ask again, if a batch waits for the tasks whose agents are running.
func (l *landings) start(ctx context.Context, atWork mergequeue.AtWork, guests mergequeue.Guests) time.Time {
	batches, wake := l.queue.Next(l.runner.Now(), atWork)
	for _, batch := range batches {
		ctx, stop := context.WithCancelCause(ctx)
		l.running[batch[0]] = runningLanding{batch, stop}
		lander, done := l.lander, l.done
		go func() {
			defer stop(nil)
			done <- landingResult{lander.Land(ctx, batch, guests), batch}
		}()
	}
	return wake
}

func (l *landings) finish(ended landingResult) {
	delete(l.running, ended.batch[0])
	l.queue.Done(ended.batch, ended.Again)
	if ended.Err != nil && !errors.Is(ended.Err, gitstate.ErrUnreachable) {
		l.runner.Events.Fail(ended.batch[0].Holder.Task, ended.Err)
	}
	for id, why := range ended.Parked {
		parked := parking{Parked: why}
		if l.retry && !why.UntilMoves {
			parked.wait = job.BackOff(l.parked[id].wait)
			parked.until = l.runner.Now().Add(parked.wait)
		}
		l.parked[id] = parked
	}
}

// steer stops a landing in which a person has taken a task, so that a long verify does not run for nothing.
func (l *landings) steer(s *schedule.Snapshot, agenda *schedule.Agenda) {
	for _, running := range l.running {
		for _, c := range running.batch {
			i, found := s.Board.Find(c.Holder.Task)
			// A landing gives up claims itself, by finishing tasks. It is then past verify, and must not be cut short.
			if slices.Contains(agenda.Superseded, c.Holder.Task) && (!found || s.Board.Status(i) != plan.Done) {
				running.stop(ledger.ErrSuperseded)
			}
		}
	}
}

// addHolds tells a snapshot of the sealed work that this runner is not to try again yet.
func (l *landings) addHolds(s *schedule.Snapshot) error {
	for id, parked := range l.parked {
		i, found := s.Board.Find(id)
		lifted := !found || s.Board.Status(i) != plan.PendingMerge
		if parked.UntilMoves && !lifted {
			tip, err := parked.Target.Store.Branch(parked.Target.Branch)
			if err != nil {
				return err
			}
			lifted = tip != parked.Tip
		}
		if lifted {
			delete(l.parked, id)
			continue
		}
		hold := schedule.Hold{Kind: schedule.Waiting, Reason: parked.Reason, Next: "bloom advance", Until: parked.until}
		if parked.Broken {
			hold.Kind = schedule.Broken
		}
		s.TaskHolds[id] = hold
	}
	return nil
}

// release lets go of the work that this runner will not get to.
func (l *landings) release(ctx context.Context) {
	for _, holder := range l.queue.Holders() {
		// If this fails the claim lapses, which comes to the same.
		_ = l.runner.State.Do(ctx, &ledger.Park{Holder: holder, Reason: "its runner stopped before it could land"})
	}
	l.queue = mergequeue.Queue{}
}
