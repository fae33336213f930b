package orchestrator

import (
	"cmp"
	"context"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/state/ledger"
)

// Planned is a task that [Run] would come to.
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

// Preview returns, wave by wave, what [Run] would do if every task succeeded. It changes no progress.
func Preview(ctx context.Context, options Options) ([]Planned, error) {
	options.Jobs = DefaultJobs
	r, err := open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer r.project.Close()
	r.project.Home.DefaultBranch(ctx)
	if err := r.project.Store().Fetch(ctx); err != nil {
		return nil, err
	}
	s, err := r.observe(ctx)
	if err == nil && (!s.board.Adopted() || r.appliesFile(s.board)) {
		s.board, err = adoption.Prospect(ctx, r.project)
	} else if err == nil {
		adoption.WarnOfEdits(r.project.Workspace, s.board)
	}
	if err != nil {
		return nil, err
	}
	if err := r.choose(s.board); err != nil {
		return nil, err
	}
	planned, waves := []Planned{}, map[int]int{}
	for i := range s.board.Len() {
		if s.board.Status(i) == plan.Done || r.wanted != nil && !r.wanted[s.board.TaskID(i)] {
			continue
		}
		task, err := r.preview(ctx, s, i)
		if err != nil {
			return nil, err
		}
		task.Wave = waveOf(s.board, i, waves)
		planned = append(planned, task)
	}
	slices.SortStableFunc(planned, func(a, b Planned) int { return a.Wave - b.Wave })
	return planned, nil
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

func (r *runner) preview(ctx context.Context, s *situation, i int) (Planned, error) {
	t := s.board.Task(i)
	planned := Planned{ID: t.ID, Title: t.Title, Repo: t.Repo, PullRequest: t.OpenPR}
	p, err := s.board.Progress(i)
	if err != nil || t.Checkpoint {
		return planned, err
	}
	if rt, err := routeOf(ctx, r.project, s.board.Key(i), t, p); err == nil {
		planned.Branch, planned.Target = rt.branch, rt.target
	}
	if def, err := r.agentOf(t); err == nil && p.Status != plan.PendingMerge {
		planned.Agent, planned.Model = def.Name, r.modelOf(t, def)
	}
	h := r.obstacle(ctx, s.board, i)
	switch {
	case p.Status.Runnable():
		h.reason = cmp.Or(h.reason, spentBudget(s.board, s.spending, i, p))
	case p.Status != plan.PendingMerge:
		h, err = r.standing(s, i, p)
	}
	planned.Obstacle = h.reason
	return planned, err
}
