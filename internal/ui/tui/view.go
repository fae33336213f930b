package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/view"
)

const (
	headerHeight = 2
	// Below this width, the output is shown only when it has the whole screen.
	narrowestSplit = 60
)

func (m *model) View() tea.View {
	rows := slices.Concat(m.header(), m.body(), m.aboveFooter(), []string{m.footer()})
	rows = rows[max(0, len(rows)-max(1, m.height)):]
	for i, row := range rows {
		rows[i] = ansi.Truncate(row, m.width, "")
	}
	view := tea.NewView(strings.Join(rows, "\n"))
	view.AltScreen = true
	return view
}

func (m *model) bodyHeight() int { return max(0, m.height-headerHeight-len(m.aboveFooter())-1) }

func (m *model) listWidth() int {
	switch {
	case m.zoomed:
		return 0
	case m.width < narrowestSplit:
		return m.width
	}
	return min(44, m.width*3/8)
}

func (m *model) header() []string {
	elapsed := m.now.Sub(m.opened)
	if !m.runs {
		elapsed = elapsedIn(m.plan, m.now)
	}
	title := paint(magenta, bold("bloom")) + "  " + bold(clean(m.plan.Name()))
	if m.feed.paused.Load() {
		title += paint(yellow, "  waiting for you")
	}
	switch {
	case m.plan.Offline:
		title += paint(red, fmt.Sprintf("  remote unreachable, %d queued", len(m.plan.Queued)))
	case m.plan.EditsCommand == "git pull":
		title += paint(yellow, "  file is out of date")
	case m.plan.Edits != "":
		title += paint(yellow, "  edits not applied")
	}
	elsewhere := 0
	for _, need := range m.all.Needs {
		if need.Plan != m.plan.ID {
			elsewhere++
		}
	}
	if elsewhere > 0 {
		title += paint(yellow, "  "+words.Count(elsewhere, "thing needs", "things need")+" you in other plans")
	} else if n := len(m.others()); n > 0 {
		title += faint("  and " + words.Count(n, "other plan", "other plans"))
	}
	return []string{
		" " + spread(title, totals(m.plan, elapsed), m.width-2),
		" " + progressBar(m.plan, m.width-2),
	}
}

func progressBar(plan *view.Plan, width int) string {
	var bar strings.Builder
	tasks, drawn := 0, 0
	for _, state := range view.States() {
		tasks += plan.Count(state)
		cells := max(0, width)*tasks/max(1, len(plan.Tasks)) - drawn
		_, c := look(state)
		if drawn += cells; state == view.Ready || state == view.Waiting {
			bar.WriteString(paint(grey, strings.Repeat("─", cells)))
		} else {
			bar.WriteString(paint(c, strings.Repeat("━", cells)))
		}
	}
	return bar.String()
}

func (m *model) body() []string {
	height, listWidth := m.bodyHeight(), m.listWidth()
	if height < 3 {
		return make([]string, height)
	}
	if m.helping {
		rows := []string{""}
		for _, key := range keyHelp() {
			rows = append(rows, " "+bold(fit(key[0], 17))+key[1])
		}
		return box{title: bold("Keys"), border: grey}.around(rows, m.width, height)
	}
	if m.diff != nil {
		return m.diff.view(m.width, height)
	}
	rows := make([]string, height)
	if listWidth > 0 {
		rows = m.list(listWidth, height)
	}
	tasks, top := m.onShow(), 0
	for i := 0; i < len(tasks) && listWidth < m.width; i++ {
		for _, row := range m.paneView(tasks[i], m.width-listWidth, (height-top)/(len(tasks)-i)) {
			rows[top] += row
			top++
		}
	}
	return rows
}

func (m *model) list(width, height int) []string {
	tasks, room := m.plan.Tasks, height-2
	first := max(0, min(m.selected-room/2, len(tasks)-room))
	textWidth, labels := width-paneMargin-2, make([]string, len(tasks))
	for i, t := range tasks {
		labels[i] = clean(t.Label())
	}
	labels = words.Distinct(labels, textWidth-len(" 00:00"))
	var rows []string
	for i := first; i < min(len(tasks), first+room); i++ {
		t := tasks[i]
		symbol, c := look(t.State)
		if working(t) {
			symbol = string([]rune("◐◓◑◒")[m.now.UnixMilli()/frameEvery.Milliseconds()%4])
		}
		taken := ""
		if len(t.Attempts) > 0 {
			taken = clock(timeTaken(t, m.now))
		}
		label, taken := labels[i], cmp.Or(pullOf(m.plan, t), taken)
		switch {
		case i == m.selected:
			label = reversed(spread(label, taken, textWidth))
		case t.State == view.Waiting:
			label = faint(fit(label, textWidth))
		default:
			label = spread(label, faint(taken), textWidth)
		}
		rows = append(rows, paint(c, symbol)+" "+label)
	}
	frame := box{title: bold("Tasks"), border: grey}
	if len(tasks) > room {
		frame.footer = faint(fmt.Sprintf("%d of %d", m.selected+1, len(tasks)))
	}
	return frame.around(rows, width, height)
}

// aboveFooter is the dialog, or else the question that waits.
func (m *model) aboveFooter() []string {
	if m.dialog != nil {
		return m.dialog.view(m.width, m.height*3/4)
	}
	q := m.question()
	if q == nil {
		return nil
	}
	more := ""
	if n := len(m.plan.Questions) - 1; n > 0 {
		more = faint(fmt.Sprintf("and %d more", n))
	}
	return []string{" " + spread(paint(yellow, bold("? "+clean(asker(q))+" asks:"))+" "+clean(q.Text), more, m.width-2)}
}

func (m *model) footer() string {
	switch {
	case m.stopping:
		return " " + paint(yellow, "Stopping, and keeping the work so far…")
	case m.now.Sub(m.notice.at) < noticeFor && m.notice.failed:
		return " " + paint(red, fit(clean(m.notice.text), m.width-2))
	case m.now.Sub(m.notice.at) < noticeFor:
		return " " + paint(green, fit(clean(m.notice.text), m.width-2))
	}
	var hints []string
	for _, hint := range m.hints() {
		key, meaning, _ := strings.Cut(hint, " ")
		hints = append(hints, bold(key)+" "+faint(meaning))
	}
	// The last two say how to get help and how to leave, so others go first.
	for len(hints) > 2 && ansi.StringWidth(strings.Join(hints, "  ")) > m.width-2 {
		hints = slices.Delete(hints, len(hints)-3, len(hints)-2)
	}
	return " " + strings.Join(hints, "  ")
}

func (m *model) hints() (hints []string) {
	switch {
	case m.helping:
		return []string{"esc back"}
	case m.dialog != nil && m.dialog.sending:
		return []string{"… working"}
	case m.dialog != nil && m.dialog.confirms:
		return []string{"y yes", "n no"}
	case m.dialog != nil:
		return []string{"enter send", "esc cancel"}
	case m.diff != nil && m.task().NeedsApproval:
		return []string{"y approve", "x reject", "↑↓ scroll", "esc back"}
	case m.diff != nil:
		return []string{"↑↓ scroll", "esc back"}
	case m.question() != nil:
		hints = append(hints, "a answer")
	}
	if m.zoomed {
		hints = append(hints, "↑↓ scroll", "esc back")
	} else {
		hints = append(hints, "↑↓ select", "enter zoom")
	}
	switch m.task().State {
	case view.Running:
		hints = append(hints, "i interject", "s stop")
	case view.Done:
		hints = append(hints, "v diff", "x reject")
	case view.InReview:
		hints = append(hints, "v diff", "y approve", "x reject")
	case view.Blocked:
		hints = append(hints, "r retry")
	}
	if !m.runs && len(m.others()) > 0 {
		hints = append(hints, "p next plan")
	}
	if len(m.plan.Tasks) > m.listPage() && !m.zoomed {
		hints = append(hints, "/ search", "←→ page")
	}
	return append(hints, "? keys", "q quit")
}

func dotted(parts ...string) string {
	return clean(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · "))
}

func clock(d time.Duration) string {
	seconds := int(max(0, d).Seconds())
	if seconds >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

func timeTaken(t view.Task, now time.Time) (total time.Duration) {
	for _, attempt := range t.Attempts {
		total += cmp.Or(attempt.EndedAt, now).Sub(attempt.StartedAt)
	}
	if !t.LandingSince.IsZero() {
		total += now.Sub(t.LandingSince)
	}
	return total
}
