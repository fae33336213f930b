package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// AddNote adds a remark to a task.
type AddNote struct {
	Holder
	Text string `json:"text"`
}

// Kind implements [gitstate.Op].
func (*AddNote) Kind() string { return "note" }

// Summary implements [gitstate.Op].
func (o *AddNote) Summary() string { return "Note on " + o.String() + ": " + o.Text }

// Apply implements [gitstate.Op].
func (o *AddNote) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		p.Notes = append(p.Notes, Note{Text: o.Text, By: tx.Actor, At: tx.Time})
		return checkLength("note", o.Text)
	})
}

// SetStatus is a person's decision about a task. It supersedes a running attempt, whose work is kept.
type SetStatus struct {
	Key
	Status plan.Status `json:"status"`
	Reason string      `json:"reason,omitempty"`
	// WasDone says that the person saw the task done. Without it, a decision that was
	// queued offline cannot reopen a task that has been finished since.
	WasDone bool `json:"was_done,omitempty"`
	// Commit is the work of a task that a person finishes, for its dependents to build on.
	Commit gitstate.Hash `json:"commit,omitempty"`
	// Afresh gives the task all its attempts again.
	Afresh bool `json:"afresh,omitempty"`
	// Text is the summary of the work, if the person gave one.
	Text string `json:"summary,omitempty"`
}

// Kind implements [gitstate.Op].
func (*SetStatus) Kind() string { return "status" }

// Summary implements [gitstate.Op].
func (o *SetStatus) Summary() string { return "Mark " + o.String() + " " + string(o.Status) }

// Apply implements [gitstate.Op].
func (o *SetStatus) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		switch {
		case p.Landing != nil:
			return gitstate.Refuse("%s is landing right now; try again in a moment, or run `bloom advance` if its runner has died", o.Task)
		case p.Status == plan.Done && o.Status == plan.Done:
			return nil
		case p.Status == plan.Done && !o.WasDone:
			return gitstate.Refuse("%s has been finished in the meantime", o.Task)
		}
		if o.Status == plan.PendingMerge && p.Claim == nil && !p.Offered() {
			p.Commit = "" // The person means what the branch has now.
		}
		p.moveTo(tx.Time, o.Status, o.Reason)
		if o.Afresh {
			p.Attempts = 0
		}
		if o.Commit != "" {
			p.Commit = o.Commit
		}
		p.Summary = cmp.Or(o.Text, p.Summary)
		return cmp.Or(checkLength("reason", o.Reason), checkLength("summary", o.Text))
	})
}

func (p *Progress) moveTo(now time.Time, status plan.Status, reason string) {
	if p.Status == status && (status == plan.Done || status == plan.PendingMerge || status == plan.Blocked && reason == "") {
		return
	}
	if p.Status == plan.Done {
		// The task starts over. What it cost, and what was said about it, stays.
		if p.Commit != "" { // The task's old work is merged, and must not count as finishing it by hand.
			p.Counted = union(slices.Clip(p.Counted), []gitstate.Hash{p.Commit})
		}
		*p = Progress{
			ID: p.ID, AgentName: p.AgentName, Notes: p.Notes, Answers: p.Answers, History: p.History, Reviews: p.Reviews,
			Past: Past{Counted: p.Counted, CountedTrailers: p.CountedTrailers, Escaped: p.Escaped, Earlier: p.LandedWork(), TakenOut: p.TakenOut, DefaultWas: p.DefaultWas},
		}
	}
	if p.Status == plan.Blocked {
		p.Attempts = 0
	} else if p.Status == plan.InProgress && p.Claim != nil {
		p.Attempts = max(0, p.Attempts-1)
	}
	p.release(now, Superseded, "a person marked it "+string(status))
	p.forgetReports()
	p.Status, p.Reason, p.Commit, p.NotBefore, p.Dropped = status, reason, "", time.Time{}, false
	switch {
	case status == plan.Done:
		p.finish(now, nil)
	case status == plan.InProgress && p.StartedAt.IsZero():
		p.StartedAt = now
	}
}

// Assign gives a task to a named agent, or with no name to whichever is free.
type Assign struct {
	Key
	AgentName string `json:"agent_name"`
}

// Kind implements [gitstate.Op].
func (*Assign) Kind() string { return "assign" }

// Summary implements [gitstate.Op].
func (o *Assign) Summary() string { return "Assign " + o.String() + " to " + o.AgentName }

// Apply implements [gitstate.Op].
func (o *Assign) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		if p.AgentName = plan.NormalAgentName(o.AgentName); p.Status.Runnable() {
			p.Status = p.Waiting()
		}
		return checkLength("name", o.AgentName)
	})
}

// SetStep changes a step's status outright.
type SetStep struct {
	Holder
	Step   string          `json:"step"`
	Status plan.StepStatus `json:"status"`
}

// Kind implements [gitstate.Op].
func (*SetStep) Kind() string { return "step" }

// Summary implements [gitstate.Op].
func (o *SetStep) Summary() string {
	return "Mark step " + o.Plan + "/" + o.Step + " " + string(o.Status)
}

// Apply implements [gitstate.Op].
func (o *SetStep) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		p.setStep(tx.Time, o.Step, o.Status)
		return nil
	})
}

// FinishByHand records that a person has finished a task through git: with a
// Bloom-Done trailer, or by merging its branch. Each commit counts once.
type FinishByHand struct {
	Key
	Target string        `json:"target"`
	Commit gitstate.Hash `json:"commit"`
	// Trailer identifies a commit with a trailer in a way that survives a rebase.
	Trailer string `json:"trailer,omitempty"`
}

// CountedIn reports whether the task has been finished in this way before.
func (o *FinishByHand) CountedIn(p *Progress) bool {
	return slices.Contains(p.Counted, o.Commit) || slices.Contains(p.CountedTrailers, o.Trailer)
}

// Kind implements [gitstate.Op].
func (*FinishByHand) Kind() string { return "finish-by-hand" }

// Summary implements [gitstate.Op].
func (o *FinishByHand) Summary() string {
	return "Finish " + o.String() + ", done by hand in " + o.Commit.Short()
}

// Apply implements [gitstate.Op].
func (o *FinishByHand) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		if p.Landing != nil {
			return gitstate.Refuse("%s is landing right now", o.Task)
		}
		if o.CountedIn(p) {
			return nil
		}
		p.Counted = append(p.Counted, o.Commit)
		if o.Trailer != "" {
			p.CountedTrailers = append(p.CountedTrailers, o.Trailer)
		}
		if p.Status != plan.Done {
			p.finish(tx.Time, &Landed{Target: o.Target, Commit: o.Commit, ByHand: true})
			p.Commit = o.Commit
		}
		return nil
	})
}

// UseAnswer makes an answer take effect on its task. The task's record names the
// question afterwards, so this happens once however many runners try.
type UseAnswer struct {
	Key
	Exchange Exchange    `json:"exchange"`
	Status   plan.Status `json:"status,omitempty"`
	AddNote  bool        `json:"add_note,omitempty"`
}

// Kind implements [gitstate.Op].
func (*UseAnswer) Kind() string { return "use-answer" }

// Summary implements [gitstate.Op].
func (o *UseAnswer) Summary() string {
	return "Use the answer to " + o.Exchange.ID + " on " + o.String()
}

// Apply implements [gitstate.Op].
func (o *UseAnswer) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		if p.HasUsed(o.Exchange.ID) {
			return nil
		}
		p.Answers = append(p.Answers, o.Exchange)
		said := "Q: " + o.Exchange.Question + "\nA: " + o.Exchange.Answer
		if o.AddNote {
			p.Notes = append(p.Notes, Note{Text: said, By: o.Exchange.By, At: tx.Time})
		}
		switch {
		case o.Status == "" || p.Status == plan.Done || p.Landing != nil:
			if p.Status.Runnable() {
				p.Reason = ""
			}
		case o.Status == plan.Done && p.Status == plan.InProgress && p.Claim != nil:
			p.Reported = true
		case o.Status == plan.Done && p.Branch != "": // Done means landed.
			p.moveTo(tx.Time, plan.PendingMerge, "")
		case o.Status == plan.Blocked:
			p.moveTo(tx.Time, plan.Blocked, "the answer to \""+o.Exchange.Question+"\" was "+o.Exchange.Answer)
		case p.Claim != nil && (o.Status.Runnable() || o.Status == plan.InProgress): // The task is running already.
		case o.Status == plan.InProgress && p.LastAttempt().Outcome == Asked:
			p.moveTo(tx.Time, p.Waiting(), "")
		default:
			p.moveTo(tx.Time, o.Status, "")
		}
		return nil
	})
}
