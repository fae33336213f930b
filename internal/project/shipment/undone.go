package shipment

import (
	"context"
	"maps"
	"slices"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// findMoved returns the new places of the shipments that the default branch has in other commits than on record, as after `git pull --rebase`.
func findMoved(ctx context.Context, board *ledger.Board, round *ledger.Round, branch *Branch, main git.Hash) (moved []*ledger.MoveShipment, _ error) {
	last := round.LastShipment(branch.Repo.Name, branch.Name)
	for _, shipment := range round.Shipments {
		if last == nil || shipment.Commit != last.Commit && !isCurrent(board, round, branch, shipment) {
			continue
		}
		holder, known, err := holderOf(ctx, branch, main, shipment)
		if err != nil {
			return nil, err
		} else if !known || holder != "" {
			continue
		}
		op := &ledger.MoveShipment{OnPlan: ledger.OnPlan{Plan: board.Adoption.ID}, Repo: shipment.Repo, Old: shipment.Commit}
		if op.Commit, err = arrival(ctx, branch.Repo, main, shipment.Tip); op.Commit != "" && op.Commit != shipment.Tip {
			op.From, err = branch.Repo.Resolve(ctx, string(op.Commit)+"^")
		}
		if err != nil {
			return nil, err
		} else if op.Commit != "" {
			moved = append(moved, op)
		}
	}
	return moved, nil
}

// findUndone returns this round's shipments of a branch that people have taken off the default branch again, newest first.
func findUndone(ctx context.Context, board *ledger.Board, round *ledger.Round, branch *Branch, main git.Hash) (undone []ledger.Shipment, _ error) {
	for _, shipment := range slices.Backward(round.Shipments) {
		if !isCurrent(board, round, branch, shipment) {
			continue
		}
		holder, known, err := holderOf(ctx, branch, main, shipment)
		var reverts []git.Hash
		if holder != "" {
			reverts, err = Reverts(ctx, branch.Repo, holder, shipment)
		}
		if err != nil {
			return nil, err
		} else if known && holder == "" || len(reverts) > 0 {
			undone = append(undone, shipment)
		}
	}
	return undone, nil
}

// isCurrent reports whether a shipment is of the branch, and has work of the open round.
func isCurrent(board *ledger.Board, round *ledger.Round, branch *Branch, shipment ledger.Shipment) bool {
	return !round.Closed && shipment.Repo == branch.Repo.Name && shipment.Branch == branch.Name && slices.ContainsFunc(branch.Tasks, func(i int) bool {
		landed, listed := shipment.Tasks[board.TaskID(i)]
		if !listed {
			return false
		}
		p, err := board.Progress(i) // If it cannot be read, looking for new shipments says so.
		return err == nil && p.LandedWith(landed)
	})
}

// holderOf returns the tip of the default branch that has a shipment's commit, or "". Nothing is known if this clone lacks the shipment's commits.
func holderOf(ctx context.Context, branch *Branch, main git.Hash, shipment ledger.Shipment) (holder git.Hash, known bool, _ error) {
	repo := branch.Repo
	// A plan that is not shared may have been merged on the forge, and not pulled yet.
	pushed, err := repo.Ref(repo.TrackingRef(branch.Default))
	if err != nil {
		return "", false, err
	}
	present, err := repo.Present(ctx, []git.Hash{shipment.Commit, shipment.Tip})
	if !slices.Contains(present, shipment.Commit) || !slices.Contains(present, shipment.Tip) {
		return "", false, err
	}
	if repo.Store.Shared() {
		pushed = ""
	}
	for _, tip := range []git.Hash{main, pushed} {
		if has, err := repo.Contains(ctx, tip, shipment.Commit); err != nil {
			return "", false, err
		} else if has {
			return tip, true, nil
		}
	}
	return "", true, nil
}

// revertOf returns the commit with which `git revert` has undone another on a branch, or "". One that has been reverted in its turn does not count.
func revertOf(ctx context.Context, repo *repos.Repo, tip, commit git.Hash) (git.Hash, error) {
	if commit == "" {
		return "", nil
	}
	reverts, err := repo.Commits(ctx, "--fixed-strings", "--grep=This reverts commit "+string(commit), string(tip), "^"+string(commit))
	if len(reverts) == 0 {
		return "", err
	}
	if again, err := revertOf(ctx, repo, tip, reverts[0]); again != "" || err != nil {
		return "", err
	}
	return reverts[0], nil
}

// Reverts returns the commits of a branch that have undone a ship, oldest first. There are none unless every
// commit that the ship made is reverted, since a person who reverts only some means the rest to stay shipped.
func Reverts(ctx context.Context, repo *repos.Repo, tip git.Hash, shipment ledger.Shipment) ([]git.Hash, error) {
	isRevert := map[git.Hash]bool{}
	for _, commit := range append([]git.Hash{shipment.Commit}, slices.Collect(maps.Keys(shipment.Replayed))...) {
		revert, err := revertOf(ctx, repo, tip, commit)
		if revert == "" {
			return nil, err
		}
		isRevert[revert] = true
	}
	since, err := repo.Commits(ctx, "--topo-order", "--reverse", string(tip), "^"+string(shipment.Commit))
	return slices.DeleteFunc(since, func(commit git.Hash) bool { return !isRevert[commit] }), err
}
