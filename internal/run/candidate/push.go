package candidate

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/machine"
)

// Pusher pushes the tasks that have landed in this clone alone: for push_to_remote,
// or because the plan has come to be shared since. It is not safe for concurrent use.
type Pusher struct {
	Env machine.Env
	// Retry says to try a push that has failed again later, as a runner that stays does.
	Retry bool

	failures map[string]failure
}

type failure struct {
	reason string
	next   time.Time
	wait   time.Duration
}

// Failure says why a task that has landed is not pushed.
func (p *Pusher) Failure(task string) string {
	return cmp.Or(p.failures[task].reason, "landed, but not pushed")
}

// Do pushes what is due, and reports whether that has changed the state.
func (p *Pusher) Do(ctx context.Context, s *schedule.Snapshot) (bool, error) {
	var ops []gitstate.Op
	for i := range s.Board.Len() {
		due := s.Board.Unpushed(i) || s.Board.Local(i) && p.Env.State.Shared()
		if !due {
			continue
		}
		id := s.Board.TaskID(i)
		if earlier, failed := p.failures[id]; failed && (!p.Retry || earlier.next.After(s.Now)) {
			continue
		}
		switch pushed, err := p.push(ctx, s.Board, i); {
		case pushed:
			ops = append(ops, &ledger.MarkPushed{Key: s.Board.Key(i), Shared: p.Env.State.Shared()})
		case err != nil && ctx.Err() == nil:
			p.fail(id, s.Now, fmt.Errorf("landed, but not pushed: %w", err))
		}
	}
	if len(ops) == 0 {
		return false, nil
	}
	return true, p.Env.State.Do(ctx, ops...)
}

func (p *Pusher) fail(task string, now time.Time, err error) {
	p.Env.Events.Fail(task, err)
	if p.failures == nil {
		p.failures = map[string]failure{}
	}
	wait := job.BackOff(p.failures[task].wait)
	p.failures[task] = failure{reason: p.Env.Redact(err.Error()), next: now.Add(wait), wait: wait}
}

func (p *Pusher) push(ctx context.Context, board *ledger.Board, i int) (bool, error) {
	progress, err := board.Progress(i)
	if err != nil {
		return false, err
	}
	landed := progress.Landed
	if !landed.Unpushed && progress.LastAttempt().Clone != p.Env.Clone { // Only the clone that landed it has it.
		return false, nil
	}
	task, err := p.Env.Work(ctx, board, i)
	if err != nil || !landed.Unpushed && !task.Repo.Store.Shared() {
		return false, err
	}
	err = pushLanded(ctx, task, landed.Target, landed.Commit, landed.Unpushed)
	if branch := task.Def.Branch; err == nil && branch != "" && branch != landed.Target {
		err = pushLanded(ctx, task, branch, progress.Commit, landed.Unpushed)
	}
	return err == nil, err
}

// pushLanded pushes a branch as far as commit, or with whole as far as it goes in this clone.
func pushLanded(ctx context.Context, task *work.Task, branch string, commit git.Hash, whole bool) error {
	repo := task.Repo
	tip, err := repo.Ref(git.Heads + branch)
	if err != nil || tip == "" {
		return err
	}
	if whole {
		commit = tip
	} else if kept, err := repo.Contains(ctx, tip, commit); !kept {
		return err
	}
	theirs, err := task.RemoteTip(branch)
	if err != nil {
		return err
	}
	has, err := repo.Contains(ctx, theirs, commit)
	if !has && !whole { // A task that landed later may just have been pushed.
		if theirs, err = task.FetchTip(ctx, branch); err != nil {
			return err
		}
		has, err = repo.Contains(ctx, theirs, commit)
	}
	if has && repo.Store.Shared() || err != nil {
		return err
	}
	u := &work.Upstream{Git: repo, Branch: branch, Onto: work.Piece{Work: work.Work{Tip: theirs}}}
	if u.Removed, err = work.RemovedFromRemote(ctx, repo, branch, theirs); err != nil {
		return err
	}
	return task.PushBranch(ctx, u, branch, commit, "")
}
