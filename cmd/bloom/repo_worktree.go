package main

import (
	"cmp"
	"context"
)

type worktreeCmd struct {
	Add    worktreeAddCmd    `cmd:"" help:"Check a branch out, made if missing, and print where."`
	List   worktreeListCmd   `cmd:"" help:"List the worktrees."`
	Remove worktreeRemoveCmd `cmd:"" help:"Delete a worktree, and keep its branch."`
}

func (*worktreeCmd) Help() string {
	return "These are for people: tasks get worktrees of their own.\n\n" + example("bloom repo worktree add api fix/login")
}

type worktreeAddCmd struct {
	Repo   string `arg:"" help:"The repository."`
	Branch string `arg:"" help:"The branch."`
	Base   string `placeholder:"BRANCH" help:"Where a new branch starts. By default, the default branch."`
}

func (*worktreeAddCmd) Help() string {
	return example("bloom repo worktree add api fix/login --base release")
}

func (c *worktreeAddCmd) Run(ctx context.Context, a *app) error {
	repos, err := a.repos(ctx)
	if err != nil {
		return err
	}
	tree, err := repos.AddWorktree(ctx, c.Repo, c.Branch, c.Base)
	if err != nil {
		return err
	}
	return report(a, tree, "%s", tree.Path)
}

type worktreeListCmd struct {
	Repo string `arg:"" optional:"" help:"The repository. By default, all."`
}

func (*worktreeListCmd) Help() string { return example("bloom repo worktree list api") }

func (c *worktreeListCmd) Run(ctx context.Context, a *app) error {
	repos, err := a.repos(ctx)
	if err != nil {
		return err
	}
	trees, err := repos.Worktrees(ctx, c.Repo)
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, trees)
	}
	var rows [][]string
	for _, tree := range trees {
		rows = append(rows, []string{tree.Repo, cmp.Or(tree.Branch, "(detached)"), tree.Path})
	}
	return a.table(rows)
}

type worktreeRemoveCmd struct {
	Repo   string `arg:"" help:"The repository."`
	Branch string `arg:"" help:"The branch."`
	Force  bool   `help:"Delete it even if it has changes that are not committed."`
}

func (*worktreeRemoveCmd) Help() string { return example("bloom repo worktree remove api fix/login") }

func (c *worktreeRemoveCmd) Run(ctx context.Context, a *app) error {
	repos, err := a.repos(ctx)
	if err != nil {
		return err
	}
	tree, err := repos.RemoveWorktree(ctx, c.Repo, c.Branch, c.Force)
	if err != nil {
		return err
	}
	return report(a, tree, "Removed %s; the branch %s stays", tree.Path, tree.Branch)
}
