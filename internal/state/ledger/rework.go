package ledger

import (
	"cmp"

	"github.com/bloom/action/gitstate"
)

// Rewritten stands for a clone in the name of work that replaces whatever any clone has of a task.
const Rewritten = "rewritten"

// Rework makes Commit, saved under [Rewritten], the work that a task goes on from.
type Rework struct {
	Holder
	Commit gitstate.Hash `json:"commit"`
	// Unmoved is the work that it was made from, and Replaces the branch's tip on the remote, if that work had it.
	Unmoved  gitstate.Hash `json:"unmoved,omitempty"`
	Replaces gitstate.Hash `json:"replaces,omitempty"`
	// Conflicts are the files in which it has markers.
	Conflicts []string `json:"conflicts,omitempty"`
	// MustContain replaces the task's, most of which belong to the old history.
	MustContain []gitstate.Hash `json:"must_contain,omitempty"`
	// From is the target's commit that it was moved onto, and Pushed the pull request's, if either.
	From   Origin        `json:"from,omitzero"`
	Pushed gitstate.Hash `json:"pushed,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Rework) Kind() string { return "rework" }

// Summary implements [gitstate.Op].
func (o *Rework) Summary() string { return "Go on with " + o.String() + " from " + o.Commit.Short() }

// Apply implements [gitstate.Op].
func (o *Rework) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		p.WorkClone, p.MustContain, p.Conflicts, p.Marked = Rewritten, o.MustContain, o.Conflicts, ""
		p.Unmoved, p.Replaces = o.Unmoved, cmp.Or(o.Replaces, p.Replaces)
		if len(o.Conflicts) > 0 {
			p.Marked = o.Commit
		}
		if o.From.Commit != "" {
			p.Base, p.From = o.From.Commit, o.From
		}
		if o.Pushed != "" && p.PullRequest != nil {
			p.PullRequest.Pushed = o.Pushed
		}
		for id, step := range p.Steps {
			if step.Commit != "" {
				p.editStep(id, func(step *StepProgress) { step.Commit = o.Commit })
			}
		}
		return nil
	})
}
