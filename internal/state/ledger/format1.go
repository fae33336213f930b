package ledger

import (
	"cmp"

	"github.com/bloom/action/gitstate"
)

// This file converts what format 1 stored. Its fields can turn up in a log of any format, because a
// record is rewritten only when its task changes, and its operations in the queue of an upgraded clone.

// LinkedTree is the id of a work tree from format 1, whose trees had none.
const LinkedTree = "t-linked"

// format1 holds the fields of a task's record that only format 1 wrote.
type format1 struct {
	// From is the newest commit of the target that the work had. Base was then where the work began.
	From origin `json:"from,omitzero"`
	// Replaces is a tip of the task's branch on the remote whose history the work has left behind.
	Replaces gitstate.Hash `json:"replaces,omitempty"`
	// MustContain were the sides of a conflict. The field is read only so that the next write drops it.
	MustContain []gitstate.Hash `json:"must_contain,omitempty"`
}

// origin is a commit of a target.
type origin struct {
	Target string        `json:"target"`
	Commit gitstate.Hash `json:"commit,omitempty"`
}

// convertFormat1 puts what format 1 knew into the fields of today. A second call changes nothing.
func (p *Progress) convertFormat1() {
	if p.From.Commit != "" && p.From.Commit != p.Base {
		p.Base, p.Found = p.From.Commit, Work{Base: p.From.Commit, Tip: p.Base}
	}
	if p.From != (origin{}) {
		p.WorkTree = cmp.Or(p.WorkTree, LinkedTree)
	}
	if p.Replaces != "" {
		p.Continued = union(p.Continued, []gitstate.Hash{p.Replaces})
	}
	p.Replaces, p.MustContain = "", nil
}

// setBase records where the task's own change begins.
func (p *Progress) setBase(base gitstate.Hash) { p.Base, p.From = base, origin{} }

// BaseIsExact reports whether Base was recorded together with the saved work, so that every
// commit between the two is the task's own. Format 1 recorded it only when a turn began.
func (p *Progress) BaseIsExact() bool { return p.From.Commit == "" }

// setOrigin replays a change that format 1 made to where the work began, or to the newest commit of its target.
func (p *Progress) setOrigin(began gitstate.Hash, from origin) {
	if began != "" || from != (origin{}) {
		p.Base, p.From, p.Found = cmp.Or(began, p.Found.Tip, p.Base), cmp.Or(from, p.From), Work{}
	}
}

// rework is how format 1 recorded work that had been moved onto rewritten history.
type rework struct {
	Holder
	format1
	Unresolved
	Commit gitstate.Hash `json:"commit"`
	Pushed gitstate.Hash `json:"pushed,omitempty"`
}

// Kind implements [gitstate.Op].
func (*rework) Kind() string { return "rework" }

// Summary implements [gitstate.Op].
func (o *rework) Summary() string { return "Go on with " + o.String() + " from " + o.Commit.Short() }

// Apply implements [gitstate.Op].
func (o *rework) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		p.WorkClone, p.Unresolved, p.Replaces = "rewritten", o.Unresolved, o.Replaces
		if len(o.Conflicts) > 0 {
			p.Marked = o.Commit
		}
		if o.From.Commit != "" {
			p.setOrigin(o.From.Commit, o.From)
		}
		p.notePushed(o.Pushed)
		p.moveSteps(o.Commit)
		return nil
	})
}
