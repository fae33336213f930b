package shipment

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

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
		if op.Commit, err = arrival(ctx, branch.Repo, main, shipment.Tip); op.Commit == "" && err == nil {
			op.Commit, err = rewrittenAs(ctx, branch.Repo, main, shipment)
		}
		if op.Commit != "" && op.Commit != shipment.Tip {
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

// rewrittenAs returns the commit of a rewritten default branch that stands for a ship, or "". That is the one that completes
// the ship's change, whatever has become of the commits below. Else it is the ship's own commit, which a person has edited.
func rewrittenAs(ctx context.Context, repo *repos.Repo, main git.Hash, shipment ledger.Shipment) (edited git.Hash, _ error) {
	if shipment.From == "" || shipment.From == shipment.Commit {
		return "", nil
	}
	candidates, candidatesErr := touching(ctx, repo, main, shipment.From, shipment.Commit)
	shipped, err := repo.ReadCommit(ctx, shipment.Commit)
	if err = cmp.Or(candidatesErr, err); err != nil {
		return "", err
	}
	for _, candidate := range candidates {
		found, err := repo.ReadCommit(ctx, candidate)
		if err != nil {
			return "", err
		}
		ours, err := repo.Commit(ctx, git.Commit{Tree: found.Tree, Parents: []git.Hash{shipment.From}, Scratch: true, Message: "Compare"})
		if err != nil {
			return "", err
		}
		if merged, conflicts, err := repo.MergeTree(ctx, ours, shipment.Commit); err != nil || merged == found.Tree && len(conflicts) == 0 {
			return candidate, err
		}
		if found.Author == shipped.Author && found.Subject() == shipped.Subject() { // An amend and a rebase keep the author's date.
			edited = cmp.Or(edited, candidate)
		}
	}
	return edited, nil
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

// revertsCommit is what `git revert` writes before the name of the commit that it undoes.
const revertsCommit = "This reverts commit "

// isKnownAsUndone reports whether the default branch has reverted a ship's commit, and the round has nothing to learn from that.
func isKnownAsUndone(ctx context.Context, repo *repos.Repo, round *ledger.Round, main, commit git.Hash) (bool, error) {
	hash, err := revertOf(ctx, repo, main, commit)
	if hash == "" {
		return false, err
	}
	revert, err := repo.ReadCommit(ctx, hash)
	return round.Closed || slices.ContainsFunc(round.Undone, func(s ledger.Shipment) bool {
		// The ship and its revert may have been rebased together, and then only the message names the recorded commit.
		return s.Commit == commit || strings.Contains(revert.Message, revertsCommit+string(s.Commit))
	}), err
}

// isRevertOf reports whether one commit is what `git revert` made of another. If both have been rebased, it names a commit that is gone, and quotes the other's subject.
func isRevertOf(ctx context.Context, repo *repos.Repo, revert, reverted git.Commit) (bool, error) {
	if strings.Contains(revert.Message, revertsCommit+string(reverted.Hash)) {
		return true, nil
	}
	_, named, _ := strings.Cut(revert.Message, revertsCommit)
	if named = named[:min(len(named), len(reverted.Hash))]; revert.Subject() != `Revert "`+reverted.Subject()+`"` || !git.IsHash(named) {
		return false, nil
	}
	stillThere, err := repo.Contains(ctx, revert.Hash, git.Hash(named))
	return !stillThere && err == nil, err
}

// revertOf returns the commit with which `git revert` has undone another on a branch, or "". One that has been reverted in its turn does not count.
func revertOf(ctx context.Context, repo *repos.Repo, tip, commit git.Hash) (git.Hash, error) {
	if commit == "" {
		return "", nil
	}
	if reverts, err := repo.Commits(ctx, "-1", "--fixed-strings", "--grep="+revertsCommit, string(tip), "^"+string(commit)); len(reverts) == 0 {
		return "", err
	}
	later, laterErr := repo.Log(ctx, []git.Hash{tip}, []git.Hash{commit})
	reverted, err := repo.ReadCommit(ctx, commit)
	if err = cmp.Or(laterErr, err); err != nil {
		return "", err
	}
	for _, c := range later {
		if matches, err := isRevertOf(ctx, repo, c, reverted); err != nil {
			return "", err
		} else if !matches {
			continue
		}
		if again, err := revertOf(ctx, repo, tip, c.Hash); again != "" || err != nil {
			return "", err
		}
		return c.Hash, nil
	}
	return "", nil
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
