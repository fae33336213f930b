// Package shipment finds out which of a plan's work the default branch has, whoever took it there or out again. It moves no branch.
package shipment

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
)

// WorkDir holds the work refs that keep shipped branches, whose commits the default branch may lack. `bloom why` reads them.
const WorkDir = "_shipped/"

// Find returns the plan's round as the branches show it, and the operations that would record what is new. It changes nothing.
func Find(ctx context.Context, p *project.Project, board *ledger.Board) (round *ledger.Round, news []gitstate.Op, err error) {
	if round, err = board.Round(); err != nil || !board.Adopted() {
		return round, nil, err
	}
	onPlan := ledger.OnPlan{Plan: board.Adoption.ID}
	branches, _ := Branches(ctx, p, board)
	for _, branch := range branches {
		tip, main, err := branch.Tips()
		if err != nil {
			return nil, nil, err
		}
		// Looking reads every task and can cost a merge for each commit of the default branch, so "nothing new" is remembered.
		cache, asked := "unshipped-"+slug.Of(branch.Repo.Name+" "+branch.Name), fmt.Sprint(tip, main, board.Counts()[plan.Done], len(round.Shipments))
		if main == "" || string(p.ReadCache(cache)) == asked {
			continue
		}
		moved, err := findMoved(ctx, board, round, branch, main)
		if err != nil {
			return nil, nil, err
		}
		for _, op := range moved {
			round.Move(op)
			news = append(news, op)
		}
		undone, err := findUndone(ctx, board, round, branch, main)
		if err != nil {
			return nil, nil, err
		}
		if len(undone) == 0 { // Otherwise the branch has yet to get its work back, and says nothing about what is shipped.
			shipment, err := findNew(ctx, board, round, branch, tip, main)
			if err != nil {
				return nil, nil, err
			} else if shipment.Commit == "" {
				if len(moved) == 0 {
					p.WriteCache(cache, []byte(asked))
				}
				continue
			}
			round.Shipments, news = append(round.Shipments, shipment), append(news, &ledger.Ship{OnPlan: onPlan, Shipment: shipment})
			if undone, err = findUndone(ctx, board, round, branch, main); err != nil { // A person may have merged and reverted since Bloom last looked.
				return nil, nil, err
			}
		}
		for _, shipment := range undone {
			round.Undo(shipment)
			news = append(news, &ledger.Unship{OnPlan: onPlan, Shipment: shipment})
		}
	}
	return round, news, nil
}

// findNew returns the shipment of a branch that has yet to be recorded. It has no commit if there is none.
func findNew(ctx context.Context, board *ledger.Board, round *ledger.Round, branch *Branch, tip, main git.Hash) (ledger.Shipment, error) {
	shipment, err := Of(ctx, branch.Repo, board, round, branch.Tasks, ledger.Shipment{Repo: branch.Repo.Name, Branch: branch.Name, Tip: tip})
	// The default branch has all of a branch on which no task has changed anything, and yet nobody has shipped it.
	if err != nil || !changesFiles(board, branch, shipment) {
		return ledger.Shipment{}, err
	}
	kept, err := branch.Repo.Store.Work(keptDir(board))
	if err != nil {
		return ledger.Shipment{}, err
	}
	// Format 2 recorded a ship only afterwards. If it crashed, a kept commit is all that has its agent's resolution.
	for _, shipped := range append([]git.Hash{shipment.Tip}, slices.Sorted(maps.Values(kept))...) {
		if has, err := branch.Repo.Contains(ctx, shipped, shipment.Tip); err != nil {
			return ledger.Shipment{}, err
		} else if !has {
			continue
		}
		commit, err := arrival(ctx, branch.Repo, main, shipped)
		if commit == "" && err == nil {
			continue
		}
		known, knownErr := isKnownAsUndone(ctx, branch.Repo, round, main, commit)
		if err = cmp.Or(err, knownErr); err != nil || known {
			return ledger.Shipment{}, err
		}
		if shipment.Tip, shipment.Commit = shipped, commit; commit != shipped {
			shipment.From, err = branch.Repo.Resolve(ctx, string(commit)+"^")
		}
		return shipment, err
	}
	return ledger.Shipment{}, nil
}

func changesFiles(board *ledger.Board, branch *Branch, shipment ledger.Shipment) bool {
	return slices.ContainsFunc(branch.Tasks, func(i int) bool {
		if _, listed := shipment.Tasks[board.TaskID(i)]; !listed {
			return false
		}
		p, err := board.Progress(i) // [Of] has read this record without an error.
		return err == nil && (p.ChangedTarget() || p.Landed == nil)
	})
}

// History is what [Of] needs of a repository.
type History interface {
	Contains(ctx context.Context, tip, commit git.Hash) (bool, error)
	Present(ctx context.Context, commits []git.Hash) ([]git.Hash, error)
	Beyond(ctx context.Context, commits, tips []git.Hash) (map[git.Hash]bool, error)
	Independent(ctx context.Context, commits ...git.Hash) ([]git.Hash, error)
}

// Of fills in the tasks that a shipment's tip has, less those that were shipped before. With no tip, as
// after a forge has merged and deleted the branch, it goes by the last of the tasks that landed there.
func Of(ctx context.Context, history History, board *ledger.Board, round *ledger.Round, tasks []int, shipment ledger.Shipment) (ledger.Shipment, error) {
	shipment.Tasks = map[string]git.Hash{}
	var landed []git.Hash
	for _, i := range tasks {
		p, err := board.Progress(i)
		if err != nil {
			return shipment, err
		}
		commit := p.LandedAt()
		if standing := p.StandingWork(); p.Landed == nil && len(standing) > 0 { // The task is being amended, and what it had landed ships too.
			commit = standing[len(standing)-1].Tip
		}
		if announced := p.AnnouncedAt(); announced != "" && shipment.Tip != "" { // Its runner may have moved the branch, and died before it said so.
			if has, err := history.Contains(ctx, shipment.Tip, announced); err != nil {
				return shipment, err
			} else if has {
				commit = announced
			}
		}
		shipped := slices.ContainsFunc(round.Shipments, func(s ledger.Shipment) bool { return s.Tasks[p.ID] == commit })
		if commit != "" && !shipped && (p.Landed == nil || p.Landed.Target == shipment.Branch) {
			shipment.Tasks[p.ID], landed = commit, append(landed, commit)
		}
	}
	landed, err := history.Present(ctx, landed)
	if err != nil || len(landed) == 0 {
		clear(shipment.Tasks)
		return shipment, err
	}
	if shipment.Tip == "" {
		newest, err := history.Independent(ctx, landed...)
		if err != nil {
			return shipment, err
		}
		shipment.Tip = newest[0]
	}
	lacking, err := history.Beyond(ctx, landed, []git.Hash{shipment.Tip})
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
	candidates, err := touching(ctx, repo, main, fork, tip)
	for _, candidate := range candidates {
		merged, conflicts, mergeErr := repo.MergeTree(ctx, candidate, tip)
		tree, treeErr := repo.TreeOf(ctx, candidate)
		if err := errors.Join(mergeErr, treeErr); err != nil || merged == tree && len(conflicts) == 0 {
			return candidate, err
		}
	}
	return "", err
}

// touching returns the commits of the default branch since base that could complete the change from base to tip, oldest first. Each changes one of its files.
func touching(ctx context.Context, repo *repos.Repo, main, base, tip git.Hash) (commits []git.Hash, _ error) {
	changed, err := repo.FileChanges(ctx, base, tip)
	if err != nil || len(changed) == 0 {
		return nil, err
	}
	revisions := []string{"rev-list", "--first-parent", "--reverse", string(main), "^" + string(base), "--"}
	if len(changed) <= mostPaths {
		for _, file := range changed {
			revisions = append(revisions, file.Path)
		}
	}
	listed, err := repo.Run(ctx, revisions...)
	for commit := range strings.FieldsSeq(listed) {
		commits = append(commits, git.Hash(commit))
	}
	return commits, err
}

// mostPaths keeps a command line short enough for any system.
const mostPaths = 500

// Record records the shipments that are new, and returns the round as [Find] does.
func Record(ctx context.Context, p *project.Project, board *ledger.Board) (*ledger.Round, error) {
	round, news, err := Find(ctx, p, board)
	for _, op := range news {
		if ship, isNew := op.(*ledger.Ship); isNew && err == nil {
			err = Keep(ctx, p, board, ship)
		}
	}
	return round, err
}

// Keep records a shipment, and holds on to those of its commits that the default branch does not have.
func Keep(ctx context.Context, p *project.Project, board *ledger.Board, ship *ledger.Ship) error {
	repo, err := p.Repo(ctx, ship.Repo)
	if err != nil {
		return err
	}
	has, err := repo.Contains(ctx, ship.Commit, ship.Tip)
	if !has && err == nil {
		err = repo.Store.SaveWork(ctx, WorkName(board, ship.Tip), ship.Tip)
	}
	if err != nil {
		return err
	}
	return p.Store().Do(ctx, ship)
}

func keptDir(board *ledger.Board) string { return WorkDir + slug.Of(board.Adoption.ID) + "/" }

// WorkName names the work ref that keeps a shipped tip.
func WorkName(board *ledger.Board, tip git.Hash) string { return keptDir(board) + tip.Short() }

// Pending returns the ids of the tasks whose work has landed on a branch and has not gone on to the default branch.
func Pending(ctx context.Context, p *project.Project, board *ledger.Board, round *ledger.Round) (ids []string, _ error) {
	branches, _ := Branches(ctx, p, board)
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
func PendingOn(board *ledger.Board, round *ledger.Round, branch *Branch) (ids []string, _ error) {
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
