package main

import (
	"context"
	"time"

	"github.com/bloom/action/internal/view"
)

type logCmd struct {
	ID    string `arg:"" optional:"" help:"Show only this task."`
	Limit int    `short:"n" default:"100" help:"How many entries to show; 0 shows all."`
}

func (*logCmd) Help() string {
	return "`git log refs/bloom/state` shows the same.\n\n" + example("bloom log", "bloom log login -n 5")
}

func (c *logCmd) Run(ctx context.Context, a *app) error {
	board, err := a.boardFor(ctx, "")
	if err == nil && c.ID != "" {
		_, err = board.Lookup(c.ID)
	}
	if err != nil {
		return err
	}
	entries, err := view.History(a.project.Workspace, board.Adoption.ID, c.ID, c.Limit)
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, entries)
	}
	var rows [][]string
	for _, e := range entries {
		if e.Refused != "" {
			e.Summary += " (" + e.Refused + ")"
		}
		rows = append(rows, []string{e.Commit.Short(), e.Time.Local().Format(time.DateTime), e.Actor, e.Summary})
	}
	return a.table(rows)
}
