package main

import (
	"context"

	"github.com/bloom/action/internal/command/shell"
)

type sandboxCmd struct {
	Task    string   `placeholder:"ID" help:"Use this task's sandbox, with its work."`
	Agent   string   `placeholder:"NAME" help:"Also give it this agent's settings, and the way to its model."`
	Command []string `arg:"" optional:"" help:"The command to run, after --. By default, your shell."`
}

func (*sandboxCmd) Help() string {
	return "It starts in a copy of your last commit, which is thrown away afterwards. When it ends, Bloom names the hosts that were refused.\n\n" +
		example("bloom sandbox", "bloom sandbox -- npm ci", "bloom sandbox --task login -- git status")
}

func (c *sandboxCmd) Run(ctx context.Context, a *app) error {
	_, err := a.open(ctx)
	if err == nil && c.Task != "" {
		err = a.focus(ctx, c.Task)
	}
	if err != nil {
		return err
	}
	code, err := shell.Run(ctx, a.project, shell.Request{Task: c.Task, Agent: c.Agent, Argv: c.Command, Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr})
	if err == nil && code != 0 {
		return exitCode(code)
	}
	return err
}
