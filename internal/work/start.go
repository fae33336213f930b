package work

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work/job"
)

// Start is the work that an attempt goes on from.
type Start struct {
	Work
	// Found is what the task's branch had before, if the task is new.
	Found Work
	// InTree says that the work tree in this clone has the work, and perhaps more that was never saved.
	InTree bool
	// New says that the task has no work so far, and MadeBranch that its branch does not exist either.
	New, MadeBranch bool
	// Local is the tip of the task's branch in this clone.
	Local git.Hash
	// Continued is the saved work that it goes on from, if there is any.
	Continued git.Hash
}

// Start chooses among the task's saved work, its branch here and on the remote, and its work tree.
// Whatever it passes over is kept. inTree says that this clone has the work tree that the record names.
func (t *Task) Start(ctx context.Context, u *Upstream, p *ledger.Progress, inTree bool) (Start, error) {
	saved, savedErr := t.Saved(p)
	local, untouched, localErr := t.LocalBranch()
	if err := errors.Join(savedErr, localErr); err != nil {
		return Start{}, err
	}
	ours := p.Branch == t.Branch && p.WorkClone == t.Runner.Clone
	start := Start{Work: Work{Base: p.Base, Tip: saved}, Local: local}
	var err error
	switch {
	case inTree && untouched && start.Base != "":
		start.InTree = true
		return start, nil
	case start.Base == "" || saved == "" && (!ours || local == "" || untouched):
		start, err = t.startAfresh(ctx, u, p, local)
	case ours && (!untouched || saved == ""):
		start.Tip, err = t.chooseLocal(ctx, p, saved, local)
	case !untouched:
		start.Tip, err = t.joinLocal(ctx, p, saved, local)
	}
	if err != nil {
		return Start{}, err
	}
	if !start.New && start.Tip != saved {
		if err := t.CheckBaseKept(ctx, u, p, start.Work); err != nil {
			return Start{}, err
		}
	}
	if start.Tip == saved {
		start.Continued = saved
	}
	all, err := t.Repo.Store.Work(t.Key.WorkPrefix())
	if err != nil {
		return Start{}, err
	}
	for _, left := range []git.Hash{all[t.Key.WorkName(t.Runner.Clone)], local} {
		if err := t.keepLeftOver(ctx, u, p, left, start); err != nil {
			return Start{}, err
		}
	}
	return start, nil
}

// keepLeftOver sets aside a commit that the work does not go on from, unless it has landed.
func (t *Task) keepLeftOver(ctx context.Context, u *Upstream, p *ledger.Progress, commit git.Hash, start Start) error {
	if commit == "" || commit == start.Tip {
		return nil
	}
	if start.New || slices.Contains(p.Continued, commit) { // The commit's change has landed, or is part of newer commits.
		if has, err := t.Repo.Contains(ctx, start.Tip, commit); has || err != nil {
			return err
		}
		_, err := t.KeepPrivately(ctx, commit)
		return err
	}
	return t.SetAside(ctx, u, commit, start.Tip)
}

// chooseLocal returns the task's branch, which a person has moved in the clone that worked on it last.
func (t *Task) chooseLocal(ctx context.Context, p *ledger.Progress, saved, local git.Hash) (git.Hash, error) {
	// Without a note of where Bloom left the branch, an attempt that was cut off may have saved more than the branch has.
	_, unnoted := os.Stat(t.Repo.BranchNote(t.Branch))
	if ahead, err := t.Repo.Contains(ctx, saved, local); ahead && unnoted != nil && p.LastAttempt().CutOff() || err != nil {
		return saved, err
	}
	return local, nil
}

// joinLocal returns the newer of another clone's work and a branch here that Bloom did not leave as it is.
func (t *Task) joinLocal(ctx context.Context, p *ledger.Progress, saved, local git.Hash) (git.Hash, error) {
	for _, landed := range p.Counted { // A branch that has only what the task landed before is a stale copy.
		if has, err := t.Repo.Has(ctx, landed); err != nil {
			return "", err
		} else if !has {
			continue
		}
		if stale, err := t.Repo.Contains(ctx, landed, local); stale || err != nil {
			return saved, err
		}
	}
	heads, err := t.Repo.Independent(ctx, saved, local)
	switch {
	case err != nil:
		return "", err
	case len(heads) == 1:
		return heads[0], nil
	case t.Derived:
		return saved, nil
	}
	return "", t.diverged(t.Branch+" in this clone", saved)
}

func (t *Task) diverged(what string, work git.Hash) error {
	return job.Block("%s has diverged from the task's work; merge %s into it or delete it, then run %s", what, work.Short(), t.Command("reset"))
}

// CheckBaseKept blocks the task if a person has taken its base off its branch. Bloom does not guess what is whose.
func (t *Task) CheckBaseKept(ctx context.Context, u *Upstream, p *ledger.Progress, w Work) error {
	if _, _, err := u.Own(ctx, w); !errors.Is(err, ErrBaseLost) {
		return err
	}
	saved, err := t.Saved(p)
	if err != nil {
		return err
	}
	if saved != "" { // If the saved work lacks it too, that was the agent's doing, and the agent must mend it.
		if kept, err := t.Repo.Contains(ctx, saved, w.Base); !kept {
			return err
		}
	}
	return t.BaseTakenOff(w.Base)
}

// BaseTakenOff is how a task ends when a person has taken its base off its branch.
func (t *Task) BaseTakenOff(base git.Hash) *job.Ending {
	ending := job.Block("%s no longer has commit %s, where the task's work began, so it is not clear what is the task's own; "+
		"run %s to go on from the branch as it is", t.Branch, base.Short(), t.Command("reset"))
	ending.ForgetBase = true
	return ending
}

// startAfresh returns the start of a task that has no work so far: its branch if that exists, and else its base branch.
func (t *Task) startAfresh(ctx context.Context, u *Upstream, p *ledger.Progress, local git.Hash) (Start, error) {
	start := Start{New: true, Local: local}
	var err error
	if !t.Derived || p.Branch == t.Branch && p.Base == "" {
		if start.Found, err = t.findBranch(ctx, u, p, local); err != nil {
			return Start{}, err
		}
	}
	tip := start.Found.Tip
	if tip == "" {
		base, err := t.Base()
		if err != nil {
			return Start{}, err
		}
		tip, start.MadeBranch = base.Tip, local == ""
	} else if start.Found.Base != tip {
		u.Carried = append([]Piece{{Name: t.Branch, Work: start.Found}}, u.Carried...)
	}
	start.Work = Work{Base: tip, Tip: tip}
	return start, nil
}

// findBranch returns what the task's branch has beyond its target, here or on the remote. Its tip is empty if there is no such branch.
func (t *Task) findBranch(ctx context.Context, u *Upstream, p *ledger.Progress, local git.Hash) (Work, error) {
	shared, err := t.Repo.Tip(t.Branch)
	if err != nil || shared == "" {
		return Work{}, err
	}
	tips := []git.Hash{shared}
	if local != "" && local != shared {
		if tips, err = t.Repo.Independent(ctx, shared, local); err != nil {
			return Work{}, err
		}
	}
	if t.InPlace() && u.Onto.Tip == "" {
		return Work{Base: tips[0], Tip: tips[0]}, nil
	}
	var found []Work
	for _, tip := range tips {
		w, err := t.unlanded(ctx, u, p, tip)
		if err != nil {
			return Work{}, err
		}
		found = append(found, w)
	}
	switch {
	case len(found) == 1 || found[1].Base == found[1].Tip:
		return found[0], nil
	case found[0].Base == found[0].Tip:
		return found[1], nil
	}
	return Work{}, job.Block("%s in this clone and on the remote have diverged; merge the two, then run %s", t.Branch, t.Command("reset"))
}

// unlanded returns the part of a tip of the task's branch that neither is upstream nor has landed from this branch before.
func (t *Task) unlanded(ctx context.Context, u *Upstream, p *ledger.Progress, tip git.Hash) (Work, error) {
	// The default branch is left out: what a person has merged in from there is theirs to bring to the target.
	landed := Upstream{Git: u.Git, Branch: u.Branch, Onto: u.Onto, Removed: u.Removed}
	commits := slices.Clone(p.Counted)
	for i := range t.Board.Len() {
		if t.Board.Status(i) != plan.Done || t.Board.Task(i).Branch != t.Branch {
			continue
		}
		earlier, err := t.Board.Progress(i)
		if err != nil {
			return Work{}, err
		}
		if t.landedForAll(earlier) && earlier.Landed.Target == t.Target {
			commits = append(append(commits, earlier.Commit), earlier.Continued...)
			for _, replaced := range earlier.Earlier {
				commits = append(commits, replaced.Tip)
			}
		}
	}
	for _, commit := range commits {
		has, err := t.Repo.Contains(ctx, tip, commit)
		if err != nil {
			return Work{}, err
		}
		if has {
			landed.Others = append(landed.Others, commit)
		}
	}
	w, _, err := landed.Own(ctx, Work{Tip: tip})
	return w, err
}

// FollowRemoteBranch returns the work with what people have pushed to a branch that the plan names, which has no pull request.
func (t *Task) FollowRemoteBranch(ctx context.Context, u *Upstream, p *ledger.Progress, w Work) (Work, error) {
	if t.Derived || t.InPlace() || t.Def.OpenPR || !t.Repo.Store.Shared() {
		return w, nil
	}
	theirs, err := t.Repo.Store.Branch(t.Branch)
	if theirs == "" {
		return w, err
	}
	heads, err := t.Repo.Independent(ctx, w.Tip, theirs)
	if err != nil {
		return w, err
	}
	if len(heads) == 1 {
		return Work{Base: w.Base, Tip: heads[0]}, nil
	}
	added, err := t.unlanded(ctx, u, p, theirs)
	if err != nil || added.Base == added.Tip || added.Tip == p.Found.Tip {
		return w, err
	}
	return w, t.diverged(t.Branch+" on the remote", w.Tip)
}
