package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bloom/action/internal/command/shell"
)

type tryCmd struct {
	Args  []string `arg:"" optional:"" passthrough:"partial" name:"id" help:"The task, or else the plan's branch. After --, the command to run in place of your shell."`
	Trust bool     `help:"Run the plan's setup, even if it is neither in your checkout nor on the default branch."`
}

func (*tryCmd) Help() string {
	return "The copy gets the plan's copy and setup, and is confined as verify is. $BLOOM_PORT and the nine ports after it are its own, and your browser can reach them.\n\n" +
		example("bloom try", "bloom try login -- npm start")
}

func (c *tryCmd) Run(ctx context.Context, a *app) error {
	request := shell.Request{Trust: c.Trust, Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr}
	ids := c.Args
	if dashes := slices.Index(c.Args, "--"); dashes >= 0 {
		ids, request.Argv = c.Args[:dashes], c.Args[dashes+1:]
	}
	if len(ids) > 1 {
		return usageError{errors.New("put -- before the command, and any flag before the task, as in: bloom try login -- npm start")}
	}
	request.Task = strings.Join(ids, "")
	if err := a.focus(ctx, request.Task); err != nil {
		return err
	}
	code, err := shell.Try(ctx, a.project, request)
	if err == nil && code != 0 {
		return exitCode(code)
	}
	return err
}
