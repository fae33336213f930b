package steer

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
)

// Retry makes a blocked task ready again. The view that offered this may be out
// of date, so it refuses any other task, which might then run twice.
func Retry(ctx context.Context, p *project.Project, id string) error {
	task, err := Find(ctx, p, id)
	if err != nil {
		return err
	}
	if status := task.Progress.Status; status != plan.Blocked {
		return fmt.Errorf("%s is %s, and only a blocked task is retried", id, status)
	}
	return task.Reset(ctx)
}

// Approve lets work land that waits for a review.
func Approve(ctx context.Context, p *project.Project, id string) error {
	task, err := Find(ctx, p, id)
	if err != nil {
		return err
	}
	return task.Judge(ctx, true, "")
}

// Stop blocks an unfinished task, which ends its agent wherever that runs and keeps its work.
func Stop(ctx context.Context, p *project.Project, id string) error {
	task, err := Find(ctx, p, id)
	if err != nil {
		return err
	}
	if status := task.Progress.Status; status == plan.Done || status == plan.Blocked {
		return fmt.Errorf("%s is %s already", id, status)
	}
	return task.SetStatus(ctx, plan.Blocked, "stopped by a person")
}

// Interject gives the task's agent a message.
func Interject(ctx context.Context, p *project.Project, id, text string) error {
	task, err := Find(ctx, p, id)
	if err == nil {
		_, err = task.Interject(ctx, text)
	}
	return err
}

// Amend gives a review to the task's agent. A task that is done or blocked is reopened for it, and what it has landed stays.
func Amend(ctx context.Context, p *project.Project, id, review string) error {
	task, err := Find(ctx, p, id)
	if err != nil {
		return err
	}
	if strings.TrimSpace(review) == "" {
		return fmt.Errorf("say what %s should change", id)
	}
	switch task.Progress.Status {
	case plan.Done, plan.PendingMerge:
		_, err := Command{Project: p, Log: io.Discard}.Reject(ctx, Rejection{Task: id, Review: review, Keep: true})
		return err
	case plan.Blocked:
		if err := task.Reset(ctx); err != nil {
			return err
		}
	}
	return Interject(ctx, p, id, review)
}
