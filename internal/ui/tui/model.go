package tui

import (
	"context"
	"slices"
	"time"

	"github.com/bloom/action/internal/system/git"

	tea "charm.land/bubbletea/v2"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/view"
)

const (
	frameEvery = 200 * time.Millisecond
	noticeFor  = 6 * time.Second
)

type (
	planMsg struct {
		plan *view.Plan
		err  error
	}
	frameMsg time.Time
	// A notice takes the place of the key hints for a while.
	notice struct {
		text   string
		failed bool
		at     time.Time
	}
)

func failure(err error) notice { return notice{err.Error(), true, time.Now()} }

type model struct {
	ctx     context.Context
	project *project.Project
	feed    *feed
	// runs says that this process runs the plan. stopWork ends that, and then the view.
	runs     bool
	stopWork func()

	plan          *view.Plan
	now, opened   time.Time
	width, height int

	selected int
	// chosen says that the person has picked a task. Until then the selection follows the work.
	chosen bool
	// query is the last search.
	query string
	// panes holds the output of the tasks on show, by id.
	panes map[string]*pane

	zoomed, helping, stopping bool
	dialog                    *dialog
	notice                    notice
	diff                      *diffView
	// read has, by task, the commit whose diff the person has last opened.
	read map[string]git.Hash

	// all is the repository's work, and next the file of the plan that the person has turned to.
	all  view.Repository
	next string
}

func newModel(ctx context.Context, p *project.Project, plan *view.Plan, events *feed) *model {
	now := time.Now()
	m := &model{ctx: ctx, project: p, feed: events, plan: plan, now: now, opened: now, width: 80, height: 24, read: map[string]git.Hash{}}
	m.setPlan(plan)
	m.refreshPanes()
	return m
}

func (m *model) Init() tea.Cmd { return nextFrame() }

func nextFrame() tea.Cmd {
	return tea.Tick(frameEvery, func(now time.Time) tea.Msg { return frameMsg(now) })
}

func (m *model) Update(msg tea.Msg) (_ tea.Model, cmd tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	case tea.PasteMsg:
		if m.dialog != nil {
			m.dialog.input.insert(msg.Content)
		}
	case planMsg:
		if msg.err != nil {
			m.notice = notice{msg.err.Error(), true, m.now}
		} else {
			m.setPlan(msg.plan)
		}
	case notice:
		m.notice = msg
	case *diffView:
		m.diff, m.read[msg.task] = msg, msg.commit
	case *view.Repository:
		m.all = *msg
	case *dialog:
		m.dialog = msg
	case sentMsg:
		m.sent(msg)
	case frameMsg:
		m.now, cmd = time.Time(msg), nextFrame()
		m.showWarning()
	}
	m.refreshPanes()
	return m, cmd
}

// showWarning shows the run's latest warning. It waits while a dialog is open, whose refusal it would hide.
func (m *model) showWarning() {
	if m.dialog != nil {
		return
	}
	if warning := m.feed.newWarning(); warning != "" {
		m.notice = notice{warning, true, m.now}
	}
}

func (m *model) setPlan(plan *view.Plan) {
	id := m.task().ID
	m.plan = plan
	m.selected = max(0, slices.IndexFunc(plan.Tasks, func(t view.Task) bool { return t.ID == id }))
	if m.chosen || m.dialog != nil || working(m.task()) {
		return
	}
	for _, state := range []view.State{view.Running, view.Asking, view.InReview, view.Landing, view.Blocked} {
		if i := slices.IndexFunc(plan.Tasks, func(t view.Task) bool { return t.State == state }); i >= 0 {
			m.selected = i
			return
		}
	}
}

// task is the selected task, or an empty one in an empty plan.
func (m *model) task() view.Task {
	if m.selected >= len(m.plan.Tasks) {
		return view.Task{}
	}
	return m.plan.Tasks[m.selected]
}

// working reports whether a task has output worth watching now.
func working(t view.Task) bool {
	return t.State == view.Running || t.Verifies && !t.LandingSince.IsZero()
}

// onShow returns the tasks that have a pane: the selected one, and as many working ones as fit.
func (m *model) onShow() (tasks []view.Task) {
	others := m.bodyHeight()/shortestPane - 1
	for i, t := range m.plan.Tasks {
		if i == m.selected {
			tasks = append(tasks, t)
		} else if working(t) && others > 0 && !m.zoomed {
			tasks, others = append(tasks, t), others-1
		}
	}
	return tasks
}

func (m *model) refreshPanes() {
	panes := map[string]*pane{}
	for _, t := range m.onShow() {
		if panes[t.ID] = m.panes[t.ID]; panes[t.ID] == nil {
			panes[t.ID] = &pane{}
		}
		panes[t.ID].measure(t, m.now)
		panes[t.ID].read(m.logOf(t), m.width-m.listWidth()-paneMargin)
	}
	m.panes = panes
}
