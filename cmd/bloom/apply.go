package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/text/words"
)

type applyCmd struct {
	Fresh  bool `help:"Start over: drop the plan's progress. Branches stay, and the old records stay in the ref's history."`
	DryRun bool `help:"Say what would change, and change nothing."`
}

func (*applyCmd) Help() string {
	return "Bloom runs from its own copy of tasks.yaml, on refs/bloom/state, and never rewrites yours.\n\n" + example("bloom apply", "bloom apply --dry-run")
}

func (c *applyCmd) Run(ctx context.Context, a *app) error {
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	if err := exchange.Pull(ctx, p); err != nil {
		return err
	}
	mode := adoption.Asked
	if c.Fresh {
		mode = adoption.Fresh
		if _, err := p.Board(ctx); err == nil && !c.DryRun { // The record of what was shipped is about to go, so the plan's branch follows now.
			if err := a.command(false).Advance(ctx, "apply"); err != nil {
				return err
			}
		}
	}
	if c.DryRun {
		mode |= adoption.DryRun
	}
	applied, err := adoption.Apply(ctx, p, mode)
	if err != nil {
		return err
	}
	board, err := p.Board(ctx)
	if err := cmp.Or(err, p.Push(ctx)); err != nil {
		return err
	}
	result := struct {
		Plan  string `json:"plan"`
		Tasks int    `json:"tasks"`
		adoption.Result
	}{board.Adoption.ID, board.Len(), applied}
	if !applied.Adopted {
		return report(a, result, "%s is applied already", board.Adoption.File)
	}
	headline := fmt.Sprintf("Applied %s: plan %s has %s", board.Adoption.File, result.Plan, words.Count(result.Tasks, "task", "tasks"))
	if c.DryRun {
		if result.Tasks += len(applied.Added) - len(applied.Removed); c.Fresh {
			headline = "Would drop all progress of plan " + result.Plan + ", and apply " + board.Adoption.File
		} else {
			headline = fmt.Sprintf("Would apply %s: plan %s would have %s", board.Adoption.File, result.Plan, words.Count(result.Tasks, "task", "tasks"))
		}
	}
	return report(a, result, "%s", strings.Join(append([]string{headline}, applied.Lines()...), "\n  "))
}
