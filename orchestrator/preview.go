package orchestrator

import (
	"context"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
)

// Planned is a task that [Plan.Run] would come to.
type Planned struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	// Wave is 1 for a task that can start now, and otherwise one more than the last that it waits for.
	Wave int `json:"wave"`
	// Agent is empty for a checkpoint, and for work that only has to land.
	Agent       string `json:"agent,omitempty"`
	Model       string `json:"model,omitempty"`
	Repo        string `json:"repo,omitempty"`
	Branch      string `json:"branch,omitempty"`
	Target      string `json:"target,omitempty"`
	PullRequest bool   `json:"pull_request,omitempty"`
	// Obstacle is what would hold the task up when its turn came.
	Obstacle string `json:"obstacle,omitempty"`
}

// Preview returns, wave by wave, what [Plan.Run] would do if every task succeeded. It changes no progress.
func Preview(ctx context.Context, options Options) ([]Planned, error) {
	options.Jobs = defaultJobs
	opened, err := Open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	r := newRunner(opened.project, opened.events, options)
	defer r.close()
	board, err := r.prospect(ctx)
	if err != nil {
		return nil, err
	}
	s, err := r.plan.SnapshotOf(ctx, board)
	if err != nil {
		return nil, err
	}
	planned, waves, wanted := []Planned{}, map[int]int{}, r.wanted()
	for i := range board.Len() {
		if !board.Open(i) || wanted != nil && !wanted[board.TaskID(i)] {
			continue
		}
		task, err := r.preview(ctx, s, i)
		if err != nil {
			return nil, err
		}
		task.Wave = waveOf(board, i, waves)
		planned = append(planned, task)
	}
	slices.SortStableFunc(planned, func(a, b Planned) int { return a.Wave - b.Wave })
	return planned, nil
}

// prospect returns the plan that a run would work on, without adopting it.
func (r *runner) prospect(ctx context.Context) (*ledger.Board, error) {
	p := r.env.Project
	p.Home.DefaultBranch(ctx)
	if err := p.Store().Fetch(ctx); err != nil {
		return nil, err
	}
	board, err := p.Board(ctx)
	if err != nil {
		return nil, err
	}
	if board.Adopted() && !r.appliesFile(ctx, board) {
		adoption.WarnOfEdits(ctx, p.Workspace, board)
		return board, r.checkOptions(board)
	}
	file, err := p.Validate(ctx)
	if err != nil {
		return nil, err
	}
	if board, err = adoption.Prospect(ctx, p, file); err != nil {
		return nil, err
	}
	return board, r.checkOptions(board)
}

func waveOf(board *ledger.Board, i int, known map[int]int) int {
	if known[i] == 0 {
		latest := 0
		for need := range board.Unmet(i) {
			latest = max(latest, waveOf(board, need, known))
		}
		known[i] = latest + 1
	}
	return known[i]
}

func (r *runner) preview(ctx context.Context, s *schedule.Snapshot, i int) (Planned, error) {
	t := s.Board.Task(i)
	planned := Planned{ID: t.ID, Title: t.Title, Repo: t.Repo, PullRequest: t.OpenPR}
	if t.Checkpoint {
		return planned, nil
	}
	if task, err := r.env.Work(ctx, s.Board, i); err == nil { // If this fails, the task's obstacle says why.
		planned.Branch, planned.Target = task.Branch, task.Target
	}
	p, err := s.Board.Progress(i)
	if err != nil {
		return planned, err
	}
	if p.Status != plan.PendingMerge || p.Reviewer(t) != nil && p.AwaitsReview() {
		choice, _ := s.NextAgent(t, p)
		planned.Agent, planned.Model = choice.Agent, choice.Model
	}
	hold, err := s.ExplainLater(i)
	planned.Obstacle = hold.Reason
	return planned, err
}
