package ledger

import (
	"cmp"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// Work is a change: the one from Base to Tip.
type Work struct {
	Base gitstate.Hash `json:"base"`
	Tip  gitstate.Hash `json:"tip"`
}

// Sealed returns the task's sealed work. Its tip is empty if there is none.
func (p *Progress) Sealed() Work { return Work{Base: p.Base, Tip: p.Commit} }

// Reversed returns the change that undoes w.
func (w Work) Reversed() Work { return Work{Base: w.Tip, Tip: w.Base} }

// LandedWork returns what the task has landed in this round, oldest first. Each landing has
// its sealed work, and after that the move of its target if Bloom made one.
func (p *Progress) LandedWork() []Work {
	landed := slices.Clip(p.Earlier)
	if p.Status != plan.Done || p.Commit == "" {
		return landed
	}
	landed = append(landed, p.Sealed())
	if p.Landed != nil && p.Landed.From != "" {
		landed = append(landed, Work{p.Landed.From, p.Landed.Commit})
	}
	return landed
}

// StandingWork returns the part of [Progress.LandedWork] that has changed something, and that no rejection has taken out.
func (p *Progress) StandingWork() []Work {
	return slices.DeleteFunc(slices.Clone(p.LandedWork()[p.TakenOut:]), func(w Work) bool { return w.Base == w.Tip })
}

// LandedWith reports whether one of the task's landings that still stand ends at a commit.
func (p *Progress) LandedWith(commit gitstate.Hash) bool {
	return commit == p.LandedAt() || slices.ContainsFunc(p.StandingWork(), func(w Work) bool { return w.Tip == commit })
}

// WorkName names the work ref that carries one clone's work on the task to other machines.
func (k Key) WorkName(clone string) string { return k.WorkPrefix() + clone }

// SaveWork records that a clone has saved the task's newest work. It is written together with that clone's work ref.
type SaveWork struct {
	Holder
	Work
	Clone string `json:"clone"`
	// Branch is set only for work that a person has begun, which no attempt has recorded.
	Branch string `json:"branch,omitempty"`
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
		p.Branch = cmp.Or(o.Branch, p.Branch)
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
