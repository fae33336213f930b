package main

import (
	"context"
	"fmt"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer/intake"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/words"
)

type doCmd struct {
	Text    []string `arg:"" optional:"" help:"What is to be done. Without it, or with a lone -, standard input is read."`
	PR      bool     `name:"pr" xor:"pr" help:"Open a pull request for the work."`
	Verify  []string `sep:"none" placeholder:"CMD" help:"A command that the work must pass too, run at the repository's root. The job then runs only in this clone. May be repeated."`
	Agent   string   `placeholder:"NAME" help:"The agent CLI for the job."`
	Model   string   `placeholder:"NAME" help:"Its model."`
	Base    string   `xor:"base" placeholder:"BRANCH" help:"Start from this branch, and ship to it."`
	On      string   `xor:"base,pr" placeholder:"BRANCH" help:"Add the work to this branch, and push it if the remote has it. The agent gets the failed checks and the reviews of its pull request."`
	After   string   `placeholder:"ID" help:"Follow up a finished task or job: the agent is told what that was asked and did."`
	Plain   bool     `help:"Print lines, even on a terminal."`
	Verbose bool     `short:"v" help:"Print lines, with the agent's output."`
}

func (*doCmd) Help() string {
	return "The job starts from the default branch, and ends on a branch of its own. If there is a plan, the job gets its agent, its gates and a budget of the same size. " +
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
	id, resumed, err := intake.Do(ctx, p, intake.Request{
		Text: text, Base: c.Base, After: c.After, JobOptions: plan.JobOptions{OpenPR: c.PR, On: c.On, Verify: c.Verify, Agent: c.Agent, Model: c.Model},
	})
	if err != nil {
		return err
	}
	a.turnTo(ledger.JobFile(id))
	if resumed {
		fmt.Fprintf(a.stderr, "Going on with the job %s\n", id)
	} else if err := c.announce(ctx, a); err != nil {
		return err
	}
	options.File, options.Agent = a.File, c.Agent
	return (&runCmd{Plain: c.Plain, Verbose: c.Verbose}).run(ctx, a, options)
}

// announce says where a new job starts and is verified, since the user's own branch and folder may be others.
func (c *doCmd) announce(ctx context.Context, a *app) error {
	p := a.project
	board, err := p.Board(ctx)
	if err != nil {
		return err
	}
	base, current := p.Home.DefaultFor(ctx, &board.Adoption), p.Home.CurrentBranch()
	line := "Starting the job " + board.Adoption.ID + " from " + base
	if c.Base == "" && c.On == "" && c.After == "" && current != "" && current != base {
		line += ", and not from " + current + "; for that, add --base " + shellquote.Quote(current)
	}
	if len(c.Verify) > 0 && p.Folder() != "." {
		line += "\nIts --verify runs at the repository's root, and not in " + p.Folder()
	}
	_, err = fmt.Fprintln(a.stderr, words.Inert(line))
	return err
}

// checkOptions refuses an unknown agent, and a file that is not there, before a job is stored without them.
func (c *doCmd) checkOptions(ctx context.Context, a *app) error {
	if adopted, _ := a.project.Adoption(); a.File != "" && (adopted == nil || adopted.Job == nil) {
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
