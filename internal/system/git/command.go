package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bloom/action/internal/system/proc"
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

// ExitedWith reports whether err is git's own answer with that exit code.
func ExitedWith(err error, code int) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.ExitCode == code
}

// bookkeeping keeps the user's hooks and background jobs out of
// Bloom's own commands, which must never prompt, recurse or linger.
var bookkeeping = []string{
	"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.safecrlf=false",
	"-c", "log.showSignature=false", "-c", "color.ui=false",
	"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "submodule.recurse=false",
	"-c", "core.ignoreStat=false", "-c", "pull.twohead=ort", // Other values drop changes in silence.
	"-c", "rerere.enabled=false", "-c", "safe.bareRepository=all",
}

// locating are the variables with which git tells a hook about its repository.
var locating = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH",
}

// Call is one git command with more than arguments to it.
type Call struct {
	Args  []string
	Stdin io.Reader
	// Env is added to the environment.
	Env []string
	// Dir is where it runs, if not in the repository's folder.
	Dir string

	inherit  *os.File
	terminal bool
}

// verb returns the git command's name, which may follow options such as "-c key=value".
func (c Call) verb() string {
	args := c.Args
	for args[0] == "-c" {
		args = args[2:]
	}
	return args[0]
}

// Run runs git and returns its output without the final newline.
func (r *Repo) Run(ctx context.Context, args ...string) (string, error) {
	return r.Exec(ctx, Call{Args: args})
}

// Exec is [Repo.Run] for a [Call].
func (r *Repo) Exec(ctx context.Context, c Call) (string, error) {
	var stdout, stderr bytes.Buffer
	began := time.Now()
	code, err := r.launch(ctx, c, &stdout, &stderr)
	slog.Debug("git", "args", c.Args, "dir", r.Dir(), "exit", code, "took", time.Since(began))
	out := strings.TrimSuffix(stdout.String(), "\n")
	switch {
	case err == nil && code == 0:
		return out, nil
	case ctx.Err() != nil:
		return out, fmt.Errorf("git %s: %w", c.verb(), context.Cause(ctx))
	case err == nil:
		return out, &Error{Verb: c.verb(), ExitCode: code, Stderr: strings.TrimSpace(stderr.String())}
	case errors.Is(err, exec.ErrNotFound):
		return out, errors.New("git is not on PATH; install git 2.38 or later")
	}
	return out, fmt.Errorf("git %s: %w", c.verb(), err)
}

func (r *Repo) launch(ctx context.Context, c Call, stdout, stderr io.Writer) (exitCode int, err error) {
	cmd := r.command(ctx, c)
	if r.launcher != nil {
		return r.launcher.Run(ctx, proc.Spec{Argv: cmd.Args, Dir: cmd.Dir, Env: cmd.Env, Stdin: c.Stdin, Stdout: stdout, Stderr: stderr})
	}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	err = cmd.Run()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		return exit.ExitCode(), nil
	}
	if errors.Is(err, exec.ErrWaitDelay) { // Git has succeeded, and left a child such as a credential cache.
		return 0, nil
	}
	return 0, err
}

func (r *Repo) command(ctx context.Context, c Call) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(bookkeeping, c.Args)...)
	cmd.Dir, cmd.Stdin = cmp.Or(c.Dir, r.Dir()), c.Stdin
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(locating, name)
	})
	if r.Top != "" && (r.launcher != nil || !exists(r.Top, ".git")) {
		cmd.Env = append(cmd.Env, "GIT_DIR="+r.GitDir, "GIT_WORK_TREE="+r.Top)
	}
	cmd.Env = append(cmd.Env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1")
	cmd.Env = append(cmd.Env, c.Env...)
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

// Fields splits output that git has separated with NUL bytes.
func Fields(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
