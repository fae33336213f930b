package main

import (
	"context"
	"fmt"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer/intake"
)

type doCmd struct {
	Text    []string `arg:"" optional:"" help:"What is to be done. Without it, or with a lone -, standard input is read."`
	PR      bool     `name:"pr" help:"Open a pull request for the work."`
	Verify  []string `sep:"none" placeholder:"CMD" help:"A command that the work must pass too. The job then runs only in this clone. May be repeated."`
	Agent   string   `placeholder:"NAME" help:"Use this agent CLI in this run."`
	Plain   bool     `help:"Print lines, even on a terminal."`
	Verbose bool     `short:"v" help:"Print lines, with the agent's output."`
}

func (*doCmd) Help() string {
	return "The job starts from the default branch and ends on a branch of its own. If there is a plan, the job gets its agent, its gates and a budget of the same size. " +
		"`show`, `diff`, `logs`, `reject` and `ship` take the job's id. The exit codes are those of `run`, so an open pull request gives 3.\n\n" +
		example(`bloom do "Fix the flaky login test" --verify "go test ./auth"`, "bloom do --pr <bug-report.md")
}

func (c *doCmd) Run(ctx context.Context, a *app) error {
	text, err := a.taskText(c.Text)
	if err != nil {
		return err
	}
	options, err := a.runOptions(ctx)
	if err != nil {
		return err
	}
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	if err := c.checkOptions(ctx, a); err != nil {
		return err
	}
	id, resumed, err := intake.Do(ctx, p, intake.Request{Text: text, JobOptions: plan.JobOptions{OpenPR: c.PR, Verify: c.Verify}})
	switch {
	case err != nil:
		return err
	case resumed:
		fmt.Fprintf(a.stderr, "Going on with the job %s\n", id)
	default:
		fmt.Fprintf(a.stderr, "Starting the job %s from %s\n", id, p.Home.DefaultBranch(ctx))
	}
	a.turnTo(ledger.JobFile(id))
	options.File, options.Agent = a.File, c.Agent
	return (&runCmd{Plain: c.Plain, Verbose: c.Verbose}).run(ctx, a, options)
}

// checkOptions refuses an unknown agent, and a file that is not there, before a job is stored without them.
func (c *doCmd) checkOptions(ctx context.Context, a *app) error {
	if a.File != "" && !ledger.IsJobFile(a.File) {
		if _, err := a.project.Validate(ctx); err != nil {
			return err
		}
	}
	agents, err := a.project.Agents()
	if err == nil && c.Agent != "" {
		_, err = agents.Get(c.Agent)
	}
	return err
}
