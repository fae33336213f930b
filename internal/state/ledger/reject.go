package ledger

import (
	"cmp"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// RejectedTrailer marks the commit that takes a task's work off its target, with <plan>/<task>.
const RejectedTrailer = "Bloom-Rejected"

// RejectedTrailers returns the lines that mark a commit as taking out the work of some of a plan's tasks.
func RejectedTrailers(planID string, tasks []string) (lines []string) {
	for _, id := range tasks {
		lines = append(lines, RejectedTrailer+": "+TrailerValue(Key{planID, id}))
	}
	return lines
}

// These are the [Reopen.Reason] of the task that a rejection names.
const (
	WorkRejected     = "its work was rejected"
	ChangesRequested = "changes were requested"
	TaskDropped      = "it was dropped"
)

// Reopen sends a task back with a person's reason.
type Reopen struct {
	Key
	// Rejection is the id of the rejection that it is a part of, if any.
	Rejection string `json:"rejection,omitempty"`
	// WhileRecorded makes it do nothing once that rejection has been closed, so that a runner that wakes up late reopens no later work.
	WhileRecorded bool `json:"while_recorded,omitempty"`
	// Reason says in a sentence why, and Review is what the person wrote.
	Reason string `json:"reason"`
	Review string `json:"review"`
	// Feedback is the kind of feedback that the agent gets. By default it is a request for changes.
	Feedback string `json:"feedback,omitempty"`
	// Landed is where the person saw the task landed, if they did. If that has changed, the operation is refused.
	Landed gitstate.Hash `json:"landed,omitempty"`
	// Block leaves the task blocked, and Drop says that it is given up as well.
	Block bool `json:"block,omitempty"`
	Drop  bool `json:"drop,omitempty"`
	// Base is set if the task is to go on from its old change, which begins there. That is
	// saved as the work of Clone, and belongs on Branch.
	Base   gitstate.Hash `json:"base,omitempty"`
	Clone  string        `json:"clone,omitempty"`
	Branch string        `json:"branch,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Reopen) Kind() string { return "reopen" }

// Summary implements [gitstate.Op].
func (o *Reopen) Summary() string { return "Reopen " + o.String() + ": " + o.Review }

// Apply implements [gitstate.Op].
func (o *Reopen) Apply(tx *gitstate.Tx) error {
	if round, err := RoundOf(tx, o.Plan); err != nil || o.WhileRecorded && !round.Records(o.Rejection) {
		return err
	}
	return o.edit(tx, func(p *Progress) error {
		if err := o.check(p); err != nil {
			return err
		}
		again := o.Rejection != "" && o.Rejection == p.ReopenedBy // Two runners may carry out one rejection.
		if again && o.Base == "" && p.Status != plan.Done {
			return nil
		}
		status, branch, made := p.Waiting(), p.Branch, p.MadeBranch
		if o.Block {
			status = plan.Blocked
		}
		feedback := &Feedback{Kind: cmp.Or(o.Feedback, "review"), Summary: o.Reason, Detail: o.Review}
		p.moveTo(tx.Time, status, feedback.Note())
		p.Attempts, p.Steps, p.Dropped = 0, nil, o.Drop
		if !o.Drop || len(p.History) > 0 || o.Base != "" { // A task that was dropped before it began has nothing to mend.
			p.Feedback = feedback
		}
		if p.Feedback == feedback && !again { // Feedback lasts for one attempt, and a note for all that follow.
			p.Notes = append(p.Notes, Note{Text: feedback.Note(), By: tx.Actor, At: tx.Time})
		}
		p.ReopenedBy = o.Rejection
		if o.Base != "" {
			p.setBase(o.Base)
			p.TakenOut = len(p.Earlier)
			p.Branch, p.MadeBranch, p.WorkClone, p.WorkTree, p.Found = cmp.Or(o.Branch, branch), made, o.Clone, "", Work{}
		}
		return checkLength("reason", o.Review)
	})
}

func (o *Reopen) check(p *Progress) error {
	if p.Landing != nil {
		return gitstate.Refuse("%s is landing right now; try again in a moment", o.Task)
	}
	if p.LandedAt() != o.Landed {
		return gitstate.Refuse("%s has landed or been reopened in the meantime; look at it again", o.Task)
	}
	return nil
}

// LandedAt is the commit with which the task is done, or "".
func (p *Progress) LandedAt() gitstate.Hash { return cmp.Or(p.Landed, &Landed{}).Commit }

// AnnouncedAt returns the commit of a landing that has begun and is not recorded yet, or "".
func (p *Progress) AnnouncedAt() gitstate.Hash {
	if p.Landing == nil || p.Landing.Result == nil {
		return ""
	}
	return p.Landing.Result.Commit
}

// Rejection is a person's wish to take a task's work out. It is recorded before anything moves, and stays until it has been carried out.
type Rejection struct {
	ID     string `json:"id"`
	Task   string `json:"task"`
	Review string `json:"review"`
	// Keep takes nothing out, and sends only this task back to amend its work. Drop gives the tasks up.
	Keep bool `json:"keep,omitempty"`
	Drop bool `json:"drop,omitempty"`
	// Message replaces that of the commits which take the work out.
	Message string `json:"message,omitempty"`
	// Landed is where the person saw the task landed, if they did.
	Landed gitstate.Hash `json:"landed,omitempty"`
	// Holds has the task and all that build on it. None of them starts or lands meanwhile.
	Holds []string `json:"holds,omitempty"`
	// Thread is the number of the issue or pull request in which the person asked, if they did.
	Thread int `json:"thread,omitempty"`
	// Command is the command that is carrying it out, if a person has typed one. Runners leave it to that for a lease.
	Command *Held `json:"command,omitempty"`
}

// Records reports whether a rejection is still to be carried out.
func (r *Round) Records(rejection string) bool {
	return slices.ContainsFunc(r.Rejections, func(other Rejection) bool { return other.ID == rejection })
}

func (r *Round) holding(tasks []string) *Rejection {
	for i, rejection := range r.Rejections {
		if slices.ContainsFunc(tasks, func(id string) bool { return slices.Contains(rejection.Holds, id) }) {
			return &r.Rejections[i]
		}
	}
	return nil
}

// Hold returns the rejection that holds the i-th task of a board, or nil. That task is rejected, or builds on one that is.
func (r *Round) Hold(board *Board, i int) *Rejection {
	if len(r.Rejections) == 0 {
		return nil
	}
	tasks := []string{board.TaskID(i)}
	for need := range board.Needs(i) {
		tasks = append(tasks, board.TaskID(need))
	}
	return r.holding(tasks)
}

// RequestRejection records a rejection, or with Done takes it off the record, with any unfinished task that was added for it.
type RequestRejection struct {
	OnPlan
	Rejection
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
	err := o.edit(tx, func(r *Round) error {
		r.Rejections = slices.DeleteFunc(r.Rejections, func(other Rejection) bool { return other.ID == o.ID })
		if !o.Done {
			r.Rejections = append(r.Rejections, o.Rejection)
		}
		return checkLength("reason", o.Review)
	})
	if err != nil || !o.Done {
		return err
	}
	return dropMerges(tx, o.Plan, func(t *AddedTask) bool { return t.Merge.Rejection == o.ID })
}
