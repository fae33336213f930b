package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
)

// TaskTrailer marks each commit that Bloom lands with <plan>/<task>.
const TaskTrailer = "Bloom-Task"

// TrailerValue is what follows [TaskTrailer] for a task.
func TrailerValue(key ledger.Key) string { return strings.Join(strings.Fields(key.String()), " ") }

// Check parses a plan and checks it against the workspace's agents and repositories.
func (w *Workspace) Check(file string, content []byte) (*plan.Document, error) {
	document := plan.Parse(file, content)
	var agentsErr error
	document.CheckNames(func(name string) error {
		agents, err := w.Agents()
		if agentsErr = err; err == nil {
			_, err = agents.Get(name)
			return err
		}
		return nil
	}, w.CheckRepo)
	return document, agentsErr
}

// Validate is [Workspace.Check] for the plan's file as it stands.
func (p *Project) Validate(ctx context.Context) (*plan.Document, error) {
	file, err := p.File()
	if err != nil {
		return nil, err
	}
	content, err := p.source(ctx, file)
	if err != nil {
		return nil, err
	}
	return p.Check(file, content)
}

// Apply adopts the plan's file as it stands, and reports whether that changed
// anything. With fresh, all progress is dropped.
func (p *Project) Apply(ctx context.Context, fresh bool) (changed bool, err error) {
	file, err := p.File()
	if err != nil {
		return false, err
	}
	content, err := p.source(ctx, file)
	if err != nil {
		return false, err
	}
	if newer, err := p.newerOnBranch(ctx, file, content); err != nil {
		return false, err
	} else if newer != nil {
		return false, fmt.Errorf("%s has changed on %s/%s since this checkout; pull first, so that those changes are not undone",
			file, p.Home.Remote, p.Home.DefaultBranch(ctx))
	}
	return p.adopt(ctx, file, content, fresh)
}

// Adopted returns the board, after adopting the plan if this is its first write.
func (p *Project) Adopted(ctx context.Context) (*ledger.Board, error) {
	board, err := p.Board(ctx)
	if err != nil || board.Adopted() {
		return board, err
	}
	file := board.Adoption.File
	content, err := p.source(ctx, file)
	if err != nil {
		return nil, err
	}
	if newer, err := p.newerOnBranch(ctx, file, content); err != nil {
		return nil, err
	} else if newer != nil {
		content = newer
	}
	_, err = p.adopt(ctx, file, content, false)
	if board, boardErr := p.Board(ctx); boardErr == nil && board.Adopted() { // Another process may have been first.
		return board, nil
	}
	return nil, cmp.Or(err, errors.New("the plan was not adopted"))
}

// newerOnBranch returns the file as the remote's default branch has it, if it has
// changed there in commits that this checkout lacks.
func (p *Project) newerOnBranch(ctx context.Context, file string, content []byte) ([]byte, error) {
	if p.Home.Remote == "" || p.followsBranch() {
		return nil, nil
	}
	tip, tipErr := p.Home.DefaultTip(ctx)
	head, headErr := p.Home.Head(ctx)
	theirs, err := p.Home.FileID(ctx, tip, file)
	if err = errors.Join(tipErr, headErr, err); err != nil || theirs == "" || theirs == ledger.SourceID(content) {
		return nil, err
	}
	known, err := p.Home.FileID(ctx, cmp.Or(p.Home.MergeBase(ctx, head, tip), head), file)
	if err != nil || known == theirs {
		return nil, err
	}
	return p.Home.FileAt(ctx, tip, file)
}

func (p *Project) adopt(ctx context.Context, file string, content []byte, fresh bool) (bool, error) {
	op := &ledger.Adopt{File: file, Source: ledger.SourceID(content), Content: content, Fresh: fresh, Mainline: p.Home.DefaultBranch(ctx)}
	document, err := p.Check(file, content)
	if err == nil {
		op.Parsed, err = p.remember(op.Source, document)
	}
	if err != nil {
		return false, err
	}
	for _, problem := range document.Problems() {
		p.Warnf("%s:%d: %s", problem.File, problem.Line, problem.Message)
	}
	op.Plan = cmp.Or(op.Parsed.ID, defaultPlanID(file))
	if op.Commit, err = p.Home.DefaultTip(ctx); err != nil {
		return false, err
	}
	if op.OnBranch, err = p.Home.FileID(ctx, op.Commit, file); err != nil {
		return false, err
	}
	ops, err := p.relate(ctx, op)
	if err == nil {
		err = p.findMerged(ctx, op)
	}
	if err == nil {
		err = p.Store().Do(ctx, ops...)
	}
	for _, warning := range op.Warnings {
		p.Warnf("%s", warning)
	}
	return fresh || op.Replaces != op.Source, err
}

// Follow adopts the plan's file from the default branch, if a commit that descends
// from the last adopted one has changed it. An invalid version is only warned of.
func (p *Project) Follow(ctx context.Context) error {
	state, err := p.Store().Read(gitstate.State)
	if err != nil {
		return err
	}
	p.mu.Lock()
	adoption, _ := p.adoption(state)
	p.mu.Unlock()
	if adoption == nil {
		return nil
	}
	tip, err := p.Home.DefaultTip(ctx)
	cache, checked := "followed-"+slug.Of(adoption.ID), string(tip+adoption.Commit+adoption.OnBranch)
	if err != nil || tip == "" || tip == adoption.Commit || string(p.readCache(cache)) == checked {
		return err
	}
	err = p.follow(ctx, adoption, tip)
	if _, invalid := errors.AsType[yamlfile.Problems](err); invalid || gitstate.IsRefusal(err) {
		p.Warnf("%s on %s is not adopted:\n%v", adoption.File, p.Home.DefaultBranch(ctx), err)
		return nil
	}
	if err == nil {
		p.writeCache(cache, []byte(checked))
	}
	return err
}

func (p *Project) follow(ctx context.Context, adoption *ledger.Adoption, tip git.Hash) error {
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
	if err == nil {
		_, err = p.adopt(ctx, adoption.File, content, false)
	}
	return err
}

// Prospect returns the board as it would be if the file were applied, and changes nothing.
func (p *Project) Prospect(ctx context.Context) (*ledger.Board, error) {
	now, err := p.Board(ctx)
	if err != nil {
		return nil, err
	}
	content, err := p.source(ctx, now.Adoption.File)
	if err != nil {
		return nil, err
	}
	document, err := p.Check(now.Adoption.File, content)
	if err != nil {
		return nil, err
	}
	edited, err := document.Compile()
	if err != nil || !now.Adopted() {
		return now, err
	}
	return now.Edited(edited, ledger.SourceID(content))
}
