package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Error is a git command that failed.
type Error struct {
	Verb     string
	ExitCode int
	Stderr   string
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git %s exited with %d", e.Verb, e.ExitCode)
	}
	return fmt.Sprintf("git %s: %s", e.Verb, e.Stderr)
}

// exitedWith reports whether err is git's own answer with that exit code.
func exitedWith(err error, code int) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.ExitCode == code
}

// bookkeeping keeps the user's hooks, signing key and background jobs out of
// Bloom's own commands, which must never prompt, recurse or linger.
var bookkeeping = []string{
	"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.safecrlf=false",
	"-c", "commit.gpgSign=false", "-c", "log.showSignature=false", "-c", "color.ui=false",
	"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "submodule.recurse=false",
	"-c", "core.ignoreStat=false", "-c", "pull.twohead=ort", // Other values drop changes in silence.
	"-c", "rerere.enabled=false", "-c", "safe.bareRepository=all",
}

// locating are the variables with which git tells a hook about its repository.
var locating = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH",
}

// call is one git command with more than arguments to it.
type call struct {
	args     []string
	stdin    io.Reader
	env      []string
	inherit  *os.File
	terminal bool
}

// Run runs git and returns its output without the final newline.
func (r *Repo) Run(ctx context.Context, args ...string) (string, error) {
	return r.run(ctx, call{args: args})
}

func (r *Repo) run(ctx context.Context, c call) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := r.command(ctx, c)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	out := strings.TrimSuffix(stdout.String(), "\n")
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return out, nil
	case ctx.Err() != nil:
		return out, fmt.Errorf("git %s: %w", c.args[0], context.Cause(ctx))
	case exited:
		return out, &Error{Verb: c.args[0], ExitCode: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	case errors.Is(err, exec.ErrNotFound):
		return out, errors.New("git is not on PATH; install git 2.38 or later")
	}
	return out, fmt.Errorf("git %s: %w", c.args[0], err)
}

func (r *Repo) command(ctx context.Context, c call) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(bookkeeping, c.args)...)
	cmd.Dir, cmd.Stdin = r.Dir(), c.stdin
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(locating, name)
	})
	if r.Top != "" && !exists(r.Top, ".git") {
		cmd.Env = append(cmd.Env, "GIT_DIR="+r.GitDir, "GIT_WORK_TREE="+r.Top)
	}
	cmd.Env = append(cmd.Env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1")
	cmd.Env = append(cmd.Env, c.env...)
	if c.inherit != nil {
		cmd.ExtraFiles = []*os.File{c.inherit}
	}
	cmd.WaitDelay = 2 * time.Second
	if !c.terminal {
		// In a session of its own, git cannot prompt, and a kill aimed at Bloom cannot strand its lock files.
		cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	}
	return cmd
}

// fields splits output that git has separated with NUL bytes.
func fields(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
