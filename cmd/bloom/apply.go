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
	Fresh bool `help:"Start over: drop the plan's progress. Branches stay, and the old records stay in the ref's history."`
}

func (*applyCmd) Help() string {
	return "Bloom runs from its own copy of tasks.yaml, on refs/bloom/state, and never rewrites yours.\n\n" + example("bloom apply")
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
		if _, err := p.Board(ctx); err == nil { // The record of what was shipped is about to go, so the plan's branch follows now.
			if err := a.command(false).Advance(ctx, "apply"); err != nil {
				return err
			}
		}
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
	return report(a, result, "%s", strings.Join(append([]string{headline}, applied.Lines()...), "\n  "))
}
