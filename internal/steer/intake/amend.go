package intake

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/steer"
)

// Amend gives a review to the task's agent, and returns a sentence that says where it goes; with dryRun it only does the latter.
// A task that is done or blocked is reopened, and what it has landed stays. A script reads no review and
// would do everything twice, so its review becomes a task for an agent.
func Amend(ctx context.Context, p *project.Project, id, review string, dryRun bool) (string, error) {
	task, err := steer.Find(ctx, p, id)
	if err != nil {
		return "", err
	}
	if strings.TrimSpace(review) == "" && !dryRun {
		return "", fmt.Errorf("say what %s should change", id)
	}
	status := task.Progress.Status
	switch {
	case task.Agent == "shell" && !task.ReviewsPlan:
		added := Result{ID: "a new task"}
		if !dryRun {
			added, err = Add(ctx, p, plan.Added{Text: "Amend the work of " + id + "\n\n" + review, After: []string{id}})
		}
		when := ""
		if status != plan.Done {
			when = ", once " + id + " has landed"
		}
		return fmt.Sprintf("%s is a script and does not run again. An agent gets your review in %s%s.", id, added.ID, when), err
	case status == plan.Done || status == plan.PendingMerge:
		result, err := steer.Command{Project: p, Log: io.Discard}.Reject(ctx, steer.Rejection{Task: id, Review: review, Keep: true, DryRun: dryRun})
		if err == nil && len(result.Tasks) > 0 && result.Tasks[0].Blocked {
			return id + " has no attempt left, so your review blocks it. Its agent gets the review once you retry it.", nil
		}
		return "The agent of " + id + " goes on from its work, with your review. Nothing is taken out.", err
	case status == plan.Blocked && !dryRun:
		err = task.Reset(ctx)
	}
	if err == nil && !dryRun {
		err = steer.Interject(ctx, p, id, review)
	}
	return "The agent of " + id + " gets your review as a message, and goes on from its work.", err
}
