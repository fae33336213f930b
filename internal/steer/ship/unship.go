package ship

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
)

// errNotRestored says that a person has to act before the plan's branch can have the work of an undone ship again.
var errNotRestored = errors.New("its tasks cannot be rejected or shipped again yet")

// unship records that a ship was undone. The plan's branch has followed the default
// branch since, so it first goes back to where it was, and can be rejected from and shipped again.
// Until it can, the ship stays recorded: the next one would report those tasks as shipped, and lack their work.
func unship(ctx context.Context, p *project.Project, e *land.Engine, board *ledger.Board, op *ledger.Unship) error {
	opened, err := p.Repo(ctx, op.Repo)
	if err != nil || opened.Store.Shared() && p.NoSync() {
		return err
	}
	repo, err := e.Host.Repo(ctx, board, op.Repo)
	if err != nil {
		return err
	}
	branch := land.Branch{Repo: repo, Name: op.Branch}
	err = e.Transact(ctx, []land.Branch{branch}, func(ctx context.Context) ([]land.Move, error) {
		tip, tipErr := branch.Tip()
		main, err := repo.Store.Branch(repo.Default)
		if err = cmp.Or(tipErr, err); err != nil || op.Branch != plan.Branch(op.Plan) {
			return nil, err
		}
		restored, err := beforeShipping(ctx, opened, op.Shipment, repo.Default, tip, main)
		if restored == tip || err != nil {
			return nil, err
		}
		move := land.MoveIn(ctx, opened, op.Branch, tip, restored)
		if move.By != nil {
			return nil, fmt.Errorf("%w; switch your checkout to another branch", errNotRestored)
		}
		return []land.Move{move}, nil
	})
	undone := fmt.Sprintf("the ship of %s at %s was undone", branch, op.Commit.Short())
	if errors.Is(err, errNotRestored) {
		p.Warnf("%s, but %v", undone, err)
		return nil
	} else if err != nil {
		return err
	}
	p.Warnf("%s, so its tasks count as not shipped", undone)
	return p.Store().Do(ctx, op)
}

// beforeShipping returns the commit for a plan's branch, now at tip, that has the work of an undone shipment and can bring it to main again.
func beforeShipping(ctx context.Context, repo *repos.Repo, shipped ledger.Shipment, mainName string, tip, main git.Hash) (git.Hash, error) {
	fromMain, err := repo.Present(ctx, []git.Hash{shipped.Commit, main, cmp.Or(shipped.Followed, main)})
	if err != nil {
		return "", err
	}
	added, addedErr := repo.Log(ctx, []git.Hash{tip}, fromMain)
	reverts, err := shipment.Reverts(ctx, repo, main, shipped)
	if err = cmp.Or(addedErr, err); err != nil {
		return "", err
	}
	if len(added) == 0 { // Neither a task nor a person has put anything on the branch since.
		tip = shipped.Tip
	} else if shipped.Followed != "" { // The branch stays, so what it has from main and main has lost must not ship with it.
		if err := work.KeepIfLost(ctx, repo, mainName, shipped.Followed, main); err != nil {
			return "", err
		}
	}
	merge := func(tree, other git.Hash, subject string) (err error) {
		tip, err = repo.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{tip, other}, Message: git.WithTrailer(subject, land.CatchUpTrailer+": "+mainName)})
		return err
	}
	for _, revert := range reverts { // Merging a revert later would take the work off this branch too, so it is merged now, without its effect.
		tree, err := filesDespite(ctx, repo, revert, shipped.Commit, tip)
		if err == nil {
			err = merge(tree, revert, "Keep the work that "+revert.Short()+" has reverted")
		}
		if err != nil {
			return "", err
		}
	}
	// If the ship was squashed or rebased, the branch may lack the tasks' own commits, by which the next ship knows them.
	tree, treeErr := repo.TreeOf(ctx, tip)
	has, hasErr := repo.Contains(ctx, tip, shipped.Tip)
	keeps, err := repo.Contains(ctx, tip, shipped.Commit)
	if err = cmp.Or(treeErr, hasErr, err); err == nil && keeps && !has {
		err = merge(tree, shipped.Tip, "Take back the commits that "+shipped.Commit.Short()+" stood for")
	}
	return tip, err
}

// filesDespite returns the files of tip with all that has happened before a revert, and with what that has taken out.
func filesDespite(ctx context.Context, repo *repos.Repo, revert, shipped, tip git.Hash) (tree git.Hash, err error) {
	before, err := repo.Resolve(ctx, string(revert)+"^")
	if err != nil {
		return "", err
	}
	// A squashed ship is merged by itself first, or later edits of its lines would conflict with the originals.
	for _, commit := range []git.Hash{shipped, before} {
		merged, conflicts, err := repo.MergeTree(ctx, tip, commit)
		if err != nil || len(conflicts) > 0 {
			return "", cmp.Or(err, fmt.Errorf("%w; merge %s into that branch, and resolve the conflict in %s", errNotRestored, before.Short(), words.Some(conflicts)))
		}
		if tip, err = repo.Commit(ctx, git.Commit{Tree: merged, Parents: []git.Hash{tip, commit}, Scratch: true, Message: "Compare"}); err != nil {
			return "", err
		}
		tree = merged
	}
	if has, err := repo.Contains(ctx, tip, revert); !has || err != nil {
		return tree, err
	}
	tree, conflicts, err := work.Apply(ctx, repo, work.Work{Base: revert, Tip: before}, tip)
	if len(conflicts) > 0 {
		return "", fmt.Errorf("%w; revert %s on that branch, and resolve the conflict in %s", errNotRestored, revert.Short(), words.Some(conflicts))
	}
	return tree, err
}
