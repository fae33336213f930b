package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/view"
)

// Snapshot returns the view's content as plain text, for a pipe.
func Snapshot(plan *view.Plan, now time.Time) string {
	lines := []string{dotted(plan.Name(), totals(plan, elapsedIn(plan, now))), ""}
	idWidth := 0
	for _, t := range plan.Tasks {
		idWidth = max(idWidth, min(40, ansi.StringWidth(clean(t.ID))))
	}
	for _, t := range plan.Tasks {
		symbol, _ := look(t.State)
		id, where := clean(t.ID), ""
		if t.Runner != "" {
			where = t.Agent + " on " + t.Runner
		}
		id += strings.Repeat(" ", max(0, idWidth-ansi.StringWidth(id)))
		line := fmt.Sprintf("%s %s  %-18s  %s", symbol, id, t.Status, dotted(t.Title, pullOf(plan, t), where, words.Line(t.Detail, 200), t.Usage.Cost()))
		lines = append(lines, strings.TrimRight(line, " "))
	}
	for _, q := range plan.Questions {
		lines = append(lines, "", "? "+clean(asker(q)+" asks: "+q.Text), "  bloom answer "+clean(q.ID+" "+q.Form()))
	}
	return strings.Join(lines, "\n") + "\n"
}

// totals words the plan's progress, and its spending against its budget.
func totals(plan *view.Plan, elapsed time.Duration) string {
	parts := []string{fmt.Sprintf("%d/%d done", plan.Count(view.Done), plan.Total())}
	switch spent, budget := plan.Spent, plan.Budget; {
	case budget.USD != nil:
		parts = append(parts, ledger.Dollars(spent.USD)+" of "+ledger.Dollars(*budget.USD))
	case budget.Tokens != nil:
		parts = append(parts, fmt.Sprintf("%d of %d tokens", spent.Tokens, *budget.Tokens))
	case spent.USD > 0:
		parts = append(parts, ledger.Dollars(spent.USD))
	default:
		parts = append(parts, spent.Cost())
	}
	if limit := plan.Budget.Time; limit != nil {
		parts = append(parts, clock(time.Duration(plan.Spent.Seconds*float64(time.Second)))+" of "+limit.String())
	}
	if elapsed > 0 {
		parts = append(parts, clock(elapsed))
	}
	return dotted(parts...)
}

// elapsedIn is the time from the start of the plan's first attempt to the end of its last.
func elapsedIn(plan *view.Plan, now time.Time) time.Duration {
	var first, last time.Time
	for _, t := range plan.Tasks {
		for _, attempt := range t.Attempts {
			if first.IsZero() || attempt.StartedAt.Before(first) {
				first = attempt.StartedAt
			}
			if end := cmp.Or(attempt.EndedAt, now); end.After(last) {
				last = end
			}
		}
	}
	return last.Sub(first)
}

// pullOf names a task's open pull request, and says whether it is the one to review next or is stacked on another.
func pullOf(plan *view.Plan, t view.Task) string {
	i := slices.IndexFunc(plan.Pulls, func(pull view.Pull) bool { return pull.Task == t.ID })
	if i < 0 || t.State != view.Landing {
		return ""
	}
	switch pull := plan.Pulls[i]; {
	case pull.ReviewNext:
		return fmt.Sprintf("#%d next", pull.Number)
	case len(pull.On) > 0:
		return fmt.Sprintf("#%d stacked", pull.Number)
	default:
		return fmt.Sprintf("#%d", pull.Number)
	}
}
