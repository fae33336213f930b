package main

import (
	"context"

	"github.com/bloom/action/internal/command/gc"
	"github.com/bloom/action/internal/text/words"
)

type gcCmd struct {
	DryRun bool `help:"List what would go, and remove nothing."`
}

func (*gcCmd) Help() string {
	return "It covers every plan. Only what Bloom made goes, and only when every commit in it is safe elsewhere; the rest is listed.\n\n" + example("bloom gc")
}

func (c *gcCmd) Run(ctx context.Context, a *app) error {
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	result, err := gc.Collect(ctx, p, c.DryRun)
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, result)
	}
	verb := map[bool]string{false: "removed", true: "would remove"}[c.DryRun]
	var rows [][]string
	for _, item := range result.Removed {
		rows = append(rows, []string{verb, item.Kind, joinSome(":", item.Repo, item.Name)})
	}
	for _, item := range result.Kept {
		rows = append(rows, []string{"kept", item.Kind, joinSome(":", item.Repo, item.Name), item.Reason})
	}
	if err := a.table(rows); err != nil {
		return err
	}
	return a.printf("%s %s, and kept %d with unlanded work\n", verb, words.Count(len(result.Removed), "thing", "things"), len(result.Kept))
}
