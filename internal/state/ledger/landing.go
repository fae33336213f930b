package ledger

import (
	"cmp"
	"errors"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// ClaimLanding takes sealed work that no runner holds, in order to land it.
type ClaimLanding struct {
	Key
	Attempt string          `json:"attempt"`
	Runner  gitstate.Runner `json:"runner"`
	Commit  gitstate.Hash   `json:"commit,omitempty"`
}

// Kind implements [gitstate.Op].
func (*ClaimLanding) Kind() string { return "claim-landing" }

// Summary implements [gitstate.Op].
func (o *ClaimLanding) Summary() string { return "Claim " + o.String() + " to land it" }

// Apply implements [gitstate.Op].
func (o *ClaimLanding) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		if p.Status != plan.PendingMerge || p.Claim != nil || p.Commit != o.Commit {
			return gitstate.Refuse("%s was taken by someone else", o.Task)
		}
		p.Claim = &Held{Attempt: o.Attempt, Runner: o.Runner, At: tx.Time}
		return nil
	})
}

// BeginLanding announces that the holder is about to move a target, and under which lock.
type BeginLanding struct {
	Holder
	Landing
	Commit gitstate.Hash `json:"commit"`
}

// Kind implements [gitstate.Op].
func (*BeginLanding) Kind() string { return "landing" }

// Summary implements [gitstate.Op].
func (o *BeginLanding) Summary() string { return "Start landing " + o.String() + " on " + o.Target }

// Apply implements [gitstate.Op].
func (o *BeginLanding) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		p.Landing = &o.Landing
		return checkSealed(p, o.Commit)
	})
}

func checkSealed(p *Progress, commit gitstate.Hash) error {
	if p.Status != plan.PendingMerge || p.Commit != commit {
		return gitstate.Refuse("%s is not sealed at %s", p.ID, commit.Short())
	}
	return nil
}

// Finish records that the sealed work has landed.
type Finish struct {
	Holder
	Commit gitstate.Hash `json:"commit"`
	Landed Landed        `json:"landed"`
	// Head is what a pull request was merged at, which people may have changed since Commit.
	Head gitstate.Hash `json:"head,omitempty"`
	// Evidence is nil if the task's record has it already.
	Evidence *Evidence `json:"evidence,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Finish) Kind() string { return "finish" }

// Summary implements [gitstate.Op].
func (o *Finish) Summary() string {
	if o.Landed.NoChanges {
		return "Finish " + o.String() + " with no changes"
	}
	return "Land " + o.String() + " on " + o.Landed.Target + " at " + o.Landed.Commit.Short()
}

// Apply implements [gitstate.Op].
func (o *Finish) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		err := checkSealed(p, o.Commit)
		p.finish(tx.Time, &o.Landed)
		p.mergedAt(o.Head)
		p.Evidence = cmp.Or(o.Evidence, p.Evidence)
		return err
	})
}

// Park lets go of sealed work that cannot land yet.
type Park struct {
	Holder
	Reason      string       `json:"reason"`
	PullRequest *PullRequest `json:"pull_request,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Park) Kind() string { return "park" }

// Summary implements [gitstate.Op].
func (o *Park) Summary() string { return "Hold " + o.String() + ": " + o.Reason }

// Apply implements [gitstate.Op].
func (o *Park) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		p.release(tx.Time, Stopped, "")
		if p.Reason = o.Reason; o.PullRequest != nil {
			p.PullRequest = o.PullRequest
		}
		return checkSealed(p, p.Commit)
	})
}

// MarkPushed records that the branch on which a task landed in one clone has been pushed.
type MarkPushed struct {
	Key
	// Shared says that the plan is shared by now.
	Shared bool `json:"shared,omitempty"`
}

// Kind implements [gitstate.Op].
func (*MarkPushed) Kind() string { return "pushed" }

// Summary implements [gitstate.Op].
func (o *MarkPushed) Summary() string { return "Push the work of " + o.String() }

// Apply implements [gitstate.Op].
func (o *MarkPushed) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		if p.Landed != nil {
			p.Landed.Unpushed, p.Landed.Local = false, p.Landed.Local && !o.Shared
		}
		return nil
	})
}

// ErrPlanEdited is the refusal of [RequireVersion].
var ErrPlanEdited = errors.New("the plan has been edited meanwhile")

// RequireVersion changes nothing, and so is never stored. It refuses the change that it is a part of
// if the plan is no longer at a version, or if a rejection has come to hold one of the tasks.
type RequireVersion struct {
	OnPlan
	Version gitstate.Hash `json:"version"`
	Tasks   []string      `json:"tasks,omitempty"`
}

// Kind implements [gitstate.Op].
func (*RequireVersion) Kind() string { return "require-version" }

// Summary implements [gitstate.Op].
func (o *RequireVersion) Summary() string { return "Check that " + o.Plan + " has not been edited" }

// Apply implements [gitstate.Op].
func (o *RequireVersion) Apply(tx *gitstate.Tx) error {
	adoption, err := AdoptionOf(tx, o.Plan)
	round, roundErr := RoundOf(tx, o.Plan)
	if err = cmp.Or(err, roundErr); err == nil && (adoption == nil || adoption.Version() != o.Version || round.holding(o.Tasks) != nil) {
		return gitstate.Refuse("%s: %w", o.Plan, ErrPlanEdited)
	}
	return err
}
