package ledger

import (
	"cmp"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// RejectedTrailer marks the commit that takes a task's work off its target, with <plan>/<task>.
const RejectedTrailer = "Bloom-Rejected"

// Reopen sends a task back with a person's reason.
type Reopen struct {
	Key
	// Reason says in a sentence why, and Review is what the person wrote.
	Reason string `json:"reason"`
	Review string `json:"review"`
	// Feedback is the kind of feedback that the agent gets. By default it is a request for changes.
	Feedback string `json:"feedback,omitempty"`
	// Landed is where the person saw the task landed, if they did. If that has changed, the operation is refused.
	Landed gitstate.Hash `json:"landed,omitempty"`
	// Block leaves the task blocked.
	Block bool `json:"block,omitempty"`
	// Base is the commit that took the task's work out. Clone has saved the work to go on from, which begins there.
	Base  gitstate.Hash `json:"base,omitempty"`
	Clone string        `json:"clone,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Reopen) Kind() string { return "reopen" }

// Summary implements [gitstate.Op].
func (o *Reopen) Summary() string { return "Reopen " + o.String() + ": " + o.Review }

// Apply implements [gitstate.Op].
func (o *Reopen) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		if p.Landing != nil {
			return gitstate.Refuse("%s is landing right now; try again in a moment", o.Task)
		}
		if cmp.Or(p.Landed, &Landed{}).Commit != o.Landed {
			return gitstate.Refuse("%s has landed or been reopened in the meantime; look at it again", o.Task)
		}
		status, branch, made := p.Waiting(), p.Branch, p.MadeBranch
		if o.Block {
			status = plan.Blocked
		}
		p.moveTo(tx.Time, status, o.Reason+": "+o.Review)
		p.Attempts, p.Steps = 0, nil
		p.Feedback = &Feedback{Kind: cmp.Or(o.Feedback, "review"), Summary: o.Reason, Detail: o.Review}
		// Feedback lasts for one attempt, and a note for all that follow.
		p.Notes = append(p.Notes, Note{Text: o.Reason + ": " + o.Review, By: tx.Actor, At: tx.Time})
		if o.Base != "" {
			p.setBase(o.Base)
			p.Branch, p.MadeBranch, p.WorkClone = branch, made, o.Clone
		}
		return checkLength("reason", o.Review)
	})
}

// Removal is one target's part of a rejection.
type Removal struct {
	Repo   string        `json:"repo,omitempty"`
	Branch string        `json:"branch"`
	From   gitstate.Hash `json:"from"`
	To     gitstate.Hash `json:"to"`
	// Reopens apply once the branch has moved.
	Reopens []*Reopen `json:"reopens"`
}

// PlanRemovals records what is left to do of a rejection, so that any runner can finish it after a crash.
type PlanRemovals struct {
	OnPlan
	Removals []Removal `json:"removals,omitempty"`
}

// Kind implements [gitstate.Op].
func (*PlanRemovals) Kind() string { return "plan-removals" }

// Summary implements [gitstate.Op].
func (o *PlanRemovals) Summary() string {
	if len(o.Removals) == 0 {
		return "Finish a rejection in plan " + o.Plan
	}
	return "Prepare to take rejected work off " + o.Removals[0].Branch
}

// Apply implements [gitstate.Op].
func (o *PlanRemovals) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(r *Round) error {
		r.Removals = o.Removals
		return nil
	})
}

// RejectionRequest is a rejection that a person has asked for in a comment.
type RejectionRequest struct {
	ID     string `json:"id"`
	Task   string `json:"task"`
	Review string `json:"review"`
	Keep   bool   `json:"keep,omitempty"`
	// Landed is where the person saw the task landed, if they did.
	Landed gitstate.Hash `json:"landed,omitempty"`
	// Thread is the number of the plan's issue or pull request, if they wrote there.
	Thread int `json:"thread,omitempty"`
}

// RequestRejection queues a rejection, or with Done takes it off the queue.
type RequestRejection struct {
	OnPlan
	RejectionRequest
	Done bool `json:"done,omitempty"`
}

// Kind implements [gitstate.Op].
func (*RequestRejection) Kind() string { return "request-rejection" }

// Summary implements [gitstate.Op].
func (o *RequestRejection) Summary() string {
	if o.Done {
		return "Close the request to reject " + o.Plan + "/" + o.Task
	}
	return "Request the rejection of " + o.Plan + "/" + o.Task
}

// Apply implements [gitstate.Op].
func (o *RequestRejection) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(r *Round) error {
		r.Requests = slices.DeleteFunc(r.Requests, func(other RejectionRequest) bool { return other.ID == o.ID })
		if !o.Done {
			r.Requests = append(r.Requests, o.RejectionRequest)
		}
		return checkLength("reason", o.Review)
	})
}
