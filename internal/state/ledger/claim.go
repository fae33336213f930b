package ledger

import (
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// Claim starts an attempt. It carries what the runner decided from, and checks
// all of it again, so that of any number of runners exactly one succeeds.
type Claim struct {
	Key
	Attempt string          `json:"attempt"`
	Runner  gitstate.Runner `json:"runner"`
	Clone   string          `json:"clone"`
	Agent   string          `json:"agent"`
	Model   string          `json:"model,omitempty"`

	// Source is the version of the plan, and Tried the number of attempts so far.
	Source    gitstate.Hash `json:"source"`
	Tried     int           `json:"tried"`
	Needs     []string      `json:"needs,omitempty"`
	Resources []Resource    `json:"lanes,omitempty"`
	// Below has those of the needs that the task is stacked on, and that are therefore not done.
	Below []Lower `json:"below,omitempty"`
	// Merges says that Bloom has added the task for a merge, which a closed round may still need in order to ship.
	Merges bool `json:"merges,omitempty"`
	// Reviewed says that the plan has a review of its own, which this work makes out of date.
	Reviewed bool `json:"reviewed,omitempty"`

	Budget    plan.Budget `json:"budget,omitzero"`
	Allowance float64     `json:"allowance,omitempty"`

	// Review is the sealed commit, if the agent is to review that and not to work. Tried then counts reviews.
	Review gitstate.Hash `json:"review,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Claim) Kind() string { return "claim" }

// Summary implements [gitstate.Op].
func (o *Claim) Summary() string { return "Claim " + o.String() + " for " + o.Agent }

// Apply implements [gitstate.Op].
func (o *Claim) Apply(tx *gitstate.Tx) error {
	if err := o.claim(tx); err != nil || !o.Reviewed {
		return err
	}
	return reviewPlanAgain(tx, o.Plan)
}

func (o *Claim) claim(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		if o.Review != "" {
			return o.applyToReview(tx, p)
		}
		if !p.Status.Runnable() || p.Claim != nil || len(p.History) != o.Tried {
			return gitstate.Refuse("%s was taken by someone else", o.Task)
		}
		for _, step := range []func(*gitstate.Tx) error{o.checkPlan, o.takeResources, o.reserve} {
			if err := step(tx); err != nil {
				return err
			}
		}
		if p.LastAttempt().Clone != o.Clone {
			p.forgetReports() // The work that was reported may never have left that clone.
		}
		if p.StartedAt.IsZero() {
			p.StartedAt = tx.Time
		}
		p.Status, p.Reason, p.WaitsFor = plan.InProgress, "", nil
		p.Attempts++
		p.Claim, p.History = o.held(tx.Time), append(p.History, o.attempt(tx.Time))
		return nil
	})
}

func (o *Claim) held(now time.Time) *Held {
	return &Held{Attempt: o.Attempt, Runner: o.Runner, At: now, Allowance: o.Allowance}
}

func (o *Claim) attempt(now time.Time) Attempt {
	return Attempt{ID: o.Attempt, Agent: o.Agent, Model: o.Model, Clone: o.Clone, Machine: MachineOf(o.Runner), StartedAt: now}
}

func (o *Claim) checkPlan(tx *gitstate.Tx) error {
	adoption, err := AdoptionOf(tx, o.Plan)
	if err != nil {
		return err
	}
	if adoption == nil || adoption.Source != o.Source || adoption.Withdrawn {
		return gitstate.Refuse("the plan %s has changed", o.Plan)
	}
	round, err := RoundOf(tx, o.Plan)
	if err != nil {
		return err
	}
	if rejection := round.holding(append([]string{o.Task}, o.Needs...)); rejection != nil {
		return gitstate.Refuse("%s waits for the rejection of %s", o.Task, rejection.Task)
	}
	if round.Closed && !o.Merges {
		return gitstate.Refuse("the round of %s is closed", o.Plan)
	}
	for _, id := range o.Needs {
		need, err := ProgressOf(tx, Key{o.Plan, id})
		if err != nil {
			return err
		}
		if stacked := need.Offered() && slices.Contains(o.Below, Lower{id, need.Commit}); need.Status != plan.Done && !stacked {
			return gitstate.Refuse("%s waits for %s", o.Task, id)
		}
	}
	return nil
}

func (o *Claim) takeResources(tx *gitstate.Tx) error {
	for _, resource := range o.Resources {
		holder, err := resource.holder(tx, o.Key)
		if err != nil {
			return err
		}
		if holder != nil {
			return gitstate.Refuse("%s has %s", holder, resource)
		}
		if err := gitstate.Save(tx, resource.path(o.Plan), o.Key); err != nil {
			return err
		}
	}
	return nil
}

func (o *Claim) reserve(tx *gitstate.Tx) error {
	const rounding = 1e-6
	s, err := spendingOf(tx, o.Plan)
	if err != nil {
		return err
	}
	if s.Usage.Exhausts(o.Budget) != "" || o.Allowance > 0 && s.Committed()+o.Allowance > *o.Budget.USD+rounding {
		return gitstate.Refuse("the budget of %s is taken", o.Plan)
	}
	if o.Allowance == 0 {
		return nil
	}
	return editSpending(tx, o.Plan, func(s *Spending) { s.Reserved[o.Attempt] = o.Allowance })
}
