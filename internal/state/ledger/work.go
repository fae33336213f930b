package ledger

import (
	"cmp"

	"github.com/bloom/action/gitstate"
)

// Work is a change: the one from Base to Tip.
type Work struct {
	Base gitstate.Hash `json:"base"`
	Tip  gitstate.Hash `json:"tip"`
}

// Sealed returns the task's sealed work. Its tip is empty if there is none.
func (p *Progress) Sealed() Work { return Work{Base: p.Base, Tip: p.Commit} }

// WorkName names the work ref that carries one clone's work on the task to other machines.
func (k Key) WorkName(clone string) string { return k.WorkPrefix() + clone }

// SaveWork records that a clone has saved the task's newest work. It is written together with that clone's work ref.
type SaveWork struct {
	Holder
	Work
	Clone string `json:"clone"`
	// Tree identifies the work tree that holds this work. It is empty if the work was made without one.
	Tree string `json:"tree,omitempty"`
	// Found is set when the work starts from a branch that was there before the task.
	Found Work `json:"found,omitzero"`
	// Pushed is set when the work has taken in that tip of its pull request.
	Pushed gitstate.Hash `json:"pushed,omitempty"`
	// Continued is the saved work that this goes on from, although it may not have that commit.
	Continued gitstate.Hash `json:"continued,omitempty"`
	// Replayed says that the work has new commits in place of its earlier ones.
	Replayed bool `json:"replayed,omitempty"`
}

// Kind implements [gitstate.Op].
func (*SaveWork) Kind() string { return "save-work" }

// Summary implements [gitstate.Op].
func (o *SaveWork) Summary() string { return "Save the work of " + o.String() }

// Apply implements [gitstate.Op].
func (o *SaveWork) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		p.setBase(o.Base)
		p.WorkClone, p.WorkTree, p.Found = o.Clone, o.Tree, cmp.Or(o.Found, p.Found)
		p.notePushed(o.Pushed)
		if o.Continued != "" {
			p.Continued = union(p.Continued, []gitstate.Hash{o.Continued})
		}
		if o.Replayed {
			p.moveSteps(o.Tip)
		}
		return nil
	})
}

func (p *Progress) notePushed(tip gitstate.Hash) {
	if tip != "" && p.PullRequest != nil {
		p.PullRequest.Pushed = tip
	}
}

// moveSteps records that the work of the finished steps is now in commit.
func (p *Progress) moveSteps(commit gitstate.Hash) {
	for id, step := range p.Steps {
		if step.Commit != "" {
			step.Commit = commit
			p.Steps[id] = step
		}
	}
}
