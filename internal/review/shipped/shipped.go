// Package shipped notices that a plan's work has reached the default branch, whoever took it there.
package shipped

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/work/change"
)

// WorkDir holds the work refs that keep shipped branches, whose commits the default branch may lack. `bloom why` reads them.
const WorkDir = "_shipped/"

// Find returns the plan's round together with the shipments that it has yet to record. It changes nothing.
func Find(ctx context.Context, p *project.Project, board *ledger.Board) (round *ledger.Round, news []ledger.Shipment, err error) {
	if round, err = board.Round(); err != nil || !board.Adopted() {
		return round, nil, err
	}
	branches, _ := change.Branches(ctx, p, board)
	for _, branch := range branches {
		shipment, err := find(ctx, p, board, round, branch)
		if err != nil {
			return nil, nil, err
		}
		if shipment.Commit != "" {
			news = append(news, shipment)
		}
	}
	round.Shipments = append(round.Shipments, news...)
	return round, news, nil
}

func find(ctx context.Context, p *project.Project, board *ledger.Board, round *ledger.Round, branch *change.Branch) (ledger.Shipment, error) {
	tip, main, err := branch.Tips(ctx)
	if err != nil || main == "" {
		return ledger.Shipment{}, err
	}
	// Looking reads every task and can cost a merge for each commit of the default branch, so a "no" is remembered.
	cache, asked := "unshipped-"+slug.Of(branch.Repo.Name+" "+branch.Name), fmt.Sprint(tip, main, board.Counts()[plan.Done])
	if string(p.ReadCache(cache)) == asked {
		return ledger.Shipment{}, nil
	}
	shipment, err := Of(ctx, board, round, branch, tip)
	// The default branch has all of a branch on which no task has changed anything, and yet nobody has shipped it.
	if err == nil && changesFiles(board, branch, shipment) {
		shipment.Commit, err = arrival(ctx, branch.Repo, main, shipment.Tip)
	}
	if shipment.Commit == "" && err == nil {
		p.WriteCache(cache, []byte(asked))
	}
	return shipment, err
}

func changesFiles(board *ledger.Board, branch *change.Branch, shipment ledger.Shipment) bool {
	return slices.ContainsFunc(branch.Tasks, func(i int) bool {
		if _, listed := shipment.Tasks[board.TaskID(i)]; !listed {
			return false
		}
		p, err := board.Progress(i) // It has been read for the shipment.
		return err == nil && p.ChangedTarget()
	})
}

// Of returns what shipping a branch at tip would ship: the tasks that it has, less those that were shipped before.
// With no tip, as after a forge has merged and deleted the branch, it goes by the last task that landed there.
func Of(ctx context.Context, board *ledger.Board, round *ledger.Round, branch *change.Branch, tip git.Hash) (ledger.Shipment, error) {
	shipment := ledger.Shipment{Repo: branch.Repo.Name, Branch: branch.Name, Tip: tip, Tasks: map[string]git.Hash{}}
	var landed []git.Hash
	for _, i := range branch.Tasks {
		if board.Status(i) != plan.Done {
			continue
		}
		p, err := board.Progress(i)
		if err != nil {
			return shipment, err
		}
		if p.Landed != nil && p.Landed.Commit != "" && p.Landed.Target == branch.Name && !round.Shipped(p) {
			shipment.Tasks[p.ID], landed = p.Landed.Commit, append(landed, p.Landed.Commit)
		}
	}
	landed, err := branch.Repo.Present(ctx, landed)
	if err != nil || len(landed) == 0 {
		return ledger.Shipment{}, err
	}
	if tip == "" {
		newest, err := branch.Repo.Independent(ctx, landed...)
		if err != nil {
			return shipment, err
		}
		shipment.Tip = newest[0]
	}
	lacking, err := branch.Repo.Beyond(ctx, landed, []git.Hash{shipment.Tip})
	maps.DeleteFunc(shipment.Tasks, func(_ string, commit git.Hash) bool { return lacking[commit] || !slices.Contains(landed, commit) })
	return shipment, err
}

// arrival returns the commit of the default branch from which on it has the work of tip, or "". That is
// where it merged tip, or else the first commit into which merging tip would change nothing.
func arrival(ctx context.Context, repo *repos.Repo, main, tip git.Hash) (git.Hash, error) {
	fork, err := repo.MergeBase(ctx, main, tip)
	if err != nil || fork == "" {
		return "", err
	}
	if fork == tip {
		merge, err := repo.Arrival(ctx, main, tip)
		return cmp.Or(merge, tip), err
	}
	changed, err := repo.FileChanges(ctx, fork, tip)
	if err != nil || len(changed) == 0 {
		return "", err
	}
	// The commit that completes the work changes one of its files.
	revisions := []string{"--first-parent", "--reverse", string(main), "^" + string(fork), "--"}
	if len(changed) <= mostPaths {
		for _, file := range changed {
			revisions = append(revisions, file.Path)
		}
	}
	candidates, err := repo.Run(ctx, append([]string{"rev-list"}, revisions...)...)
	if err != nil {
		return "", err
	}
	for candidate := range strings.FieldsSeq(candidates) {
		merged, conflicts, mergeErr := repo.MergeTree(ctx, git.Hash(candidate), tip)
		tree, treeErr := repo.TreeOf(ctx, git.Hash(candidate))
		if err := errors.Join(mergeErr, treeErr); err != nil || merged == tree && len(conflicts) == 0 {
			return git.Hash(candidate), err
		}
	}
	return "", nil
}

// mostPaths keeps a command line short enough for any system.
const mostPaths = 500

// Notice records new shipments, and moves the plan's branch up to the default branch once that has all of its work.
func Notice(ctx context.Context, p *project.Project, board *ledger.Board) (*ledger.Round, error) {
	round, news, err := Find(ctx, p, board)
	if err != nil {
		return nil, err
	}
	for _, shipment := range news {
		repo, err := p.Repo(ctx, shipment.Repo)
		if err != nil {
			return nil, err
		}
		if err := Keep(ctx, repo, board, shipment); err != nil {
			return nil, err
		}
		if err := p.Store().Do(ctx, &ledger.Ship{OnPlan: ledger.OnPlan{Plan: board.Adoption.ID}, Shipment: shipment}); err != nil {
			return nil, err
		}
	}
	if len(round.Shipments) == 0 {
		return round, nil
	}
	branches, _ := change.Branches(ctx, p, board)
	for _, branch := range branches {
		if err == nil && branch.Name == plan.Branch(board.Adoption.ID) {
			err = follow(ctx, p, round, branch)
		}
	}
	return round, err
}

// Keep holds on to the commits of a shipment that the default branch does not have.
func Keep(ctx context.Context, repo *repos.Repo, board *ledger.Board, shipment ledger.Shipment) error {
	if has, err := repo.Contains(ctx, shipment.Commit, shipment.Tip); has || err != nil {
		return err
	}
	return repo.Store.SaveWork(ctx, WorkDir+slug.Of(board.Adoption.ID)+"/"+shipment.Tip.Short(), shipment.Tip)
}

// follow moves a branch that holds nothing new to the default branch, so that the next task starts from today's code.
func follow(ctx context.Context, p *project.Project, round *ledger.Round, branch *change.Branch) error {
	repo := branch.Repo
	tip, tipErr := repo.Store.Branch(branch.Name)
	main, mainErr := repo.DefaultTip(ctx)
	if err := errors.Join(tipErr, mainErr); err != nil || main == "" || tip == main {
		return err
	}
	if tip == "" {
		return dropCopies(ctx, round, branch, main)
	}
	if repo.Store.Shared() && p.NoSync() || !repo.Store.Shared() && repo.UsersCheckout(branch.Name) != nil {
		return nil
	}
	// The default branch must have either the tip itself, or the commit that took its place.
	proof := tip
	for _, s := range round.Shipments {
		if s.Repo == repo.Name && s.Branch == branch.Name && s.Tip == tip {
			proof = s.Commit
		}
	}
	if safe, err := repo.Contains(ctx, main, proof); !safe {
		return err
	}
	move := gitstate.Move{Branch: branch.Name, From: tip, To: main}
	repo.ExpectMove(move)
	err := repo.Store.Commit(ctx, gitstate.Change{Moves: []gitstate.Move{move}})
	if errors.Is(err, gitstate.ErrBranchMoved) || errors.Is(err, gitstate.ErrUnreachable) {
		return nil // A task has just landed there, or the next run does it.
	}
	return err
}

// dropCopies deletes this clone's shipped copies of a branch that has been deleted where it counts. They would stand in for it.
func dropCopies(ctx context.Context, round *ledger.Round, branch *change.Branch, main git.Hash) error {
	repo, safe := branch.Repo, []git.Hash{main}
	for _, s := range round.Shipments {
		if s.Repo == repo.Name && s.Branch == branch.Name {
			safe = append(safe, s.Tip)
		}
	}
	safe, err := repo.Present(ctx, safe)
	if err != nil {
		return err
	}
	for _, ref := range []string{git.Heads + branch.Name, repo.TrackingRef(branch.Name)} {
		tip, err := repo.Ref(ref)
		if err != nil {
			return err
		}
		if tip == "" || ref == git.Heads+branch.Name && repo.UsersCheckout(branch.Name) != nil {
			continue
		}
		unshipped, err := repo.Beyond(ctx, []git.Hash{tip}, safe)
		if err == nil && len(unshipped) == 0 {
			err = repo.UpdateRefs(ctx, nil, git.RefUpdate{Name: ref, Old: tip})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Pending returns the ids of the tasks whose work has landed on a branch and has not gone on to the default branch.
func Pending(ctx context.Context, p *project.Project, board *ledger.Board, round *ledger.Round) (ids []string, _ error) {
	branches, _ := change.Branches(ctx, p, board)
	for _, branch := range branches {
		more, err := PendingOn(board, round, branch)
		if err != nil {
			return nil, err
		}
		ids = append(ids, more...)
	}
	return ids, nil
}

// PendingOn is [Pending] for one branch.
func PendingOn(board *ledger.Board, round *ledger.Round, branch *change.Branch) (ids []string, _ error) {
	for _, i := range branch.Tasks {
		p, err := board.Progress(i)
		if err != nil {
			return nil, err
		}
		if p.Status == plan.Done && p.Landed != nil && p.Landed.Target == branch.Name && !p.Landed.NoChanges && !round.Shipped(p) {
			ids = append(ids, p.ID)
		}
	}
	return ids, nil
}
