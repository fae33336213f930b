package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// A dialog asks for a line of text, or for a yes.
type dialog struct {
	title, text string
	choices     []string
	// confirms asks for y or n in place of text, and quits makes a y end the view.
	confirms, quits bool
	send            func(ctx context.Context, text string) error
	// done is the notice once send has succeeded.
	done string

	input   input
	top     int
	sending bool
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
	case d.quits && name == "y":
		m.quit()
	case d.confirms && name == "y" || !d.confirms && name == "enter":
		d.sending = true
		text := string(d.input.text)
		return func() tea.Msg { return sentMsg{d, d.send(m.ctx, text)} }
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
	msg.dialog.sending, m.notice = false, notice{msg.dialog.done, false, m.now}
	if msg.err != nil {
		m.notice = notice{msg.err.Error(), true, m.now}
	}
	if m.dialog == msg.dialog && (msg.err == nil || msg.dialog.confirms) {
		m.dialog = nil
	}
}

// view draws the dialog in at most tallest rows. A longer text scrolls.
func (d *dialog) view(width, tallest int) []string {
	text := d.text
	for i, choice := range d.choices {
		text += fmt.Sprintf("\n  %d  %s", i+1, choice)
	}
	rows, entry, corner := wrap(text, width-paneMargin), []string{}, ""
	if !d.confirms {
		entry = []string{paint(yellow, "› ") + d.input.view(width-paneMargin-2)}
	}
	room := max(1, tallest-2-len(entry))
	if d.top = max(0, min(d.top, len(rows)-room)); len(rows) > room {
		rows, corner = rows[d.top:d.top+room], "↑↓ for more"
	}
	rows = slices.Concat(rows, entry)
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
