// Command bloom runs coding agents over a graph of tasks, and keeps all state on git refs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/bloom/action/internal/sandbox"
	"github.com/bloom/action/internal/sandbox/relay"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/gate"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitWaiting     = 3
	exitInterrupted = 130
)

// exitCode ends a command that has already said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// usageError is a mistake in the command line that kong cannot see.
type usageError struct{ error }

func main() {
	inSandbox := sandbox.Inside()
	if inSandbox {
		if code, isHelper := sandbox.RunHelper(os.Args[1:]); isHelper {
			os.Exit(code)
		}
	}
	if len(os.Args) == 3 && os.Args[1] == proc.EndArgument {
		os.Exit((&app{stderr: os.Stderr}).conclude(proc.EndTagged(os.Args[2])))
	}
	if os.Getpid() == 1 {
		code, err := proc.RunAsInit()
		if err == nil {
			err = exitCode(code)
		}
		os.Exit((&app{stderr: os.Stderr}).conclude(err))
	}
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // Listening for it would undo nohup.
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	if a.runner, a.forAgent = relay.Find(); inSandbox {
		a.runner, a.forAgent = relay.InSandbox, true
	}
	err := a.execute(ctx, os.Args[1:])
	if _, said := errors.AsType[exitCode](err); err != nil && !said && ctx.Err() != nil {
		err = a.interrupted(ctx, err)
	}
	stop()
	os.Exit(a.conclude(err))
}

func (a *app) execute(ctx context.Context, args []string) error {
	defer a.close()
	offered := commands()
	switch {
	case slices.Equal(args, []string{"help", "all"}):
		args = []string{"--help"}
	case len(args) == 0 || args[0] == "help":
		args = append(args[min(1, len(args)):], "--help")
		fallthrough
	default:
		offered = commandsFor(args)
	}
	parser, err := a.parser(offered)
	if err != nil {
		return err
	}
	parsed, err := parser.Parse(markText(args))
	if err != nil {
		return err
	}
	if a.forAgent {
		if !a.runsInside(parsed) {
			return a.relayOut(ctx, args, parsed)
		}
		_ = os.Unsetenv("BLOOM_DIR") // The user's checkout is out of reach.
	}
	if os.Getenv(relay.CallerVariable) != "" {
		if err := a.relayIn(parsed); err != nil {
			return err
		}
	}
	if task := os.Getenv("BLOOM_TASK"); os.Getenv("BLOOM_ATTEMPT") != "" && requiresPerson(parsed) {
		return fmt.Errorf("`%s` is for people; the script of %s reports with done, step done, block, note and ask", parsed.Selected().FullPath(), task)
	}
	if a.NoCache {
		_ = os.Setenv(gate.NoCacheVariable, "1") // Setenv fails only for an invalid name.
	}
	if a.Debug {
		a.logDebug(parsed.Command())
	}
	parsed.BindTo(ctx, (*context.Context)(nil))
	if err = parsed.Run(a); err != nil && a.project != nil {
		return aimedError{err, a.project.AimQuoted(ctx, err.Error())}
	}
	return err
}

// aimedError is an error whose commands can be pasted where the user stands.
type aimedError struct {
	error
	text string
}

func (e aimedError) Error() string { return e.text }
func (e aimedError) Unwrap() error { return e.error }

// interrupted ends a command that a signal has cut short. Only an error of another cause is worth showing.
func (a *app) interrupted(ctx context.Context, err error) error {
	if !errors.Is(err, context.Canceled) && !errors.Is(err, context.Cause(ctx)) {
		a.warn(err.Error())
	}
	fmt.Fprintln(a.stderr, "Interrupted")
	return exitCode(exitInterrupted)
}

// conclude is the one place where an error becomes a message and an exit code.
func (a *app) conclude(err error) int {
	if code, said := errors.AsType[exitCode](err); said || err == nil {
		return int(code)
	}
	fmt.Fprintf(a.stderr, "Error: %s\n", words.Inert(err.Error()))
	if mistake, ok := errors.AsType[*kong.ParseError](err); ok {
		command := "bloom"
		if mistake.Context != nil && mistake.Context.Selected() != nil {
			command = mistake.Context.Selected().FullPath()
		}
		if strings.HasPrefix(mistake.Error(), "unknown flag") {
			fmt.Fprintln(a.stderr, "An id or a text that starts with a dash goes after `--`.")
		}
		fmt.Fprintf(a.stderr, "Run `%s --help` for usage.\n", command)
		return exitUsage
	}
	if errors.As(err, &usageError{}) {
		return exitUsage
	}
	if _, waits := errors.AsType[*steer.WaitingError](err); waits {
		return exitWaiting
	}
	return exitFailure
}
