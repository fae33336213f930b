package plan

import (
	"cmp"

	"github.com/bloom/action/internal/files/yamlfile"
)

// ReviewID is the id of the task that stands for the review of a whole plan.
const ReviewID = "plan-review"

// addPlanReview puts a task after all the others that changes nothing, and that the plan's reviewer must approve.
// So that review gets what any does: a claim, a share of the budget, logs, and a person if no verdict comes.
func (d *Document) addPlanReview(top yamlfile.Origin) {
	defaults := d.Defaults
	review := &Task{
		ID: ReviewID, Title: "Review the whole plan", ReviewsPlan: true, Agent: "shell", Instructions: "true", Review: d.Review, DependsOn: []string{},
		Copy: defaults.Copy, Setup: defaults.Setup, Teardown: defaults.Teardown, Sandbox: defaults.Sandbox, Guard: defaults.Guard, Timeout: defaults.Timeout,
	}
	if review.settleReview(true); review.Review == nil || len(d.Tasks) == 0 {
		d.Review = nil
		return
	}
	for i, t := range d.Tasks {
		if t.Merge != nil {
			continue
		}
		review.DependsOn, review.Sandbox = append(review.DependsOn, t.ID), cmp.Or(review.Sandbox, t.Sandbox)
		if t.Checkpoint {
			continue
		}
		if review.Repo = cmp.Or(review.Repo, t.Repo); t.Repo != review.Repo || t.Target("", "") != Branch("") {
			d.file.Errorf(top.LineOf("review"), "a plan's review needs all its work on the plan's own branch in one repository, and that of %s (line %d) is not; move review to defaults",
				t.ID, d.origins[i].Line())
			return
		}
	}
	d.Tasks, d.origins, d.parents = append(d.Tasks, review), append(d.origins, top), append(d.parents, -1)
}
