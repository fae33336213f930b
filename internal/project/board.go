package project

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/slug"
)

// File returns the path of the plan's file from the repository's root.
func (p *Project) File() (string, error) {
	state, err := p.Store().Read(gitstate.State)
	if err != nil {
		return "", err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	_, err = p.adoption(state)
	return cmp.Or(p.file, DefaultFile), err
}

// adoption returns the plan's adoption, or nil. The caller holds p.mu.
func (p *Project) adoption(state *gitstate.Snapshot) (found *ledger.Adoption, err error) {
	adoptions, err := ledger.Adoptions(state)
	if err == nil && p.file == "" {
		p.file, err = p.findFile(adoptions)
	}
	for _, adoption := range adoptions {
		if adoption.File == cmp.Or(p.file, DefaultFile) && (found == nil || found.Withdrawn) {
			found = adoption
		}
	}
	return found, err
}

// Board returns the plan with its progress as this clone has it now. Until the
// plan's first write, that is the file as it stands.
func (p *Project) Board(ctx context.Context) (*ledger.Board, error) {
	state, err := p.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.board != nil && p.seen == state.Commit() {
		return p.board, nil
	}
	adoption, err := p.adoption(state)
	if err != nil {
		return nil, err
	}
	if adoption == nil {
		return p.draft(ctx)
	}
	board, err := p.load(state, adoption)
	if err == nil {
		p.board, p.seen = board, state.Commit()
	}
	return board, err
}

func (p *Project) load(state *gitstate.Snapshot, adoption *ledger.Adoption) (*ledger.Board, error) {
	if p.board != nil && p.board.Adoption.Source == adoption.Source && p.board.Adoption.ID == adoption.ID {
		return ledger.NewBoard(state, p.board.Plan, *adoption, p.board.Summary())
	}
	compiled, err := p.compile(adoption.File, adoption.Source, func() ([]byte, error) { return state.Blob(adoption.Source) })
	if err != nil {
		return nil, err
	}
	cache := "board-" + slug.Of(adoption.ID)
	earlier := p.readCache(cache)
	board, err := ledger.NewBoard(state, compiled, *adoption, earlier)
	if err == nil && !bytes.Equal(earlier, board.Summary()) {
		p.writeCache(cache, board.Summary())
	}
	return board, err
}

func (p *Project) draft(ctx context.Context) (*ledger.Board, error) {
	file := cmp.Or(p.file, DefaultFile)
	content, err := p.source(ctx, file)
	if err != nil {
		return nil, err
	}
	compiled, err := p.compileContent(file, content)
	if err != nil {
		return nil, err
	}
	return ledger.DraftBoard(compiled, cmp.Or(compiled.ID, defaultPlanID(file)), file), nil
}

func (w *Workspace) compileContent(file string, content []byte) (*plan.Plan, error) {
	return w.compile(file, ledger.SourceID(content), func() ([]byte, error) { return content, nil })
}

// followsBranch reports whether files count only as they are on the default branch.
func (w *Workspace) followsBranch() bool { return w.options.DefaultBranchOnly || w.Root == "" }

// ReadFile returns a file of the workspace, or nil: from the work tree, or from
// the default branch where only that counts.
func (w *Workspace) ReadFile(ctx context.Context, file string) ([]byte, error) {
	if w.followsBranch() {
		return w.Home.OnDefaultBranch(ctx, file)
	}
	return config.ReadOptional(w.Path(file))
}

func (w *Workspace) source(ctx context.Context, file string) ([]byte, error) {
	content, err := w.ReadFile(ctx, file)
	switch {
	case content != nil || err != nil:
		return content, err
	case file != DefaultFile:
		return nil, fmt.Errorf("%w at %s", ErrNoPlan, w.Path(file))
	}
	return nil, fmt.Errorf("%w in %s; write one, name one with -f, or run `bloom init`", ErrNoPlan, w.Home.Dir())
}

// Edits says how the file in the work tree stands to the adopted plan.
type Edits int

// The states of a plan's file.
const (
	Applied   Edits = iota // or there is no file, or no adopted plan
	Unapplied              // it has edits of the user's
	Outdated               // it is a version that the plan has moved on from
)

// Edits compares the file in the work tree with the board's plan.
func (w *Workspace) Edits(board *ledger.Board) Edits {
	if !board.Adopted() || w.followsBranch() || w.Attempt.Attempt != "" {
		return Applied
	}
	content, err := config.ReadOptional(w.Path(board.Adoption.File))
	if content == nil || err != nil {
		return Applied
	}
	if ledger.SourceID(content) == board.Adoption.Source {
		return Applied
	}
	// This checkout, or the one that applied it, may have turned line ends into CRLF.
	plain := bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	if ledger.SourceID(plain) == board.Adoption.Source || ledger.SourceID(bytes.ReplaceAll(plain, []byte("\n"), []byte("\r\n"))) == board.Adoption.Source {
		return Applied
	}
	if id := ledger.SourceID(content); id == board.Adoption.OnBranch || slices.Contains(board.Adoption.Earlier, id) {
		return Outdated
	}
	return Unapplied
}

// Current is [Project.Board] for a command that a person typed: it takes in what
// the remote has, and says if the file has edits that are not applied.
func (p *Project) Current(ctx context.Context) (*ledger.Board, error) {
	if err := p.Pull(ctx); err != nil {
		return nil, err
	}
	board, err := p.Board(ctx)
	if err == nil {
		p.WarnOfEdits(board)
	}
	return board, err
}

// WarnOfEdits says if the file in the work tree is not the plan that the board shows.
func (w *Workspace) WarnOfEdits(board *ledger.Board) {
	switch file := board.Adoption.File; w.Edits(board) {
	case Unapplied:
		w.Warnf("%s has edits that are not applied; run `bloom apply`", file)
	case Outdated:
		w.Warnf("%s is an older version of the plan, and is not applied; pull, or go back to it with `bloom apply`", file)
	}
}

// Plans returns a project for each plan that has been adopted and not withdrawn.
func (w *Workspace) Plans() ([]*Project, error) {
	state, err := w.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	adoptions, err := ledger.Adoptions(state)
	var plans []*Project
	for _, adoption := range adoptions {
		if !adoption.Withdrawn {
			plans = append(plans, w.Plan(adoption.File))
		}
	}
	return plans, err
}

// PlanFiles returns the file of every plan that a push may have moved: those that
// were ever adopted, and the one at the root of the default branch.
func (w *Workspace) PlanFiles(ctx context.Context) ([]string, error) {
	w.Home.DefaultBranch(ctx)
	if err := w.Store().Fetch(ctx); err != nil {
		return nil, err
	}
	state, err := w.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	adoptions, err := ledger.Adoptions(state)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, adoption := range adoptions {
		files = append(files, adoption.File)
	}
	for _, name := range plan.FileNames() {
		var root []byte
		if root, err = w.Home.OnDefaultBranch(ctx, name); root != nil || err != nil {
			files = append(files, name)
			break
		}
	}
	slices.Sort(files)
	return slices.Compact(files), err
}

// Plan returns the project of the plan in a file, given from the repository's root.
func (w *Workspace) Plan(file string) *Project { return &Project{Workspace: w, file: file} }
