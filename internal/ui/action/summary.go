package action

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/ui/diagram"
	"github.com/bloom/action/internal/view"
	"github.com/bloom/action/orchestrator"
	"github.com/bloom/action/prs"
)

const (
	// Mermaid draws nothing longer, or with more arrows.
	maxGraph, maxArrows = 50_000, 500
	maxRows             = 100
)

// summarise shows on the run's page where a plan stands.
func (s *step) summarise(ctx context.Context, p *project.Project, report *orchestrator.Report) error {
	shown, err := view.Of(context.WithoutCancel(ctx), p)
	if err != nil {
		return err
	}
	var b strings.Builder
	fmt.Fprintf(&b, "## %s\n\n%d of %s done.", s.cell(shown.Name()), shown.Count(view.Done), words.Count(shown.Total(), "task", "tasks"))
	if cost := shown.Spent.Cost(); cost != "" {
		fmt.Fprintf(&b, " Spent: %s.", s.cell(cost))
	}
	var rows []string
	add := func(standing string, tasks ...orchestrator.TaskReport) {
		for _, task := range tasks {
			rows = append(rows, fmt.Sprintf("| %s | %s | %s |\n", s.cell(task.ID), standing, s.cell(task.Detail)))
		}
	}
	add("failed", report.Failed...)
	add("waiting", report.Waiting...)
	add("done", report.Landed...)
	for _, id := range report.Ready {
		add("ready", orchestrator.TaskReport{ID: id})
	}
	if len(rows) > 0 {
		b.WriteString("\n\n| Task | Is | |\n|---|---|---|\n" + strings.Join(rows[:min(len(rows), maxRows)], ""))
	}
	if len(rows) > maxRows {
		fmt.Fprintf(&b, "\nThe log has %d more.", len(rows)-maxRows)
	}
	arrows := 0
	for _, task := range shown.Tasks {
		arrows += len(task.Needs)
	}
	if graph := diagram.Mermaid(shown); len(graph) <= maxGraph && arrows <= maxArrows {
		b.WriteString("\n\n```mermaid\n" + strings.TrimSpace(s.redact(graph)) + "\n```\n\n")
	} else {
		b.WriteString("\n\nThe graph is too large to draw here; `bloom view` shows it.\n\n")
	}
	return s.addSummary(b.String())
}

// summariseTokenLimits says why the checks of an open pull request may never come.
func (s *step) summariseTokenLimits(root string) error {
	text := "> [!NOTE]\n> The checks of a pull request that a job has pushed with its own token wait for a writer's approval.\n"
	for _, advice := range pushOnlyAdvice(root) {
		text += ">\n> " + s.cell(advice) + ".\n"
	}
	return s.addSummary(text + "\n")
}

// cell returns text as one line of Markdown that shows just that. Links of the forge's stay links.
func (s *step) cell(text string) string {
	var b strings.Builder
	for word := range strings.FieldsSeq(prs.Inert(words.Line(s.redact(text), 400))) {
		rest, link := strings.CutPrefix(word, repositoryURL()+"/pull/")
		link = link && strings.TrimFunc(rest, unicode.IsDigit) == ""
		for _, c := range word {
			if !link && strings.ContainsRune("\\`*_[]<>|#~&$", c) {
				b.WriteByte('\\')
			}
			b.WriteRune(c)
		}
		b.WriteByte(' ')
	}
	return strings.TrimSpace(b.String())
}
