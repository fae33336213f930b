package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/bloom/action/internal/command/workspace"
)

type setupCmd struct {
	NoHooks bool `help:"Do not install git hooks."`
}

func (*setupCmd) Help() string {
	return "It installs the hooks, clones the repositories that bloom.config.yaml lists, and fetches the state.\n\n" + example("bloom setup")
}

func (c *setupCmd) Run(ctx context.Context, a *app) error {
	repos, err := a.repos(ctx)
	if err != nil {
		return err
	}
	done, err := workspace.Setup(ctx, repos.Workspace, !c.NoHooks)
	lines, failure := syncLines(done.Repos)
	a.warnOfStranded(done.HooksStatus)
	if done.HooksAdded {
		lines = append(lines, "Installed git hooks")
	}
	if done.Remote != "" {
		lines = append(lines, "Fetched the state from "+done.Remote)
	}
	if err == nil && failure == nil {
		lines = append(lines, "This clone is set up")
	}
	return cmp.Or(report(a, done, "%s", strings.Join(lines, "\n")), err, failure)
}
