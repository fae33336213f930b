// Package orchestrator moves a plan forward.
//
// [Open] returns a [Plan], with which a program runs it, lists tasks, answers questions and resets tasks.
// [Plan.Advance] looks at what is true now and does what is due: it uses answers,
// takes over from runners that died, lands sealed work and notices what people
// have finished. It relies on no event, so it can run twice, late, or beside any
// number of others. [Plan.Run] is the same in a loop that also starts agents.
//
// Nothing here prints. A run reports through [Options.OnEvent], and ends with a [Report].
// Agents report through the bloom binary, so a program that runs them needs that on its PATH.
package orchestrator

import (
	"context"

	"github.com/bloom/action/internal/run/loop"
)

// defaultJobs is how many agents run at once unless [Options.Jobs] says otherwise.
const defaultJobs = 4

// Options say which plan to move, and how. The zero value is the plan of the current folder.
type Options struct {
	// Dir is a folder of the repository, and File the plan's file from there, or its id.
	Dir, File string
	// Jobs is the most agents that run at once. Zero means four.
	Jobs int
	// Tasks limits what is started and landed to these ids.
	Tasks []string
	// Agent replaces the agent CLI of every task but the shell ones.
	Agent string
	// Watch keeps [Plan.Run] going when nothing can move. Without Tasks, it also runs the repository's
	// jobs, within the same Jobs, and starts one for each `/bloom do` on an issue.
	Watch bool
	// Trust runs tasks whose definitions are neither in the work tree nor on the default branch.
	Trust bool
	// DefaultBranchOnly runs only what the default branch says, whatever is checked out.
	DefaultBranchOnly bool
	// Job is the page of the CI run that this runner is part of. A job is paid by the minute, so it
	// waits for no other runner and only briefly for the clock. It takes every question to the
	// forge, and [Plan.Advance] reports as ready the work whose verifying needs the project's tools.
	Job string
	// GitEnv is added to the environment of git commands that reach a remote.
	GitEnv []string
	// OnEvent is called for each event, one at a time. Agents wait while it runs.
	OnEvent func(Event)

	// slots is the room for agents that all plans of one run share.
	slots *loop.Slots
}

// Run works the plan until nothing more can move, or ctx ends; then it stops its
// agents and keeps their work. The report is nil only if the run could not begin.
func (p *Plan) Run(ctx context.Context) (*Report, error) {
	options := p.options.withSlots()
	if adopted, _ := p.project.Adoption(); options.Watch && len(options.Tasks) == 0 && (adopted == nil || adopted.Job == nil) {
		return p.watch(ctx, options)
	}
	return p.drive(ctx, options)
}

func (o Options) withSlots() Options {
	if o.Jobs <= 0 {
		o.Jobs = defaultJobs
	}
	o.slots = loop.NewSlots(o.Jobs)
	return o
}

// Advance does what is due without starting an agent.
func (p *Plan) Advance(ctx context.Context) (*Report, error) {
	options := p.options
	options.Jobs, options.Watch = 0, false
	return p.drive(ctx, options)
}

func (p *Plan) drive(ctx context.Context, options Options) (*Report, error) {
	r := newRunner(p.project, p.events, options)
	defer r.close()
	board, err := r.prepare(ctx)
	if err != nil {
		return nil, err
	}
	if r.plan.StartsAgents {
		if err := r.begin(ctx, board); err != nil {
			return nil, err
		}
		defer r.env.PackInBackground(ctx, board)()
	}
	l := r.newLoop()
	return r.conclude(ctx, l, l.Run(ctx))
}
