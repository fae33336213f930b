package steer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/work/worktree"
)

// ReportDone says that a task is done, or one of its steps if step is set. If its agent gives a
// summary, the user's message hooks judge that first, while the agent is still there to write another.
func ReportDone(ctx context.Context, p *project.Project, task *Task, step, summary string) error {
	task.Summary = p.Redact(strings.TrimSpace(summary))
	if task.Summary != "" && task.ByAgent() {
		if err := checkSummary(ctx, p, task); err != nil {
			return err
		}
	}
	if step != "" {
		return task.SetStep(ctx, step, plan.StepDone)
	}
	return task.SetStatus(ctx, plan.Done, "")
}

func checkSummary(ctx context.Context, p *project.Project, task *Task) error {
	board, err := p.Board(ctx)
	if err != nil || !board.Git.RunsHooks() {
		return err
	}
	repo, err := p.Repo(ctx, task.Repo)
	if err != nil {
		return err
	}
	pool := worktree.NewPool(p.Home, gitstate.Runner{}, proc.Direct{})
	tree, err := pool.Find(ctx, repo, repo.WorktreeDir(task.Holder.Key))
	if tree == nil {
		return err
	}
	defer tree.Confinement.Stop()
	shell := &worktree.Shell{Env: os.Environ(), Log: io.Discard}
	_, err = tree.Hooks.RunOnMessage(ctx, shell, task.Summary, func(*worktree.CommandError) {}) // Sealing warns of a hook that is skipped.
	if refusal, refused := errors.AsType[*worktree.CommandError](err); refused {
		_, output, _ := strings.Cut(refusal.Output, "\n")
		return fmt.Errorf("the repository's %s hook refuses this summary, so nothing is reported; write it as `git log` shows, and run the command again:\n%s", refusal.Purpose, output)
	}
	return err
}
