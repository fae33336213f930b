package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
)

// A dialog asks for a line of text, or for a yes.
type dialog struct {
	title, text string
	choices     []string
	// confirms asks for y or n in place of text.
	confirms bool
	// A dialog has either accept, which changes the view at once, or send, which changes the plan in the background.
	accept func(text string)
	send   func(ctx context.Context, text string) error
	// done is the notice once send has succeeded.
	done string

	input input
	// top is the first row of the text in view, and page how many are.
	top, page int
	sending   bool
}

type sentMsg struct {
	dialog *dialog
	err    error
}

func (m *model) pressInDialog(key tea.KeyPressMsg) tea.Cmd {
	switch d, name := m.dialog, key.String(); {
	case name == "esc" || d.confirms && name == "n":
		m.dialog = nil
	case d.sending:
	case d.confirms && name == "y" || !d.confirms && name == "enter":
		text := string(d.input.text)
		if d.accept != nil {
			m.dialog = nil
			d.accept(text)
			break
		}
		d.sending = true
		return func() tea.Msg { return sentMsg{d, d.send(m.ctx, text)} }
	case name == "pgup":
		d.top -= d.page
	case name == "pgdown":
		d.top += d.page
	case name == "up":
		d.top--
	case name == "down":
		d.top++
	default:
		d.input.press(key)
	}
	return nil
}

// sent leaves a refused dialog open, so that what was typed is not lost.
func (m *model) sent(msg sentMsg) {
	msg.dialog.sending, m.notice = false, m.success(msg.dialog.done, m.now)
	if msg.err != nil {
		m.notice = notice{msg.err.Error(), true, m.now}
	}
	if m.dialog == msg.dialog && (msg.err == nil || msg.dialog.confirms) {
		m.dialog = nil
	}
}

// success reports a change, unless it has not left this clone.
func (m *model) success(text string, at time.Time) notice {
	if m.project.Offline() {
		return notice{"Queued in this clone; it takes effect when the remote can be reached again", true, at}
	}
	return notice{text, false, at}
}

// view draws the dialog in at most tallest rows. A longer text scrolls, above its choices if they leave room.
func (d *dialog) view(width, tallest int) []string {
	rows, corner := wrap(d.text, width-paneMargin), ""
	var choices, entry []string
	for i, choice := range d.choices {
		choices = append(choices, wrap(fmt.Sprintf("  %d  %s", i+1, choice), width-paneMargin)...)
	}
	if !d.confirms {
		entry = []string{paint(yellow, "› ") + d.input.view(width-paneMargin-2)}
	}
	d.page = max(1, tallest-2-len(entry))
	if len(choices) < d.page {
		d.page -= len(choices)
	} else {
		rows, choices = append(rows, choices...), nil
	}
	d.top = max(0, min(d.top, len(rows)-d.page))
	if len(rows) > d.page {
		corner = fmt.Sprintf("↑↓ lines %d-%d of %d", d.top+1, d.top+d.page, len(rows))
		rows = rows[d.top : d.top+d.page]
	}
	rows = slices.Concat(rows, choices, entry)
	return box{title: bold(clean(d.title)), footer: corner, border: yellow}.around(rows, width, len(rows)+2)
}

// An input edits one line.
type input struct {
	text        []rune
	cursor      int
	placeholder string
}

func (in *input) insert(text string) {
	runes := []rune(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"))
	in.text, in.cursor = slices.Insert(in.text, in.cursor, runes...), in.cursor+len(runes)
}

func (in *input) press(key tea.KeyPressMsg) {
	erase := func(from, to int) { in.text, in.cursor = slices.Delete(in.text, from, to), from }
	switch key.String() {
	case "left":
		in.cursor = max(0, in.cursor-1)
	case "right":
		in.cursor = min(len(in.text), in.cursor+1)
	case "home", "ctrl+a":
		in.cursor = 0
	case "end", "ctrl+e":
		in.cursor = len(in.text)
	case "backspace", "ctrl+h":
		erase(max(0, in.cursor-1), in.cursor)
	case "delete":
		erase(in.cursor, min(len(in.text), in.cursor+1))
	case "ctrl+u":
		erase(0, in.cursor)
	case "ctrl+w", "alt+backspace":
		before := strings.TrimRight(string(in.text[:in.cursor]), " ")
		erase(len([]rune(before[:strings.LastIndex(before, " ")+1])), in.cursor)
	default:
		in.insert(key.Text)
	}
}

func (in *input) view(width int) string {
	if len(in.text) == 0 {
		return reversed(" ") + faint(in.placeholder)
	}
	text := append(slices.Clone(in.text), ' ')
	before := lastCells(clean(string(text[max(0, in.cursor-max(0, width)):in.cursor])), width-2)
	return before + reversed(clean(string(text[in.cursor]))) + clean(string(text[in.cursor+1:]))
}
