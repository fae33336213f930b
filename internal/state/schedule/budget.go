package schedule

import (
	"cmp"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

// smallestShare of a plan's dollars is too little to start an agent with while others may yet return theirs.
const smallestShare = 0.02

// rounding is the error that sums of dollars may have.
const rounding = 1e-9

// SpentBudget says which budget a task has run into: the plan's or its own. It is empty if there is none.
func SpentBudget(planBudget plan.Budget, spending ledger.Spending, t *plan.Task, p *ledger.Progress) string {
	if limit := spending.Usage.Exhausts(planBudget); limit != "" {
		return "the plan's budget is spent (" + limit + ")"
	}
	if limit := p.Usage().Exhausts(t.Budget); limit != "" {
		return "its budget is spent (" + limit + ")"
	}
	return ""
}

// budget shares out the dollars that no attempt has spent or reserved. The
// shares of all runners' agents together never pass the plan's limit.
type budget struct {
	left, share float64
	// reserved says that some attempt has a share, and may return a part of it.
	reserved bool
}

// newBudget takes the number of ready tasks, including those that are left to other runners.
func newBudget(s *Snapshot, ready int) *budget {
	limit := s.Board.Budget.USD
	if limit == nil {
		return &budget{}
	}
	left := *limit - s.Spending.Committed()
	// With more tasks ready than this runner can take, half is left to other runners.
	takers := max(1, min(ready, 2*s.Slots))
	if s.Shared { // If this runner goes silent its share stays set aside, and another one needs something to go on with.
		takers = max(takers, 2)
	}
	return &budget{left: left, share: max(left/float64(takers), *limit*smallestShare), reserved: len(s.Spending.Reserved) > 0}
}

// reserve returns the allowance of one more attempt, and whether there is enough for it to start.
func (b *budget) reserve() (float64, bool) {
	if b.left <= 0 || b.reserved && b.left+rounding < b.share {
		return 0, false
	}
	allowance := min(b.left, b.share)
	b.left, b.reserved = b.left-allowance, true
	return allowance, true
}

// BudgetLowered reports whether the plan now limits a running agent more than the board that its task was claimed from.
func BudgetLowered(claimed, now *ledger.Board, task string, agent Agent) bool {
	if now.Adoption.Source == claimed.Adoption.Source || agent.Script { // A script would have to start over.
		return false
	}
	lowered := func(before, after plan.Budget) bool {
		return agent.ReportsCost && lower(after.USD, before.USD) || agent.ReportsTokens && lower(after.Tokens, before.Tokens) || lower(after.Time, before.Time)
	}
	was, _ := claimed.Find(task)
	is, found := now.Find(task)
	return found && (lowered(claimed.Budget, now.Budget) || lowered(claimed.Task(was).Budget, now.Task(is).Budget))
}

// lower compares two limits, of which nil is none.
func lower[T cmp.Ordered](after, before *T) bool {
	return after != nil && (before == nil || *after < *before)
}

// UncountedSpend names the agents of unfinished tasks whose spending a budget cannot see.
func (s *Snapshot) UncountedSpend() []string {
	var warnings []string
	warn := func(warning string) {
		if !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	for i := range s.Board.Len() {
		if s.Board.Status(i) == plan.Done {
			continue
		}
		t := s.Board.Task(i)
		name, _ := s.Machine.ChooseAgent(t, 0)
		agent, known := s.Machine.Agents[name]
		if !known || agent.Script || t.Checkpoint {
			continue
		}
		if cmp.Or(s.Board.Budget.USD, t.Budget.USD) != nil && !agent.ReportsCost {
			warn(name + " reports no cost, so the budget in dollars does not limit it; set one in tokens or time too")
		}
		if cmp.Or(s.Board.Budget.Tokens, t.Budget.Tokens) != nil && !agent.ReportsTokens {
			warn(name + " reports no tokens, so the budget in tokens does not limit it; set one in time too")
		}
		limited := cmp.Or(s.Board.Budget.USD, t.Budget.USD) != nil || cmp.Or(s.Board.Budget.Tokens, t.Budget.Tokens) != nil
		if limited && agent.Uncounted != "" {
			warn(name + " does not report " + agent.Uncounted + ", so the budget does not count that")
		}
	}
	return warnings
}
