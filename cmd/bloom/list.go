package main

import (
	"context"
	"fmt"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
)

type listCmd struct {
	Status plan.Status `arg:"" optional:"" help:"List only the tasks with this status."`
}

func (*listCmd) Help() string { return example("bloom list", "bloom list blocked --json") }

func (c *listCmd) Run(ctx context.Context, a *app) error {
	board, err := a.boardFor(ctx, "")
	if err != nil {
		return err
	}
	if !a.JSON && c.Status == "" && board.Len() > 0 {
		return a.printAllTasks(board)
	}
	var only []plan.Status
	if c.Status != "" {
		only = append(only, c.Status)
	}
	tasks, err := board.Views(only...)
	if err != nil {
		return err
	}
	return a.printTasks(tasks, "No tasks.")
}

func (a *app) printTasks(tasks []ledger.TaskView, ifNone string) error {
	if a.JSON {
		return printJSONList(a, tasks)
	}
	if len(tasks) == 0 {
		fmt.Fprintln(a.stderr, ifNone)
	}
	rows := make([][]string, len(tasks))
	for i, t := range tasks {
		rows[i] = taskRow(t)
	}
	return a.table(rows)
}

// printAllTasks keeps only each task's row, since the views of a large plan take several times the memory.
func (a *app) printAllTasks(board *ledger.Board) error {
	rows := make([][]string, board.Len())
	for i := range rows {
		view, err := board.View(i)
		if err != nil {
			return err
		}
		rows[i] = taskRow(view)
	}
	return a.table(rows)
}

func taskRow(t ledger.TaskView) []string {
	remark := t.Reason
	if remark == "" && t.Status.Runnable() && len(t.WaitingFor) > 0 {
		remark = "after " + words.Some(t.WaitingFor)
	} else if t.Landed != nil && t.Landed.NoChanges {
		remark = "no changes"
	}
	return []string{t.ID, string(t.Status), words.Line(t.Title, 60), remark}
}
