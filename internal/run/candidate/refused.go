package candidate

import (
	"context"
	"errors"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/machine"
)

// workflowsDir is where GitHub lets a job's own token change nothing.
const workflowsDir = ".github/workflows"

// Refusal returns why the host has refused the task's work as this clone has it, or nil if the host has it.
func (s *source) Refusal(ctx context.Context) error {
	name := s.task.Key.WorkName(s.env.Clone)
	if s.task.Repo.Store.Sync(ctx) != nil || !s.task.Repo.Store.Unsent(name) {
		return nil
	}
	return s.env.Project.WorkRefusal(name)
}

// Salvage saves what it can of the work that the host has refused, which a CI job is about to take with it.
func Salvage(ctx context.Context, env machine.Env) error {
	board, err := env.Board(ctx)
	for i := 0; err == nil && i < board.Len(); i++ {
		if env.Project.WorkRefusal(board.Key(i).WorkName(env.Clone)) == nil || board.Status(i) == plan.Done {
			continue
		}
		s := &source{env: env}
		if s.task, err = env.Work(ctx, board, i); err == nil && s.Refusal(ctx) != nil {
			err = s.salvage(ctx)
		}
	}
	return err
}

func (s *source) salvage(ctx context.Context) error {
	task, anyone := s.task, ledger.Holder{Key: s.task.Key}
	p, err := s.env.Progress(task.Key)
	if err != nil {
		return err
	}
	saved, err := task.Repo.Store.Work(task.Key.WorkPrefix())
	if err != nil {
		return err
	}
	rest := work.Work{Base: p.Base}
	tree, err := task.Repo.TakePaths(ctx, saved[task.Key.WorkName(s.env.Clone)], rest.Base, []string{workflowsDir})
	if err != nil {
		return err
	}
	message := "Keep the work of " + task.Key.Task + ", but for workflows\n\n" + work.SnapshotTrailer
	if rest.Tip, err = task.Repo.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{rest.Base}, Message: message}); err != nil {
		return err
	}
	if err := task.Save(ctx, rest.Tip); err != nil {
		return err
	}
	note := "The host refused this task's commits, so they have become one, without any change to " + workflowsDir + "."
	ops := []gitstate.Op{task.SaveOp(anyone, work.Update{Work: rest, Replayed: true}, "")}
	if refusal := s.Refusal(ctx); refusal != nil {
		note, ops = "The host refused this task's commits, and they were lost with their job: "+words.Line(s.env.Redact(refusal.Error()), job.MaxReason), nil
		s.env.Events.Fail(task.Key.Task, errors.New(note))
	}
	ops = append(ops, &ledger.AddNote{Holder: anyone, Text: note})
	if p.Status == plan.PendingMerge { // No other runner will ever have the sealed commit.
		ops = append(ops, &ledger.SetStatus{Key: task.Key, Status: p.Waiting()})
	}
	return s.env.Commit(ctx, ops...)
}
