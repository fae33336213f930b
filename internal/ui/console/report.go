package console

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/orchestrator"
)

// maxLanded is how many landed tasks are listed. Those that need somebody always all are.
const maxLanded = 30

// Report prints what a run has come to: what landed, what failed, what waits, and what to type next.
func Report(out io.Writer, r *orchestrator.Report) error {
	p := paletteFor(out)
	var text strings.Builder
	section := func(tone colour, heading string, tasks []orchestrator.TaskReport, limit int) {
		if len(tasks) == 0 {
			return
		}
		width := 0
		for _, task := range tasks[:min(limit, len(tasks))] {
			width = max(width, len([]rune(words.Line(task.ID, 30))))
		}
		fmt.Fprintf(&text, "\n%s\n", p.paint(tone, heading))
		for _, task := range tasks[:min(limit, len(tasks))] {
			fmt.Fprintf(&text, "  %-*s  %s\n", width, words.Line(task.ID, maxLine), words.Line(withCost(task.Detail, task.Usage), maxLine))
			if subject, _, _ := strings.Cut(task.Summary, "\n"); subject != "" {
				fmt.Fprintf(&text, "  %-*s  %s\n", width, "", words.Line(subject, maxLine))
			}
			if task.Next != "" {
				fmt.Fprintf(&text, "  %-*s  %s\n", width, "", p.paint(bold, "→ "+words.Line(task.Next, maxLine)))
			}
		}
		if len(tasks) > limit {
			fmt.Fprintf(&text, "  and %d more\n", len(tasks)-limit)
		}
	}
	section(green, "Landed", r.Landed, maxLanded)
	section(red, "Failed", r.Failed, len(r.Failed))
	section(yellow, "Waiting", r.Waiting, len(r.Waiting))
	var warnings []orchestrator.TaskReport
	for _, warning := range r.Warnings {
		warnings = append(warnings, orchestrator.TaskReport{ID: warning.ID, Detail: warning.Text})
	}
	section(yellow, "Warnings", warnings, len(warnings))

	took := time.Duration(r.Seconds * float64(time.Second))
	summary := withCost(fmt.Sprintf("%s: %s, in %v", r.Plan, r.Summary(), took.Round(precision(took))), r.Usage)
	if r.Interrupted {
		summary = "Interrupted, with all work kept. " + summary
	}
	fmt.Fprintf(&text, "\n%s\n", p.paint(bold, words.Line(summary, maxLine)))
	if r.Next != "" {
		fmt.Fprintf(&text, "Next: %s\n", words.Line(r.Next, maxLine))
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func precision(d time.Duration) time.Duration {
	if d < time.Minute {
		return 100 * time.Millisecond
	}
	return time.Second
}
