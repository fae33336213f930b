// Package loop is a runner's main loop. Each pass reads what is true now, asks the scheduler
// what is due, and does the first thing that is. Attempts, landings, polls of a forge and
// work on the whole plan run beside it, each in its own goroutine. It touches no file and starts no process, so a simulation can drive it.
package loop

import (
	"cmp"
	"context"
	"maps"
	"sync/atomic"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/run/attempt"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/work/job"
)

// Plan is the plan as this runner's clone has it.
type Plan interface {
	// Snapshot reads what is true now. The loop adds what it knows itself.
	Snapshot(ctx context.Context) (*schedule.Snapshot, error)
	// Follow takes in the default branch's version of the plan and the branches that the plan names, once the state has been fetched.
	Follow(ctx context.Context) error
	// Changes returns a channel that receives when a process on this machine changes the state.
	Changes(ctx context.Context) <-chan struct{}
}

// Worker does a task's work in its repository.
type Worker interface {
	Attempt(ctx context.Context, spec attempt.Spec) attempt.Result
	// Candidate returns the sealed work of the i-th task of a board, which holder is to land.
	Candidate(ctx context.Context, board *ledger.Board, i int, holder ledger.Holder) (*mergequeue.Candidate, error)
	// Repo opens a repository by the name that tasks give it.
	Repo(ctx context.Context, board *ledger.Board, name string) (*land.Repo, error)
	// EndProcesses ends whatever an attempt has left running on this machine.
	EndProcesses(attempt string) error
}

// Forge is where pull requests and comments are. The loop never calls its methods at the same time.
type Forge interface {
	// Prepare gathers what there is to ask about, and returns a text that changes when that does. It is empty if there is nothing.
	Prepare(s *schedule.Snapshot) (string, error)
	// Poll asks, and acts on the answers.
	Poll(ctx context.Context) schedule.ForgeNews
}

// Chore is upkeep that the loop does on each pass. It reports whether it has changed the state.
type Chore func(ctx context.Context, s *schedule.Snapshot) (changed bool, err error)

// Config is what a loop works with.
type Config struct {
	Runner job.Runner
	Plan   Plan
	Worker Worker
	Lander *mergequeue.Lander
	Forge  Forge
	// WholePlan is nil for a runner that leaves such work to others.
	WholePlan WholePlan
	// Announce is told of every snapshot, even while the remote cannot be reached.
	Announce func(context.Context, *schedule.Snapshot)
	// StayAwake, if set, is told whether the machine must not sleep.
	StayAwake func(bool)
	// Before are the chores that come before anything is claimed, and After those that can wait until nothing else is due.
	Before, After []Chore

	// Slots is the room for agents. With none, the loop does what is due and waits for nothing.
	Slots *Slots
	// Watch keeps the loop going when nothing can move.
	Watch bool
	// Wanted has the tasks to start and land; nil means all.
	Wanted map[string]bool
}

// Loop is one runner's work on a plan. Only the goroutine that calls its methods touches its state.
type Loop struct {
	Config
	attempts attempts
	landings landings
	remote   remote
	polls    polls
	whole    wholePlan
	// holding says that some task needs this runner's heartbeat, and offering that the heartbeat offers agents.
	holding, offering atomic.Bool
	offered           []string
	// awaitsClock says that a task waited for a time, such as the end of a limit, when the remote could last be reached or since.
	awaitsClock bool
	// slotFreed is closed when a slot has been given back since the last snapshot.
	slotFreed <-chan struct{}
	// rotation is where to begin looking for tasks to start.
	rotation int
	// crowded says that other runners hold tasks through the remote, and fetchedToClaim that the next claim has had its fetch.
	crowded, fetchedToClaim bool
	// seen is where the logs stood when the last snapshot was read.
	seen map[gitstate.Log]gitstate.Hash
	// idle is what the runner last said that it waits for.
	idle     string
	warned   []string
	patience patience
}

// New returns a loop that has yet to run.
func New(config Config) *Loop {
	return &Loop{
		Config:   config,
		attempts: newAttempts(config.Worker),
		landings: newLandings(config.Runner, config.Lander, config.Watch, config.Slots.size()),
		remote:   remote{runner: config.Runner, plan: config.Plan},
		polls:    polls{forge: config.Forge, done: make(chan schedule.ForgeNews)},
		whole:    wholePlan{WholePlan: config.WholePlan, runner: config.Runner, stays: config.Watch, done: make(chan error)},
		seen:     map[gitstate.Log]gitstate.Hash{gitstate.State: "", gitstate.Questions: ""},
	}
}

// longestTimer makes the loop look at the clock now and then. A timer stands still while the machine sleeps.
const longestTimer = 30 * time.Second

// Run does what is due until nothing is, or ctx ends. It returns when all its jobs have ended.
func (l *Loop) Run(ctx context.Context) (failure error) {
	working, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { stop(job.ErrInterrupted) })()
	defer KeepAlive(ctx, l.Runner, func() bool { return l.holding.Load() || l.offering.Load() })()
	changes := l.Plan.Changes(working)
	for ctx.Err() == nil {
		wake, more, err := l.pass(working)
		if ctx.Err() == nil {
			failure = err
		}
		if !more {
			break
		}
		if l.StayAwake != nil {
			l.StayAwake(l.working() || l.awaitsClock)
		}
		if wait := wake.Sub(l.Runner.Now()); wait > 0 {
			l.collect(working, changes, time.After(min(wait, longestTimer)))
		} else {
			l.collectEnded(working)
		}
	}
	stop(cmp.Or(failure, job.ErrInterrupted))
	lasting, cancel := job.WithGrace(ctx)
	defer cancel()
	for l.working() {
		l.collect(context.WithoutCancel(ctx), nil, nil)
	}
	l.landings.release(lasting)
	if ctx.Err() != nil {
		return failure
	}
	return cmp.Or(failure, l.whole.failure)
}

// StartedAgents reports whether the loop has started any attempt.
func (l *Loop) StartedAgents() bool { return l.attempts.started }

// collect waits for a job to end, a change, or the timeout. It then takes the
// results of all the jobs that have ended, so that one claim and one landing serve many tasks.
func (l *Loop) collect(ctx context.Context, changes <-chan struct{}, timeout <-chan time.Time) {
	select {
	case <-ctx.Done():
	case <-changes:
	case <-timeout:
	case <-l.slotFreed:
		l.slotFreed = nil
	case ended := <-l.attempts.done:
		l.attemptEnded(ctx, ended)
	case ended := <-l.landings.done:
		l.landings.finish(ended)
	case news := <-l.polls.done:
		l.polls.finish(news)
	case err := <-l.whole.done:
		l.whole.finish(err)
	}
	l.collectEnded(ctx)
}

func (l *Loop) collectEnded(ctx context.Context) {
	for {
		select {
		case ended := <-l.attempts.done:
			l.attemptEnded(ctx, ended)
		case ended := <-l.landings.done:
			l.landings.finish(ended)
		default:
			return
		}
	}
}

// attemptEnded queues the work that an attempt has sealed. If that fails, the claim is taken over like any that no job has.
func (l *Loop) attemptEnded(ctx context.Context, ended attemptResult) {
	l.attempts.finish(ended)
	l.Slots.giveBack(1)
	if !ended.Sealed {
		return
	}
	spec := ended.spec
	candidate, err := l.Worker.Candidate(context.WithoutCancel(ctx), spec.Board, spec.Task, spec.Holder)
	if err != nil {
		l.Runner.Events.Fail(spec.Holder.Task, err)
		return
	}
	candidate.Progress, _ = l.Runner.Progress(spec.Holder.Key) // The record only orders the queue here, and the landing reads it again.
	candidate.CanWait = l.crowded && candidate.Target.Store == l.Runner.State && spec.Board.PathLengths()[spec.Task] == 1
	l.landings.queue.Add(candidate, l.Runner.Now())
}

// working reports whether any job is running.
func (l *Loop) working() bool {
	return len(l.attempts.running) > 0 || l.landings.queue.Landing() || l.polls.running || l.whole.running
}

// busy returns, by task, the claims that this runner's jobs and queue hold.
func (l *Loop) busy() map[string]string {
	busy := map[string]string{}
	for id, running := range l.attempts.running {
		busy[id] = running.spec.Holder.Attempt
	}
	for _, holder := range l.landings.queue.Holders() {
		busy[holder.Task] = holder.Attempt
	}
	l.holding.Store(len(busy) > 0)
	return busy
}

// Snapshot returns what is true now, with what this runner knows besides.
func (l *Loop) Snapshot(ctx context.Context) (*schedule.Snapshot, error) {
	for log := range l.seen {
		records, err := l.Runner.State.Read(log)
		if err != nil {
			return nil, err
		}
		l.seen[log] = records.Commit()
	}
	s, err := l.Plan.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	s.Self, s.Busy, s.Wanted = l.Runner.Self.ID, l.busy(), l.Wanted
	s.UseHolds = l.attempts.falseStarts.holds
	s.Rotation = l.rotation
	s.Slots, l.slotFreed = l.Slots.look()
	s.AgentHolds, s.TaskHolds = l.attempts.agentHolds, maps.Clone(l.attempts.taskHolds)
	l.polls.addNews(s)
	return s, l.landings.addHolds(s)
}
