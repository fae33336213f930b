package main

import (
	"context"
	"strconv"
	"time"

	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/view"
)

type statsCmd struct{}

func (*statsCmd) Help() string {
	return "It covers every plan, job and round. The cost and time of a task that was kept include those of the agent's attempts that were not.\n\n" + example("bloom stats")
}

func (*statsCmd) Run(ctx context.Context, a *app) error {
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	if err := exchange.Pull(ctx, p); err != nil {
		return err
	}
	records, err := view.Stats(p.Workspace)
	if err != nil {
		return err
	}
	if a.JSON || len(records) == 0 {
		return report(a, records, "No agent has worked here yet")
	}
	rows := [][]string{{"AGENT", "TASKS", "KEPT", "FIRST ATTEMPT", "REJECTED BY REVIEWER", "BY PERSON", "PER KEPT TASK"}}
	for _, r := range records {
		perKept := ""
		if r.Kept > 0 {
			perKept = joinSome(", ", r.PerKept.Cost(), r.PerKept.Duration().Round(time.Second).String())
		}
		row := []string{joinSome(" ", r.Agent, r.Model)}
		for _, n := range []int{r.Tasks, r.Kept, r.FirstAttempt, r.RejectedByReviewer, r.RejectedByPerson} {
			row = append(row, strconv.Itoa(n))
		}
		rows = append(rows, append(row, perKept))
	}
	return a.table(rows)
}
