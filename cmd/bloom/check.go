package main

import (
	"context"
	"fmt"
	"io"

	"github.com/bloom/action/internal/command/check"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/text/words"
)

type checkCmd struct {
	Revision string `arg:"" optional:"" name:"rev" help:"The branch or commit. By default, HEAD."`
	Base     string `placeholder:"REV" help:"What it is to be merged into, which also gives the settings. By default, the default branch."`
	Review   string `placeholder:"AGENT" help:"Have this agent review it too. Its approval counts as agreement to changed tests."`
	Verbose  bool   `short:"v" help:"Show the output of the commands as they run."`
}

func (*checkCmd) Help() string {
	return "It looks for secrets and protected files, and runs verify, the old tests on the new code, and the new tests on the old code. " +
		"It needs no plan and no model, and changes nothing. It exits with 1 if a gate fails, and with 3 if changed tests need someone's agreement.\n\n" +
		example("bloom check", "bloom check fix-login --base release", "bloom check --review codex")
}

func (c *checkCmd) Run(ctx context.Context, a *app) error {
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	options := check.Options{Revision: c.Revision, Base: c.Base, Reviewer: c.Review, Log: io.Discard, Progress: a.progress}
	if c.Verbose {
		options.Log = inertWriter{a.stderr}
	}
	found, err := check.Run(ctx, p, options)
	if err != nil {
		return err
	}
	if err := report(a, found, "%s", found); err != nil || found.Result == check.Passed || found.Result == check.Unchecked {
		return err
	}
	if found.Result == check.NeedsAgreement {
		return exitCode(exitWaiting)
	}
	return exitCode(exitFailure)
}

// progress says what a command is waiting for.
func (a *app) progress(what string) { fmt.Fprintf(a.stderr, "%s…\n", words.Inert(what)) }

// setUpChecks writes the project's own verify to the configuration of the repository at root, and returns a sentence about that, or "".
func (a *app) setUpChecks(ctx context.Context, root string) string {
	p, err := project.Open(ctx, project.Options{Dir: root, NoSync: true})
	if err != nil {
		return "" // The next command reports what is wrong with the configuration.
	}
	defer p.Close()
	said, err := check.SetUp(ctx, p, a.progress)
	if err != nil {
		a.warn("the project's tests could not be tried: " + err.Error())
		return ""
	}
	return said
}
