package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/view"
	"github.com/bloom/action/internal/work/change"
)

type statusCmd struct{}

func (*statusCmd) Help() string {
	return "It shows the nearest plan in full, and a line for each other plan and job that is not shipped.\n\n" + example("bloom status", "bloom status -f payments")
}

func (*statusCmd) Run(ctx context.Context, a *app) error {
	board, err := a.board(ctx)
	if err == nil {
		shipment.Fetch(ctx, a.project, board)
	} else if !errors.Is(err, project.ErrSeveralPlans) {
		return err
	}
	s, err := view.Summarize(ctx, a.project)
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, s)
	}
	if err := a.printf("%s", describeNeeds(s)); err != nil {
		return err
	}
	if s.Plan == "" {
		return a.printf("%s", strings.TrimPrefix(describeEnd(s), "\n"))
	}
	if err := a.table(taskRows(s.Tasks)); err != nil {
		return err
	}
	return a.printf("%s", describeEnd(s))
}

// describeNeeds words what needs a person, and then the heading of the plan's tasks.
func describeNeeds(s *view.Summary) string {
	var text strings.Builder
	if len(s.Needs) > 0 {
		text.WriteString("Needs you\n")
		for _, need := range s.Needs {
			who := need.Task
			if need.Plan != s.Plan && need.Plan != need.Task { // A job's task has the job's id.
				who = joinSome("/", need.Plan, need.Task)
			}
			fmt.Fprintf(&text, "  %s\n%s", words.Line(joinSome(": ", who, need.Text), 300), arrow(need.Command))
		}
		text.WriteString("\n")
	}
	counts := map[view.State]int{}
	for _, t := range s.Tasks {
		counts[t.State]++
	}
	if s.Plan != "" {
		fmt.Fprintf(&text, "%s: %s\n\n", cmp.Or(s.Title, s.Plan), progress(counts[view.Done], len(s.Tasks)-counts[view.Dropped], s.Spent))
	}
	return text.String()
}

func progress(done, total int, spent ledger.Usage) string {
	return joinSome(", ", fmt.Sprintf("%d of %d done", done, total), spent.Cost())
}

// arrow sets a command under the line that it is about.
func arrow(command string) string {
	if command == "" {
		return ""
	}
	return "    → " + command + "\n"
}

func taskRows(tasks []view.TaskSummary) [][]string {
	rows := [][]string{{"TASK", "STATE", "SIZE", "COST", "EVIDENCE", "SUMMARY"}}
	for _, t := range tasks {
		subject, _, _ := strings.Cut(t.Summary, "\n")
		said := cmp.Or(subject, t.Title)
		if t.State == view.Asking { // A checkpoint's question has its title.
			said = t.Detail
		} else if t.State != view.Done {
			said = joinSome(": ", said, t.Detail)
		}
		rows = append(rows, []string{t.ID, string(t.State), describeSize(t.Size), t.Usage.Cost(), string(cmp.Or(t.Evidence, &ledger.Evidence{}).Level), said})
	}
	return rows
}

func describeSize(size change.Size) string {
	if size.Files == 0 {
		return ""
	}
	return fmt.Sprintf("%s +%d -%d", words.Count(size.Files, "file", "files"), size.Added, size.Removed)
}

// describeEnd words the warnings, the branches and what to type next.
func describeEnd(s *view.Summary) string {
	var tests, warnings, branches strings.Builder
	for _, t := range s.Tasks {
		if changed := t.Evidence.Agreement(); changed != "" {
			fmt.Fprintf(&tests, "  %s: %s\n", t.ID, changed)
		}
		for _, warning := range t.Warnings {
			fmt.Fprintf(&warnings, "  %s: %s\n", t.ID, words.Line(warning, 1000))
		}
	}
	for _, b := range s.Branches {
		fmt.Fprintf(&branches, "%s: %s\n", joinSome(" in ", b.Name, b.Repo), describeBranch(b))
	}
	text := ""
	if tests.Len() > 0 {
		text += "\nChanged tests\n" + tests.String()
	}
	if warnings.Len() > 0 {
		text += "\nWarnings\n" + warnings.String()
	}
	text += describePulls(s.Pulls)
	if branches.Len() > 0 {
		text += "\n" + branches.String()
	}
	if s.Closed {
		text += "\nThis round is closed. The next version of the plan's file begins a new one.\n"
	}
	text += describeEntries("Plans", s.Plans) + describeEntries("Jobs", s.Jobs)
	if len(s.Next) > 0 {
		text += "\nNext: " + strings.Join(s.Next, ", then ") + "\n"
	}
	return text
}

// describePulls draws the stack, and says where to begin. One pull request alone is in its task's row already.
func describePulls(pulls []view.Pull) string {
	const maxIndent = 10
	if len(pulls) < 2 {
		return ""
	}
	text := "\nPull requests\n"
	for _, pull := range pulls {
		text += fmt.Sprintf("%s#%d %s", strings.Repeat("  ", 1+min(pull.Depth, maxIndent)), pull.Number, words.Inert(pull.Task))
		if len(pull.On) > 0 {
			text += ", on " + words.Inert(words.Some(pull.On))
		} else if pull.ReviewNext {
			text += " ← review this next: " + pull.URL
		}
		text += "\n"
	}
	return text
}

func describeBranch(b view.Branch) string {
	behind := words.Count(b.Behind, "commit", "commits") + " behind " + b.Default
	switch {
	case b.Shipped:
		return b.Default + " has all of its work"
	case b.Behind == 0:
		behind = "up to date with " + b.Default
	case len(b.Conflicts) > 0:
		behind += ", and conflicts with it in " + words.Some(b.Conflicts)
	default:
		behind += ", with no conflict"
	}
	return joinSome("; ", describeSize(b.Size), behind, b.PullRequest)
}

func describeEntries(heading string, entries []view.Entry) string {
	if len(entries) == 0 {
		return ""
	}
	var text strings.Builder
	for _, e := range entries {
		standing := joinSome(", ", string(e.State), progress(e.Done, e.Total, e.Spent))
		if e.Job && e.Total == 1 {
			standing = joinSome(", ", string(e.State), e.Spent.Cost())
		}
		fmt.Fprintf(&text, "  %s\n%s", joinSome(": ", e.ID+" ("+standing+")", words.Line(e.Title, 100)), arrow(e.Next))
	}
	return "\n" + heading + "\n" + text.String()
}
