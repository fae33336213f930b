package orchestrator

import (
	"context"
	"math/rand/v2"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/ledger"
)

// claimStarts claims the tasks to start, all in one update, and starts them if that is accepted.
func (r *runner) claimStarts(ctx context.Context, s *situation, a *agenda) (bool, error) {
	if len(a.start) == 0 {
		return false, nil
	}
	if a.rivals && r.rotation == 0 {
		r.spread()
		return true, nil
	}
	var claims []gitstate.Op
	var attempts []*attempt
	for _, next := range a.start {
		attempt, claim, err := r.newAttempt(s.board, next)
		if err != nil {
			return false, err
		}
		claims, attempts = append(claims, claim), append(attempts, attempt)
	}
	return r.changes(func() error {
		if err := r.project.Store().Commit(ctx, gitstate.Change{Ops: claims}); err != nil {
			r.spread()
			return err
		}
		for _, attempt := range attempts {
			r.attempts[attempt.task.ID], r.worked = attempt, true
			r.spawn(func() func() { return attempt.run(ctx) })
		}
		return nil
	})
}

// spread gives up the file's order, in which all runners would reach for the same task.
func (r *runner) spread() { r.rotation = 1 + rand.N(1<<20) }

func (r *runner) newAttempt(board *ledger.Board, next start) (*attempt, *ledger.Claim, error) {
	t := board.Task(next.task)
	p, err := board.Progress(next.task)
	if err != nil {
		return nil, nil, err
	}
	def, err := r.agentOf(t)
	if err != nil {
		return nil, nil, err
	}
	claim := &ledger.Claim{
		Key: board.Key(next.task), Attempt: ledger.NewID("a-"), Runner: r.self, Clone: r.clone, Agent: def.Name, Model: r.modelOf(t, def),
		Source: board.Adoption.Source, Tried: len(p.History), Lanes: ledger.LanesOf(t, p), Budget: board.Budget, Allowance: next.allowance,
	}
	for need := range board.Needs(next.task) {
		claim.Needs = append(claim.Needs, board.TaskID(need))
	}
	return &attempt{
		runner: r, board: board, position: next.task, task: t, holder: ledger.Holder{Key: claim.Key, Attempt: claim.Attempt},
		agent: def, model: claim.Model, allowance: next.allowance, number: p.Attempts + 1,
	}, claim, nil
}

// claimLandings claims sealed work that nobody holds, and queues it to land.
func (r *runner) claimLandings(ctx context.Context, s *situation, a *agenda) (bool, error) {
	var claims []gitstate.Op
	var parcels []*parcel
	for _, i := range a.land {
		p, err := s.board.Progress(i)
		if err != nil {
			return false, err
		}
		holder := ledger.Holder{Key: s.board.Key(i), Attempt: ledger.NewID("a-")}
		rt, err := routeOf(ctx, r.project, holder.Key, s.board.Task(i), p)
		if err != nil {
			return false, err
		}
		claims = append(claims, &ledger.ClaimLanding{Key: holder.Key, Attempt: holder.Attempt, Runner: r.self, Commit: p.Commit})
		parcels = append(parcels, &parcel{board: s.board, task: s.board.Task(i), holder: holder, route: rt, checked: s.reviewOf(p).checked})
		delete(s.reviews, p.ID)
	}
	if len(claims) == 0 {
		return false, nil
	}
	return r.changes(func() error {
		if err := r.project.Store().Commit(ctx, gitstate.Change{Ops: claims}); err != nil {
			return err
		}
		for _, p := range parcels {
			r.enqueue(p)
		}
		return nil
	})
}
