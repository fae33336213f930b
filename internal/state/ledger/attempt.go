package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

const (
	firstBackOff = time.Second
	maxBackOff   = 5 * time.Minute
	// maxLapses stops a task that brings down every runner that takes it.
	maxLapses = 5
)

// Begin records where an attempt works and what it is about to send.
type Begin struct {
	Holder
	Branch  string        `json:"branch"`
	Base    gitstate.Hash `json:"base"`
	Made    bool          `json:"made,omitempty"`
	Step    string        `json:"step,omitempty"`
	Prompts []string      `json:"prompts,omitempty"`
	// Tree identifies the attempt's work tree. Format 1 has none, and sets From and Conflicts instead.
	Tree  string `json:"tree,omitempty"`
	Found Work   `json:"found,omitzero"`

	From      origin   `json:"from,omitzero"`
	Conflicts []string `json:"conflicts,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Begin) Kind() string { return "begin" }

// Summary implements [gitstate.Op].
func (o *Begin) Summary() string { return "Work on " + o.Plan + "/" + cmp.Or(o.Step, o.Task) }

// Apply implements [gitstate.Op].
func (o *Begin) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		if o.Tree != "" {
			p.setBase(o.Base)
			p.Found = cmp.Or(o.Found, p.Found)
		} else {
			p.setOrigin(o.Base, o.From)
			p.Conflicts = union(p.Conflicts, o.Conflicts)
		}
		p.Branch, p.MadeBranch = o.Branch, p.MadeBranch || o.Made
		p.WorkClone, p.WorkTree = p.LastAttempt().Clone, o.Tree
		p.forgetReports()
		p.LastAttempt().Prompts = union(p.LastAttempt().Prompts, o.Prompts)
		if o.Step != "" {
			p.setStep(tx.Time, o.Step, plan.StepInProgress)
		}
		return nil
	})
}

func union[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Report is an agent's word on its own task. Only the runner makes it count.
type Report struct {
	Holder
	// Step is the step that is done, if it is not the whole task.
	Step    string `json:"step,omitempty"`
	Blocked bool   `json:"blocked,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// Text is the summary of the work, if the agent gave one.
	Text string `json:"summary,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Report) Kind() string { return "report" }

// Summary implements [gitstate.Op].
func (o *Report) Summary() string {
	if o.Blocked {
		return "Report " + o.String() + " blocked: " + o.Reason
	}
	return "Report " + o.Plan + "/" + cmp.Or(o.Step, o.Task) + " done"
}

// Apply implements [gitstate.Op].
func (o *Report) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		switch {
		case p.Status == plan.PendingMerge:
			return gitstate.Refuse("the work of %s is sealed already", o.Task)
		case o.Blocked:
			p.Status, p.Reason, p.Reported = plan.Blocked, o.Reason, false
		case o.Step != "":
			p.editStep(o.Step, func(step *StepProgress) {
				step.Status, step.Reported = cmp.Or(step.Status, plan.StepPending), step.Status != plan.StepDone
			})
		default:
			p.Status, p.Reason, p.Reported = plan.InProgress, "", true
		}
		p.Summary = cmp.Or(o.Text, p.Summary)
		return cmp.Or(checkLength("reason", o.Reason), checkLength("summary", o.Text))
	})
}

// FinishStep marks steps done. It is written together with their work.
type FinishStep struct {
	Holder
	Steps  []string      `json:"steps"`
	Last   bool          `json:"last,omitempty"`
	Commit gitstate.Hash `json:"commit,omitempty"`
}

// Kind implements [gitstate.Op].
func (*FinishStep) Kind() string { return "finish-step" }

// Summary implements [gitstate.Op].
func (o *FinishStep) Summary() string { return fmt.Sprintf("Finish step %v of %s", o.Steps, o.Key) }

// Apply implements [gitstate.Op].
func (o *FinishStep) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		for _, id := range o.Steps {
			p.setStep(tx.Time, id, plan.StepDone)
			p.editStep(id, func(step *StepProgress) { step.Commit = o.Commit })
		}
		// After the last step the report stands, so that a crash here does not run the agent again.
		p.Reported = o.Last
		return nil
	})
}

// Seal records the finished work. The attempt keeps its claim, to land it.
type Seal struct {
	Holder
	Commit gitstate.Hash `json:"commit"`
	// Base is set only by format 1. Now [SaveWork] records it.
	Base gitstate.Hash `json:"base,omitempty"`
	// Inspection is nil when work that is sealed already only gets new commits, as after a replay.
	Inspection *Inspection `json:"inspection,omitempty"`
}

// Inspection is what sealing has found out about the work.
type Inspection struct {
	Message  string    `json:"message,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Seal) Kind() string { return "seal" }

// Summary implements [gitstate.Op].
func (o *Seal) Summary() string { return "Seal " + o.String() + " at " + o.Commit.Short() }

// Apply implements [gitstate.Op].
func (o *Seal) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		if p.Status == plan.Blocked {
			return gitstate.Refuse("%s is blocked", o.Task)
		}
		if last := p.LastAttempt(); last.ID == o.Attempt {
			last.EndedAt, last.Outcome = tx.Time, Sealed
		}
		p.forgetReports()
		p.setOrigin(o.Base, origin{})
		p.Status, p.Commit, p.Feedback, p.Unresolved, p.Reason = plan.PendingMerge, o.Commit, nil, Unresolved{}, ""
		if o.Inspection != nil {
			p.Message, p.Review, p.Evidence = o.Inspection.Message, nil, nil
			p.Warnings = slices.DeleteFunc(p.Warnings, func(w Warning) bool { return w.OfWork })
			p.warn(o.Inspection.Warnings)
		}
		p.Claim = &Held{Attempt: o.Attempt, Runner: p.Claim.Runner, At: tx.Time} // Sealed work spends nothing more, so the claim gives up its allowance.
		return nil
	})
}

// End gives a task up without landing it, to be tried again or to stay blocked.
type End struct {
	Holder
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"`
	// Limit is the task's max_attempts.
	Limit    int       `json:"limit,omitempty"`
	RetryAt  time.Time `json:"retry_at,omitzero"`
	Feedback *Feedback `json:"feedback,omitempty"`
	// FixesTarget makes the task the one that is to fix its target.
	FixesTarget bool `json:"fixes_target,omitempty"`
	// ForgetBase lets the next attempt take the task's branch as it finds it.
	ForgetBase bool `json:"forget_base,omitempty"`
	// Conflicted has the files that conflict, if that is why it ends.
	Conflicted []string `json:"conflicted,omitempty"`
	// Reopens send back tasks that this one depends on. It waits until they are done again.
	Reopens []*Reopen `json:"reopens,omitempty"`
	// From is set only by format 1.
	From origin `json:"from,omitzero"`
}

// Kind implements [gitstate.Op].
func (*End) Kind() string { return "end" }

// Summary implements [gitstate.Op].
func (o *End) Summary() string {
	return fmt.Sprintf("Release %s (%s): %s", o.Key, o.Outcome, o.Reason)
}

// Apply implements [gitstate.Op].
func (o *End) Apply(tx *gitstate.Tx) error {
	err := o.edit(tx, func(p *Progress) error {
		o.applyTo(p, tx.Time)
		for _, reopen := range o.Reopens {
			p.WaitsFor = append(p.WaitsFor, reopen.Task)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, reopen := range o.Reopens {
		// A refusal means that somebody else has reopened it, which comes to the same.
		if err := reopen.Apply(tx); err != nil && !gitstate.IsRefusal(err) {
			return err
		}
	}
	return nil
}

func (o *End) applyTo(p *Progress, now time.Time) {
	if last := p.LastAttempt(); last.Outcome == Sealed && p.Status == plan.PendingMerge {
		last.Outcome, last.Detail = o.Outcome, o.Reason
	}
	p.release(now, o.Outcome, o.Reason)
	p.Review, p.Evidence = nil, nil
	p.Commit, p.Feedback, p.FixesTarget = "", cmp.Or(o.Feedback, p.Feedback), p.FixesTarget || o.FixesTarget
	p.setOrigin("", o.From)
	// Work that fails before it is sealed still has its conflict to resolve.
	if o.Outcome == Conflicted || o.Outcome == Failed && p.Status == plan.PendingMerge {
		p.Conflicted = o.Conflicted
	}
	if o.ForgetBase {
		p.setBase("")
		p.Found, p.Unresolved = Work{}, Unresolved{}
	}
	if o.Outcome != Stopped {
		p.forgetReports()
	}
	switch {
	case p.Status == plan.Blocked: // by its agent, whose reason stands
	case o.Outcome == Refused:
		p.Status, p.Reason = plan.Blocked, o.Reason
	case o.Outcome != Failed:
		p.Status, p.Reason, p.NotBefore, p.Attempts = p.Waiting(), o.Reason, o.RetryAt, max(0, p.Attempts-1)
	case p.Attempts >= o.Limit:
		p.Status, p.Reason = plan.Blocked, fmt.Sprintf("%s (attempt %d of %d)", o.Reason, p.Attempts, o.Limit)
	default:
		wait := min(maxBackOff, firstBackOff<<min(max(p.Attempts-1, 0), 16))
		p.Status, p.Reason, p.NotBefore = p.Waiting(), o.Reason, now.Add(wait)
	}
}

// Lapse takes a claim from a runner that has died or gone silent. If that runner
// was landing, its lock must have been broken, and the target looked at, first.
type Lapse struct {
	Holder
	// Lock is the lock that was broken, and Landed what was found afterwards.
	Lock   string  `json:"lock,omitempty"`
	Landed *Landed `json:"landed,omitempty"`
	// Ended says that the attempt's agent is known to spend no more. Otherwise its share of the budget stays set aside.
	Ended bool `json:"ended,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Lapse) Kind() string { return "lapse" }

// Summary implements [gitstate.Op].
func (o *Lapse) Summary() string {
	if o.Landed != nil {
		return "Finish " + o.String() + ", which its runner landed before it stopped"
	}
	return "Take " + o.String() + " from a runner that stopped"
}

// Apply implements [gitstate.Op].
func (o *Lapse) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		if p.Landing != nil && p.Landing.Lock != o.Lock {
			return gitstate.Refuse("%s has begun to land", o.Task)
		}
		if p.Claim.Allowance > 0 && !o.Ended {
			if err := editSpending(tx, o.Plan, func(s *Spending) { s.Unknown[o.Attempt] = s.Reserved[o.Attempt] }); err != nil {
				return err
			}
		}
		p.release(tx.Time, Lapsed, "its runner stopped")
		switch {
		case o.Landed != nil:
			p.finish(tx.Time, o.Landed)
		case p.Status != plan.InProgress:
		case p.Streak(Lapsed)%maxLapses == 0:
			p.Status, p.Reason = plan.Blocked, fmt.Sprintf("its runner died %d times in a row while working on it", maxLapses)
		default:
			p.Status, p.Attempts = p.Waiting(), max(0, p.Attempts-1)
		}
		return nil
	})
}
