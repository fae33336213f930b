package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/view"
)

type showCmd struct {
	ID string `arg:"" help:"The task."`
}

func (*showCmd) Help() string { return example("bloom show login") }

func (c *showCmd) Run(ctx context.Context, a *app) error {
	task, err := a.view(ctx, c.ID)
	if err != nil {
		return err
	}
	return report(a, task, "%s", describe(task))
}

func (a *app) view(ctx context.Context, id string) (view.Details, error) {
	board, err := a.boardFor(ctx, id)
	if err != nil {
		return view.Details{}, err
	}
	return a.details(ctx, board, id)
}

func (a *app) details(ctx context.Context, board *ledger.Board, id string) (view.Details, error) {
	i, lookupErr := board.Lookup(id)
	reader, err := view.NewReader(ctx, a.project, board)
	if err = cmp.Or(lookupErr, err); err != nil {
		return view.Details{}, err
	}
	return reader.Details(ctx, i)
}

func describe(t view.Details) string {
	var text strings.Builder
	text.WriteString(strings.TrimSuffix(t.ID+": "+t.Title, ": ") + "\n")
	for _, fact := range facts(t) {
		if fact[1] != "" {
			fmt.Fprintf(&text, "  %-13s%s\n", fact[0], fact[1])
		}
	}
	section := func(heading, bullet string, items ...string) {
		if len(items) > 0 && items[0] != "" {
			fmt.Fprintf(&text, "\n%s\n", heading)
			for _, item := range items {
				fmt.Fprintf(&text, "  %s%s\n", bullet, strings.ReplaceAll(strings.TrimSpace(item), "\n", "\n  "+strings.Repeat(" ", len(bullet))))
			}
		}
	}
	var steps, answers, attempts []string
	for _, step := range t.Steps {
		steps = append(steps, fmt.Sprintf("%s (%s): %s", step.ID, step.Status, step.Instruction))
	}
	for _, exchange := range t.Answers {
		answers = append(answers, exchange.Question+"\n→ "+exchange.Answer)
	}
	for _, attempt := range t.History {
		attempts = append(attempts, joinSome(", ", joinSome(" ", attempt.Agent, attempt.Model), attempt.Usage.Duration().Round(time.Second).String(),
			attempt.Usage.Cost(), joinSome(": ", cmp.Or(string(attempt.Outcome), "running"), attempt.Detail)))
	}
	var warnings []string
	for _, warning := range t.Warnings {
		warnings = append(warnings, warning.Text)
	}
	section("Summary", "", t.Summary)
	if t.Evidence != nil {
		section("Changed tests", "- ", t.Evidence.ChangedTests...)
		section("How the old tests fail", "", t.Evidence.Failure)
	}
	section("Warnings", "- ", warnings...)
	if !t.ReviewsPlan {
		section("Instructions", "", t.Instructions)
	}
	section("Acceptance criteria", "- ", t.AcceptanceCriteria...)
	section("Steps", "- ", steps...)
	section("Notes", "- ", t.Notes...)
	section("Answers", "- ", answers...)
	section("Attempts", "- ", attempts...)
	var reviews []string
	for _, review := range t.Reviews {
		reviews = append(reviews, joinSome(", ", review.Usage.Cost(), cmp.Or(review.Detail, review.Agent+" is reviewing")))
	}
	section("Reviews", "- ", reviews...)
	return strings.TrimSpace(text.String())
}

func facts(t view.Details) [][2]string {
	var phase, landed, pullRequest, attempts, evidence string
	if t.Evidence != nil {
		evidence = joinSome("; ", string(t.Evidence.Level), t.Evidence.Agreement())
	}
	if t.Phase != nil {
		phase = fmt.Sprint(*t.Phase)
	}
	reason := t.Detail
	if t.State == view.Done {
		landed, reason = t.Detail, ""
	}
	if t.PullRequest != nil {
		pullRequest = t.PullRequest.URL
	}
	if t.Attempts > 0 {
		attempts = fmt.Sprintf("%d of %d", t.Attempts, t.AttemptLimit())
	}
	return [][2]string{
		{"status", string(t.State)}, {"reason", reason}, {"next", t.Next}, {"phase", phase}, {"parent", t.Parent},
		{"depends on", strings.Join(t.DependsOn, ", ")}, {"waiting for", strings.Join(t.WaitingFor, ", ")},
		{"agent", joinSome(" ", t.Agent, t.Model)}, {"agent name", t.AgentName}, {"prompt", t.Prompt},
		{"repo", t.Repo}, {"branch", cmp.Or(t.WorkBranch, t.Branch)}, {"merge into", t.MergeInto}, {"pull request", pullRequest},
		{"scope", strings.Join(t.Scope, ", ")}, {"verify", strings.Join(t.Verify, "; ")},
		{"result", landed}, {"evidence", evidence}, {"attempts", attempts}, {"cost", t.Usage.Cost()},
	}
}

// joinSome joins the parts that are not empty.
func joinSome(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// standingNow returns how a task stands after the command has changed it.
func (a *app) standingNow(ctx context.Context, id string) (view.Standing, error) {
	board, err := a.project.Board(ctx)
	if err != nil {
		return view.Standing{}, err
	}
	task, err := a.details(ctx, board, id)
	return task.Standing, err
}
