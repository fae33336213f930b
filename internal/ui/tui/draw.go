package tui

import (
	"image/color"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/view"
)

// The terminal's own colours suit its background, whether that is light or dark.
const (
	red     = lipgloss.Red
	green   = lipgloss.Green
	yellow  = lipgloss.Yellow
	blue    = lipgloss.BrightBlue
	magenta = lipgloss.Magenta
	cyan    = lipgloss.Cyan
	grey    = lipgloss.BrightBlack
)

func paint(c color.Color, text string) string { return lipgloss.NewStyle().Foreground(c).Render(text) }
func bold(text string) string                 { return lipgloss.NewStyle().Bold(true).Render(text) }
func faint(text string) string                { return lipgloss.NewStyle().Faint(true).Render(text) }
func reversed(text string) string             { return lipgloss.NewStyle().Reverse(true).Render(text) }

func look(state view.State) (symbol string, c color.Color) {
	switch state {
	case view.Done:
		return "✓", green
	case view.Landing:
		return "◆", magenta
	case view.InReview:
		return "◇", yellow
	case view.Running:
		return "●", blue
	case view.Asking:
		return "?", yellow
	case view.Blocked:
		return "✗", red
	case view.Ready:
		return "○", cyan
	case view.Dropped:
		return "-", grey
	}
	return "·", grey
}

// clean makes anyone's text one row that cannot steer the terminal. All text that is not Bloom's own passes through here or wrap.
func clean(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(words.Inert(text), "\n", " "), "\t", "    ")
}

func wrap(text string, width int) (rows []string) {
	for line := range strings.SplitSeq(text, "\n") {
		if line = clean(line); len(line) <= width {
			rows = append(rows, line)
		} else {
			rows = append(rows, strings.Split(ansi.Wrap(line, max(1, width), ""), "\n")...)
		}
	}
	return rows
}

// fit cuts or pads a row to exactly width cells.
func fit(row string, width int) string {
	row = ansi.Truncate(row, max(0, width), "…")
	return row + strings.Repeat(" ", max(0, width-ansi.StringWidth(row)))
}

// spread puts left and right at the ends of a row. Left gives way.
func spread(left, right string, width int) string {
	return fit(fit(left, width-ansi.StringWidth(right)-1)+" "+right, width)
}

func lastCells(text string, width int) string {
	return ansi.TruncateLeft(text, ansi.StringWidth(text)-width, "")
}

// paneMargin is the width of a box's borders and padding.
const paneMargin = 4

// A box is a border with a title and a note along the top, and a footer.
type box struct {
	title, note, footer string
	border              color.Color
}

func (b box) around(rows []string, width, height int) []string {
	side := paint(b.border, "│")
	framed := []string{b.edge("╭", b.title, b.note, "╮", width)}
	for i := range height - 2 {
		row := ""
		if i < len(rows) {
			row = rows[i]
		}
		framed = append(framed, side+" "+fit(row, width-paneMargin)+" "+side)
	}
	return append(framed, b.edge("╰", "", b.footer, "╯", width))
}

func (b box) edge(start, left, right, end string, width int) string {
	padded := func(text string, room int) string {
		if ansi.StringWidth(text) == 0 || room < 4 {
			return ""
		}
		return " " + ansi.Truncate(text, room-2, "…") + " "
	}
	room := width - 4
	right = padded(right, room-min(ansi.StringWidth(left)+2, room/3)-1)
	left = padded(left, room-ansi.StringWidth(right)-1)
	line := strings.Repeat("─", max(0, room-ansi.StringWidth(left+right)))
	return paint(b.border, start+"─") + left + paint(b.border, line) + right + paint(b.border, "─"+end)
}
