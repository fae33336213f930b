package ledger

import (
	"cmp"
	"time"

	"github.com/bloom/action/gitstate"
)

// Format1 holds the fields with which format 1 tracked a task's work. They stay in a record until
// its next attempt begins, because a runner of the first release may still be using them.
type Format1 struct {
	// From is the newest commit of the target that the work had. Base was then where the work began.
	From Origin `json:"from,omitzero"`
	// MustContain were the sides of a conflict, and Conflicts the files that could still hold markers.
	MustContain []gitstate.Hash `json:"must_contain,omitempty"`
	Conflicts   []string        `json:"conflicts,omitempty"`
	// Marked is a commit of the work that holds conflict markers. It must never land.
	Marked gitstate.Hash `json:"marked,omitempty"`
	// Unmoved is the work from which Marked was made.
	Unmoved gitstate.Hash `json:"unmoved,omitempty"`
	// Replaces is a tip of the task's branch on the remote whose history the work has left behind.
	Replaces gitstate.Hash `json:"replaces,omitempty"`
}

// Origin is a commit of a target.
type Origin struct {
	Target string        `json:"target"`
	Commit gitstate.Hash `json:"commit,omitempty"`
}

// WorkBase returns the commit from which the task's own change is measured, in either format.
func (p *Progress) WorkBase() gitstate.Hash {
	return cmp.Or(p.From.Commit, p.Base)
}

// FoundWork returns what the task's branch had before the task began, in either format.
func (p *Progress) FoundWork() Work {
	if p.From.Commit != "" && p.From.Commit != p.Base {
		return Work{Base: p.From.Commit, Tip: p.Base}
	}
	return p.Found
}

// setBase records the base in format 2, and with that drops what format 1 knew of it.
func (p *Progress) setBase(base gitstate.Hash) {
	p.Found, p.Base = p.FoundWork(), base
	p.From, p.MustContain = Origin{}, nil
}

// Rework is how format 1 recorded work that had been moved onto rewritten history.
// It is only replayed, from the queue of a clone that has been upgraded.
type Rework struct {
	Holder
	Format1
	Commit gitstate.Hash `json:"commit"`
	Pushed gitstate.Hash `json:"pushed,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Rework) Kind() string { return "rework" }

// Summary implements [gitstate.Op].
func (o *Rework) Summary() string { return "Go on with " + o.String() + " from " + o.Commit.Short() }

// Apply implements [gitstate.Op].
func (o *Rework) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		p.WorkClone, p.MustContain, p.Conflicts, p.Marked = "rewritten", o.MustContain, o.Conflicts, ""
		p.Unmoved, p.Replaces = o.Unmoved, cmp.Or(o.Replaces, p.Replaces)
		if len(o.Conflicts) > 0 {
			p.Marked = o.Commit
		}
		if o.From.Commit != "" {
			p.Base, p.From = o.From.Commit, o.From
		}
		p.notePushed(o.Pushed)
		p.moveSteps(o.Commit)
		return nil
	})
}

// FirstReleaseRunner returns a runner of the first release that holds a live claim, or nil. That
// release stops at state in format 2, so writes stay in format 1 for as long as there is one.
func FirstReleaseRunner(state *gitstate.Snapshot, leases Leases, now time.Time) (runner *gitstate.Runner, err error) {
	if state.Format() != 1 {
		return nil, nil
	}
	adoptions, err := Adoptions(state)
	if err != nil {
		return nil, err
	}
	for _, adoption := range adoptions {
		err := state.Changes(tasksDir(adoption.ID), "", func(path string) error {
			p, err := gitstate.Load[Progress](state, path)
			if p != nil && p.Claim != nil && leases.Expiry(p.Claim).After(now) {
				runner = &p.Claim.Runner
			}
			return err
		})
		if runner != nil || err != nil {
			return runner, err
		}
	}
	return nil, nil
}
