package tui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/bloom/action/internal/agent/attemptlog"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/view"
)

const (
	shortestPane = 6
	scrollback   = 64 << 10
	// toolOutputShown is how many lines of each tool's output are shown; `bloom logs` has all.
	toolOutputShown = 3
)

// A pane is the end of one task's output, and the load of its agent.
type pane struct {
	log   attemptlog.End
	width int
	rows  []row
	// back is how many rows it is scrolled up by. While it is, the output holds still.
	back, height int

	load proc.Load
	cpu  float64
}

// A row is painted only when it is in view.
type row struct {
	text  string
	paint func(string) string
}

func (m *model) logOf(t view.Task) string {
	if len(t.Attempts) == 0 {
		return ""
	}
	return m.project.LogFile(ledger.Key{Plan: m.plan.ID, Task: t.ID}, t.Attempts[len(t.Attempts)-1].ID)
}

func (p *pane) read(path string, width int) {
	log := p.log
	if p.back == 0 && path != "" {
		log = attemptlog.Tail(path, scrollback)
	}
	if log != p.log || width != p.width {
		p.log, p.width, p.rows = log, width, rowsOf(log, width)
	}
}

// rowsOf reads the log's marks: "> " before a tool call, an indent before its output, and "! " before trouble.
func rowsOf(log attemptlog.End, width int) (rows []row) {
	add := func(text string, paint func(string) string) {
		for _, line := range wrap(text, width) {
			rows = append(rows, row{line, paint})
		}
	}
	if log.Truncated {
		add("… bloom logs has what came before", faint)
	}
	afterTool, output := false, 0
	for line := range strings.Lines(log.Text) {
		line = strings.TrimSuffix(line, "\n")
		if afterTool && strings.HasPrefix(line, "    ") {
			if output++; output > toolOutputShown+1 {
				rows = rows[:len(rows)-1]
			}
			if output > toolOutputShown {
				line = "    … " + words.Count(output-toolOutputShown, "more line", "more lines")
			}
			rows = append(rows, row{clean(line[2:]), faint})
			continue
		}
		switch afterTool, output = strings.HasPrefix(line, "> "), 0; {
		case afterTool:
			add("▸ "+line[2:], func(text string) string { return paint(cyan, text) })
		case strings.HasPrefix(line, "! "):
			add(line, func(text string) string { return paint(red, text) })
		default:
			add(line, func(text string) string { return text })
		}
	}
	return rows
}

func (p *pane) scroll(down int) { p.back = max(0, min(p.back-down, len(p.rows)-p.height)) }

func (p *pane) visible(height int) (rows []string) {
	p.height = max(0, height)
	p.scroll(0)
	end := len(p.rows) - p.back
	for _, r := range p.rows[max(0, end-p.height):end] {
		rows = append(rows, r.paint(r.text))
	}
	return rows
}

// measure finds an agent's processes by its attempt's id, whichever Bloom on this machine started them.
func (p *pane) measure(t view.Task, now time.Time) {
	if t.Runner == "" || len(t.Attempts) == 0 {
		p.load = proc.Load{}
	} else if now.Sub(p.load.At) >= time.Second {
		load, _ := proc.Measure(t.Attempts[len(t.Attempts)-1].ID) // What cannot be measured is not shown.
		p.load, p.cpu = load, load.CPUPercent(p.load)
	}
}

func (m *model) paneView(t view.Task, width, height int) []string {
	p := m.panes[t.ID]
	activity := m.feed.doing(t.ID)
	symbol, c := look(t.State)
	frame := box{title: paint(c, symbol) + " " + bold(words.WithoutMiddle(clean(t.Label()), max(8, width*2/3))), border: grey}
	if t.ID == m.task().ID {
		frame.border = c
	}

	note, footer := []string{t.Agent}, []string{}
	if t.Steps > 0 && t.State == view.Running {
		note = append(note, fmt.Sprintf("step %d/%d", min(t.StepsDone+1, t.Steps), t.Steps))
	}
	if len(t.Attempts) > 1 {
		note = append(note, fmt.Sprintf("attempt %d", len(t.Attempts)))
	}
	if t.Evidence != nil {
		note = append(note, string(t.Evidence.Level))
	}
	if p.back > 0 {
		footer = append(footer, "paused; G follows")
	}
	if p.load.Processes > 0 {
		footer = append(footer, fmt.Sprintf("cpu %.0f%%", p.cpu), fmt.Sprintf("%d MB", p.load.Memory>>20))
	} else if t.Runner != "" && !p.log.Found {
		footer = append(footer, "on "+t.Runner)
	}
	frame.note, frame.footer = faint(dotted(note...)), faint(dotted(append(footer, t.Usage.Cost())...))

	var status []string
	if t.State != view.Running && t.State != view.Landing {
		activity = ""
	}
	if !t.LandingSince.IsZero() {
		if t.Verifies && !strings.HasPrefix(activity, "waiting") {
			activity = "verifying"
		}
		activity = dotted(cmp.Or(activity, "merging"), clock(m.now.Sub(t.LandingSince)))
	}
	if text := dotted(activity, t.Detail); text != "" {
		for _, line := range wrap(text, width-paneMargin) {
			status = append(status, paint(c, line))
		}
		status = status[:min(len(status), max(1, height/3))]
	}
	rows := p.visible(height - 2 - len(status))
	if !p.log.Found && len(t.Attempts) > 0 && activity == "" {
		rows = []string{faint("Its output is not in this clone.")}
	}
	return frame.around(append(rows, status...), width, height)
}
