package land

import (
	"context"
	"fmt"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work/job"
)

// Check is a branch as it would be after a move, to be verified.
type Check struct {
	Branch
	// Before is where the branch is, and After the commit to verify. What words After for people.
	Before, After git.Hash
	What          string
	// Except has the tasks whose work After lacks on purpose.
	Except []string
}

// Failure is a verify that a [Check] does not pass.
type Failure struct {
	*job.Ending
	What string
	// Task is the task whose own verify it is. It is empty for that of the plan's defaults.
	Task string
	// Old says that the branch fails it before the move too.
	Old bool
}

func (f *Failure) Error() string {
	return "nothing has changed, since " + f.What + " does not pass: " + f.Reason
}

// Verify runs the verify of the plan's defaults, and that of each task whose work is on the branch.
// The error is a [*Failure] if one fails. A task's own verify that the branch fails already is only named.
func (e *Engine) Verify(ctx context.Context, board *ledger.Board, check Check) error {
	defaults, err := board.Defaults()
	if err != nil {
		return err
	}
	groups, err := e.verifyGroups(ctx, board, defaults, check)
	if err != nil || len(groups) == 0 {
		return err
	}
	e.Runner.Events.Info("", "Verifying "+check.What)
	for _, tasks := range groups {
		ending, err := e.Host.Verify(ctx, board, check.Repo, check.After, tasks)
		if err != nil {
			return err
		} else if ending == nil {
			continue
		}
		ending.Reason = e.Runner.Redact(ending.Reason)
		failure := &Failure{Ending: ending, What: check.What, Old: check.Before == check.After}
		if !failure.Old {
			before, err := e.Host.Verify(ctx, board, check.Repo, check.Before, tasks)
			if failure.Old = before != nil; err != nil {
				return err
			}
		}
		if tasks[0].VerifiesAlike(defaults) {
			return failure
		}
		if failure.Task = tasks[0].ID; !failure.Old {
			return failure
		}
		e.Runner.Events.Warn("", fmt.Sprintf("the verify of %s fails on %s already, so it does not count: %s", failure.Task, check.Branch, ending.Reason))
	}
	return nil
}

// verifyGroups returns the tasks to verify, grouped so that one run serves each group. The defaults come first.
func (e *Engine) verifyGroups(ctx context.Context, board *ledger.Board, defaults *plan.Task, check Check) (groups [][]*plan.Task, _ error) {
	targets, err := e.Targets(ctx, board)
	if err != nil {
		return nil, err
	}
	for _, i := range targets.On(check.Branch) {
		t := board.Task(i)
		p, err := board.Progress(i)
		if err != nil {
			return nil, err
		}
		if len(t.Verify) == 0 || p.Landed == nil && p.AnnouncedAt() == "" || t.Merge != nil || slices.Contains(check.Except, t.ID) {
			continue
		}
		switch at := slices.IndexFunc(groups, func(group []*plan.Task) bool {
			return group[0].VerifiesAlike(t) && group[0].Sandbox.Equal(t.Sandbox) && group[0].Guard.Equal(t.Guard)
		}); {
		case at >= 0:
			groups[at] = append(groups[at], t)
		case t.VerifiesAlike(defaults):
			groups = slices.Insert(groups, 0, []*plan.Task{t})
		default:
			groups = append(groups, []*plan.Task{t})
		}
	}
	covered := slices.ContainsFunc(groups, func(group []*plan.Task) bool { return slices.Equal(group[0].Verify, defaults.Verify) })
	if len(defaults.Verify) > 0 && !covered && !defaults.VerifyNamesTask() {
		groups = slices.Insert(groups, 0, []*plan.Task{defaults})
	}
	return groups, nil
}
