package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/run/loop"
	"github.com/bloom/action/internal/steer/issues"
)

// stuckPause is how long a job is left alone after a run that could not work on it, as with an agent that is signed out.
const stuckPause = 10 * time.Minute

// watch runs the plan until ctx ends, and beside it the repository's jobs. With a forge to take jobs from, it needs no plan.
func (p *Plan) watch(ctx context.Context, options Options) (*Report, error) {
	w, err := newJobWatcher(ctx, options)
	if err != nil {
		return nil, err
	}
	defer w.project.Close()
	if err := w.project.RequirePerson("run"); err != nil {
		return nil, err
	}
	if w.hasNoPlan(ctx) {
		w.say(Info, "There is no plan, so this runner waits only for jobs")
		w.fetches = true
		w.run(ctx)
		return &Report{Plan: "jobs", Interrupted: true, Landed: []TaskReport{}, Failed: []TaskReport{}, Waiting: []TaskReport{}, Ready: []string{}}, nil
	}
	watching, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() { w.run(watching) })
	return p.drive(ctx, options)
}

func oneAtATime(handle func(Event)) func(Event) {
	var mu sync.Mutex
	return func(event Event) {
		mu.Lock()
		defer mu.Unlock()
		if handle != nil {
			handle(event)
		}
	}
}

// jobWatcher does for jobs what the Action does: it takes commands from issues, advances
// every open job, and runs those that are ready, in the slots that they share with the plans.
type jobWatcher struct {
	options Options
	project *project.Project
	// issues is nil if there is no forge to ask.
	issues *issues.Reader
	// fetches says that no run of a plan keeps the state up to date.
	fetches bool

	// running has the jobs that are being run, and pausedUntil when each may be run again. said has the warnings and errors that have been passed on.
	running, pausedUntil, said sync.Map
}

func newJobWatcher(ctx context.Context, options Options) (*jobWatcher, error) {
	w := &jobWatcher{options: options}
	var opened atomic.Bool // The plan's own run warns of what is wrong with the configuration.
	p, err := openProject(ctx, options, &emitter{handle: func(event Event) {
		if opened.Load() {
			w.pass(event)
		}
	}})
	if err != nil {
		return nil, err
	}
	opened.Store(true)
	w.project = p
	if forge, err := p.Forge(ctx, p.Home); err == nil { // Most local runs have no forge or no token, and want none.
		w.issues = &issues.Reader{Project: p, Forge: forge, Say: func(message string) { w.say(Info, message) }}
	}
	return w, nil
}

// hasNoPlan reports whether jobs are all that there can be to do.
func (w *jobWatcher) hasNoPlan(ctx context.Context) bool {
	if w.issues == nil || w.options.File != "" {
		return false
	}
	if _, err := w.project.Board(ctx); !errors.Is(err, project.ErrNoPlan) {
		return false
	}
	w.project.Home.DefaultBranch(ctx)
	w.warnOf(ctx, w.project.Store().Fetch(ctx))
	_, err := w.project.Board(ctx)
	return errors.Is(err, project.ErrNoPlan)
}

// run returns when ctx has ended and the jobs that were running have stopped.
func (w *jobWatcher) run(ctx context.Context) {
	var agent sync.WaitGroup
	defer agent.Wait()
	interval := max(time.Duration(w.project.Config.Lease)/10, loop.QuickPoll)
	for ctx.Err() == nil {
		if w.fetches {
			w.warnOf(ctx, w.project.Store().Fetch(ctx))
		}
		if w.issues != nil {
			w.warnOf(ctx, w.issues.Read(ctx))
		}
		jobs, err := w.project.OpenJobs()
		w.warnOf(ctx, err)
		for _, job := range jobs {
			if w.isDue(job.File) && w.advance(ctx, job.File) {
				w.running.Store(job.File, true)
				agent.Go(func() { w.work(ctx, job.File) })
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
}

func (w *jobWatcher) isDue(job string) bool {
	if _, running := w.running.Load(job); running {
		return false
	}
	until, paused := w.pausedUntil.Load(job)
	return !paused || time.Now().After(until.(time.Time))
}

// advance does what is due for a job, and reports whether an agent could start on it.
func (w *jobWatcher) advance(ctx context.Context, job string) (ready bool) {
	report, err := w.drive(ctx, job, 0)
	w.warnOf(ctx, err)
	return err == nil && len(report.Ready) > 0
}

func (w *jobWatcher) work(ctx context.Context, job string) {
	defer w.running.Delete(job)
	report, err := w.drive(ctx, job, w.options.Jobs)
	w.warnOf(ctx, err)
	if report != nil {
		for _, task := range report.Failed {
			w.say(Warning, fmt.Sprintf("the job %s has failed: %s", task.ID, task.Detail))
		}
	}
	if ctx.Err() == nil && (err != nil || len(report.Failed) > 0 && w.advance(ctx, job)) {
		w.pausedUntil.Store(job, time.Now().Add(stuckPause))
	}
}

// drive moves one job, with at most that many agents.
func (w *jobWatcher) drive(ctx context.Context, job string, agents int) (*Report, error) {
	options := w.options
	options.File, options.Jobs, options.Watch = job, agents, false
	if agents == 0 {
		options.slots = nil
	}
	options.OnEvent = func(event Event) {
		if agents > 0 || ctx.Err() == nil { // A look that is cut short has nothing to tell.
			w.pass(event)
		}
	}
	return openAndDrive(ctx, options)
}

// pass forwards a job's events, without those that every look at it would repeat.
func (w *jobWatcher) pass(event Event) {
	switch {
	case event.Type == GitPulling, event.Type == GitPulled, event.Type == AgentStarted, event.Type == AgentIdle:
		return
	case event.Type == Error, event.Type == Log && event.Kind != Info:
		if _, repeated := w.said.LoadOrStore([2]string{event.Task, event.Message}, true); repeated {
			return
		}
	}
	w.options.OnEvent(event)
}

func (w *jobWatcher) say(kind, message string) {
	w.pass(Event{Type: Log, Time: time.Now().UTC(), Kind: kind, Message: w.project.Redact(message)})
}

func (w *jobWatcher) warnOf(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		w.say(Warning, err.Error())
	}
}
