package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/redact"
)

// Run runs one turn, and returns when every process that it started has ended.
func (d *Definition) Run(ctx context.Context, turn Turn) Result {
	if turn.Env == nil {
		turn.Env = os.Environ()
	}
	env := Environ(turn.Env, d.PassEnv)
	if err := d.check(env, os.Geteuid()); err != nil {
		return Result{Outcome: Unavailable, Detail: err.Error(), Session: turn.Session}
	}
	if turn.Session != "" {
		if err := d.resumable(turn.Session, turn.Dir); err != nil {
			return Result{Outcome: SessionLost, Detail: err.Error()}
		}
	}
	e, err := d.enclose(ctx, &turn, env)
	defer e.close()
	if err != nil {
		return Result{Outcome: Unavailable, Detail: err.Error(), Session: turn.Session}
	}
	l, err := d.prepare(turn, e.env, slices.Concat(e.args, d.ExtraArgs))
	defer l.removeFiles()
	if err != nil {
		return Result{Outcome: Failed, Detail: err.Error(), Session: turn.Session}
	}

	running, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &run{
		def: d, turn: turn, cancel: cancel, chosenSession: l.session,
		out:   newTranscript(turn, redact.FromEnv(slices.Concat(os.Environ(), turn.Env, l.spec.Env))),
		meter: meter{earlier: turn.SessionUsage},
	}
	if turn.Session == "" {
		r.meter.earlier = Usage{}
	}
	code, err := r.execute(running, l.spec)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = true
	r.stopExitTimer()
	if data, err := l.scratchParent.ReadFile(l.usageFile); err == nil && d.UsageFile != nil {
		r.count(d.UsageFile, gjson.ParseBytes(data))
	}
	result := r.result(r.verdict(code, err, context.Cause(ctx)))
	r.out.close()
	e.report(&result)
	return result
}

// run is the state of a turn in progress.
type run struct {
	def    *Definition
	turn   Turn
	cancel context.CancelFunc

	mu             sync.Mutex
	out            *transcript
	meter          meter
	chosenSession  string
	session        string
	finished       bool
	ranTool        bool
	ended          bool
	aborted        verdict // why Bloom ended the CLI
	failure        verdict // what the CLI gave as its end
	trouble        verdict // the last error that it retried, until it makes progress
	refusalsInARow int
	// exitTimer runs from the event that ends the turn until the CLI exits, or works on.
	exitTimer *time.Timer
	retryAt   time.Time
	warning   string
}

type verdict struct {
	outcome Outcome
	detail  string
}

func (r *run) execute(ctx context.Context, spec proc.Spec) (int, error) {
	alive := func() {}
	if limit := r.def.SilenceTimeout; limit > 0 {
		timer := time.AfterFunc(limit, func() { r.locked(func() { r.silent(limit) }) })
		defer timer.Stop()
		alive = func() { timer.Reset(limit) }
	}
	stdout := &lineWriter{limit: maxTextLine, split: true, line: r.plainLine, unfinished: r.out.unfinished}
	stderr := &lineWriter{limit: maxTextLine, split: true, line: r.stderrLine}
	rawOut, rawErr := r.out.redactor.Writer(stdout), r.out.redactor.Writer(stderr)
	if len(r.def.Events) > 0 {
		// JSON escapes can disguise a secret, so events are redacted once decoded.
		stdout = &lineWriter{limit: maxEventLine, line: r.eventLine}
		rawOut = stdout
	}
	spec.Stdout = &tap{r, rawOut, alive}
	spec.Stderr = &tap{r, rawErr, alive}
	if r.def.ExitIsDone {
		spec.Stderr = spec.Stdout // a script's two streams make sense only in order
	}
	spec.Started = func(pid int) {
		if r.turn.OnStart != nil {
			r.locked(func() { r.turn.OnStart(pid) })
		}
	}
	code, err := cmp.Or[proc.Launcher](r.turn.Launcher, proc.Direct{}).Run(ctx, spec)
	r.locked(func() {
		for _, w := range []io.Closer{rawOut, stdout, rawErr, stderr} {
			w.Close()
		}
	})
	return code, err
}

func (r *run) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

// tap lets one stream at a time into the run.
type tap struct {
	run   *run
	to    io.Writer
	alive func()
}

func (t *tap) Write(p []byte) (n int, err error) {
	t.alive()
	t.run.locked(func() {
		n, err = t.to.Write(p)
		t.run.out.flush()
	})
	return n, err
}

func (r *run) silent(limit time.Duration) {
	switch {
	case r.finished && r.failure.outcome == "":
		r.abort(verdict{Finished, ""}) // it said so, and then failed to exit
	case r.trouble.blamesProvider():
		r.abort(r.trouble)
	default:
		r.abort(verdict{Silent, fmt.Sprintf("%s printed nothing for %s", r.def.Name, limit)})
	}
}

// exitGrace is how long a CLI has to exit after it has said that its turn is over.
var exitGrace = 10 * time.Second

func (r *run) startExitTimer() {
	r.stopExitTimer()
	r.exitTimer = time.AfterFunc(exitGrace, func() {
		r.locked(func() { r.abort(r.verdict(0, nil, nil)) })
	})
}

func (r *run) stopExitTimer() {
	if r.exitTimer != nil {
		r.exitTimer.Stop()
	}
}

func (r *run) abort(why verdict) {
	if r.aborted.outcome == "" && !r.ended {
		r.aborted = why
		r.cancel()
	}
}

func (r *run) result(end verdict) Result {
	down := end.outcome == outage
	switch end.outcome {
	case outage:
		end.outcome = RateLimited
	case tooLong:
		end.outcome = SessionLost
	}
	result := Result{
		Outcome: end.outcome, Detail: r.out.summary(end.detail), Usage: r.meter.total(), Text: r.out.lastMessage(),
		Outage: down, RanTool: r.ranTool,
		FailedToBegin: end.outcome == Failed && !r.ranTool && r.def.namesTools(),
	}
	if end.outcome != SessionLost {
		result.Session = cmp.Or(r.session, r.turn.Session)
	}
	if end.outcome == RateLimited {
		if result.RetryAt = r.retryAt; result.RetryAt.IsZero() {
			result.RetryAt = retryTime(end.detail, time.Now())
		}
	}
	return result
}

var overBudget = verdict{Stopped, "the budget is spent"}

// verdict weighs the exit code, the error from running, why the caller
// stopped the turn (if it did), and what the CLI said.
func (r *run) verdict(code int, err, stopped error) verdict {
	saysFinished := r.finished || !slices.ContainsFunc(r.def.Events, func(e eventRule) bool { return e.Means == meansFinished })
	switch {
	case errors.Is(err, proc.ErrNotStarted):
		return verdict{Unavailable, err.Error()}
	case r.aborted == overBudget && r.finished && r.failure.outcome == "":
		return verdict{Finished, r.warning} // the cost came with the last event: nothing was cut short
	case r.aborted.outcome != "":
		return r.aborted
	case err != nil && errors.Is(err, stopped):
		return verdict{Stopped, stopped.Error()}
	case err != nil:
		return verdict{Failed, err.Error()}
	case code == 0 && saysFinished && r.failure.outcome == "":
		return verdict{Finished, r.warning}
	case r.failure.outcome != "" && r.failure.outcome != Failed:
		return r.failure
	case r.trouble.blamesProvider(), r.trouble.outcome == tooLong:
		return r.trouble
	case r.failure.outcome != "":
		return r.failure
	}
	detail := fmt.Sprintf("exit status %d", code)
	if code == 0 {
		detail = r.def.Name + " exited without finishing its turn"
	}
	if cause := cmp.Or(r.trouble.detail, r.out.lastError, r.warning, r.out.lastPlain()); cause != "" {
		detail += ": " + cause
	}
	return verdict{Failed, detail}
}
