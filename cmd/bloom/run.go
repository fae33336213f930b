package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/ui/console"
	"github.com/bloom/action/orchestrator"
)

type runCmd struct {
	Jobs    int      `short:"j" default:"4" env:"BLOOM_JOBS" placeholder:"N" help:"How many agents run at once (default 4)."`
	Task    []string `xor:"all" sep:"none" placeholder:"ID" help:"Work only on this task or job. May be repeated."`
	All     bool     `xor:"all" help:"Run every plan and job that has something to do, within one --jobs."`
	Agent   string   `placeholder:"NAME" help:"Use this agent CLI for every task, except those that are shell scripts."`
	Watch   bool     `help:"Keep running when there is nothing to do, and go on when there is. Also run jobs, and take /bloom do from issues."`
	DryRun  bool     `help:"Show what would run, and change nothing."`
	Trust   bool     `help:"Also run tasks that are neither in your checkout nor on the default branch. Read them first."`
	Plain   bool     `help:"Print lines, even on a terminal."`
	Verbose bool     `short:"v" help:"Print lines, with the agents' output."`
}

func (*runCmd) Help() string {
	return "Exits with 0 when all is done, 1 when a task has failed for good, and 3 when the rest waits for a person, " +
		"a review or a budget. Ctrl-C stops the agents, keeps their work, and exits with 130.\n\n" + example("bloom run --jobs 5", "bloom run --all")
}

func (c *runCmd) Validate() error {
	if c.Jobs < 1 {
		return errors.New("--jobs must be at least 1")
	}
	return nil
}

func (c *runCmd) Run(ctx context.Context, a *app) error {
	if c.All && (a.File != "" || c.DryRun) {
		return usageError{errors.New("--all goes with neither -f nor --dry-run; `bloom status` lists what it would run")}
	}
	if err := c.focus(ctx, a); err != nil {
		return err
	}
	options, err := a.runOptions(ctx)
	if err != nil {
		return err
	}
	options.Jobs, options.Tasks, options.Agent, options.Watch, options.Trust = c.Jobs, c.Task, c.Agent, c.Watch, c.Trust
	if c.DryRun {
		return a.preview(ctx, options)
	}
	if c.All {
		return c.runAll(ctx, a, options)
	}
	// A run must not end as a success while the file has tasks that it has not seen. One that watched for jobs alone has no file.
	if err = c.run(ctx, a, options); err == nil && len(c.Task) == 0 {
		if err = adoption.CheckApplied(ctx, a.project); errors.Is(err, project.ErrNoPlan) {
			return nil
		}
	}
	if errors.Is(err, adoption.ErrNewPlan) || errors.Is(err, adoption.ErrUnapplied) {
		fmt.Fprintln(a.stderr, words.Inert(a.project.AimQuoted(ctx, err.Error())))
		return exitCode(exitWaiting)
	}
	return err
}

// focus turns to the plan or job that --task is about. A job is run whole, with what its agent has added.
func (c *runCmd) focus(ctx context.Context, a *app) error {
	a.quiet = true
	p, err := a.open(ctx)
	switch {
	case err != nil || c.All:
		return err
	case len(c.Task) > 0:
		if err := a.focus(ctx, c.Task[0]); err != nil {
			return err
		}
		if job, _ := a.project.Adoption(); job != nil && job.Job != nil && slices.Equal(c.Task, []string{job.ID}) {
			c.Task = nil
		}
		return nil
	case c.Watch: // --watch runs every job in any case, but the full-screen view needs a plan to show.
		_, err := p.Board(ctx)
		c.Plain = c.Plain || errors.Is(err, project.ErrNoPlan)
		return nil
	}
	return a.focus(ctx, "")
}

// runAll ends with the exit code of the plan that has fared worst.
func (c *runCmd) runAll(ctx context.Context, a *app, options orchestrator.Options) error {
	options.OnEvent = a.eventPrinter(console.Console{Verbose: c.Verbose, WithPlan: true})
	reports, err := orchestrator.RunAll(ctx, options)
	if len(reports) == 0 && err == nil {
		fmt.Fprintln(a.stderr, "No plan or job has anything to run")
	}
	var codes []int
	for _, report := range reports {
		err, codes = cmp.Or(err, a.printReport(report)), append(codes, report.ExitCode())
	}
	for _, code := range []int{exitInterrupted, exitFailure, exitWaiting} {
		if err == nil && slices.Contains(codes, code) {
			return exitCode(code)
		}
	}
	return cmp.Or(err, ctx.Err())
}

func (c *runCmd) run(ctx context.Context, a *app, options orchestrator.Options) error {
	if a.fullScreen() && !c.Plain && !c.Verbose {
		return a.finishRun(a.showOnScreen(ctx, &options))
	}
	options.OnEvent = a.eventPrinter(console.Console{Verbose: c.Verbose})
	report, err := movePlan(ctx, (*orchestrator.Plan).Run, options)
	return a.finishRun(report, err)
}

// runOptions points the orchestrator at the plan that the global flags name.
func (a *app) runOptions(ctx context.Context) (orchestrator.Options, error) {
	options := orchestrator.Options{Dir: a.Dir, File: a.File}
	if !a.NoSync {
		return options, nil
	}
	p, err := a.open(ctx)
	if err == nil && p.Store().Shared() {
		err = usageError{fmt.Errorf("claims count only once %s has accepted them, so this cannot be done with --no-sync", p.Home.Remote)}
	}
	return options, err
}

// eventPrinter shows progress: on stderr for people, or with --json on stdout, one event a line.
func (a *app) eventPrinter(style console.Console) func(orchestrator.Event) {
	// A reader that has gone must not kill the run, and leave its agents unmetered.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if a.JSON {
		encoder := json.NewEncoder(a.stdout)
		encoder.SetEscapeHTML(false)
		return func(event orchestrator.Event) { _ = encoder.Encode(event) }
	}
	lines := console.New(a.stderr)
	lines.Verbose, lines.WithPlan = style.Verbose, style.WithPlan
	return lines.Handle
}

// finishRun prints a run's report, and turns it into the exit code.
func (a *app) finishRun(report *orchestrator.Report, err error) error {
	if report == nil {
		return err
	}
	if printErr := a.printReport(report); !errors.Is(printErr, syscall.EPIPE) {
		err = cmp.Or(err, printErr)
	}
	if err != nil || report.ExitCode() == 0 {
		return err
	}
	return exitCode(report.ExitCode())
}

func (a *app) printReport(report *orchestrator.Report) error {
	if !a.JSON {
		return console.Report(a.stdout, report)
	}
	return json.NewEncoder(a.stdout).Encode(struct {
		orchestrator.Event
		Report *orchestrator.Report `json:"report"`
	}{orchestrator.Event{Type: orchestrator.Log, Time: time.Now().UTC(), Plan: report.Plan, Kind: orchestrator.Info, Message: report.Summary()}, report})
}

func (a *app) preview(ctx context.Context, options orchestrator.Options) error {
	options.OnEvent = console.New(a.stderr).Handle
	planned, err := orchestrator.Preview(ctx, options)
	if err != nil {
		return err
	}
	if a.JSON || len(planned) == 0 {
		return report(a, planned, "Nothing to run: every task is done")
	}
	rows := [][]string{{"WAVE", "TASK", "AGENT", "BRANCH", "LANDS ON", ""}}
	for _, task := range planned {
		if task.PullRequest {
			task.Target += " (pull request)"
		}
		rows = append(rows, []string{
			fmt.Sprint(task.Wave), task.ID, cmp.Or(joinSome(" ", task.Agent, task.Model), "-"), joinSome(":", task.Repo, task.Branch), task.Target, task.Obstacle,
		})
	}
	return a.table(rows)
}
