package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer/intake"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/ui/console"
	"github.com/bloom/action/orchestrator"
)

type runCmd struct {
	Jobs    int      `short:"j" default:"4" env:"BLOOM_JOBS" placeholder:"N" help:"How many agents run at once (default 4)."`
	Task    []string `sep:"none" placeholder:"ID" help:"Work only on this task or job. May be repeated."`
	Agent   string   `placeholder:"NAME" help:"Use this agent CLI for every task, except those that are shell scripts."`
	Watch   bool     `help:"Keep running when there is nothing to do, and go on when there is. Also run jobs, and take /bloom do from issues."`
	DryRun  bool     `help:"Show what would run, and change nothing."`
	Trust   bool     `help:"Also run tasks that are neither in your checkout nor on the default branch. Read them first."`
	Plain   bool     `help:"Print lines, even on a terminal."`
	Verbose bool     `short:"v" help:"Print lines, with the agents' output."`
}

func (*runCmd) Help() string {
	return "Exits with 0 when all is done, 1 when a task has failed for good, and 3 when the rest waits for a person, " +
		"a review or a budget. Ctrl-C stops the agents, keeps their work, and exits with 130.\n\n" + example("bloom run --jobs 5")
}

func (c *runCmd) Validate() error {
	if c.Jobs < 1 {
		return errors.New("--jobs must be at least 1")
	}
	return nil
}

func (c *runCmd) Run(ctx context.Context, a *app) error {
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
	err = a.offerToApply(ctx)
	if err == nil {
		err = c.run(ctx, a, options)
	}
	if err == nil && len(c.Task) == 0 {
		err = a.checkApplied(ctx)
	}
	if errors.Is(err, adoption.ErrNewPlan) || errors.Is(err, adoption.ErrUnapplied) {
		fmt.Fprintln(a.stderr, words.Inert(err.Error()))
		return exitCode(exitWaiting)
	}
	return err
}

// focus turns to a job if --task names one, or if there is no plan. A job is run whole, with what its agent has added.
func (c *runCmd) focus(ctx context.Context, a *app) error {
	id := ""
	if len(c.Task) > 0 {
		id = c.Task[0]
	}
	// The run says what is wrong with the configuration or the remote, so this looks without a word.
	p, err := project.Open(ctx, project.Options{Dir: a.Dir, File: a.File, NoSync: a.NoSync})
	if err != nil {
		return err
	}
	defer p.Close()
	if c.Watch && id == "" { // It runs every job in any case, but the full-screen view needs a plan to show.
		_, err := p.Board(ctx)
		c.Plain = c.Plain || errors.Is(err, project.ErrNoPlan)
		return nil
	}
	if a.File == "" {
		if a.File, err = intake.FindJob(ctx, p, id); err != nil {
			return err
		}
	}
	if len(c.Task) == 1 && a.File == ledger.JobFile(id) {
		c.Task = nil
	}
	return nil
}

// checkApplied keeps a run from ending as a success while the file has tasks that it has not seen.
func (a *app) checkApplied(ctx context.Context) error {
	p, err := project.Open(ctx, project.Options{Dir: a.Dir, File: a.File})
	if err != nil {
		return err
	}
	defer p.Close()
	if err := adoption.CheckApplied(ctx, p); !errors.Is(err, project.ErrNoPlan) { // A runner may have watched for jobs alone.
		return err
	}
	return nil
}

func (c *runCmd) run(ctx context.Context, a *app, options orchestrator.Options) error {
	if a.fullScreen() && !c.Plain && !c.Verbose {
		return a.finishRun(a.showOnScreen(ctx, &options))
	}
	options.OnEvent = a.eventPrinter(c.Verbose)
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

// offerToApply asks about edits that a shared plan would otherwise run without.
func (a *app) offerToApply(ctx context.Context) error {
	if !a.interactive() {
		return nil
	}
	p, err := project.Open(ctx, project.Options{Dir: a.Dir, File: a.File, Attended: true})
	if err != nil || !p.Store().Shared() {
		return err
	}
	defer p.Close()
	board, err := exchange.Board(ctx, p)
	if errors.Is(err, project.ErrNoPlan) { // The run knows whether it needs one.
		return nil
	}
	if err != nil || adoption.Compare(ctx, p.Workspace, board) != adoption.Unapplied {
		return err
	}
	fmt.Fprintf(a.stderr, "%s has edits that are not applied. Apply them, for every runner? [y/N] ", board.Adoption.File)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case line := <-answer:
		if line == "y" || line == "yes" {
			_, err = adoption.Apply(ctx, p, adoption.InPassing)
		}
	}
	return err
}

// eventPrinter shows progress: on stderr for people, or with --json on stdout, one event a line.
func (a *app) eventPrinter(verbose bool) func(orchestrator.Event) {
	// A reader that has gone must not kill the run, and leave its agents unmetered.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if a.JSON {
		encoder := json.NewEncoder(a.stdout)
		encoder.SetEscapeHTML(false)
		return func(event orchestrator.Event) { _ = encoder.Encode(event) }
	}
	lines := console.New(a.stderr)
	lines.Verbose = verbose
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
