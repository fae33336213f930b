package ship

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// Advance takes in what has happened to a plan as a whole, before its tasks move: it settles moves that
// were cut short, records what people have shipped or undone, and keeps the plan's branch in step with that.
func Advance(ctx context.Context, p *project.Project, e *land.Engine) error {
	if adopted, err := p.Adoption(); adopted == nil {
		return err
	}
	board, err := p.Board(ctx)
	if err != nil {
		return err
	}
	shipment.Fetch(ctx, p, board)
	if !p.NoSync() || !p.Store().Shared() {
		if err := e.Recover(ctx); err != nil {
			return err
		}
	}
	if err := followPulls(ctx, p, board); err != nil {
		return err
	}
	if board, err = p.Board(ctx); err != nil {
		return err
	}
	round, news, err := shipment.Find(ctx, p, board)
	if err != nil {
		return err
	}
	branches, _ := shipment.Branches(ctx, p, board)
	for _, op := range news {
		switch op := op.(type) {
		case *ledger.Ship:
			err = shipment.Keep(ctx, p, board, op)
		case *ledger.Unship:
			err = unship(ctx, p, e, board, op)
		default:
			err = p.Store().Do(ctx, op)
		}
		if err != nil {
			return err
		}
	}
	for _, branch := range branches {
		if branch.Name != plan.Branch(board.Adoption.ID) {
			continue
		}
		if err := cmp.Or(dropNeedlessMerges(ctx, e, board, branch), follow(ctx, p, e, board, round, branch)); err != nil {
			return err
		}
	}
	return nil
}

// dropNeedlessMerges takes an unfinished catch-up out of the plan once a person has made its merge.
func dropNeedlessMerges(ctx context.Context, e *land.Engine, board *ledger.Board, branch *shipment.Branch) error {
	for _, i := range land.MergeTasks(board, "") {
		merge := board.Task(i).Merge
		if !awaitsFirstMerge(board, i) || board.Claimed(i) || len(merge.Conflicts) == 0 || !slices.Contains(branch.Tasks, i) {
			continue
		}
		tip, main, tipsErr := branch.Tips()
		repo, err := e.Host.Repo(ctx, board, branch.Repo.Name)
		if err = cmp.Or(tipsErr, err); err != nil {
			return err
		}
		b := planBranch{own: cmp.Or(tip, main), main: main}
		if b.standIn, err = e.Host.StandIn(ctx, board, land.Branch{Repo: repo, Name: branch.Name}, b.own, main); err != nil {
			continue // The next ship says what is wrong.
		}
		_, conflicts, err := repo.Git.MergeTree(ctx, b.own, b.upstream())
		if len(conflicts) == 0 && err == nil {
			err = e.Runner.State.Do(ctx, &ledger.DropMerge{Key: board.Key(i)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// follow moves a plan's branch that holds nothing new to the default branch, so that the next task starts from today's code.
func follow(ctx context.Context, p *project.Project, e *land.Engine, board *ledger.Board, round *ledger.Round, branch *shipment.Branch) error {
	repo := branch.Repo
	tip, tipErr := repo.Store.Branch(branch.Name)
	main, err := repo.Store.Branch(branch.Default)
	if err = cmp.Or(tipErr, err); err != nil || main == "" || tip == main {
		return err
	}
	if tip == "" {
		return dropCopies(ctx, round, branch, main)
	}
	if shipped, err := isShipped(ctx, round, branch, tip, main); !shipped || repo.Store.Shared() && p.NoSync() {
		return err
	}
	move := land.MoveIn(ctx, repo, branch.Name, tip, main)
	if move.By != nil { // A person has the branch checked out.
		return nil
	}
	txn := e.Begin("")
	defer txn.Unlock(ctx) //nolint:errcheck // A lock that cannot be given up expires.
	err = txn.TryLock(ctx, move.Target)
	if last := round.LastShipment(repo.Name, branch.Name); err == nil && !round.Closed && last != nil && last.Commit != main {
		err = p.Store().Do(ctx, &ledger.Follow{OnPlan: ledger.OnPlan{Plan: board.Adoption.ID}, Repo: repo.Name, Branch: branch.Name, To: main})
	}
	if err == nil {
		err = txn.Commit(ctx, move)
	}
	if errors.Is(err, gitstate.ErrLocked) || errors.Is(err, gitstate.ErrBranchMoved) || errors.Is(err, gitstate.ErrUnreachable) {
		return nil // A task is landing there, or the next run moves the branch.
	}
	return err
}

// isShipped reports whether the default branch has a tip of the plan's branch, or the commit that took its place.
// A tip that only followed the default branch counts too, although a person may have rewritten it there since.
func isShipped(ctx context.Context, round *ledger.Round, branch *shipment.Branch, tip, main git.Hash) (bool, error) {
	if last := round.LastShipment(branch.Repo.Name, branch.Name); last != nil {
		if arrived, err := branch.Repo.Contains(ctx, main, last.Commit); !arrived || tip == last.Followed {
			return arrived, err
		}
		if present, _ := branch.Repo.Has(ctx, last.Tip); present { // Without that commit, only the default branch can tell.
			if has, err := branch.Repo.Contains(ctx, last.Tip, tip); has || err != nil {
				return has, err
			}
		}
	}
	return branch.Repo.Contains(ctx, main, tip)
}

// dropCopies deletes this clone's shipped copies of a branch that has been deleted where it counts. They would stand in for it.
func dropCopies(ctx context.Context, round *ledger.Round, branch *shipment.Branch, main git.Hash) error {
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
