package worktree

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/guard"
	"github.com/bloom/action/internal/sandbox"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/flock"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/redact"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/job"
)

// teardownLimit is how long teardown may take.
const teardownLimit = 2 * time.Minute

// Shell runs a task's commands in one tree, for one attempt or one verify. What setup starts lives until [Shell.Close].
type Shell struct {
	// Env is the environment of the task's processes, before the secrets that they may not have are taken out.
	Env []string
	// Tag marks the processes, so that another runner can end them.
	Tag string
	Log io.Writer
	// Hooks says whether the user's git hooks run.
	Hooks bool
	// Sandbox and Guard are what the shell's trees are to be made with, and Warn is told of the hosts that the sandbox has refused.
	Sandbox *plan.Sandbox
	Guard   *plan.Guard
	Warn    func(context.Context, ledger.Warning)

	pool     *Pool
	tree     *Tree
	launcher proc.Launcher
	slot     *slot
	dir      string
	teardown []string
	// recordFile is set once there is something to clean up, should the runner die.
	recordFile string
}

// NewShell returns a shell like sh that has a slot, and with it ports, of its own.
func (p *Pool) NewShell(sh Shell) (_ *Shell, err error) {
	if sh.slot, err = takeSlot(); err != nil {
		return nil, err
	}
	sh.pool, sh.Env = p, slices.Concat(sh.Env, sh.slot.variables())
	return &sh, nil
}

// Ports returns the range of ports that the shell has to itself.
func (sh *Shell) Ports() (first, last int) { return sh.slot.port(), sh.slot.port() + portsPerSlot - 1 }

// CommandError is a command of the plan, or a hook, that has exited with an error.
type CommandError struct {
	// Purpose is the command's key in the plan, or the hook's name.
	Purpose, Line string
	Code          int
	// Output is the end of what it printed.
	Output string
	// Refusal is set if that names a path which the guard has refused. The work is then not at fault.
	Refusal *guard.Refusal
}

// Summary names the command and its exit code.
func (e *CommandError) Summary() string {
	if e.Line == "" {
		return fmt.Sprintf("the %s hook exited with %d", e.Purpose, e.Code)
	}
	return fmt.Sprintf("%s failed: `%s` exited with %d", e.Purpose, words.Line(e.Line, 120), e.Code)
}

func (e *CommandError) Error() string {
	if e.Refusal != nil {
		return e.Summary() + ": " + e.Refusal.Error()
	}
	output := strings.TrimSpace(e.Output)
	last := output[strings.LastIndex(output, "\n")+1:]
	// The output's first line is Bloom's own. A hook is never quoted, since a scanner prints the secret that it has found.
	if last == "" || !strings.Contains(output, "\n") || e.Line == "" {
		return e.Summary()
	}
	return e.Summary() + ": " + last
}

// Unwrap returns the [*job.Ending] of a command that the guard has refused. Whatever the command was for, only a person can allow the path.
func (e *CommandError) Unwrap() error {
	if e.Refusal == nil {
		return nil
	}
	return job.Block("%v", e)
}

// Run runs commands in turn, and stops at the first that fails. purpose is their key in the plan.
func (sh *Shell) Run(ctx context.Context, purpose string, commands []string) error {
	for _, line := range commands {
		err := sh.logged(CommandError{Purpose: purpose, Line: line}, func(output io.Writer) (int, error) {
			return sh.launcher.Run(ctx, sh.spec(output, "sh", "-e", "-c", line))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (sh *Shell) spec(output io.Writer, argv ...string) proc.Spec {
	return proc.Spec{Argv: argv, Dir: sh.dir, Env: agent.Environ(sh.Env, nil), Stdout: output, Stderr: output, Tag: sh.Tag}
}

// logged runs a command whose output goes to the log, with secrets masked, and turns a bad exit code into an error.
func (sh *Shell) logged(command CommandError, run func(output io.Writer) (int, error)) error {
	var tail job.Tail
	masked := redact.FromEnv(sh.Env).Writer(io.MultiWriter(sh.Log, &tail))
	fmt.Fprintf(masked, "[bloom] %s: %s\n", command.Purpose, cmp.Or(command.Line, "running the hook"))
	code, err := run(masked)
	masked.Close()
	if err != nil || code == 0 {
		return err
	}
	command.Code, command.Output = code, tail.String()
	if sh.tree != nil {
		command.Refusal = sh.tree.Confinement.refusalIn(command.Output)
	}
	return &command
}

func servicesTag(tag string) string { return tag + " services" }

// setUp runs setup, and reports whether it has left services running.
func (sh *Shell) setUp(ctx context.Context, commands []string) (services bool, err error) {
	for _, line := range commands {
		err := sh.logged(CommandError{Purpose: "setup", Line: line}, func(output io.Writer) (int, error) { return sh.runLingering(ctx, line, output) })
		if err != nil {
			return false, err
		}
	}
	return proc.AnyTagged(servicesTag(sh.Tag))
}

// runLingering runs a line whose background processes may stay. They write to a file, since a closed pipe would kill them.
func (sh *Shell) runLingering(ctx context.Context, line string, output io.Writer) (int, error) {
	dir := ""
	if sh.tree.State.Guard != nil { // Writing to /dev/stderr opens the file again, which the guard must allow.
		dir = sh.tree.GitDir
	}
	file, err := os.CreateTemp(dir, "bloom-setup")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	reader, err := os.Open(file.Name())
	if err = errors.Join(err, os.Remove(file.Name())); err != nil {
		return 0, err
	}
	defer reader.Close()
	forward := func(context.Context) { _, _ = io.Copy(output, reader) } // A lost line of the log stops nothing.
	defer forward(ctx)
	defer job.Every(ctx, 200*time.Millisecond, forward)()

	spec := sh.spec(file, "sh", "-e", "-c", line)
	spec.Tag, spec.Linger = servicesTag(sh.Tag), true
	return sh.launcher.Run(ctx, spec)
}

// record is what another runner needs to clean up after a shell.
type record struct {
	Runner    gitstate.Runner `json:"runner"`
	Dir       string          `json:"dir"`
	Tag       string          `json:"tag"`
	Teardown  []string        `json:"teardown,omitempty"`
	Variables []string        `json:"variables"`
	// Sandbox or Guard, if set, confines teardown.
	Sandbox *sandbox.Policy `json:"sandbox,omitempty"`
	Guard   *guard.Policy   `json:"guard,omitempty"`
}

// register points the shell at a tree, and records what there will be to clean up there.
func (sh *Shell) register(ctx context.Context, t *Tree, runsSetup bool) error {
	sh.tree, sh.dir, sh.launcher = t, t.Top, t.Confinement
	if !runsSetup && len(sh.teardown) == 0 {
		return nil
	}
	r := record{Runner: sh.pool.runner, Dir: t.Top, Tag: sh.Tag, Teardown: sh.teardown}
	if t.State.Sandboxed() {
		policy, err := t.Confinement.sandboxPolicy(ctx)
		if err != nil {
			return err
		}
		r.Sandbox = &policy
	} else if t.State.Guard != nil {
		r.Guard = new(t.Confinement.guardPolicy(forCommands))
	}
	for _, variable := range sh.Env {
		if name, _, _ := strings.Cut(variable, "="); slices.Contains([]string{"BLOOM_TASK", "BLOOM_PLAN", "BLOOM_DIR", "BLOOM_PORT", "BLOOM_SLOT"}, name) {
			r.Variables = append(r.Variables, variable)
		}
	}
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	sh.recordFile = filepath.Join(sh.pool.servicesDir, slug.Of(sh.Tag)+".json")
	return textfile.Replace(sh.recordFile, content, 0o644)
}

// Close runs teardown, even if ctx has ended, and then ends whatever setup has left running.
func (sh *Shell) Close(ctx context.Context) error {
	if sh.slot != nil {
		defer sh.slot.release()
	}
	defer sh.stopSandbox(context.WithoutCancel(ctx))
	if sh.recordFile == "" {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), teardownLimit, fmt.Errorf("teardown timed out after %v", teardownLimit))
	defer cancel()
	var errs []error
	for _, line := range sh.teardown { // Every command runs, even if an earlier one fails.
		if exists(sh.dir) {
			errs = append(errs, sh.Run(ctx, "teardown", []string{line}))
		}
	}
	return errors.Join(append(errs, proc.EndTagged(servicesTag(sh.Tag)), os.RemoveAll(sh.recordFile))...)
}

func (sh *Shell) stopSandbox(ctx context.Context) {
	if sh.tree == nil {
		return
	}
	sh.tree.Confinement.closeGuards()
	if warning, found := sh.tree.Confinement.Refusals(); found && sh.Warn != nil {
		fmt.Fprintf(sh.Log, "[bloom] %s\n", warning.Text)
		sh.Warn(ctx, warning)
	}
}

// CleanUpAfterDead runs the teardown of the runners in this clone that have died, and ends their services.
func (p *Pool) CleanUpAfterDead(ctx context.Context) error {
	entries, _ := os.ReadDir(p.servicesDir) // Without the folder there is nothing to do.
	if len(entries) == 0 {
		return nil
	}
	turn, err := flock.Acquire(ctx, p.servicesDir+".flock")
	if err != nil {
		return err
	}
	defer turn.Release()
	var errs []error
	for _, entry := range entries {
		var r record
		file := filepath.Join(p.servicesDir, entry.Name())
		content, err := os.ReadFile(file)
		if err != nil || json.Unmarshal(content, &r) != nil || !(proc.ID{Host: r.Runner.Host, PID: r.Runner.PID, Started: r.Runner.Started}).Dead() {
			continue // The record's runner has removed it, is writing it, or is still at work.
		}
		sh := Shell{Env: append(os.Environ(), r.Variables...), Tag: r.Tag, Log: io.Discard, pool: p, launcher: p.launcher, dir: r.Dir, teardown: r.Teardown, recordFile: file}
		box := &lazyBox{pool: p, policy: func(context.Context) (sandbox.Policy, error) { return *r.Sandbox, nil }}
		if r.Sandbox != nil {
			r.Sandbox.Bloom, sh.launcher = agent.Bloom(), box // The dead runner's binary may be gone.
		}
		if r.Guard != nil {
			guarded, err := guard.New(*r.Guard)
			if err != nil {
				return err
			}
			defer guarded.Close()
			// The guard would keep teardown from signalling what another runner has started.
			sh.launcher, errs = guarded, append(errs, proc.EndTagged(servicesTag(r.Tag)))
		}
		errs = append(errs, proc.EndTagged(r.Tag), sh.Close(ctx))
		box.stop()
	}
	return errors.Join(errs...)
}
