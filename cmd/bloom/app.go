package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/sandbox/relay"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/text/words"
)

type globals struct {
	File    string      `short:"f" placeholder:"FILE" help:"The plan's file or id, or a job's id. By default, the nearest tasks.yaml."`
	Dir     string      `short:"C" name:"directory" placeholder:"DIR" help:"Act as if started in this folder."`
	JSON    bool        `help:"Print JSON."`
	NoSync  bool        `env:"BLOOM_NO_SYNC" help:"Do not contact the remote."`
	NoCache bool        `env:"BLOOM_NO_CACHE" help:"Run verify also on files that have passed it before."`
	Debug   bool        `help:"Log Bloom's decisions and git commands to stderr."`
	Version versionFlag `help:"Print the version."`
}

// app is what every command is handed. Results go to stdout, and the rest to stderr.
type app struct {
	globals
	stdin          *os.File
	stdout, stderr io.Writer

	// forAgent says that an agent has started this process, which must go through runner. relayed says that a runner has, on an agent's behalf.
	forAgent, relayed bool
	runner            relay.Address

	project *project.Project
	// quiet leaves the project's warnings to a run, which opens it again.
	quiet bool
}

// open returns the project that the global flags point to.
func (a *app) open(ctx context.Context) (_ *project.Project, err error) {
	if a.relayed { // The attempt says which plan it is.
		a.Dir, a.File = "", ""
	}
	if a.project == nil {
		a.project, err = project.Open(ctx, project.Options{
			Dir: a.Dir, File: a.File, NoSync: a.NoSync, Attended: a.interactive(), Warn: func(message string) {
				if a.project != nil {
					message = a.project.AimQuoted(ctx, message)
				}
				if !a.quiet {
					a.warn(message)
				}
			},
		})
	}
	return a.project, err
}

func (a *app) close() {
	if a.project != nil {
		a.project.Close()
	}
}

// focus turns the command to the plan that has a task, or with no task to the nearest. A plan that -f names, or an agent's own, is never left.
func (a *app) focus(ctx context.Context, task string) error {
	p, err := a.open(ctx)
	if err != nil || a.File != "" || p.Attempt.Attempt != "" {
		return err
	}
	found, err := exchange.Find(ctx, p, task)
	if err == nil && found != p {
		a.turnTo(found.KnownFile())
	}
	return err
}

// turnTo makes the rest of the command act as if -f had named a plan's file, which is given from the repository's root.
func (a *app) turnTo(file string) { a.File, a.project = a.project.Path(file), a.project.Plan(file) }

// board returns the plan as it stands, for a command that only reads.
func (a *app) board(ctx context.Context) (*ledger.Board, error) { return a.boardFor(ctx, "") }

// boardFor is [app.board] for a command about one task.
func (a *app) boardFor(ctx context.Context, task string) (*ledger.Board, error) {
	if err := a.focus(ctx, task); err != nil {
		return nil, err
	}
	return exchange.Board(ctx, a.project)
}

// hint returns a command on the open plan as the user has to type it.
func (a *app) hint(ctx context.Context, command string) string { return a.project.Aim(ctx, command) }

// task returns a task, for a command that changes it.
func (a *app) task(ctx context.Context, id string) (*steer.Task, error) {
	p, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	go p.Home.Identity() // The change will need it, and git can find it while the plan is being read.
	if err := a.focus(ctx, id); err != nil {
		return nil, err
	}
	return steer.Find(ctx, a.project, id)
}

// interactive reports whether a person is there to answer a prompt.
func (a *app) interactive() bool {
	return inForeground(a.stdin) && isTerminal(a.stderr) && os.Getenv("CI") == ""
}

// inForeground reports whether this process may read from a terminal. The shell suspends a background job that tries.
func inForeground(terminal *os.File) bool {
	if !term.IsTerminal(int(terminal.Fd())) {
		return false
	}
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err != nil || group == unix.Getpgrp() // Only the controlling terminal has jobs, and only it answers.
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (a *app) warn(message string) { fmt.Fprintf(a.stderr, "warning: %s\n", words.Inert(message)) }

// printf writes a result, with any control characters in it made harmless.
func (a *app) printf(format string, args ...any) error {
	_, err := io.WriteString(a.stdout, words.Inert(fmt.Sprintf(format, args...)))
	return err
}

// report prints value if JSON was asked for, and otherwise the line.
func report[T any](a *app, value T, format string, args ...any) error {
	if a.JSON {
		return printJSON(a, value)
	}
	return a.printf(format+"\n", args...)
}

func printJSON[T any](a *app, value T) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// printJSONList is [printJSON] for a list that may be long: it holds one item's text at a time.
func printJSONList[T any](a *app, length int, itemAt func(int) (T, error)) error {
	if length == 0 {
		return printJSON(a, []T{})
	}
	out := bufio.NewWriter(a.stdout)
	var item bytes.Buffer
	encoder := json.NewEncoder(&item)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("  ", "  ")
	separator := "["
	for i := range length {
		item.Reset()
		value, err := itemAt(i)
		if err != nil {
			return err
		}
		if err := encoder.Encode(&value); err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n  %s", separator, bytes.TrimSpace(item.Bytes()))
		separator = ","
	}
	fmt.Fprint(out, "\n]\n")
	return out.Flush()
}

// table prints rows in aligned columns, each cell on one line.
func (a *app) table(rows [][]string) error {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = words.Line(cell, 200)
		}
		fmt.Fprintln(aligned, strings.Join(row, "\t"))
	}
	if err := aligned.Flush(); err != nil {
		return err
	}
	var trimmed strings.Builder
	for line := range strings.Lines(text.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	_, err := io.WriteString(a.stdout, trimmed.String())
	return err
}

// text joins a command's words, or reads standard input for a lone "-".
func (a *app) text(args []string) (string, error) {
	if len(args) == 1 && args[0] == "-" {
		data, err := io.ReadAll(io.LimitReader(a.stdin, 64*ledger.MaxText))
		return strings.TrimRight(string(data), "\n"), err
	}
	return strings.Join(args, " "), nil
}
