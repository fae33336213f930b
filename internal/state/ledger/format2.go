package ledger

import "github.com/bloom/action/gitstate"

// This file converts what format 2 stored, and what it may have left in a clone's queue.

// convertRemovals turns what format 2 left of a rejection into announced moves, and the rejection that they are a part of.
func (r *Round) convertRemovals() {
	for _, removal := range r.Removals {
		for _, reopen := range removal.Reopens {
			reopen.Rejection = "x-" + r.Removals[0].To.Short()
			if reopen.Reason == WorkRejected {
				r.Rejections = append(r.Rejections, Rejection{ID: reopen.Rejection, Task: reopen.Task, Review: reopen.Review, Drop: reopen.Block, Landed: reopen.Landed})
			}
		}
	}
	r.Moves, r.Removals = append(r.Moves, r.Removals...), nil
}

// spendOnPlan is how format 2 recorded the cost of an agent that resolved a conflict outside any task.
type spendOnPlan struct {
	OnPlan
	Usage Usage `json:"usage"`
}

// Kind implements [gitstate.Op].
func (*spendOnPlan) Kind() string { return "spend-on-plan" }

// Summary implements [gitstate.Op].
func (o *spendOnPlan) Summary() string { return "Record the usage of plan " + o.Plan }

// Apply implements [gitstate.Op].
func (o *spendOnPlan) Apply(tx *gitstate.Tx) error {
	return editSpending(tx, o.Plan, func(s *Spending) { s.Usage = s.Usage.Plus(o.Usage) })
}
