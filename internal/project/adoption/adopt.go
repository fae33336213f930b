// Package adoption copies a plan from its file to the state ref, and keeps the two in step.
package adoption

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/trust"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
)

// Mode says why a file is adopted.
type Mode int

// The modes.
const (
	// InPassing is for a command that only needs the plan. It refuses a file that looks like a new one.
	InPassing Mode = iota
	// Asked is for a person who has asked for just that.
	Asked
	// Fresh also drops all progress.
	Fresh
)

// DryRun, added to a mode, only finds out what would change.
const DryRun Mode = 4

// Result is what an adoption has done.
type Result struct {
	// Adopted is false if the file was the plan already.
	Adopted bool `json:"changed"`
	Difference
}

// Apply adopts the plan's file as it stands.
func Apply(ctx context.Context, p *project.Project, mode Mode) (Result, error) {
	adopted, err := p.Adoption()
	if err != nil {
		return Result{}, err
	}
	if adopted != nil && adopted.Job != nil {
		return applyJob(ctx, p, adopted, mode)
	}
	file, err := p.File()
	if err != nil {
		return Result{}, err
	}
	content, err := p.PlanSource(ctx, file)
	if err != nil {
		return Result{}, err
	}
	if newer, err := newerOnBranch(ctx, p, file, content); err != nil {
		return Result{}, err
	} else if newer != nil {
		return Result{}, fmt.Errorf("%s has changed on %s/%s since this checkout; pull first, so that those changes are not undone",
			file, p.Home.Remote, p.Home.DefaultBranch(ctx))
	}
	result, err := adopt(ctx, p, file, content, mode)
	if err == nil && mode&DryRun == 0 && !p.FollowsBranch() {
		err = trust.Remember(p.Workspace, file, content)
	}
	return result, err
}

// RunApplies reports whether a run that starts agents adopts the file in the work tree first.
func RunApplies(ctx context.Context, p *project.Project, board *ledger.Board) bool {
	adopted, edits := board.Adoption, Compare(ctx, p.Workspace, board)
	if !p.Store().Shared() { // A linked worktree may hold an old version, which must not wind the plan back.
		return edits == Unapplied || edits == Outdated && p.Home.Top == p.Home.MainTop()
	}
	// Edits must not undo what somebody else has applied, or has pushed since.
	if edits != Unapplied || adopted.Source != adopted.OnBranch && !trust.IsOwn(p.Workspace, &adopted) {
		return false
	}
	content, _ := p.ReadFile(ctx, adopted.File) // Compare has just read the file without an error.
	newer, err := newerOnBranch(ctx, p, adopted.File, content)
	return newer == nil && err == nil
}

// Adopted returns the board, after adopting the plan if this is its first write.
func Adopted(ctx context.Context, p *project.Project) (*ledger.Board, error) {
	board, err := p.Board(ctx)
	if err != nil || board.Adopted() {
		return board, err
	}
	file := board.Adoption.File
	content, err := p.PlanSource(ctx, file)
	if err != nil {
		return nil, err
	}
	if newer, err := newerOnBranch(ctx, p, file, content); err != nil {
		return nil, err
	} else if newer != nil {
		content = newer
	} else if !p.FollowsBranch() && p.Attempt.Attempt == "" {
		if err := trust.Remember(p.Workspace, file, content); err != nil {
			return nil, err
		}
	}
	_, err = adopt(ctx, p, file, content, InPassing)
	if board, boardErr := p.Board(ctx); boardErr == nil && board.Adopted() { // Another process may have been first.
		return board, nil
	}
	return nil, cmp.Or(err, errors.New("the plan was not adopted"))
}

// newerOnBranch returns the file as the remote's default branch has it, if it has
// changed there in commits that this checkout lacks.
func newerOnBranch(ctx context.Context, p *project.Project, file string, content []byte) ([]byte, error) {
	if p.Home.Remote == "" || p.FollowsBranch() {
		return nil, nil
	}
	tip, tipErr := p.Home.DefaultTip(ctx)
	head, headErr := p.Home.Head(ctx)
	theirs, err := p.Home.FileID(ctx, tip, file)
	if err = errors.Join(tipErr, headErr, err); err != nil || theirs == "" || theirs == ledger.SourceID(content) {
		return nil, err
	}
	shared, err := p.Home.MergeBase(ctx, head, tip)
	if err != nil {
		return nil, err
	}
	known, err := p.Home.FileID(ctx, cmp.Or(shared, head), file)
	if err != nil || known == theirs {
		return nil, err
	}
	return p.Home.FileAt(ctx, tip, file)
}

func adopt(ctx context.Context, p *project.Project, file string, content []byte, mode Mode) (Result, error) {
	op := &ledger.Adopt{File: file, Source: ledger.SourceID(content), Content: content, Fresh: mode&^DryRun == Fresh}
	document, err := p.Check(file, content)
	if err == nil {
		op.Parsed, err = document.Compile()
	}
	if err != nil {
		return Result{}, err
	}
	p.CachePlan(op.Source, op.Parsed)
	op.DefaultBranches = defaultBranches(ctx, p, op.Parsed)
	for _, problem := range document.Problems() {
		p.Warnf("%s:%d: %s", problem.File, problem.Line, problem.Message)
	}
	op.Plan = cmp.Or(op.Parsed.ID, project.DefaultPlanID(file))
	if op.Commit, err = p.Home.DefaultTip(ctx); err != nil {
		return Result{}, err
	}
	if op.OnBranch, err = p.Home.FileID(ctx, op.Commit, file); err != nil {
		return Result{}, err
	}
	ops, err := relate(ctx, p, op)
	if err == nil {
		err = findMerged(ctx, p, op)
	}
	if err != nil {
		return Result{}, err
	}
	has := ""
	if adopted, _ := p.Adoption(); adopted != nil && !op.Fresh { // relate has returned already if this fails.
		has = adopted.Inherited.Defaults
	}
	defaults, err := inherit(ctx, p, op.Plan, has)
	if err != nil {
		return Result{}, err
	}
	ops = append(ops, defaults...)
	difference, first, err := turnRound(ctx, p, op, mode)
	if err == nil && mode&DryRun == 0 {
		err = p.Store().Do(ctx, append(first, ops...)...)
	}
	for _, warning := range op.Warnings {
		p.Warnf("%s", warning)
	}
	return Result{op.Fresh || op.Replaces != op.Source || len(defaults) > 0, difference}, err
}

// Follow adopts the plan's file from the default branch, if a commit that descends
// from the last adopted one has changed it. An invalid version is only warned of.
func Follow(ctx context.Context, p *project.Project) error {
	adoption, err := p.Adoption()
	if adoption == nil {
		return err
	}
	if adoption.Job != nil {
		return followJob(ctx, p, adoption)
	}
	tip, err := p.Home.DefaultTip(ctx)
	cache, checked := "followed-"+slug.Of(adoption.ID), string(tip+adoption.Commit+adoption.OnBranch)
	if err != nil || tip == "" || tip == adoption.Commit || string(p.ReadCache(cache)) == checked {
		return err
	}
	err = follow(ctx, p, adoption, tip)
	if _, invalid := errors.AsType[yamlfile.Problems](err); invalid || gitstate.IsRefusal(err) {
		p.Warnf("%s on %s is not adopted:\n%v", adoption.File, p.Home.DefaultBranch(ctx), err)
		return nil
	}
	if err == nil {
		p.WriteCache(cache, []byte(checked))
	}
	return err
}

func follow(ctx context.Context, p *project.Project, adoption *ledger.Adoption, tip git.Hash) error {
	id, err := p.Home.FileID(ctx, tip, adoption.File)
	if err != nil || id == adoption.OnBranch {
		return err
	}
	if adoption.Commit != "" {
		if err := p.Home.Deepen(ctx); err != nil {
			return err
		}
		if descends, err := p.Home.Contains(ctx, tip, adoption.Commit); err != nil || !descends {
			return cmp.Or(err, gitstate.Refuse("it does not descend from %s, the last adopted commit; `bloom apply` adopts it all the same", adoption.Commit.Short()))
		}
	}
	if id == "" {
		return p.Store().Do(ctx, &ledger.Withdraw{Plan: adoption.ID, Commit: tip})
	}
	content, err := p.Home.FileAt(ctx, tip, adoption.File)
	if err != nil {
		return err
	}
	result, err := adopt(ctx, p, adoption.File, content, InPassing)
	if result.Round > 0 && err == nil {
		p.Warnf("%s", strings.Join(result.Lines(), ". "))
	}
	return err
}

// Prospect returns the board as it would be if the file were applied, and changes nothing.
func Prospect(ctx context.Context, p *project.Project, file *project.CheckedFile) (*ledger.Board, error) {
	written, compileErr := file.Compile()
	adoption, err := p.Adoption()
	if err := cmp.Or(compileErr, err); err != nil {
		return nil, err
	}
	if adoption == nil {
		return project.Draft(written, file.File), nil
	}
	now, err := p.Board(ctx)
	if err != nil {
		return nil, err
	}
	edited, err := withAdditions(now, file.Content, written)
	if err != nil {
		return nil, err
	}
	return now.Edited(edited, ledger.SourceID(file.Content))
}

// withAdditions returns another version of the board's file, whose plan is written, with the tasks that were added to the board.
func withAdditions(board *ledger.Board, content []byte, written *plan.Plan) (*plan.Plan, error) {
	additions, err := board.Additions()
	if err != nil || additions.IsZero() {
		return written, err
	}
	return plan.CompileAdopted(board.Adoption.File, content, additions)
}

// defaultBranches returns today's default branch of each repository that a plan works in.
func defaultBranches(ctx context.Context, p *project.Project, parsed *plan.Plan) ledger.DefaultBranches {
	branches := ledger.DefaultBranches{Home: p.Home.DefaultBranch(ctx), Others: map[string]string{}}
	for _, name := range parsed.Repos() {
		if repo, err := p.Repo(ctx, name); err == nil && repo != p.Home { // The scheduler says why a repository cannot be opened.
			branches.Others[repo.Name] = repo.DefaultBranch(ctx)
		}
	}
	return branches
}
