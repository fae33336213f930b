package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/run/attempt"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/work/job"
)

// claimStarts claims the tasks to start, all in one update, and starts them if that is accepted.
func (l *Loop) claimStarts(ctx context.Context, s *schedule.Snapshot, agenda *schedule.Agenda) (bool, error) {
	if len(agenda.Start) == 0 {
		return false, nil
	}
	if agenda.OtherRunners && l.rotation == 0 {
		l.shuffle()
		return true, nil
	}
	if l.crowded && !l.fetchedToClaim { // What it would claim has probably been taken since the last look.
		l.fetchedToClaim = true
		return true, l.Runner.State.FetchUnlessNewer(ctx, justFetched)
	}
	l.fetchedToClaim = false
	var claims []gitstate.Op
	var specs []attempt.Spec
	for _, start := range agenda.Start {
		claim, err := start.Claim(s.Board, l.Runner.Self, l.Runner.Clone, ledger.NewID("a-"))
		if err != nil {
			return false, err
		}
		claims, specs = append(claims, claim), append(specs, attempt.SpecOf(s.Board, start, claim))
	}
	if !l.Slots.take(len(claims)) {
		return true, nil
	}
	if err := l.Runner.Commit(ctx, claims...); err != nil {
		l.Slots.giveBack(len(claims))
		l.shuffle()
		return l.changedAfter(err)
	}
	for _, spec := range specs {
		l.attempts.start(ctx, spec)
	}
	return true, nil
}

// shuffle gives up the file's order, in which all runners would reach for the same task.
func (l *Loop) shuffle() { l.rotation = 1 + rand.N(1<<20) }

// claimLandings claims sealed work that nobody holds, and queues it to land.
func (l *Loop) claimLandings(ctx context.Context, s *schedule.Snapshot, agenda *schedule.Agenda) (bool, error) {
	if len(agenda.Land) == 0 {
		return false, nil
	}
	var claims []gitstate.Op
	var candidates []*mergequeue.Candidate
	for _, i := range agenda.Land {
		p, err := s.Board.Progress(i)
		if err != nil {
			return false, err
		}
		holder := ledger.Holder{Key: s.Board.Key(i), Attempt: ledger.NewID("a-")}
		candidate, err := l.Worker.Candidate(ctx, s.Board, i, holder)
		if err != nil {
			return false, err
		}
		candidate.Approved = s.PullOf(p).Approved
		delete(l.polls.news.Pulls, p.ID) // An approval is good for one try.
		claims = append(claims, &ledger.ClaimLanding{Key: holder.Key, Attempt: holder.Attempt, Runner: l.Runner.Self, Commit: p.Commit})
		candidates = append(candidates, candidate)
	}
	if err := l.Runner.Commit(ctx, claims...); err != nil {
		return l.changedAfter(err)
	}
	for _, candidate := range candidates {
		l.landings.queue.Add(candidate, s.Now)
	}
	return true, nil
}

func (l *Loop) startLandings(ctx context.Context, s *schedule.Snapshot, agenda *schedule.Agenda) (bool, error) {
	atWork := mergequeue.AtWork{Own: l.attempts.tasks(), Others: agenda.OthersAtWork}
	if l.landings.queue.Waiting() && len(atWork.Own) == 0 && atWork.Others {
		// One of them can land this runner's work, once it can see that.
		if queued, err := l.Runner.State.Queued(); len(queued) > 0 || err != nil {
			return true, cmp.Or(err, l.pushAmongOthers(ctx))
		}
	}
	agenda.WakeBy(l.landings.start(ctx, atWork, guestsFor(s, l.Runner, l.Worker)))
	return false, nil
}

// justFetched is the age of a fetch after which a push is likely to find that another runner has changed the state.
const justFetched = 100 * time.Millisecond

func (l *Loop) pushAmongOthers(ctx context.Context) error {
	if err := l.Runner.State.FetchUnlessNewer(ctx, justFetched); err != nil {
		return err
	}
	return l.Runner.State.Sync(ctx)
}

// guestsFor lets a landing find other runners' sealed work. It goes by the state as it is then, and by the trust that this runner has now.
func guestsFor(s *schedule.Snapshot, runner job.Runner, worker Worker) mergequeue.Guests {
	known := schedule.Snapshot{Self: s.Self, Wanted: s.Wanted, Questions: s.Questions, Machine: schedule.Machine{Trust: s.Machine.Trust}}
	return func(ctx context.Context, own *mergequeue.Candidate) (guests []*mergequeue.Candidate, err error) {
		now := known
		if now.Board, err = runner.Board(ctx); err != nil {
			return nil, err
		}
		sealed, err := now.SealedByOthers(own.Task)
		if err != nil {
			return nil, err
		}
		for _, i := range sealed {
			p, err := now.Board.Progress(i)
			if err != nil {
				return nil, err
			}
			guest, err := worker.Candidate(ctx, now.Board, i, ledger.Holder{Key: now.Board.Key(i), Attempt: p.Claim.Attempt})
			if err != nil {
				return nil, err
			}
			guests = append(guests, guest)
		}
		return guests, nil
	}
}

// takeOver frees the tasks of runners that have died or gone silent.
func (l *Loop) takeOver(ctx context.Context, s *schedule.Snapshot, agenda *schedule.Agenda) (bool, error) {
	if len(agenda.TakeOver) == 0 {
		return false, nil
	}
	if l.remote.hurry() { // The heartbeat that is missing may be waiting on the remote.
		return true, nil
	}
	var ops []gitstate.Op
	var lapses []*ledger.Lapse
	for _, i := range agenda.TakeOver {
		lapse, err := l.lapse(ctx, s, i)
		if err != nil {
			return false, err
		}
		if lapse != nil {
			ops, lapses = append(ops, lapse), append(lapses, lapse)
		}
	}
	if len(ops) == 0 {
		return false, nil
	}
	// One update takes them all, since a runner may have held dozens.
	err := l.Runner.Commit(ctx, ops...)
	for _, lapse := range lapses {
		if err == nil {
			err = l.tookOver(s.Board, lapse)
		}
	}
	return l.changedAfter(err)
}

// lapse returns the operation that frees the i-th task, or nil if that cannot be done from here.
// If its runner had begun to land it, that runner's lock is broken first, so that what the target then has is final.
func (l *Loop) lapse(ctx context.Context, s *schedule.Snapshot, i int) (*ledger.Lapse, error) {
	p, err := s.Board.Progress(i)
	if err != nil {
		return nil, err
	}
	op := &ledger.Lapse{Holder: ledger.Holder{Key: s.Board.Key(i), Attempt: p.Claim.Attempt}}
	op.Ended = p.Claim.Runner.ID == s.Self || s.Leases.Dead(p.Claim.Runner)
	if p.Landing == nil {
		return op, nil
	}
	repo, err := l.Worker.Repo(ctx, s.Board, s.Board.Task(i).Repo)
	if errors.Is(err, gitstate.ErrUnreachable) {
		return nil, err
	} else if err != nil {
		l.warnOnce(fmt.Sprintf("%s was landing when its runner stopped, and cannot be looked at from here: %v", p.ID, err))
		return nil, nil
	}
	op.Lock = p.Landing.Lock
	op.Landed, err = land.SettleTask(ctx, repo.Store, repo.Git, p)
	return op, err
}

func (l *Loop) warnOnce(warning string) {
	if !slices.Contains(l.warned, warning) {
		l.warned = append(l.warned, warning)
		l.Runner.Events.Warn("", warning)
	}
}

// tookOver tells of a task that has been freed, and ends what is left of its agent.
func (l *Loop) tookOver(before *ledger.Board, lapse *ledger.Lapse) error {
	i, _ := before.Find(lapse.Task)
	p, err := before.Progress(i)
	if err != nil {
		return err
	}
	if holder := p.Claim.Runner; holder.ID != l.Runner.Self.ID {
		l.Runner.Events.Info(p.ID, "taken from a runner that stopped, on "+proc.ID{Host: holder.Host}.Hostname())
	}
	if lapse.Landed != nil {
		l.Runner.Completed(before.Task(i), p, lapse.Landed)
	}
	return l.Worker.EndProcesses(lapse.Attempt)
}
