package orchestrator

import (
	"context"
	"reflect"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

// trust has the versions of the plan that its user has seen or their team has accepted.
type trust struct {
	// source and tip are the adopted file and the default branch that the rest was worked out for.
	source, tip gitstate.Hash
	whole       bool
	versions    []*plan.Plan
}

// distrust holds a task whose definition came through the state ref alone. A plan is code.
func (r *runner) distrust(ctx context.Context, board *ledger.Board, i int) hold {
	onlyBranch := r.options.DefaultBranchOnly || r.project.Root == ""
	if r.options.Trust || !onlyBranch && !r.project.Store().Shared() {
		return hold{}
	}
	if err := r.reviewTrust(ctx, board); err != nil {
		return hold{kind: broken, reason: err.Error()}
	}
	if r.trust.whole {
		return hold{}
	}
	t := board.Task(i)
	for _, version := range r.trust.versions {
		if at, found := version.Find(t.ID); found && reflect.DeepEqual(version.Task(at).Definition(), t.Definition()) {
			return hold{}
		}
	}
	main := r.project.Home.DefaultBranch(ctx)
	if onlyBranch {
		return hold{kind: waiting, reason: "its definition is not the one on " + main + "; commit " + board.Adoption.File + " there"}
	}
	return hold{
		kind: waiting, next: "bloom run --trust",
		reason: "its definition is neither in your work tree nor on " + main + "; read it with `" + command("show", t.ID) + "`",
	}
}

func (r *runner) reviewTrust(ctx context.Context, board *ledger.Board) error {
	file := board.Adoption.File
	tip, err := r.project.Home.DefaultTip(ctx)
	if err != nil || r.trust.source == board.Adoption.Source && r.trust.tip == tip {
		return err
	}
	reviewed := trust{source: board.Adoption.Source, tip: tip}
	for _, read := range []func(context.Context, string) ([]byte, error){r.project.ReadFile, r.project.Home.OnDefaultBranch} {
		content, err := read(ctx, file)
		if err != nil {
			return err
		}
		if reviewed.whole = ledger.SourceID(content) == reviewed.source; reviewed.whole {
			break
		}
		if version, err := plan.Parse(file, content).Compile(); err == nil {
			reviewed.versions = append(reviewed.versions, version)
		}
	}
	r.trust = reviewed
	return nil
}
