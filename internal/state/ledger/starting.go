package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bloom/action/internal/files/plan"
)

func startingProgress(t *plan.Task) *Progress {
	p := &Progress{Status: plan.Todo}
	p.takeEdits(&plan.Task{}, t, time.Time{})
	return p
}

// staysDone reports whether an edit would reopen an agent's finished work without anybody having meant that.
func (p *Progress) staysDone(before, t *plan.Task, returning bool) bool {
	return p.Status == plan.Done && len(p.History) > 0 && t.Status != before.Status && t.Status != plan.Done && (t.Status == "" || returning)
}

// takeEdits applies the starting progress in which t differs from before.
func (p *Progress) takeEdits(before, t *plan.Task, now time.Time) {
	if status := cmp.Or(t.Status, plan.Todo); status != cmp.Or(before.Status, plan.Todo) && status != p.Status && p.Landing == nil {
		p.moveTo(now, status, "")
	}
	if t.AgentName != before.AgentName {
		p.AgentName = t.AgentName
	}
	for _, text := range t.Notes {
		if !slices.Contains(before.Notes, text) && !slices.ContainsFunc(p.Notes, func(n Note) bool { return n.Text == text }) {
			p.Notes = append(p.Notes, Note{Text: text})
		}
	}
	if t.SessionID != before.SessionID && t.SessionID != "" && p.Session == nil {
		p.Session = &Session{ID: t.SessionID}
	}
	takeTime(&p.StartedAt, before.StartedAt, t.StartedAt)
	takeTime(&p.CompletedAt, before.CompletedAt, t.CompletedAt)
	for _, step := range t.Steps {
		was := plan.StepPending
		if i := slices.IndexFunc(before.Steps, func(s plan.Step) bool { return s.ID == step.ID }); i >= 0 {
			was = cmp.Or(before.Steps[i].Status, was)
		}
		if status := cmp.Or(step.Status, plan.StepPending); status != was {
			p.setStep(now, step.ID, status)
			p.editStep(step.ID, func(s *StepProgress) {
				takeTime(&s.StartedAt, "", step.StartedAt)
				takeTime(&s.CompletedAt, "", step.CompletedAt)
			})
		}
	}
}

func takeTime(into *time.Time, before, written string) {
	if parsed, ok := plan.ParseTime(written); ok && written != before {
		*into = parsed
	}
}
