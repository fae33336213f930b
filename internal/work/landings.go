package work

import (
	"cmp"
	"context"
	"slices"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// A task's change is everything of its own that it has put on its target in this round, over all its
// landings. What it only carried is no part of it. This file is the one definition of that change.

// Landed is one arrival of a task's work on its target.
type Landed struct {
	Task string
	// Step is what happened to the target, and Own the part of it that is the task's own.
	Step, Own Work
	// TakenOut is the commit that a rejection has since taken the work out with, or nil.
	TakenOut *git.Commit
}

// FirstParents is the commits by which a branch has come to its tip, newest first: its first parents.
type FirstParents []git.Commit

// ReadFirstParents returns how a branch has come to tip since it had all of the commit since, which may be empty.
// A plan's branch that has followed one of the given ships came there by the commits that were shipped, and not by the default branch's.
func ReadFirstParents(ctx context.Context, g Git, tip, since git.Hash, ships ...ledger.Shipment) (FirstParents, error) {
	if has, err := g.Has(ctx, since); err != nil {
		return nil, err
	} else if !has {
		since = ""
	}
	all, err := g.Log(ctx, []git.Hash{tip}, []git.Hash{since})
	commits := make(map[git.Hash]git.Commit, len(all))
	for _, c := range all {
		commits[c.Hash] = c
	}
	for _, ship := range ships {
		if c := commits[ship.Commit]; c.Hash != "" && commits[ship.Tip].Hash != "" && c.Hash != ship.Tip && c.Hash != ship.From {
			c.Parents, c.Message = []git.Hash{ship.Tip}, ""
			commits[c.Hash] = c
		}
	}
	var line FirstParents
	for c := commits[tip]; len(c.Parents) > 0; c = commits[c.Parents[0]] {
		line = append(line, c)
		delete(commits, c.Hash) // A damaged record of a ship must not lead in a circle.
	}
	return line, err
}

// Index returns the place of a commit, or -1.
func (m FirstParents) Index(commit git.Hash) int {
	return slices.IndexFunc(m, func(c git.Commit) bool { return c.Hash == commit })
}

// Landings returns the landings of a task, oldest first. inPlace says that the task works on the target itself.
func (m FirstParents) Landings(ctx context.Context, g Git, key ledger.Key, p *ledger.Progress, inPlace bool) (landings []Landed, _ error) {
	recorded, trailer := p.LandedWork(), ledger.TrailerValue(key)
	endingAt := func(commit git.Hash) int {
		return slices.IndexFunc(recorded, func(w Work) bool { return w.Tip == commit && w.Base != commit })
	}
	var takenOut *git.Commit
	for _, c := range m {
		if len(recorded) == 0 {
			break
		}
		if slices.Contains(c.Trailers(ledger.RejectedTrailer), trailer) {
			takenOut = &c
		}
		marked := c.Trailer(ledger.TaskTrailer) == trailer
		if !marked && !inPlace {
			continue
		}
		landed := Landed{Task: key.Task, TakenOut: takenOut}
		switch at := endingAt(c.Hash); {
		case marked && c.IsMerge() && endingAt(c.Parents[1]) >= 0:
			landed.Step, landed.Own = Work{Base: c.Parents[0], Tip: c.Hash}, recorded[endingAt(c.Parents[1])]
		case at < 0 || recorded[at].Base == "":
			continue
		default: // If the landing was squashed or rebased, its sealed work is recorded just before it.
			landed.Step, landed.Own = recorded[at], recorded[max(0, at-1)]
		}
		if err := m.complete(ctx, g, &landed); err != nil {
			return nil, err
		}
		landings = append(landings, landed)
	}
	slices.Reverse(landings)
	return landings, nil
}

// complete makes a landing's step begin on the first parents, and lets the step stand in for own work that cannot be told from it.
func (m FirstParents) complete(ctx context.Context, g Git, landed *Landed) error {
	if at := m.Index(landed.Step.Tip); landed.Own.Base == landed.Step.Base && m[at].Parents[0] == landed.Step.Base {
		landed.Own = landed.Step // The work began where the target was, so the two are the same change.
		return nil
	}
	added, err := g.Log(ctx, []git.Hash{landed.Step.Tip}, []git.Hash{landed.Step.Base})
	if err != nil {
		return err
	}
	isAdded := setOf(added)
	for _, c := range m[m.Index(landed.Step.Tip):] {
		if !isAdded[c.Hash] {
			break
		}
		landed.Step.Base = c.Parents[0]
	}
	if has, err := g.Has(ctx, landed.Own.Tip); !has || landed.Own.Base == "" {
		landed.Own = landed.Step
		return err
	}
	// Work that the target had a part of already is some other landing's, or its base is from before it took in the target.
	own, ownErr := g.Log(ctx, []git.Hash{landed.Own.Tip}, []git.Hash{landed.Own.Base})
	unlanded, err := g.Log(ctx, []git.Hash{landed.Own.Tip}, []git.Hash{landed.Own.Base, landed.Step.Base})
	if len(own) == 0 || len(own) != len(unlanded) {
		landed.Own = landed.Step
	}
	return cmp.Or(ownErr, err)
}

// Combine returns one change that makes all of some changes, which are given oldest first. It ends at the last one's tip.
func Combine(ctx context.Context, g Git, changes []Work) (Work, error) {
	whole := changes[len(changes)-1]
	for _, earlier := range slices.Backward(changes[:len(changes)-1]) {
		tree, conflicts, err := Apply(ctx, g, earlier.Reversed(), whole.Base)
		if err == nil && len(conflicts) > 0 { // Other work has edited the same lines since, and cannot be told apart.
			tree, err = g.TakePaths(ctx, tree, earlier.Base, conflicts)
		}
		if err != nil {
			return Work{}, err
		}
		if whole.Base, err = scratch(ctx, g, tree, whole.Base); err != nil {
			return Work{}, err
		}
	}
	return whole, nil
}

// Apply returns the files of onto with a change made to them. Those that conflict have markers.
func Apply(ctx context.Context, g Git, w Work, onto git.Hash) (tree git.Hash, conflicts []string, _ error) {
	tree, err := g.TreeOf(ctx, onto)
	if err != nil || w.Base == w.Tip {
		return tree, nil, err
	}
	ours, err := scratch(ctx, g, tree, w.Base)
	if err != nil {
		return "", nil, err
	}
	if descends, err := g.Contains(ctx, w.Tip, w.Base); err != nil {
		return "", nil, err
	} else if !descends {
		if w.Tip, err = g.TreeOf(ctx, w.Tip); err != nil {
			return "", nil, err
		}
		if w.Tip, err = scratch(ctx, g, w.Tip, w.Base); err != nil {
			return "", nil, err
		}
	}
	return g.MergeTree(ctx, ours, w.Tip)
}

// scratch returns a commit that only gives git some files to merge or compare.
func scratch(ctx context.Context, g Git, tree, parent git.Hash) (git.Hash, error) {
	return g.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{parent}, Scratch: true, Message: "Compare"})
}

// Standing returns the changes of those landings that no rejection has taken out.
func Standing(landings []Landed) (changes []Work) {
	for _, landed := range landings {
		if landed.TakenOut == nil {
			changes = append(changes, landed.Own)
		}
	}
	return changes
}

// WithConflicts returns the work of a task that made a merge as people review it: it begins at
// that merge as git left it, markers included, so that dropping either side shows as a change.
func WithConflicts(ctx context.Context, g Git, w Work) (Work, error) {
	base, err := g.Log(ctx, []git.Hash{w.Base + "^!"}, nil)
	if err != nil || len(base) == 0 || !base[0].IsMerge() {
		return w, err
	}
	tree, conflicts, err := g.MergeTree(ctx, base[0].Parents[0], base[0].Parents[1])
	if len(conflicts) > 0 {
		w.Base, err = scratch(ctx, g, tree, w.Base)
	}
	return w, err
}
