package main

import (
	"cmp"
	"context"

	"github.com/bloom/action/hooks"
	"github.com/bloom/action/internal/project"
)

type hooksCmd struct {
	Install   hooksInstallCmd   `cmd:"" help:"Install the hooks, beside any that are there."`
	Uninstall hooksUninstallCmd `cmd:"" help:"Remove the hooks, and put back what was there."`
	Status    hooksStatusCmd    `cmd:"" help:"Show which hooks git will run."`
	Advance   hooksAdvanceCmd   `cmd:"" hidden:"" help:"Advance the plan, as a hook does."`
}

func (*hooksCmd) Help() string { return example("bloom hooks install") }

type hooksInstallCmd struct {
	RunAgents bool `help:"Let hooks start agents in this clone."`
}

func (*hooksInstallCmd) Help() string { return example("bloom hooks install --run-agents") }

func (c *hooksInstallCmd) Run(ctx context.Context, a *app) error {
	status, err := hooks.Install(ctx, cmp.Or(a.Dir, "."), hooks.Options{Executable: project.Executable(), RunAgents: c.RunAgents})
	if err != nil {
		return err
	}
	return a.printHooks(status)
}

type hooksUninstallCmd struct{}

func (*hooksUninstallCmd) Help() string { return example("bloom hooks uninstall") }

func (*hooksUninstallCmd) Run(ctx context.Context, a *app) error {
	if err := hooks.Uninstall(ctx, cmp.Or(a.Dir, ".")); err != nil {
		return err
	}
	status, err := hooks.Inspect(ctx, cmp.Or(a.Dir, "."))
	if err != nil {
		return err
	}
	a.warnOfStranded(status)
	return report(a, status, "Bloom's hooks are removed")
}

type hooksStatusCmd struct{}

func (*hooksStatusCmd) Help() string { return example("bloom hooks status") }

func (*hooksStatusCmd) Run(ctx context.Context, a *app) error {
	status, err := hooks.Inspect(ctx, cmp.Or(a.Dir, "."))
	if err != nil {
		return err
	}
	return a.printHooks(status)
}

func (a *app) warnOfStranded(status hooks.Status) {
	for _, path := range status.Stranded {
		a.warn("git does not run " + path + "; merge it into the hook that has its place now, or delete it")
	}
}

func (a *app) printHooks(status hooks.Status) error {
	a.warnOfStranded(status)
	if a.JSON {
		return printJSON(a, status)
	}
	var rows [][]string
	for _, hook := range status.Hooks {
		row := []string{hook.Name, "not installed"}
		if hook.Installed {
			row[1] = "installed"
		}
		if hook.Chained != "" {
			row = append(row, "after "+hook.Chained)
		}
		rows = append(rows, row)
	}
	if err := a.table(rows); err != nil {
		return err
	}
	switch {
	case !status.Installed():
		return a.printf("Run `bloom hooks install` to add them.\n")
	case status.RunAgents:
		return a.printf("Hooks may start agents in this clone.\n")
	}
	return a.printf("Hooks start no agents; `bloom hooks install --run-agents` lets them.\n")
}

type hooksAdvanceCmd struct{}

func (*hooksAdvanceCmd) Help() string { return example("bloom hooks advance") }

func (*hooksAdvanceCmd) Run(ctx context.Context, a *app) error {
	return hooks.Advance(ctx, cmp.Or(a.Dir, "."), project.Executable())
}
