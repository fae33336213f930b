package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/view"
)

type listCmd struct {
	Status string `arg:"" optional:"" help:"List only the tasks in this state, such as running, or with this status, such as in_progress."`
}

func (*listCmd) Help() string { return example("bloom list", "bloom list blocked --json") }

func (c *listCmd) Run(ctx context.Context, a *app) error {
	var status plan.Status
	isState := slices.Contains(view.States(), view.State(c.Status))
	if err := status.UnmarshalText([]byte(c.Status)); err != nil && !isState && c.Status != "" {
		return usageError{err}
	}
	reader, err := a.reader(ctx, "")
	if err != nil {
		return err
	}
	var listed []int
	for i := range reader.Board.Len() {
		wanted := c.Status == "" || reader.Board.Status(i) == status
		if isState && status == "" {
			standing, err := reader.Standing(ctx, i)
			if err != nil {
				return err
			}
			wanted = string(standing.State) == c.Status
		}
		if wanted {
			listed = append(listed, i)
		}
	}
	return a.printTasks(ctx, reader, listed, "No tasks.")
}

// reader returns what says how the tasks stand, in the plan that has a task or with no task in the nearest.
func (a *app) reader(ctx context.Context, task string) (view.Reader, error) {
	board, err := a.boardFor(ctx, task)
	if err != nil {
		return view.Reader{}, err
	}
	return view.NewReader(ctx, a.project, board)
}

func (a *app) printTasks(ctx context.Context, reader view.Reader, tasks []int, ifNone string) error {
	if a.JSON {
		return printJSONList(a, len(tasks), func(n int) (view.Details, error) { return reader.Details(ctx, tasks[n]) })
	}
	if len(tasks) == 0 {
		fmt.Fprintln(a.stderr, ifNone)
	}
	rows := make([][]string, len(tasks))
	for n, i := range tasks {
		standing, err := reader.Standing(ctx, i)
		if err != nil {
			return err
		}
		rows[n] = []string{reader.Board.TaskID(i), string(standing.State), words.Line(reader.Board.TaskTitle(i), 60), standing.Detail}
	}
	return a.table(rows)
}
