package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/text/words"
)

// Usage is what agents have cost. Seconds adds up the time of agents that ran side by side.
type Usage struct {
	USD     float64 `json:"usd"`
	Tokens  int64   `json:"tokens"`
	Seconds float64 `json:"seconds"`
}

// Report is where a plan stands when a runner leaves it. With [Options.Tasks], it covers only those.
type Report struct {
	Plan string `json:"plan"`
	// Job says that the plan is a job, as `bloom do` starts one. Plan is then the job's id.
	Job   bool `json:"job,omitempty"`
	Total int  `json:"total"`
	Done  int  `json:"done"`
	// Dropped counts the tasks that a person has given up, which Total leaves out.
	Dropped int `json:"dropped,omitempty"`
	// Landed has the tasks that this runner saw to their end.
	Landed []TaskReport `json:"landed"`
	// Failed has those that are blocked, or that cannot be worked here.
	Failed []TaskReport `json:"failed"`
	// Waiting has those that wait for a person, a review, a budget or another runner.
	Waiting []TaskReport `json:"waiting"`
	// Ready has the ids of those that an agent could start now.
	Ready []string `json:"ready"`
	// Behind counts those that only wait for other tasks.
	Behind int `json:"behind"`
	// Usage is the whole plan's so far, and Seconds how long this runner took.
	Usage       Usage   `json:"usage"`
	Seconds     float64 `json:"seconds"`
	Interrupted bool    `json:"interrupted,omitempty"`
	// Warnings has what a person should know of the tasks that have landed in this run, and of those that are not done.
	Warnings []TaskWarning `json:"warnings,omitempty"`
	// Next says what to type now.
	Next string `json:"next,omitempty"`

	// partial says that the plan has open tasks, although the report may not cover them.
	partial bool
	// pullWaits says that the plan's own pull request has a failed check, or a request for changes, that is now a person's to see to.
	pullWaits bool
	// pull is the address of the plan's own pull request, if that is open and the plan is finished.
	pull string
}

// TaskWarning is something about a task's work that stopped nothing.
type TaskWarning struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// TaskReport is one line of a [Report].
type TaskReport struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	// Detail says where it landed, why it failed, or what it waits for.
	Detail string `json:"detail"`
	// Next is a command to type about it.
	Next string `json:"next,omitempty"`
	// Repo and Target are where it landed.
	Repo   string `json:"repo,omitempty"`
	Target string `json:"target,omitempty"`
	Usage  Usage  `json:"usage,omitzero"`
	// Summary is what its agent said that it changed.
	Summary string `json:"summary,omitempty"`
}

// ExitCode is that of `bloom run`: 0 all done, 1 a task failed for good, 130 interrupted, else 3.
func (r *Report) ExitCode() int {
	switch {
	case r.Done == r.Total && len(r.Failed) == 0 && !r.pullWaits:
		return 0
	case r.Interrupted:
		return 130
	case len(r.Failed) > 0:
		return 1
	}
	return 3
}

// Summary is the report in one line.
func (r *Report) Summary() string {
	parts := []string{fmt.Sprintf("%d of %s done", r.Done, words.Count(r.Total, "task", "tasks"))}
	for _, count := range []struct {
		n    int
		what string
	}{{len(r.Failed), "failed"}, {len(r.Waiting), "waiting"}, {len(r.Ready), "ready"}, {r.Behind, "behind those"}, {r.Dropped, "dropped"}} {
		if count.n > 0 {
			parts = append(parts, fmt.Sprint(count.n, " ", count.what))
		}
	}
	return strings.Join(parts, ", ")
}

func (r *runner) report(s *schedule.Snapshot) (*Report, error) {
	board := s.Board
	report := &Report{
		Plan: board.Adoption.ID, Job: board.Adoption.Job != nil, Usage: Usage(s.Spending.Usage), Seconds: time.Since(r.began).Seconds(),
		Landed: []TaskReport{}, Failed: []TaskReport{}, Waiting: []TaskReport{}, Ready: []string{}, partial: !board.Finished(),
	}
	for i := range board.Len() {
		if s.Wanted != nil && !s.Wanted[board.TaskID(i)] {
			continue
		}
		if board.Dropped(i) {
			report.Dropped++
			continue
		}
		report.Total++
		var hold schedule.Hold
		var err error
		switch status := board.Status(i); {
		case status == plan.Done:
			if report.Done++; !board.Unpushed(i) {
				continue
			}
			hold = schedule.Hold{Kind: schedule.Broken, Reason: r.pusher.Failure(board.TaskID(i)), Next: "bloom advance"}
		case status.Runnable() && !board.Unblocked(i) && s.Wanted == nil:
			report.Behind++
			continue
		default:
			hold, err = s.Explain(i)
		}
		if err = cmp.Or(err, report.addUnfinished(board, i, hold)); err != nil {
			return report, err
		}
	}
	for _, id := range r.events.completed() {
		if err := report.addLanded(board, id); err != nil {
			return report, err
		}
	}
	if len(s.Round.Pulls) > 0 && board.Finished() {
		report.pull = s.Round.Pulls[0].URL
	}
	if awaits := s.Pulls[""].Awaits; awaits != "" && s.Wanted == nil {
		report.Waiting, report.pullWaits = append(report.Waiting, TaskReport{ID: report.Plan, Title: board.Title, Detail: awaits}), true
	}
	return report, report.addProposals(board)
}

// addProposals lists the tasks that wait for a person's yes. They are no part of the plan yet, so they leave the exit code alone.
func (r *Report) addProposals(board *ledger.Board) error {
	proposed, err := board.Proposals()
	for _, task := range proposed {
		question := task.Question(r.Plan)
		r.Waiting = append(r.Waiting, TaskReport{
			ID: task.ID, Title: task.Title(), Detail: task.Proposer + " proposes: " + task.Title(), Next: "bloom answer " + question.ID + " " + question.Form(),
		})
	}
	return err
}

func (r *Report) addUnfinished(board *ledger.Board, i int, hold schedule.Hold) error {
	p, err := board.Progress(i)
	if err != nil {
		return err
	}
	if hold.Kind == schedule.Free && p.Status == plan.PendingMerge && !p.AwaitsReview() {
		hold = schedule.Hold{Kind: schedule.Waiting, Reason: "its work is sealed and kept, and has yet to land", Next: "bloom advance"}
	}
	line := TaskReport{ID: p.ID, Title: board.Task(i).Title, Detail: hold.Reason, Next: hold.Next, Usage: Usage(p.Usage()), Summary: p.Summary}
	switch hold.Kind {
	case schedule.Broken:
		r.Failed = append(r.Failed, line)
	case schedule.Waiting:
		r.Waiting = append(r.Waiting, line)
	default:
		r.Ready = append(r.Ready, p.ID)
	}
	r.addWarnings(p)
	return nil
}

func (r *Report) addLanded(board *ledger.Board, id string) error {
	i, found := board.Find(id)
	if !found || board.Status(i) != plan.Done {
		return nil
	}
	p, err := board.Progress(i)
	if err != nil || p.Landed == nil {
		return err
	}
	t := board.Task(i)
	r.Landed = append(r.Landed, TaskReport{
		ID: id, Title: t.Title, Detail: p.Landed.String(), Repo: t.Repo, Target: p.Landed.Target, Usage: Usage(p.Usage()), Summary: p.Summary,
	})
	r.addWarnings(p)
	return nil
}

func (r *Report) addWarnings(p *ledger.Progress) {
	for _, warning := range p.Warnings {
		if line := (TaskWarning{ID: p.ID, Text: warning.Text}); !slices.Contains(r.Warnings, line) {
			r.Warnings = append(r.Warnings, line)
		}
	}
}

func (r *Report) suggestion() string {
	const review = "review with bloom status and bloom diff"
	switch {
	case len(r.Ready) > 0:
		return "bloom run"
	case len(r.Failed)+len(r.Waiting) > 0:
		return "see to the tasks above, then bloom run"
	case r.pull != "":
		return "review " + r.pull
	case slices.ContainsFunc(r.Landed, func(task TaskReport) bool { return task.Target == plan.Branch(r.Plan) }) && !r.partial:
		return review + ", then bloom ship"
	case len(r.Landed) > 0:
		return review
	}
	return ""
}

// aim says what to type next, and makes each command act on the report's plan from where the user stands.
func (r *Report) aim(ctx context.Context, p *project.Project) {
	r.Next = p.Aim(ctx, r.suggestion())
	for _, tasks := range [][]TaskReport{r.Failed, r.Waiting} {
		for i, task := range tasks {
			tasks[i].Detail, tasks[i].Next = p.AimQuoted(ctx, task.Detail), p.Aim(ctx, task.Next)
		}
	}
	for i, warning := range r.Warnings {
		r.Warnings[i].Text = p.AimQuoted(ctx, warning.Text)
	}
}
