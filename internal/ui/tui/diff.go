package tui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/view"

	tea "charm.land/bubbletea/v2"

	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/work/change"
)

// A diffView shows a task's change on the whole screen.
type diffView struct {
	task string
	// commit is the sealed work that the lines are at least as new as.
	commit git.Hash
	lines  []string
	top    int
}

// loadDiff reads a task's change in the background.
func (m *model) loadDiff(t view.Task) tea.Cmd {
	return func() tea.Msg {
		text, err := m.diffOf(t.ID)
		if err != nil {
			return failure(err)
		}
		if evidence := t.Evidence; evidence != nil && text != "" {
			text = "# " + dotted("Evidence: "+string(evidence.Level), evidence.Agreement()) + "\n" + text
		}
		return &diffView{task: t.ID, commit: t.Commit, lines: strings.Split(cmp.Or(strings.TrimSuffix(text, "\n"), "No changes"), "\n")}
	}
}

func (m *model) diffOf(id string) (string, error) {
	board, err := m.project.Board(m.ctx)
	if err != nil {
		return "", err
	}
	shipment.Fetch(m.ctx, m.project, board)
	changes, err := change.Of(m.ctx, m.project, board, id)
	if err != nil {
		return "", err
	}
	return change.Text(m.ctx, changes, false)
}

func (m *model) pressInDiff(key string) {
	d, page := m.diff, max(1, m.bodyHeight()-3)
	switch key {
	case "esc", "q", "v":
		m.diff = nil
	case "up", "k":
		d.top--
	case "down", "j":
		d.top++
	case "pgup", "u":
		d.top -= page
	case "pgdown", "d", "space":
		d.top += page
	case "home", "g":
		d.top = 0
	case "end", "G":
		d.top = len(d.lines)
	}
}

func (d *diffView) view(width, height int) []string {
	d.top = max(0, min(d.top, len(d.lines)-(height-2)))
	var rows []string
	for _, line := range d.lines[d.top:min(len(d.lines), d.top+height-2)] {
		switch line = clean(line); {
		case strings.HasPrefix(line, "diff --git "), strings.HasPrefix(line, "# "):
			line = bold(line)
		case strings.HasPrefix(line, "+"):
			line = paint(green, line)
		case strings.HasPrefix(line, "-"):
			line = paint(red, line)
		case strings.HasPrefix(line, "@"):
			line = paint(cyan, line)
		}
		rows = append(rows, line)
	}
	position := faint(fmt.Sprintf("%d-%d of %d", d.top+1, d.top+len(rows), len(d.lines)))
	return box{title: bold("Changes of " + clean(d.task)), footer: position, border: grey}.around(rows, width, height)
}
