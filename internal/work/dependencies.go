package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work/job"
)

// dependency is a finished task in the same repository that a task builds on.
type dependency struct {
	*ledger.Progress
	// onTarget says that it landed on the target of the task that needs it.
	onTarget bool
}

// dependencies returns the tasks whose work this one builds on, the earliest first. The search stops
// at one that landed on the same target, since that has brought along whatever it needed.
func (t *Task) dependencies(ctx context.Context) ([]dependency, error) {
	var found []dependency
	visited := map[int]bool{}
	for _, lower := range t.Below { // These are not finished, and have brought along what they need too.
		i, _ := t.Board.Find(lower.Task)
		visited[i] = true
	}
	var visit func(task int) error
	visit = func(task int) error {
		for i := range t.Board.Needs(task) {
			if visited[i] {
				continue
			}
			visited[i] = true
			p, err := t.Board.Progress(i)
			if err != nil {
				return err
			}
			// A repository that cannot be opened is not this one.
			repo, _ := t.openRepo(ctx, t.Board.Task(i).Repo)
			d := dependency{Progress: p, onTarget: repo == t.Repo && t.landedForAll(p) && p.Landed.Target == t.Target}
			if !d.onTarget {
				if err := visit(i); err != nil {
					return err
				}
			}
			if repo == t.Repo && p.Commit != "" {
				found = append(found, d)
			}
		}
		return nil
	}
	return found, visit(t.position)
}

// fetchTargetsOf fetches the branches that dependencies have landed on. The plan does not name one that a person has retargeted a pull request to.
func (t *Task) fetchTargetsOf(ctx context.Context, dependencies []dependency) error {
	var targets []string
	for _, d := range dependencies {
		if t.landedForAll(d.Progress) && d.PullRequest != nil {
			targets = append(targets, d.Landed.Target)
		}
	}
	if t.Repo.Store.Track(targets...) {
		return t.Repo.Store.Fetch(ctx)
	}
	return nil
}

// landedForAll reports whether a task has landed where this runner looks for it, and not only in some clone.
func (t *Task) landedForAll(p *ledger.Progress) bool {
	return p.Landed != nil && p.Landed.Commit != "" && (!p.Landed.Local || !t.Repo.Store.Shared())
}

func (t *Task) carryDependencies(ctx context.Context, u *Upstream, dependencies []dependency) error {
	for _, d := range dependencies {
		piece := u.Onto
		var err error
		switch {
		case d.onTarget && len(t.Below) > 0:
			piece, err = t.mergedBesideStack(ctx, d.Landed)
		case d.onTarget && !d.Landed.Local && !t.Repo.Store.Shared():
			piece, err = t.mergedOnRemote(ctx, u, d.Landed)
		case !d.onTarget:
			piece, err = t.pieceOf(ctx, u, d.Progress)
		}
		if err != nil {
			return err
		}
		if piece.Tip != "" && !slices.Contains(u.Carried, piece) {
			u.Carried = append(u.Carried, piece)
		}
	}
	return nil
}

// mergedOnRemote returns the target for a plan that is not shared, where a pull request was merged only on the remote's copy.
func (t *Task) mergedOnRemote(ctx context.Context, u *Upstream, landed *ledger.Landed) (Piece, error) {
	if has, err := t.Repo.Contains(ctx, u.Onto.Tip, landed.Commit); has || landed.ByHand || err != nil {
		return u.Onto, err
	}
	tip, err := t.Repo.Ref(t.Repo.TrackingRef(t.Target))
	return Piece{Name: t.Target, Work: Work{Tip: tip}}, err
}

// pieceOf returns the own change of a dependency that landed elsewhere, or nothing if people have taken it out.
func (t *Task) pieceOf(ctx context.Context, u *Upstream, p *ledger.Progress) (Piece, error) {
	piece := Piece{Name: p.ID, Work: LandedWork(p)}
	if t.landedForAll(p) {
		if has, err := t.Repo.Contains(ctx, u.Onto.Tip, p.Landed.Commit); has || err != nil {
			return u.Onto, err
		}
	}
	if err := t.fetchDependency(ctx, p, piece.Tip); err != nil {
		return Piece{}, err
	}
	if !t.landedForAll(p) {
		return piece, nil
	}
	if kept, err := StillLanded(ctx, t.Repo, p); kept || err != nil {
		if p.Landed.ByHand && u.Removed[piece.Tip] { // Work that was landed by hand has no known base, so the target's tip stands for it.
			piece.Tip, err = t.Repo.Tip(p.Landed.Target)
		}
		return piece, err
	}
	return Piece{}, t.Runner.Warn(ctx, t.Key, "dependency", fmt.Sprintf("the work of %s is no longer on %s, so %s does not build on it", p.ID, p.Landed.Target, t.Key.Task))
}

// fetchDependency makes sure that this clone has a dependency's work.
func (t *Task) fetchDependency(ctx context.Context, p *ledger.Progress, commit git.Hash) error {
	fetches := []func() error{
		func() error {
			if p.Landed != nil {
				t.Repo.Store.Track(p.Landed.Target)
			}
			return cmp.Or(t.Repo.Store.Fetch(ctx), t.Repo.Deepen(ctx))
		},
		func() error { return FetchPullHead(ctx, t.Repo, p.PullNumber()) },
	}
	for {
		if has, err := t.Repo.Has(ctx, commit); has || err != nil {
			return err
		}
		if len(fetches) == 0 {
			return job.Block("it builds on the work of %s, which this clone does not have; run `bloom advance` in the clone that has it, then run %s", p.ID, t.Command("reset"))
		}
		if err := fetches[0](); err != nil {
			return err
		}
		fetches = fetches[1:]
	}
}

// LandedWork returns the change of a task that is done, in commits that outlive its branch where it can.
func LandedWork(p *ledger.Progress) Work {
	switch {
	case p.Landed == nil || p.Landed.ByHand: // Nothing says where a person's work began.
		return Work{Tip: p.Commit}
	case p.Landed.Squashed && p.Landed.From != "":
		return Work{Base: p.Landed.From, Tip: p.Landed.Commit}
	}
	return p.Sealed()
}

// StillLanded reports whether the work of a task that is done is still on some branch: in the commits
// that it landed with or, after a rebase or a squash merge, as the same change.
func StillLanded(ctx context.Context, repo *repos.Repo, p *ledger.Progress) (bool, error) {
	target, targetErr := repo.Store.Branch(p.Landed.Target)
	main, mainErr := repo.DefaultTip(ctx)
	if err := errors.Join(targetErr, mainErr); err != nil {
		return false, err
	}
	if has, err := repo.Contains(ctx, target, p.Landed.Commit); has || err != nil {
		return has, err
	}
	w := LandedWork(p)
	if has, err := repo.Has(ctx, w.Tip); !has { // There is nothing here to judge by.
		return true, err
	}
	branches := []git.Hash{main}
	if target == "" || !p.Landed.Local { // The target may have been renamed, or merged on the remote.
		others, err := peoplesBranches(repo)
		if err != nil {
			return false, err
		}
		branches = append(branches, others...)
	}
	for _, commit := range []git.Hash{w.Tip, p.Landed.Commit} {
		if has, err := repo.Has(ctx, commit); err != nil {
			return false, err
		} else if !has {
			continue
		}
		if beyond, err := repo.Beyond(ctx, []git.Hash{commit}, branches); len(beyond) == 0 || err != nil {
			return err == nil, err
		}
	}
	if w.Base == "" {
		return target != "", nil
	}
	for _, tip := range []git.Hash{target, main} {
		if lacks, err := Lacks(ctx, repo, tip, w); !lacks || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}
