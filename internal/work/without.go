package work

import (
	"cmp"
	"context"
	"slices"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// Removal works out what a target would have if some work had never landed on it.
type Removal struct {
	Git  Git
	Line FirstParents
	// Rejected are the landings to leave out, and Kept all the others.
	Rejected, Kept []Landed
	// Elsewhere has, for a task, the rejected work that it builds on and that landed on other targets, oldest first. Its landings have carried that here.
	Elsewhere map[string][]Work
	// Default is the tip of the default branch, whose commits always stay. It is empty if that is the target.
	Default git.Hash
	// Undone are the ships that people have undone, oldest first, each from the default branch as it was to what was shipped.
	// A revert leaves their commits in the default branch's history, but does not make them its own.
	Undone []Work

	// files is a commit with the files so far.
	files git.Hash
	// leftOut has the rejected landings and those that earlier rejections took out. reverts are the commits that did so.
	leftOut   []Landed
	reverts   map[git.Hash]bool
	conflicts []string
	inTheWay  []string
}

// Without is a target without the rejected work.
type Without struct {
	// Tree has the files, unless there are Conflicts.
	Tree      git.Hash
	Conflicts []string
	// InTheWay names the tasks and commits that conflict without the rejected work.
	InTheWay []string
	// Undo is set if there are conflicts. It is a commit whose merge into the target takes the work out.
	Undo git.Hash
}

// Replay puts all that has happened to the target onto the commit before the first rejected landing. Of a rejected landing it keeps what that carried.
func (r *Removal) Replay(ctx context.Context) (result Without, err error) {
	if err := r.leaveOutEarlierRejections(ctx); err != nil {
		return result, err
	}
	slices.SortFunc(r.leftOut, r.newestFirst)
	slices.SortFunc(r.Rejected, r.newestFirst)
	r.files = r.leftOut[len(r.leftOut)-1].Step.Base
	last := r.Line.Index(r.Rejected[0].Step.Tip)
	var undone git.Hash
	for at := r.Line.after(r.files); at >= 0; at-- {
		if at, err = r.replayStep(ctx, at); err != nil {
			return result, err
		}
		if at == last {
			undone = r.files
		}
	}
	if result.Tree, result.Conflicts, err = r.revertInConflicts(ctx); err != nil || len(result.Conflicts) == 0 {
		return result, err
	}
	result.InTheWay = slices.Compact(r.inTheWay)
	tree, err := r.Git.TreeOf(ctx, undone)
	if err == nil {
		result.Undo, err = r.Git.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{r.Line[last].Hash}, Message: "Take out rejected work"})
	}
	return result, err
}

func (r *Removal) newestFirst(a, b Landed) int {
	return r.Line.Index(a.Step.Tip) - r.Line.Index(b.Step.Tip)
}

// leaveOutEarlierRejections makes the replay skip the work that was rejected before, together with the commits that took it out.
// Such a commit is replayed after all if an agent made it, or if some of what it took out cannot be left out: work that is
// not known to be wholly on this target, or that the default branch has in its history.
func (r *Removal) leaveOutEarlierRejections(ctx context.Context) error {
	r.leftOut, r.reverts = slices.Clone(r.Rejected), map[git.Hash]bool{}
	earlier := slices.DeleteFunc(slices.Clone(r.Kept), func(landed Landed) bool { return landed.TakenOut == nil })
	tasks, needed := map[git.Hash][]string{}, map[git.Hash]bool{}
	for _, landed := range earlier {
		onDefault, err := r.Git.Contains(ctx, r.Default, landed.Step.Tip)
		if err != nil {
			return err
		}
		by := landed.TakenOut
		if onDefault || len(r.Elsewhere[landed.Task]) > 0 || by.Trailer(ledger.TaskTrailer) != "" {
			needed[by.Hash] = true
		} else if !slices.Contains(tasks[by.Hash], landed.Task) {
			tasks[by.Hash] = append(tasks[by.Hash], landed.Task)
		}
	}
	for _, landed := range earlier {
		if by := landed.TakenOut; !needed[by.Hash] && len(tasks[by.Hash]) == len(by.Trailers(ledger.RejectedTrailer)) {
			r.leftOut, r.reverts[by.Hash] = append(r.leftOut, landed), true
		}
	}
	return nil
}

// revertInConflicts returns the replayed files. For one that conflicted, it takes the target's version with the rejected
// changes reverted, which works where later work has only been merged with them. It returns the files for which neither does.
func (r *Removal) revertInConflicts(ctx context.Context) (tree git.Hash, conflicts []string, err error) {
	if tree, err = r.Git.TreeOf(ctx, r.files); err != nil || len(r.conflicts) == 0 {
		return tree, nil, err
	}
	files, reverted := slices.Compact(slices.Sorted(slices.Values(r.conflicts))), r.Line[0].Hash
	for _, landed := range r.Rejected {
		for _, w := range slices.Backward(append(slices.Clone(r.Elsewhere[landed.Task]), landed.Own)) {
			without, conflicting, err := Apply(ctx, r.Git, w.Reversed(), reverted)
			if err != nil {
				return "", nil, err
			}
			if reverted, err = scratch(ctx, r.Git, without, reverted); err != nil {
				return "", nil, err
			}
			conflicts = append(conflicts, conflicting...)
		}
	}
	if tree, err = r.Git.TakePaths(ctx, tree, reverted, files); err != nil {
		return "", nil, err
	}
	return tree, slices.DeleteFunc(files, func(file string) bool { return !slices.Contains(conflicts, file) }), nil
}

// after returns the place of the commit that follows one.
func (m FirstParents) after(commit git.Hash) int {
	return slices.IndexFunc(m, func(c git.Commit) bool { return c.Parents[0] == commit })
}

// replayStep replays the landing or the commit that begins at a place of the first parents, and returns the place where it ends.
func (r *Removal) replayStep(ctx context.Context, at int) (int, error) {
	c := r.Line[at]
	begins := func(landed Landed) bool { return landed.Step.Base == c.Parents[0] }
	if r.reverts[c.Hash] {
		return at, nil
	}
	if i := slices.IndexFunc(r.leftOut, begins); i >= 0 {
		landed := r.leftOut[i]
		carried, err := r.carried(ctx, landed, r.Elsewhere[landed.Task])
		if err == nil {
			err = r.add(ctx, "what "+landed.Task+" carried", []Work{carried})
		}
		return r.Line.Index(landed.Step.Tip), err
	}
	i := slices.IndexFunc(r.Kept, begins)
	if i < 0 {
		return at, r.add(ctx, "commit "+c.Hash.Short(), []Work{{Base: c.Parents[0], Tip: c.Hash}})
	}
	// A task's own change comes first, since its step lacks any line that rejected work had added already.
	landed := r.Kept[i]
	carried, err := r.carried(ctx, landed, nil)
	if err == nil {
		err = r.add(ctx, landed.Task, []Work{carried, landed.Own}, []Work{landed.Step})
	}
	return r.Line.Index(landed.Step.Tip), err
}

// add makes the first series of changes that does not conflict. If all do, it makes the last one, and notes who is in the way.
func (r *Removal) add(ctx context.Context, who string, alternatives ...[]Work) error {
	var files git.Hash
	var conflicts []string
	for _, changes := range alternatives {
		files, conflicts = r.files, nil
		for _, w := range changes {
			if w.Base == w.Tip {
				continue
			}
			tree, conflicting, err := Apply(ctx, r.Git, w, files)
			if err != nil {
				return err
			}
			if files, err = scratch(ctx, r.Git, tree, files); err != nil {
				return err
			}
			conflicts = append(conflicts, conflicting...)
		}
		if len(conflicts) == 0 {
			break
		}
	}
	if r.files = files; len(conflicts) > 0 {
		r.conflicts, r.inTheWay = append(r.conflicts, conflicts...), append(r.inTheWay, who)
	}
	return nil
}

// carried returns what a landing brought to the target besides the task's own change, less the changes in except.
func (r *Removal) carried(ctx context.Context, landed Landed, except []Work) (Work, error) {
	before := landed.Step.Base
	if landed.Own == landed.Step && !r.Line[r.Line.Index(landed.Step.Tip)].IsMerge() {
		return Work{}, nil
	}
	fromDefault, err := r.fromDefault(ctx, landed.Step)
	if err != nil {
		return Work{}, err
	}
	w := Work{Base: before, Tip: before}
	for _, commit := range append([]git.Hash{landed.Own.Base}, fromDefault...) {
		if has, err := r.Git.Contains(ctx, w.Tip, commit); err != nil {
			return w, err
		} else if has {
			continue
		}
		tree, conflicts, err := r.Git.MergeTree(ctx, w.Tip, commit)
		if err == nil && len(conflicts) > 0 { // The task's agent has resolved these.
			tree, err = r.Git.TakePaths(ctx, tree, landed.Step.Tip, conflicts)
		}
		if err != nil {
			return w, err
		}
		if w.Tip, err = r.Git.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{w.Tip, commit}, Scratch: true, Message: "Compare"}); err != nil {
			return w, err
		}
	}
	if w.Tip == before || len(except) == 0 {
		return w, nil
	}
	rest, err := Combine(ctx, r.Git, append(slices.Clone(except), Work{Base: w.Tip, Tip: w.Tip}))
	return Work{Base: before, Tip: rest.Base}, err
}

// fromDefault returns the newest commits of the default branch that a step has brought to the target.
func (r *Removal) fromDefault(ctx context.Context, step Work) ([]git.Hash, error) {
	main, err := r.defaultWithout(ctx, step.Tip)
	if main == "" {
		return nil, err
	}
	all, allErr := r.Git.Log(ctx, []git.Hash{step.Tip}, []git.Hash{step.Base})
	others, err := r.Git.Log(ctx, []git.Hash{step.Tip}, []git.Hash{step.Base, main})
	if err = cmp.Or(allErr, err); err != nil || len(all) == len(others) {
		return nil, err
	}
	isOther := setOf(others)
	return r.Git.Independent(ctx, hashesOf(all, func(c git.Commit) bool { return !isOther[c.Hash] })...)
}

// defaultWithout returns the default branch as it was before a ship that was undone took a commit there, or else as it is.
func (r *Removal) defaultWithout(ctx context.Context, commit git.Hash) (git.Hash, error) {
	for _, ship := range r.Undone {
		if has, err := r.Git.Has(ctx, ship.Tip); err != nil {
			return "", err
		} else if !has {
			continue
		}
		if took, err := r.Git.Contains(ctx, ship.Tip, commit); err != nil {
			return "", err
		} else if took {
			return ship.Base, nil
		}
	}
	return r.Default, nil
}

// Redo returns a task's change as new work on top of onto, which is the commit that took it out.
// Merging the task's old commits would bring nothing, since the target has them in its history.
func Redo(ctx context.Context, g Git, change Work, onto git.Hash, message string) (Work, error) {
	tree, conflicts, err := Apply(ctx, g, change, onto)
	if err != nil {
		return Work{}, err
	}
	redo := Work{Base: onto}
	if len(conflicts) > 0 {
		// The change edits other rejected work. It keeps its old base, so that its next attempt replays it onto that work's redo.
		base, baseErr := g.TreeOf(ctx, change.Base)
		tip, tipErr := g.TreeOf(ctx, change.Tip)
		if err := cmp.Or(baseErr, tipErr); err != nil {
			return Work{}, err
		}
		if redo.Base, err = scratch(ctx, g, base, onto); err != nil {
			return Work{}, err
		}
		tree = tip
	}
	redo.Tip, err = g.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{redo.Base}, Message: message})
	return redo, err
}
