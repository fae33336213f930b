package main

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/command/settings"
	"github.com/bloom/action/internal/command/workspace"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/sandbox"
	"github.com/bloom/action/internal/ui/action"
)

type initCmd struct {
	Folder  string `arg:"" optional:"" help:"The folder, made if missing. By default, this one."`
	NoHooks bool   `help:"Do not install git hooks."`
	Prompts bool   `help:"Also write the templates of a project's documents, and the static prompts."`
	GitHub  bool   `name:"github" help:"Also write a workflow that runs the plan in GitHub Actions."`
}

func (*initCmd) Help() string {
	return "In a repository it adds the files that are missing. It changes none of yours, except that --github sets the remote. " +
		"An empty folder becomes a workspace for several repositories.\n\n" + example("bloom init", "bloom init --github", "bloom init shop")
}

func (c *initCmd) Run(ctx context.Context, a *app) error {
	var result struct {
		workspace.Initialized
		workspace.Hooks
	}
	options := workspace.InitOptions{Dir: a.within(c.Folder), Prompts: c.Prompts, PullRequests: c.GitHub}
	var actions action.Setup
	var err error
	if c.GitHub {
		if actions, err = action.Prepare(ctx, options.Dir); err != nil {
			return err
		}
		options.Extra = actions.Files
	}
	if result.Initialized, err = workspace.Init(ctx, options); err != nil {
		return err
	}
	shared := false
	if c.GitHub {
		if shared, err = shareThroughOrigin(ctx, result.Root); err != nil {
			return err
		}
	}
	if result.Hooks, err = workspace.SetUpHooks(ctx, result.Root, !c.NoHooks); err != nil {
		return err
	}
	a.warnOfStranded(result.HooksStatus)
	var lines []string
	if result.New {
		lines = append(lines, "Made "+result.Root+" a workspace and a git repository")
	}
	for _, file := range result.Written {
		lines = append(lines, "Wrote "+file)
	}
	if said := a.setUpChecks(ctx, result.Root); said != "" {
		lines = append(lines, said)
	}
	if shared {
		lines = append(lines, "Set `remote: origin` in "+config.FileName+", so that this clone and Actions do not both run a task")
	}
	if result.Remote != "" {
		lines = append(lines, "From its first run, Bloom will share its state through "+result.Remote+": it pushes refs/bloom/*, and the branches that tasks land on.",
			"To keep all that in this clone, run `bloom config unset remote` first")
	}
	if result.NotShared != "" {
		a.warn("progress stays in this clone: " + result.NotShared)
	}
	if result.HooksAdded {
		lines = append(lines, "Installed git hooks; `bloom hooks uninstall` removes them")
	}
	if len(result.Written) > 0 && sandbox.Prove(ctx, project.Executable()) == nil {
		lines = append(lines, "The sandbox works on this machine. To keep agents to their own work, put `sandbox: true` in the plan's defaults")
	}
	switch {
	case len(lines) == 0:
		lines = []string{result.Root + " is set up already"}
	case slices.Contains(result.Written, action.WorkflowFile):
		lines = append(lines, "", "Next, in the repository's settings on GitHub:",
			`  under Actions > General, turn on "Allow GitHub Actions to create and approve pull requests"`)
		if len(actions.Secrets) > 0 {
			lines = append(lines, "  under Secrets and variables > Actions, add "+strings.Join(actions.Secrets, " and "))
		}
		lines = append(lines, "Then commit these files and push. That runs tasks.yaml; its tasks with `open_pr: true` become pull requests, "+
			"and with `stack: true` they do not wait for each other's review.")
		for _, advice := range actions.Advice {
			a.warn(advice)
		}
	case result.New:
		lines = append(lines, "", "Next, in that folder: bloom repo clone OWNER/NAME, then bloom create PROJECT")
	case slices.Contains(result.Written, project.DefaultFile):
		lines = append(lines, "", `Next: commit these files, then try the example with bloom run, or replace it with bloom generate "What you want"`)
	case len(result.Written) > 0:
		lines = append(lines, "", "Next: commit these files")
	}
	return report(a, result, "%s", strings.Join(lines, "\n"))
}

// shareThroughOrigin makes clones share their state as the action does, and reports whether they did not.
func shareThroughOrigin(ctx context.Context, root string) (bool, error) {
	p, err := project.Open(ctx, project.Options{Dir: root, NoSync: true})
	if err != nil {
		return false, err
	}
	defer p.Close()
	if p.Config.Remote != "" || p.Home.RemoteURL(ctx, "origin") == "" {
		return false, nil
	}
	if err := p.Home.CheckPushAddress(ctx, "origin"); err != nil {
		return false, err
	}
	files, err := settings.Load(root)
	if err != nil {
		return false, err
	}
	return true, files.Set("remote", []string{"origin"})
}

// within resolves a path that the user typed against -C.
func (a *app) within(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.Dir, path)
}
