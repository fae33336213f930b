package adoption

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// relate fills in how an adoption stands to the plans that are there already.
func relate(ctx context.Context, p *project.Project, op *ledger.Adopt) ([]gitstate.Op, error) {
	state, err := p.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	adoptions, err := p.Adoptions(state)
	if err != nil {
		return nil, err
	}
	ops := []gitstate.Op{op}
	for _, known := range adoptions {
		if known.ID == op.Plan {
			op.Replaces = known.Source
			op.Previous = adoptedPlan(p, state, known)
			if old, err := p.ReadFile(ctx, known.File); known.File != op.File && old == nil && err == nil {
				op.Moved = known.File
			}
		} else if known.File == op.File && !known.Withdrawn {
			p.Warnf("plan_id was %q and is now %q, so this is a new plan with no progress; change it back to go on with the old one", known.ID, op.Plan)
			ops = append(ops, &ledger.Withdraw{Plan: known.ID, Commit: op.Commit})
		}
	}
	if op.Fresh {
		ops = append(ops, &ledger.Forget{Plan: op.Plan})
	}
	if op.After = op.Commit; op.Replaces != "" || op.Fresh {
		return ops, nil
	}
	if err := checkNotMoved(ctx, p, state, op, adoptions); err != nil {
		return nil, err
	}
	// What people have finished since the plan was first committed counts.
	if op.OnBranch != "" {
		added, err := p.Home.Run(ctx, "log", "-1", "--format=%P", "--diff-filter=A", "--no-follow", "--no-patch", string(op.Commit), "--", op.File)
		if err != nil {
			return nil, err
		}
		parent, _, _ := strings.Cut(added, " ")
		op.After = git.Hash(parent)
	}
	return ops, checkNeverRan(ctx, p, op)
}

// checkNeverRan refuses to start afresh a plan that has left work on the remote: its state has been lost.
func checkNeverRan(ctx context.Context, p *project.Project, op *ledger.Adopt) error {
	if p.Home.Remote == "" && p.Root != "" {
		return nil
	}
	branches := append(op.Parsed.Branches(""), p.Home.DefaultBranch(ctx), plan.Branch(op.Plan))
	if p.Store().Track(branches...) && !p.NoSync() {
		if err := p.Store().Fetch(ctx); err != nil && !errors.Is(err, gitstate.ErrUnreachable) {
			return err
		}
	}
	evidence, tips := "", []string{}
	for _, branch := range branches {
		tip, err := p.Store().Branch(branch)
		if err != nil {
			return err
		}
		if tip != "" {
			tips = append(tips, string(tip))
			if branch == plan.Branch(op.Plan) {
				evidence = "the branch " + branch
			}
		}
	}
	if evidence == "" && len(tips) > 0 {
		trailers, err := p.Home.Trailers(ctx, ledger.TaskTrailer, tips...)
		if err != nil {
			return err
		}
		for _, trailer := range trailers {
			if id, ours := strings.CutPrefix(trailer.Value, op.Plan+"/"); ours {
				if _, found := op.Parsed.Find(id); found {
					evidence = "commit " + trailer.Commit.Short()
				}
			}
		}
	}
	if evidence == "" {
		return nil
	}
	return fmt.Errorf("%s shows that the plan %s has run before, but refs/bloom/state has vanished or lacks it; "+
		"run `bloom sync --restore` in a clone that has it, or start over with `bloom apply --fresh`", evidence, op.Plan)
}

// adoptedPlan returns the plan in the file that an adoption names, without what was added to it, or nil if it cannot be read.
func adoptedPlan(p *project.Project, state *gitstate.Snapshot, adoption *ledger.Adoption) *plan.Plan {
	compiled, _ := p.WrittenPlan(state, adoption)
	return compiled
}

// checkNotMoved refuses to take for a new plan one whose id has only changed with its folder.
func checkNotMoved(ctx context.Context, p *project.Project, state *gitstate.Snapshot, op *ledger.Adopt, adoptions []*ledger.Adoption) error {
	for _, known := range adoptions {
		if old, err := p.ReadFile(ctx, known.File); known.Job != nil || op.Parsed.ID != "" || old != nil || err != nil {
			continue
		}
		earlier, worked, same := adoptedPlan(p, state, known), 0, 0
		for i := 0; earlier != nil && i < earlier.Len(); i++ {
			before := earlier.Task(i)
			if progress, err := ledger.ProgressOf(state, ledger.Key{Plan: known.ID, Task: before.ID}); err != nil || len(progress.History) == 0 {
				continue
			}
			worked++
			if at, found := op.Parsed.Find(before.ID); found && op.Parsed.Task(at).Instructions == before.Instructions && op.Parsed.Task(at).Title == before.Title {
				same++
			}
		}
		if 2*same > worked {
			return fmt.Errorf("%s looks like the plan that was in %s, and its tasks would run again; add `plan_id: %s` to go on with it, or start over with `bloom apply --fresh`",
				op.File, known.File, known.ID)
		}
	}
	return nil
}
