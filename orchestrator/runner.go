package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/proposals"
	"github.com/bloom/action/internal/run/attempt"
	"github.com/bloom/action/internal/run/candidate"
	"github.com/bloom/action/internal/run/loop"
	"github.com/bloom/action/internal/run/manual"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/run/notify"
	"github.com/bloom/action/internal/run/pullflow"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/view"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/machine"
)

// runner puts the parts of a run together for one call of this package.
type runner struct {
	options  Options
	began    time.Time
	events   *emitter
	env      machine.Env
	plan     *machine.Plan
	engine   *land.Engine
	notifier *notify.Notifier
	pusher   *candidate.Pusher
	awake    proc.Awake
}

func openProject(ctx context.Context, options Options, events *emitter) (*project.Project, error) {
	p, err := project.Open(ctx, project.Options{
		Dir: options.Dir, File: options.File, DefaultBranchOnly: options.DefaultBranchOnly, GitEnv: options.GitEnv,
		Warn: func(message string) { events.emit(Event{Type: Log, Kind: Warning, Message: message}) },
	})
	if err == nil {
		events.redact = func(message string) string { return p.AimQuoted(ctx, p.Redact(message)) }
	}
	return p, err
}

func newRunner(p *project.Project, events *emitter, options Options) *runner {
	events.done = nil
	sink := event.Sink(events.forward)
	env := machine.NewEnv(p, options.Job, sink)
	return &runner{
		options: options, began: time.Now(), events: events, env: env, notifier: &notify.Notifier{Project: p, Events: sink},
		plan:   &machine.Plan{Env: env, StartsAgents: options.Jobs > 0, Agent: options.Agent, TrustAll: options.Trust},
		engine: land.Machine{Env: env, Log: io.Discard, TrustAll: options.Trust}.Engine(),
	}
}

func (r *runner) close() {
	r.awake.Set(false)
	r.notifier.Wait()
	r.env.Pool.Close()
}

// newLoop connects the loop to this machine.
func (r *runner) newLoop() *loop.Loop {
	env := r.env
	flow := &pullflow.Flow{Env: env, Engine: r.engine}
	byHand := &manual.Watcher{Env: env, PullMerged: flow.FinishIfMerged}
	prompts := &machine.PromptArchiver{Env: env}
	r.pusher = &candidate.Pusher{Env: env, Retry: r.options.Watch}
	return loop.New(loop.Config{
		Runner: env.Runner, Plan: r.plan, Worker: worker{r.engine.Host, env, flow},
		Lander:    &mergequeue.Lander{Manager: r.engine.Manager, Verifier: candidate.Verifier{Env: env}},
		Forge:     &pullflow.Watcher{Flow: flow, Interval: max(env.Lease/10, loop.QuickPoll)},
		StayAwake: r.awake.Set, Announce: r.announce, WholePlan: r.wholePlan(),
		Before: []loop.Chore{byHand.Do, r.settleProposals}, After: []loop.Chore{prompts.Do, r.pusher.Do},
		Slots: r.options.slots, Watch: r.options.Watch, Wanted: r.wanted(),
	})
}

// settleProposals is the chore that asks about the tasks that agents have proposed, and acts on the answers.
func (r *runner) settleProposals(ctx context.Context, s *schedule.Snapshot) (bool, error) {
	if s.Board.Adoption.Proposals == 0 {
		return false, nil
	}
	ops, err := proposals.Due(r.env.Project.Workspace, s.Board.Adoption.ID)
	if len(ops) == 0 {
		return false, err
	}
	err = r.env.State.Do(ctx, ops...)
	if gitstate.IsRefusal(err) {
		r.env.Project.Warnf("a proposed task cannot be added: %v", err)
		return false, nil
	}
	return err == nil, err
}

// wholePlan returns what rejects and ships. That verifies, so it is for a runner that has the project's tools and works on all tasks.
func (r *runner) wholePlan() loop.WholePlan {
	if len(r.options.Tasks) > 0 || r.env.InCI() && !r.plan.StartsAgents {
		return nil
	}
	return steer.Pending{Project: r.env.Project, Engine: r.engine, Offers: r.plan.StartsAgents}
}

// wanted returns the ids of [Options.Tasks] as a set, or nil for all tasks.
func (r *runner) wanted() map[string]bool {
	if len(r.options.Tasks) == 0 {
		return nil
	}
	wanted := map[string]bool{}
	for _, id := range r.options.Tasks {
		wanted[id] = true
	}
	return wanted
}

func (r *runner) announce(ctx context.Context, s *schedule.Snapshot) {
	r.notifier.Announce(ctx, s)
	if r.plan.StartsAgents {
		view.KeepLocalHolds(r.env.Project.Workspace, s)
	}
	if !r.options.Watch {
		return
	}
	if landed := len(r.events.completed()); landed > 0 && s.Board.Finished() {
		_, total := s.Board.Tally()
		r.notifier.Finished(ctx, s.Board.Adoption.ID, fmt.Sprint(r.env.Self.ID, landed), "all "+words.Count(total, "task is", "tasks are")+" done")
	}
}

// conclude tidies up after the loop, and reports. failure is what ended the loop early, if anything did.
func (r *runner) conclude(ctx context.Context, l *loop.Loop, failure error) (*Report, error) {
	interrupted := ctx.Err() != nil
	ctx, cancel := job.WithGrace(ctx)
	defer cancel()
	failure = cmp.Or(failure, loop.SignOff(ctx, r.env.Runner))
	if r.env.InCI() {
		failure = cmp.Or(failure, candidate.Salvage(ctx, r.env))
	}
	s, err := l.Snapshot(ctx)
	if err != nil {
		return nil, cmp.Or(failure, err)
	}
	report, err := r.report(s)
	report.Interrupted = interrupted
	report.aim(ctx, r.env.Project)
	r.announce(ctx, s)
	finished := report.Done == report.Total && len(r.events.completed()) > 0
	if !interrupted && !r.options.Watch && (finished || l.StartedAgents()) {
		r.notifier.Finished(ctx, report.Plan, r.env.Self.ID, report.Summary())
	}
	return report, cmp.Or(failure, err)
}

// worker implements [loop.Worker] on this machine.
type worker struct {
	land.Host
	env  machine.Env
	flow *pullflow.Flow
}

func (w worker) Attempt(ctx context.Context, spec attempt.Spec) attempt.Result {
	if spec.Review {
		return attempt.Review(ctx, w.env, spec)
	}
	return attempt.Run(ctx, w.env, spec)
}

func (w worker) Candidate(ctx context.Context, board *ledger.Board, i int, holder ledger.Holder) (*mergequeue.Candidate, error) {
	c, task, err := candidate.New(ctx, w.env, board, i, holder)
	if err == nil && task.Def.OpenPR {
		c.Pull = w.flow.Pull(task)
	}
	return c, err
}

func (worker) EndProcesses(attempt string) error { return proc.EndTagged(attempt) }
