package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"slices"

	"github.com/bloom/action/internal/guard"
	"github.com/bloom/action/internal/sandbox"
	"github.com/bloom/action/internal/sandbox/relay"
	"github.com/bloom/action/internal/system/proc"
)

// enclosure is what stands around a CLI for one turn: the sandbox or the guard, and the relay to its runner.
type enclosure struct {
	// env is the CLI's whole environment, and args are for its command line.
	env, args []string
	watcher   *guard.Watcher
	visit     *sandbox.Visit
	// settings has the CLI's settings files as they were before the turn.
	settings settingsFiles
	undo     []func()
}

// enclose points the turn at its launcher. The caller must close the result, even after an error.
func (d *Definition) enclose(ctx context.Context, turn *Turn, env []string) (*enclosure, error) {
	e, relayed := &enclosure{env: env}, len(turn.MCP) > 0
	if turn.Sandbox != nil { // A sandbox ends with the runner by itself, and has its own copies of the settings.
		visit, err := d.Admit(turn.Sandbox, env, turn.Model, relayed)
		if err != nil {
			return e, err
		}
		e.env, e.args, e.visit = visit.Env, visit.Args, visit
		turn.Launcher, turn.ScratchDir = visit, turn.Sandbox.Home()
		return e, nil
	}
	if d.IsShell() || !relayed && turn.Guard == nil { // A script is the user's own.
		return e, nil
	}
	turn.Tag, e.settings = cmp.Or(turn.Tag, rand.Text()), readSettingsFiles(d.guardNeeds().Settings)
	release, err := proc.EndOnDeath(Bloom(), turn.Tag)
	if err != nil {
		return e, err
	}
	e.undo = append(e.undo, release)
	if relayed { // An agent that is being stopped may still report.
		variable, stop, err := relay.Open(context.WithoutCancel(ctx), relay.Bloom(Bloom(), turn.Dir, env, relay.FromAgent))
		if err != nil {
			return e, err
		}
		e.env, e.undo = append(slices.Clip(env), variable), append(e.undo, stop)
	}
	if turn.Guard == nil {
		return e, nil
	}
	if d.HasOwnSandbox() {
		turn.Launcher = proc.Direct{}
		return e, nil
	}
	g, err := guard.New(d.withNeeds(*turn.Guard, env))
	if err != nil {
		return e, err
	}
	e.watcher, e.undo = g.Watch(turn.Dir), append(e.undo, g.Close)
	turn.Launcher, turn.ScratchDir, turn.Log = g, g.TempDir(), io.MultiWriter(e.watcher, cmp.Or(turn.Log, io.Discard))
	return e, nil
}

func (e *enclosure) report(result *Result) {
	result.ChangedSettings = e.settings.changed()
	if e.watcher != nil {
		result.Refusal = e.watcher.Refusal()
	}
	if e.visit == nil {
		return
	}
	replaced, err := e.visit.Close()
	e.visit = nil
	switch {
	case err != nil:
		result.Outcome, result.Detail, result.FailedToBegin = Unauthorized, err.Error(), false
	case replaced && result.Outcome == Unauthorized: // The next turn gets the new login.
		result.Outcome, result.Detail = RateLimited, "its login was renewed elsewhere during the turn"
	}
}

func (e *enclosure) close() {
	if e.visit != nil {
		_, _ = e.visit.Close() // The CLI has not run, so it has renewed nothing.
	}
	for _, undo := range slices.Backward(e.undo) {
		undo()
	}
}
