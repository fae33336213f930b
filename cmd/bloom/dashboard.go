package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/bloom/action/internal/view"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/ui/tui"
	"github.com/bloom/action/orchestrator"
)

type dashboardCmd struct{}

func (*dashboardCmd) Help() string {
	return "It runs nothing, and follows the plan wherever that runs. A pipe gets a snapshot.\n\n" + example("bloom dashboard")
}

func (*dashboardCmd) Run(ctx context.Context, a *app) error {
	plan, err := a.overview(ctx)
	if !a.JSON && a.hasOtherWork(ctx, err) {
		return a.showAll(ctx)
	}
	switch {
	case err != nil:
		return err
	case a.JSON:
		return printJSON(a, plan)
	case !a.fullScreen():
		return a.printf("%s", tui.Snapshot(plan, time.Now()))
	}
	_, err = a.showOnScreen(ctx, nil)
	return err
}

// showAll opens the dashboard on the first plan or job that needs a person, or else on the newest. A pipe gets a snapshot of each open one, and a list of all.
func (a *app) showAll(ctx context.Context) error {
	all, err := view.All(ctx, a.project.Workspace, nil)
	if err != nil {
		return err
	}
	if !a.fullScreen() {
		var text string
		for _, plan := range all.Open {
			text += "\n" + tui.Snapshot(plan, time.Now())
		}
		return a.printf("%s", describeNeeds(&view.Summary{Needs: all.Needs})+strings.TrimPrefix(text+describeEntries("All work", all.Entries), "\n"))
	}
	for _, entry := range all.Entries {
		if a.File = a.project.Path(entry.File); len(all.Needs) > 0 && all.Needs[0].Plan == entry.ID {
			break
		}
	}
	_, err = a.showOnScreen(ctx, nil)
	return err
}

// fullScreen reports whether a person is at a terminal that can show the dashboard.
func (a *app) fullScreen() bool {
	return a.interactive() && isTerminal(a.stdout) && !a.JSON && !a.Debug && os.Getenv("TERM") != "dumb"
}

// showOnScreen opens the dashboard, and with run also runs the plan.
func (a *app) showOnScreen(ctx context.Context, run *orchestrator.Options) (*orchestrator.Report, error) {
	return tui.Run(ctx, tui.Options{
		Project: project.Options{Dir: a.Dir, File: a.File, NoSync: a.NoSync, Warn: a.warn}, In: a.stdin, Out: a.stdout, Run: run,
	})
}
