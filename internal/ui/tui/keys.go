package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/view"
)

func keyHelp() [][2]string {
	return [][2]string{
		{"↑ ↓  k j", "select a task"},
		{"← →  h l", "page through the tasks"},
		{"/  n", "search the tasks, and go to the next match"},
		{"tab", "select the next task that runs, asks or is blocked"},
		{"enter", "give its output the whole screen, and back"},
		{"pgup pgdn  u d", "scroll its output"},
		{"home end  g G", "go to the start, or follow the end"},
		{"v", "view its diff"},
		{"y", "approve its work, if that waits for a review"},
		{"x", "reject its work, and all that builds on it"},
		{"a", "answer a question"},
		{"i", "interrupt its agent with a message"},
		{"r", "retry it, if it is blocked"},
		{"s", "stop it, and keep its work"},
		{"p", "in the dashboard, turn to the next plan or job"},
		{"q  ctrl+c", "quit; a run stops its agents and keeps their work"},
	}
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	m.notice = notice{}
	switch {
	case key.String() == "ctrl+c":
		m.quit()
	case m.dialog != nil:
		return m.pressInDialog(key)
	case m.helping:
		m.helping = false
	case m.diff != nil && (key.String() == "y" || key.String() == "x") && m.diff.task == m.task().ID:
		m.diff = nil
		return m.command(key.String())
	case m.diff != nil:
		m.pressInDiff(key.String())
	default:
		m.navigate(key.String())
		return m.command(key.String())
	}
	return nil
}

func (m *model) navigate(key string) {
	output := m.panes[m.task().ID]
	if output == nil {
		return
	}
	switch step := map[string]int{"up": -1, "k": -1, "down": 1, "j": 1}[key]; {
	case step != 0 && m.zoomed:
		output.scroll(step)
	case step != 0:
		m.selected = max(0, min(len(m.plan.Tasks)-1, m.selected+step))
	case key == "left" || key == "h":
		m.selected = max(0, m.selected-m.listPage())
	case key == "right" || key == "l":
		m.selected = min(len(m.plan.Tasks)-1, m.selected+m.listPage())
	case key == "tab":
		m.selectNext(func(t view.Task) bool {
			return t.Busy() || slices.Contains([]view.State{view.Running, view.Asking, view.InReview, view.Blocked}, t.State)
		})
	case key == "n":
		m.search(m.query)
	case key == "enter" || key == "esc":
		m.zoomed = key == "enter" && !m.zoomed
	case key == "pgup" || key == "u":
		output.scroll(-max(1, output.height-1))
	case key == "pgdown" || key == "d":
		output.scroll(max(1, output.height-1))
	case key == "home" || key == "g":
		output.scroll(-len(output.rows))
	case key == "end" || key == "G":
		output.scroll(len(output.rows))
	default:
		return
	}
	m.chosen = true
}

// listPage is how many tasks the list shows at once.
func (m *model) listPage() int { return max(1, m.bodyHeight()-2) }

// selectNext selects the first task after the selected one that matches, and starts again at the top if it must.
func (m *model) selectNext(matches func(view.Task) bool) (found bool) {
	for step := range m.plan.Tasks {
		i := (m.selected + step + 1) % len(m.plan.Tasks)
		if matches(m.plan.Tasks[i]) {
			m.selected, m.chosen = i, true
			return true
		}
	}
	return false
}

// search selects the next task that has every word of the query in its id, title or state.
func (m *model) search(query string) {
	m.query = query
	wanted := strings.Fields(strings.ToLower(query))
	found := m.selectNext(func(t view.Task) bool {
		text := strings.ToLower(t.ID + " " + t.Title + " " + string(t.State))
		return !slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(text, word) })
	})
	if !found {
		m.notice = notice{"No task matches " + query, true, m.now}
	}
}

func (m *model) command(key string) tea.Cmd {
	id := m.task().ID
	switch key {
	case "?":
		m.helping = true
	case "v":
		return m.loadDiff(m.task())
	case "x":
		return m.previewRejection(id)
	case "a":
		m.answer()
	case "/":
		m.dialog = &dialog{title: "Search", text: "Words of a task's id, title or state. Then n goes to the next match.", accept: m.search}
	case "i":
		text, done := "Its agent stops, and goes on with what you say.", "Sent to "+id
		if !m.task().HasAgent() {
			text, done = "No agent is working on it. The next one gets what you say.", "Kept for the next agent of "+id
		}
		if warning := m.task().MessageWarning; warning != "" {
			text, done = warning, "Sent to "+id
		}
		m.dialog = &dialog{title: "Message to " + id, text: text, done: done,
			send: func(ctx context.Context, text string) error { return steer.Interject(ctx, m.project, id, text) }}
	case "r":
		return func() tea.Msg {
			if err := steer.Retry(m.ctx, m.project, id); err != nil {
				return failure(err)
			}
			return m.success(m.afterRetry(id), time.Now())
		}
	case "y":
		return m.approve(m.task())
	case "p":
		m.turnToNextPlan()
	case "s":
		m.dialog = &dialog{title: "Stop " + id + "?", text: "Its work so far is kept, and r starts it again.", confirms: true, done: "Stopped " + id,
			send: func(ctx context.Context, _ string) error {
				m.feed.stoppedTask.Store(true)
				return steer.Stop(ctx, m.project, id)
			}}
	case "q":
		busy := 0
		for _, t := range m.plan.Tasks {
			if t.Busy() {
				busy++
			}
		}
		if !m.runs || busy == 0 {
			m.quit()
			break
		}
		m.dialog = &dialog{
			title: fmt.Sprintf("Quit, with %s under way?", words.Count(busy, "task", "tasks")), confirms: true,
			text:   "This run's agents and verify commands are stopped. The work is kept, and bloom run goes on from there.",
			accept: func(string) { m.quit() },
		}
	}
	return nil
}

func (m *model) quit() {
	m.dialog, m.stopping = nil, true
	m.stopWork()
}

// question is the one that a would answer: the selected task's, or else the oldest.
func (m *model) question() *ledger.Question {
	if len(m.plan.Questions) == 0 {
		return nil
	}
	return m.plan.Questions[max(0, slices.IndexFunc(m.plan.Questions, func(q *ledger.Question) bool { return q.Task == m.task().ID }))]
}

func (m *model) answer() {
	q := m.question()
	if q == nil {
		m.notice = notice{"No question waits for an answer", false, m.now}
		return
	}
	m.dialog = &dialog{title: asker(q) + " asks", text: q.Text, choices: q.Choices, done: "Answered",
		send: func(ctx context.Context, text string) error {
			_, err := steer.Answer(ctx, m.project, q.ID, text)
			return err
		}}
	if q.Type == ledger.YesNo {
		m.dialog.input.placeholder = "yes or no, and any remark after it"
	} else if len(q.Choices) > 0 {
		m.dialog.input.placeholder = "its number"
	}
}

func asker(q *ledger.Question) string {
	if q.Task == "" {
		return q.Agent
	}
	return q.Task
}

// approve names the commit whose diff was last read, or else the one on show, so that newer work is refused.
func (m *model) approve(t view.Task) tea.Cmd {
	read, done := cmp.Or(m.read[t.ID], t.Commit), "Approved "+t.ID
	if slices.ContainsFunc(t.Messages, func(message *ledger.Interjection) bool { return message.Status == ledger.Undelivered }) {
		m.dialog = &dialog{
			title: "Approve " + t.ID + "?", confirms: true, done: done,
			text: "Its agent has not read a message yet. It gets that first, which cancels this approval.",
			send: func(ctx context.Context, _ string) error { return steer.Approve(ctx, m.project, t.ID, read) },
		}
		return nil
	}
	return func() tea.Msg {
		if err := steer.Approve(m.ctx, m.project, t.ID, read); err != nil {
			return failure(err)
		}
		return m.success(done+" at "+read.Short(), time.Now())
	}
}

// afterRetry says how a task stands that has been retried. It may have to wait for others.
func (m *model) afterRetry(id string) string {
	if now, err := view.Of(m.ctx, m.project); err == nil {
		if i := slices.IndexFunc(now.Tasks, func(t view.Task) bool { return t.ID == id && t.State == view.Waiting }); i >= 0 {
			return id + " is waiting: " + now.Tasks[i].Detail
		}
	}
	return id + " is ready again"
}

// turnToNextPlan ends the view, for [Run] to open it again on the next plan or job.
func (m *model) turnToNextPlan() {
	others := m.others()
	switch {
	case m.runs:
		m.notice = notice{"This view runs its plan; bloom dashboard shows the others", false, m.now}
	case len(others) == 0:
		m.notice = notice{"No other plan or job has anything left to do", false, m.now}
	default:
		m.next = others[0].File
		m.stopWork()
	}
}

// others returns the other plans and jobs that have something left to do, starting after this one.
func (m *model) others() []view.Entry {
	at := slices.IndexFunc(m.all.Entries, func(e view.Entry) bool { return e.File == m.plan.File })
	others := slices.Concat(m.all.Entries[at+1:], m.all.Entries[:max(0, at)])
	return slices.DeleteFunc(others, func(e view.Entry) bool { return e.Next == "" })
}
