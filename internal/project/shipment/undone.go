package shipment

import (
	"context"
	"maps"
	"slices"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// findUndone returns this round's shipments of a branch that people have taken off the default branch again, newest first.
func findUndone(ctx context.Context, board *ledger.Board, round *ledger.Round, branch *Branch, main git.Hash) (undone []ledger.Shipment, _ error) {
	for _, shipment := range slices.Backward(round.Shipments) {
		if round.Closed || shipment.Repo != branch.Repo.Name || shipment.Branch != branch.Name {
			continue
		}
		current := slices.ContainsFunc(branch.Tasks, func(i int) bool {
			landed, listed := shipment.Tasks[board.TaskID(i)]
			if !listed {
				return false
			}
			p, err := board.Progress(i) // If it cannot be read, looking for new shipments says so.
			return err == nil && p.LandedWith(landed)
		})
		if !current {
			continue
		}
		if gone, err := isUndone(ctx, branch, main, shipment); err != nil {
			return nil, err
		} else if gone {
			undone = append(undone, shipment)
		}
	}
	return undone, nil
}

func isUndone(ctx context.Context, branch *Branch, main git.Hash, shipment ledger.Shipment) (bool, error) {
	repo := branch.Repo
	// A plan that is not shared may have been merged on the forge, and not pulled yet.
	pushed, err := repo.Ref(repo.TrackingRef(branch.Default))
	if err != nil {
		return false, err
	}
	present, err := repo.Present(ctx, []git.Hash{shipment.Commit, shipment.Tip})
	if !slices.Contains(present, shipment.Commit) || !slices.Contains(present, shipment.Tip) {
		return false, err
	}
	if repo.Store.Shared() {
		pushed = ""
	}
	for _, tip := range []git.Hash{main, pushed} {
		if has, err := repo.Contains(ctx, tip, shipment.Commit); err != nil {
			return false, err
		} else if has {
			reverts, err := Reverts(ctx, repo, tip, shipment)
			return len(reverts) > 0, err
		}
	}
	// The default branch may have been rebased, as by `git pull --rebase`, and have the same work in other commits.
	commit, err := arrival(ctx, repo, main, shipment.Tip)
	return commit == "" && err == nil, err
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
