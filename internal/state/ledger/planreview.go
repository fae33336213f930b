package ledger

import (
	"maps"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// after returns the verdict as it stands after an earlier one of the same review. Tasks that were found at fault stay so.
func (v Verdict) after(earlier *Verdict) *Verdict {
	if earlier == nil || len(earlier.Faults) == 0 {
		return &v
	}
	faults := maps.Clone(earlier.Faults)
	maps.Copy(faults, v.Faults)
	return &Verdict{By: v.By, Text: earlier.Text + "\n" + v.Text, Faults: faults}
}

// reopenFaulty sends the tasks at fault back to amend their work, which stays on the plan's branch.
func (v *Verdict) reopenFaulty(tx *gitstate.Tx, planID string) error {
	for _, id := range slices.Sorted(maps.Keys(v.Faults)) {
		key := Key{planID, id}
		p, err := ProgressOf(tx, key)
		if err == nil && p.Status == plan.Done { // A task that is not done has been reopened by a person meanwhile.
			err = (&Reopen{Key: key, Reason: "the review of the whole plan asks for changes", Review: v.Faults[id], Landed: p.LandedAt()}).Apply(tx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// reviewPlanAgain drops the verdict on a whole plan, or the review that is under way, since more work is coming.
func reviewPlanAgain(tx *gitstate.Tx, planID string) error {
	key := Key{planID, plan.ReviewID}
	if p, err := ProgressOf(tx, key); err != nil || p.Status.Runnable() {
		return err
	}
	return key.edit(tx, func(p *Progress) error {
		if p.Status == plan.Done {
			p.Attempts = 0
		}
		p.moveTo(tx.Time, plan.Todo, "")
		p.Review = nil
		return nil
	})
}
