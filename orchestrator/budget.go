package orchestrator

import (
	"cmp"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

// smallestShare of a plan's dollars is too little to start an agent with while others may yet return theirs.
const smallestShare = 0.02

// spentBudget says which budget the i-th task has run into, or is empty.
func spentBudget(board *ledger.Board, spending ledger.Spending, i int, p *ledger.Progress) string {
	if limit := spending.Usage.Exhausts(board.Budget); limit != "" {
		return "the plan's budget is spent (" + limit + ")"
	}
	if limit := p.Usage().Exhausts(board.Task(i).Budget); limit != "" {
		return "its budget is spent (" + limit + ")"
	}
	return ""
}

// purse shares out the dollars that no attempt has spent or been promised. The
// shares of all runners' agents together never pass the plan's limit.
type purse struct {
	left, share float64
	promised    bool
}

// newPurse takes the number of ready tasks, with those that are left to other workers.
func newPurse(s *situation, ready int) *purse {
	limit := s.board.Budget.USD
	if limit == nil {
		return &purse{}
	}
	left := *limit - s.spending.Committed()
	// With more tasks ready than this runner can take, half is left to other runners.
	takers := max(1, min(ready, 2*s.slots))
	return &purse{left: left, share: max(left/float64(takers), *limit*smallestShare), promised: len(s.spending.Reserved) > 0}
}

// draw returns the i-th task's allowance, and whether it may start.
func (p *purse) draw(s *situation, i int) (float64, bool) {
	const rounding = 1e-9
	if s.board.Budget.USD == nil || !s.paysInDollars(i) {
		return 0, true
	}
	if p.left <= 0 || p.promised && p.left+rounding < p.share {
		return 0, false
	}
	allowance := min(p.left, p.share)
	p.left, p.promised = p.left-allowance, true
	return allowance, true
}

// dollarsLeft is the most that an attempt's next turn may spend; 0 is no limit, and less than 0 is nothing.
func dollarsLeft(allowance float64, attempt ledger.Usage, budget plan.Budget, task ledger.Usage) float64 {
	var limits []float64
	if allowance > 0 {
		limits = append(limits, allowance-attempt.USD)
	}
	if budget.USD != nil {
		limits = append(limits, *budget.USD-task.USD)
	}
	left := 0.0
	for _, limit := range limits {
		if limit <= 0 {
			return -1
		} else if left == 0 || limit < left {
			left = limit
		}
	}
	return left
}

// meterInterval is how often a running attempt records its time: often enough to notice a budget of time running out.
func meterInterval(heartbeat time.Duration, budgets ...plan.Budget) time.Duration {
	for _, budget := range budgets {
		if budget.Time != nil {
			heartbeat = min(heartbeat, max(time.Duration(*budget.Time)/50, 100*time.Millisecond))
		}
	}
	return heartbeat
}

// tightened reports whether the plan as it now is limits an attempt more than the one that it was claimed from.
func (a *attempt) tightened(now *ledger.Board) bool {
	if now.Adoption.Source == a.board.Adoption.Source || a.agent.ExitIsDone { // A script would start over.
		return false
	}
	tighter := func(now, before plan.Budget) bool {
		return a.agent.ReportsCost() && lower(now.USD, before.USD) || a.agent.ReportsTokens() && lower(now.Tokens, before.Tokens) || lower(now.Time, before.Time)
	}
	i, found := now.Find(a.task.ID)
	return found && (tighter(now.Budget, a.board.Budget) || tighter(now.Task(i).Budget, a.task.Budget))
}

// lower compares limits, of which nil is none.
func lower[T cmp.Ordered](now, before *T) bool {
	return now != nil && (before == nil || *now < *before)
}
