package steer

import (
	"context"
	"fmt"

	"github.com/bloom/action/internal/system/git"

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

// Approve lets work land that waits for a review. read is the commit that the person has read, or "" for whatever waits.
func Approve(ctx context.Context, p *project.Project, id string, read git.Hash) error {
	task, err := Find(ctx, p, id)
	if err != nil {
		return err
	}
	if newest := task.Progress.Commit; read != "" && read != newest && task.Progress.AwaitsReview() {
		return fmt.Errorf("you have read %s, but %s has newer work, %s; read that first", read.Short(), id, newest.Short())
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
