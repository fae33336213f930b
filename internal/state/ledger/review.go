package ledger

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/words"
)

// maxSilentReviews is how many reviews may end with no verdict before a person is asked.
const maxSilentReviews = 2

// Review is how the review of sealed work stands. It is dropped when an agent seals new work.
type Review struct {
	// Verdict counts only once its reviewer has ended well. Until then it is Reported.
	Verdict  *Verdict `json:"verdict,omitempty"`
	Reported *Verdict `json:"reported,omitempty"`
	// Silent counts the reviews that have ended with no verdict. It starts at the limit if only a person can agree to changed tests.
	Silent int `json:"silent,omitempty"`
}

// Verdict is what a reviewer has decided.
type Verdict struct {
	Approved bool   `json:"approved"`
	By       string `json:"by"`
	Text     string `json:"text,omitempty"`
	// Faults has, by task, what the reviewer of a whole plan has found wrong with it.
	Faults map[string]string `json:"faults,omitempty"`
}

func (v *Verdict) String() string {
	said := "rejected by " + v.By
	if v.Approved {
		said = "approved by " + v.By
	}
	return strings.TrimSuffix(said+": "+v.Text, ": ")
}

// AwaitsReview reports whether the task's work has passed verify and waits for a verdict.
func (p *Progress) AwaitsReview() bool {
	return p.Status == plan.PendingMerge && p.Commit != "" && p.Review != nil && p.Review.Verdict == nil
}

// Approval returns the verdict that lets the task's work land, or nil.
func (p *Progress) Approval() *Verdict {
	if p.Review == nil || p.Commit == "" {
		return nil
	}
	return p.Review.Verdict
}

// NeedsPerson reports whether reviewing agents have had all their chances.
func (r *Review) NeedsPerson() bool { return r.Silent >= maxSilentReviews }

// LastReview returns the newest run of a reviewing agent, which is empty if there is none.
func (p *Progress) LastReview() *Attempt {
	if len(p.Reviews) == 0 {
		return &Attempt{}
	}
	return &p.Reviews[len(p.Reviews)-1]
}

// WaitsForYou is the reason of a task whose work has gone straight to a person for review.
const WaitsForYou = "waits for your review"

// AskReview lets go of sealed work that has passed verify, for its reviewer to judge.
type AskReview struct {
	Holder
	Reviewer string `json:"reviewer"`
}

// Kind implements [gitstate.Op].
func (*AskReview) Kind() string { return "ask-review" }

// Summary implements [gitstate.Op].
func (o *AskReview) Summary() string { return "Ask " + o.Reviewer + " to review " + o.String() }

// Apply implements [gitstate.Op].
func (o *AskReview) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		p.release(tx.Time, Stopped, "")
		p.Review, p.Reason = &Review{}, "waits for the review of "+o.Reviewer
		if o.Reviewer == plan.Human {
			p.Reason = WaitsForYou
			if p.Evidence != nil && p.Evidence.NeedsAgreement { // The work's own agent would otherwise be asked, if the plan names no reviewer.
				p.Review.Silent = maxSilentReviews
			}
		}
		return checkSealed(p, p.Commit)
	})
}

func (o *Claim) applyToReview(tx *gitstate.Tx, p *Progress) error {
	if !p.AwaitsReview() || p.Claim != nil || p.Commit != o.Review || len(p.Reviews) != o.Tried {
		return gitstate.Refuse("%s was taken by someone else", o.Task)
	}
	if err := cmp.Or(o.checkPlan(tx), o.reserve(tx)); err != nil {
		return err
	}
	p.Claim, p.Review.Reported = o.held(tx.Time), nil
	p.Reviews = append(p.Reviews, o.attempt(tx.Time))
	return nil
}

// Judge is a verdict on sealed work. A person's counts at once, and a reviewing agent's at [EndReview].
type Judge struct {
	Holder
	Commit  gitstate.Hash `json:"commit"`
	Verdict Verdict       `json:"verdict"`
	// Limit is the task's max_attempts.
	Limit int `json:"limit"`
}

// Kind implements [gitstate.Op].
func (*Judge) Kind() string { return "judge" }

// Summary implements [gitstate.Op].
func (o *Judge) Summary() string { return "Review " + o.String() + ": " + o.Verdict.String() }

// Apply implements [gitstate.Op].
func (o *Judge) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		switch {
		case o.Attempt != "" && o.Attempt != p.LastReview().ID:
			return gitstate.Refuse("the agent of %s cannot review its own work", o.Task)
		case !p.AwaitsReview() || p.Commit != o.Commit:
			return gitstate.Refuse("%s has no work that waits for a review", o.Task)
		case o.Attempt != "":
			p.Review.Reported = o.Verdict.after(p.Review.Reported)
		default:
			p.release(tx.Time, Superseded, "a person has reviewed it")
			p.settleReview(tx.Time, o.Verdict, o.Limit)
		}
		return checkLength("review", o.Verdict.Text)
	})
}

func (p *Progress) settleReview(now time.Time, verdict Verdict, limit int) {
	if verdict.Approved {
		p.Review, p.Reason = &Review{Verdict: &verdict}, ""
		if p.Evidence != nil && p.Evidence.OldTests == Fail {
			p.Evidence.AgreedBy = verdict.By
		}
		return
	}
	feedback := &Feedback{Kind: "review", Summary: verdict.By + " rejected the work", Detail: verdict.Text}
	rejection := End{Outcome: Failed, Reason: words.Line(verdict.String(), 500), Limit: limit, Feedback: feedback}
	if p.ID == plan.ReviewID && len(verdict.Faults) == 0 { // Nothing would have changed by the next review.
		rejection.Outcome = Refused
	}
	rejection.applyTo(p, now)
}

// EndReview ends a reviewing agent's claim. Its verdict counts only if Outcome is [Reviewed].
type EndReview struct {
	Holder
	Outcome Outcome   `json:"outcome"`
	Reason  string    `json:"reason,omitempty"`
	Limit   int       `json:"limit"`
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// Kind implements [gitstate.Op].
func (*EndReview) Kind() string { return "end-review" }

// Summary implements [gitstate.Op].
func (o *EndReview) Summary() string {
	return fmt.Sprintf("End the review of %s (%s)", o.Key, o.Outcome)
}

// Apply implements [gitstate.Op].
func (o *EndReview) Apply(tx *gitstate.Tx) error {
	var sentBack *Verdict
	err := o.edit(tx, func(p *Progress) error {
		if !p.AwaitsReview() {
			return gitstate.Refuse("%s: %w", o.Task, ErrSuperseded)
		}
		verdict := p.Review.Reported
		if o.Outcome == Reviewed && verdict != nil {
			p.release(tx.Time, Reviewed, verdict.String())
			if p.settleReview(tx.Time, *verdict, o.Limit); p.Status != plan.Blocked {
				sentBack = verdict
			}
			return nil
		}
		p.release(tx.Time, o.Outcome, o.Reason)
		p.Review.Reported, p.NotBefore, p.Reason = nil, o.RetryAt, "its review gave no verdict: "+o.Reason
		if o.Outcome == Failed || o.Outcome == Refused {
			p.Review.Silent++
		}
		return nil
	})
	if err != nil || sentBack == nil {
		return err
	}
	return sentBack.reopenFaulty(tx, o.Plan)
}
