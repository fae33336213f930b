package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// TaskView is a task with its progress laid over it, under the keys of tasks.yaml.
// It is what commands print as JSON.
type TaskView struct {
	plan.Task
	Attempts int    `json:"attempts"`
	Reason   string `json:"reason,omitempty"`
	// WaitingFor lists the dependencies, implied ones too, that are not done.
	WaitingFor  []string      `json:"waiting_for,omitempty"`
	Claim       *Held         `json:"claim,omitempty"`
	WorkBranch  string        `json:"work_branch,omitempty"`
	Commit      gitstate.Hash `json:"commit,omitempty"`
	Landed      *Landed       `json:"landed,omitempty"`
	PullRequest *PullRequest  `json:"pull_request,omitempty"`
	Summary     string        `json:"summary,omitempty"`
	Warnings    []Warning     `json:"warnings,omitempty"`
	Usage       Usage         `json:"usage,omitzero"`
	Answers     []Exchange    `json:"answers,omitempty"`
	History     []Attempt     `json:"history,omitempty"`
	Evidence    *Evidence     `json:"evidence,omitempty"`
	// Approval is the verdict that lets its work land, and Reviews has the runs of reviewing agents.
	Approval *Verdict  `json:"approval,omitempty"`
	Reviews  []Attempt `json:"reviews,omitempty"`
}

// View returns the i-th task as it stands.
func (b *Board) View(i int) (TaskView, error) {
	p, err := b.Progress(i)
	if err != nil {
		return TaskView{}, err
	}
	v := TaskView{
		Task: b.Task(i).Definition(), Attempts: p.Attempts, Reason: p.Reason, Claim: p.Claim, WorkBranch: p.Branch,
		Commit: p.Commit, Landed: p.Landed, PullRequest: p.PullRequest, Usage: p.Usage(), Answers: p.Answers, History: p.History,
		Summary: p.Summary, Warnings: p.Warnings, Evidence: p.Shown(), Approval: p.Approval(), Reviews: p.Reviews,
	}
	v.Status, v.AgentName, v.StartedAt, v.CompletedAt = p.Status, p.AgentName, stamp(p.StartedAt), stamp(p.CompletedAt)
	if p.Session != nil {
		v.SessionID = p.Session.ID
	}
	for _, note := range p.Notes {
		v.Notes = append(v.Notes, note.Text)
	}
	for n := range v.Steps {
		step, progress := &v.Steps[n], p.Steps[v.Steps[n].ID]
		step.Status, step.StartedAt, step.CompletedAt = cmp.Or(progress.Status, plan.StepPending), stamp(progress.StartedAt), stamp(progress.CompletedAt)
		if progress.Reported {
			step.Status = plan.StepDone
		}
	}
	for need := range b.Unmet(i) {
		v.WaitingFor = append(v.WaitingFor, b.TaskID(need))
	}
	return v, nil
}

// Views returns, in file order, the tasks that have one of the statuses, or all of them.
func (b *Board) Views(statuses ...plan.Status) ([]TaskView, error) {
	views := []TaskView{}
	if len(statuses) == 0 {
		views = slices.Grow(views, b.Len())
	}
	for i := range b.Len() {
		if len(statuses) > 0 && !slices.Contains(statuses, b.Status(i)) {
			continue
		}
		view, err := b.View(i)
		if err != nil {
			return nil, err
		}
		views = append(views, view)
	}
	return views, nil
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
