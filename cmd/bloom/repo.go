package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/bloom/action/internal/command/workspace"
)

type repoCmd struct {
	Clone    repoCloneCmd  `cmd:"" help:"Clone a repository into the workspace."`
	Create   repoCreateCmd `cmd:"" help:"Start a new repository in the workspace."`
	List     repoListCmd   `cmd:"" help:"List the workspace's repositories."`
	Sync     repoSyncCmd   `cmd:"" help:"Clone what is missing, and fast-forward the default branches."`
	Remove   repoRemoveCmd `cmd:"" help:"Delete a clone, unless it holds work that is not pushed."`
	Worktree worktreeCmd   `cmd:"" help:"Check branches out for yourself."`
}

func (*repoCmd) Help() string {
	return "A task names one of these with `repo:`. A plan for one repository needs none of them.\n\n" + example("bloom repo clone acme/api")
}

// repos returns the workspace's repositories.
func (a *app) repos(ctx context.Context) (workspace.Repos, error) {
	p, err := a.open(ctx)
	if err != nil {
		return workspace.Repos{}, err
	}
	return workspace.Repos{Workspace: p.Workspace}, nil
}

type repoCloneCmd struct {
	Source string `arg:"" help:"A URL, a path, or owner/name on GitHub (by the setting gitProtocol)."`
	Name   string `help:"What tasks call it. By default, the source's name."`
}

func (*repoCloneCmd) Help() string {
	return example("bloom repo clone acme/api", "bloom repo clone ../website --name web")
}

func (c *repoCloneCmd) Run(ctx context.Context, a *app) error {
	repos, err := a.repos(ctx)
	if err != nil {
		return err
	}
	repo, changed, err := repos.Clone(ctx, c.Source, a.Dir, c.Name)
	switch {
	case err != nil:
		return err
	case !changed:
		return report(a, repo, "%s is cloned already", repo.Name)
	}
	return report(a, repo, "Cloned %s; %s is checked out in %s", repo.Name, repo.DefaultBranch, repo.Path)
}

type repoCreateCmd struct {
	Name string `arg:"" help:"What tasks call it."`
	URL  string `help:"Its remote. Nothing is pushed yet."`
}

func (*repoCreateCmd) Help() string { return example("bloom repo create billing --url acme/billing") }

func (c *repoCreateCmd) Run(ctx context.Context, a *app) error {
	repos, err := a.repos(ctx)
	if err != nil {
		return err
	}
	repo, changed, err := repos.Create(ctx, c.Name, c.URL, a.Dir)
	switch {
	case err != nil:
		return err
	case !changed:
		return report(a, repo, "%s exists already", repo.Name)
	}
	return report(a, repo, "Created %s; %s is checked out in %s", repo.Name, repo.DefaultBranch, repo.Path)
}

type repoListCmd struct{}

func (*repoListCmd) Help() string { return example("bloom repo list --json") }

func (*repoListCmd) Run(ctx context.Context, a *app) error {
	repos, err := a.repos(ctx)
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, repos.List())
	}
	var rows [][]string
	for _, repo := range repos.List() {
		rows = append(rows, []string{repo.Name, cmp.Or(repo.DefaultBranch, "(not cloned)"), cmp.Or(repo.URL, "(no remote)")})
	}
	if len(rows) == 0 {
		fmt.Fprintln(a.stderr, "No repositories. Add one with `bloom repo clone`.")
	}
	return a.table(rows)
}

type repoSyncCmd struct {
	Repos []string `arg:"" optional:"" name:"repo" help:"The repositories. By default, all."`
}

func (*repoSyncCmd) Help() string { return example("bloom repo sync", "bloom repo sync api") }

func (c *repoSyncCmd) Run(ctx context.Context, a *app) error {
	repos, err := a.repos(ctx)
	if err != nil {
		return err
	}
	results, err := repos.Sync(ctx, c.Repos...)
	if err != nil {
		return err
	}
	lines, failure := syncLines(results)
	return cmp.Or(report(a, results, "%s", cmp.Or(strings.Join(lines, "\n"), "There are no repositories to sync")), failure)
}

func syncLines(results []workspace.Synced) (lines []string, failure error) {
	var failed []string
	for _, result := range results {
		if lines = append(lines, result.Name+": "+result.Outcome); result.Failed {
			failed = append(failed, result.Name)
			failure = fmt.Errorf("could not sync %s", strings.Join(failed, ", "))
		}
	}
	return lines, failure
}

type repoRemoveCmd struct {
	Repo  string `arg:"" help:"The repository."`
	Force bool   `help:"Delete it even if work is lost."`
}

func (*repoRemoveCmd) Help() string { return example("bloom repo remove api") }

func (c *repoRemoveCmd) Run(ctx context.Context, a *app) error {
	repos, err := a.repos(ctx)
	if err != nil {
		return err
	}
	if err := repos.Remove(ctx, c.Repo, c.Force); err != nil {
		return err
	}
	return report(a, struct {
		Removed string `json:"removed"`
	}{c.Repo}, "Removed %s", c.Repo)
}
