// Package proc runs commands so that nothing they start outlives them, and
// tells whether a process recorded earlier is gone.
package proc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Spec describes a command to run.
type Spec struct {
	Argv []string
	Dir  string
	// Env is the whole environment; nil means this process's.
	// Its PATH is the one searched for Argv[0].
	Env   []string
	Stdin io.Reader
	// Stdout and Stderr may be the same writer, which then sees one ordered stream.
	Stdout, Stderr io.Writer
	// Tag marks the tree for EndTagged. No two live trees may share one.
	Tag string
	// Interrupt gives the command SIGINT and a moment to act on it, before its tree is ended.
	Interrupt bool
	// Linger leaves running what the command has started in the background, until [EndTagged].
	// Stdout and Stderr must then be files, since nothing is left to read a pipe.
	Linger bool
	// Terminal says that Stdin is a terminal which no session has yet, and makes it the command's.
	Terminal bool
	// Start, if set, starts the command in place of [exec.Cmd.Start].
	Start func(*exec.Cmd) error
	// Started, if set, is called once the command is running.
	Started func(pid int)
}

// ErrNotStarted wraps the cause of a command that never ran.
var ErrNotStarted = errors.New("cannot start")

// Run runs a command in a session of its own, without a terminal, and returns
// when it and everything it started have ended. Whatever is left when the
// command exits, or when ctx ends, gets SIGTERM and then SIGKILL.
//
// A non-zero exit is not an error; death by signal N is exit code 128+N.
// If ctx ended the command, the error is context.Cause(ctx).
func Run(ctx context.Context, spec Spec) (exitCode int, err error) {
	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	if spec.Tag == "" {
		spec.Tag = rand.Text()
	}
	cmd, err := command(spec)
	if err != nil {
		return -1, err
	}
	var pipes streams
	defer pipes.finish()
	if err := pipes.attach(cmd, spec); err != nil {
		return -1, fmt.Errorf("%w %s: %w", ErrNotStarted, spec.Argv[0], err)
	}
	began := time.Now()
	if spec.Start == nil {
		spec.Start = (*exec.Cmd).Start
	}
	err = spec.Start(cmd)
	pipes.closeChildEnds()
	if err != nil {
		return -1, fmt.Errorf("%w %s: %w", ErrNotStarted, spec.Argv[0], err)
	}
	family := newTree(spec.Tag)
	family.leader, family.began = cmd.Process.Pid, began
	if spec.Started != nil {
		spec.Started(cmd.Process.Pid)
	}

	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // its verdict is in ProcessState
		close(exited)
	}()
	cancelled := family.watch(ctx, exited)
	if spec.Linger && !cancelled {
		if onMacOS {
			_, _ = family.living() // Listing the processes records those that linger. EndTagged reports a table that cannot be read.
		}
		return exitCodeOf(cmd.ProcessState), nil
	}
	if cancelled && spec.Interrupt {
		family.interrupt(cmd.Process, exited)
	}
	if err := family.end(); err != nil {
		_ = cmd.Process.Kill()
		return -1, err
	}
	<-exited
	if cancelled {
		return exitCodeOf(cmd.ProcessState), context.Cause(ctx)
	}
	return exitCodeOf(cmd.ProcessState), nil
}

func command(spec Spec) (*exec.Cmd, error) {
	if len(spec.Argv) == 0 {
		return nil, fmt.Errorf("%w an empty command", ErrNotStarted)
	}
	env := spec.Env
	if env == nil {
		env = os.Environ()
	}
	path, err := LookPath(spec.Argv[0], env)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrNotStarted, spec.Argv[0], err)
	}
	env = append(slices.Clip(env), marker(spec.Tag))
	if spec.Dir != "" {
		// Some programs believe PWD over their real directory.
		dir, err := filepath.Abs(spec.Dir)
		if err == nil {
			_, err = os.Stat(dir) // exec would blame the program for a missing directory
		}
		if err != nil {
			return nil, fmt.Errorf("%w %s: %w", ErrNotStarted, spec.Argv[0], err)
		}
		env = append(env, "PWD="+dir)
	}
	return &exec.Cmd{
		Path: path, Args: spec.Argv, Dir: spec.Dir, Env: env,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Setctty: spec.Terminal},
	}, nil
}

// LookPath finds a program on the PATH in env. A name with a slash is returned
// as it is. Relative PATH entries are skipped, so that a file in a worktree
// cannot stand in for a program.
func LookPath(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	search := os.Getenv("PATH")
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = value
		}
	}
	for _, dir := range filepath.SplitList(search) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", exec.ErrNotFound
}

func exitCodeOf(state *os.ProcessState) int {
	if state == nil {
		return -1
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
