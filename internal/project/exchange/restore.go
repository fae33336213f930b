package exchange

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// Restore puts back from this clone what the remote has lost: the state, and the work that had landed.
func Restore(ctx context.Context, p *project.Project) error {
	p.Home.DefaultBranch(ctx)
	p.Store().Track("bloom/")
	_, damaged := errors.AsType[*gitstate.DamageError](p.Store().Fetch(ctx))
	if damaged {
		if err := eachBoard(ctx, p, func(ctx context.Context, board *ledger.Board, repo *repos.Repo, tasks []int) error {
			return finishLanded(ctx, p, board, repo, tasks)
		}); err != nil {
			return err
		}
	}
	if err := exchange(ctx, p, (*gitstate.Store).Restore); err != nil {
		return err
	}
	return eachBoard(ctx, p, func(ctx context.Context, board *ledger.Board, repo *repos.Repo, tasks []int) error {
		return restoreTargets(ctx, p, board, repo, tasks, damaged)
	})
}

// eachBoard visits the tasks of every plan, by the shared repository that they work in.
func eachBoard(ctx context.Context, p *project.Project, visit func(context.Context, *ledger.Board, *repos.Repo, []int) error) error {
	plans, err := p.Plans()
	if err != nil {
		return err
	}
	for _, one := range plans {
		board, err := one.Board(ctx)
		if err != nil {
			return err
		}
		tasks := map[*repos.Repo][]int{}
		for i := range board.Len() {
			if repo, err := p.Repo(ctx, board.Task(i).Repo); err == nil && repo.Store.Shared() {
				tasks[repo] = append(tasks[repo], i)
			}
		}
		for repo, positions := range tasks {
			targets, err := targetsOf(ctx, board, repo, positions)
			if err != nil {
				return err
			}
			if repo.Store.Track(targets...) {
				_ = repo.Store.Fetch(ctx) // A fetch brings the branches even if Bloom's refs there are damaged.
			}
			if err := visit(ctx, board, repo, positions); err != nil {
				return err
			}
		}
	}
	return nil
}

// targetsOf returns the branches that tasks land on, or have landed on. To fetch every branch would fail on macOS if two differ only in case.
func targetsOf(ctx context.Context, board *ledger.Board, repo *repos.Repo, tasks []int) (targets []string, err error) {
	for _, i := range tasks {
		progress, err := board.Progress(i)
		if err != nil {
			return nil, err
		}
		targets = append(targets, board.Task(i).Target(board.Adoption.ID, repo.DefaultBranch(ctx)))
		if progress.Landed != nil && progress.Landed.Target != "" {
			targets = append(targets, progress.Landed.Target)
		}
	}
	return targets, nil
}

// finishLanded takes in what others have landed or rejected since this clone last synced, so that no task runs again or is done without its work.
func finishLanded(ctx context.Context, p *project.Project, board *ledger.Board, repo *repos.Repo, tasks []int) error {
	byTarget := map[string][]int{}
	for _, i := range tasks {
		target := board.Task(i).Target(board.Adoption.ID, repo.DefaultBranch(ctx))
		byTarget[target] = append(byTarget[target], i)
	}
	for target, tasks := range byTarget {
		tip, err := repo.Store.Branch(target)
		if err != nil {
			return err
		} else if tip == "" {
			continue
		}
		trailers, err := repo.Trailers(ctx, ledger.TaskTrailer, string(tip), "--since="+board.Adoption.Since.Format(time.RFC3339))
		if err != nil {
			return err
		}
		rejections, err := repo.Trailers(ctx, ledger.RejectedTrailer, string(tip), "--since="+board.Adoption.Since.Format(time.RFC3339))
		if err != nil {
			return err
		}
		for _, i := range tasks {
			catchUp := finishIfLanded
			if board.Status(i) == plan.Done {
				catchUp = reopenIfRejected
			}
			if err := catchUp(ctx, p, repo, board.Key(i), target, trailers, rejections); err != nil {
				return err
			}
		}
	}
	return nil
}

func finishIfLanded(ctx context.Context, p *project.Project, repo *repos.Repo, key ledger.Key, target string, trailers, rejections []git.Trailer) error {
	newest := slices.IndexFunc(trailers, func(trailer git.Trailer) bool { return trailer.Value == ledger.TrailerValue(key) })
	if newest < 0 {
		return nil
	}
	commit := trailers[newest].Commit
	if rejected, err := rejectedSince(ctx, repo, key, commit, rejections); rejected || err != nil {
		return err
	}
	progress, err := p.ProgressOf(key)
	if err != nil {
		return err
	}
	// A task that was reopened knows its earlier work.
	merged, err := repo.Resolve(ctx, string(commit)+"^2")
	landedBefore := slices.ContainsFunc(progress.Earlier, func(w ledger.Work) bool { return w.Tip == commit })
	if err != nil || landedBefore || slices.Contains(progress.Counted, commit) || slices.Contains(progress.Counted, merged) {
		return err
	}
	p.Warnf("this clone had not heard that %s landed on %s; it is done, without the record of its attempts", key.Task, target)
	if err := p.Store().Do(ctx, &ledger.FinishByHand{Key: key, Target: target, Commit: commit}); !gitstate.IsRefusal(err) {
		return err
	}
	return nil
}

// rejectedSince reports whether one of the commits that take work out has taken out a landing of a task.
func rejectedSince(ctx context.Context, repo *repos.Repo, key ledger.Key, landing git.Hash, rejections []git.Trailer) (bool, error) {
	newest := slices.IndexFunc(rejections, func(trailer git.Trailer) bool { return trailer.Value == ledger.TrailerValue(key) })
	if newest < 0 {
		return false, nil
	}
	return repo.Contains(ctx, rejections[newest].Commit, landing)
}

// reopenIfRejected reopens a task that this clone has as done, although others have rejected it since.
func reopenIfRejected(ctx context.Context, p *project.Project, repo *repos.Repo, key ledger.Key, target string, trailers, rejections []git.Trailer) error {
	progress, err := p.ProgressOf(key)
	if err != nil || progress.LandedAt() == "" {
		return err
	}
	if rejected, err := rejectedSince(ctx, repo, key, progress.LandedAt(), rejections); !rejected {
		return err
	}
	p.Warnf("this clone had not heard that %s was rejected; it is blocked, without the reason, until `bloom reset` runs it again", key.Task)
	reopen := &ledger.Reopen{Key: key, Reason: ledger.WorkRejected, Review: "see the history of " + target, Block: true, Landed: progress.LandedAt()}
	if err := p.Store().Do(ctx, reopen); err != nil {
		return err
	}
	return finishIfLanded(ctx, p, repo, key, target, trailers, rejections)
}

// restoreTargets puts back the branches that went with the state. Any other loss may have been meant, and is only named.
func restoreTargets(ctx context.Context, p *project.Project, board *ledger.Board, repo *repos.Repo, tasks []int, damaged bool) error {
	latest := map[string]*ledger.Progress{}
	for _, i := range tasks {
		progress, err := board.Progress(i)
		if err != nil {
			return err
		}
		at := progress.Landed
		if progress.Status != plan.Done || at == nil || at.Commit == "" {
			continue
		}
		switch has, err := repo.Has(ctx, at.Commit); {
		case err != nil:
			return err
		case !has:
			p.Warnf("neither this clone nor %s has the work of %s; run `bloom sync --restore` in the clone that landed it", repo.Remote, progress.ID)
		case latest[at.Target] == nil:
			latest[at.Target] = progress
		default: // The tasks of one batch land at the same time, so the history decides which is later.
			later, err := repo.Contains(ctx, at.Commit, latest[at.Target].Landed.Commit)
			if err != nil {
				return err
			}
			if later || progress.CompletedAt.After(latest[at.Target].CompletedAt) {
				latest[at.Target] = progress
			}
		}
	}
	for target, progress := range latest {
		if err := restoreTarget(ctx, p, repo, target, progress.Landed.Commit, damaged); err != nil {
			return err
		}
	}
	return nil
}

func restoreTarget(ctx context.Context, p *project.Project, repo *repos.Repo, target string, landed git.Hash, damaged bool) error {
	tip, err := repo.Store.Branch(target)
	if err != nil {
		return err
	}
	if whole, err := repo.Contains(ctx, tip, landed); whole || err != nil {
		return err
	}
	if tip != "" || !damaged {
		p.Warnf("%s on %s lacks landed work; unless that was meant, merge %s into it and push", target, repo.Remote, landed.Short())
		return nil
	}
	p.Warnf("%s on %s had lost landed work, and is back at %s", target, repo.Remote, landed.Short())
	return repo.Store.Commit(ctx, gitstate.Change{Moves: []gitstate.Move{{Branch: target, To: landed}}})
}
