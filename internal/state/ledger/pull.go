package ledger

import (
	"cmp"
	"fmt"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// Offered reports whether the task's sealed work is out for review.
func (p *Progress) Offered() bool {
	return p.Status == plan.PendingMerge && p.Commit != "" && p.PullRequest != nil && p.PullRequest.Head == p.Commit
}

// mergedAt makes what a pull request merged the task's work, whatever has been sealed since.
func (p *Progress) mergedAt(head gitstate.Hash) {
	if head == "" {
		return
	}
	if p.Commit != "" { // Should the task be reopened, this merge must not finish it again.
		p.Counted = union(p.Counted, []gitstate.Hash{p.Commit})
	}
	p.Commit = head
}

// PullNumber is the number of the task's pull request, or 0.
func (p *Progress) PullNumber() int {
	if p.PullRequest == nil {
		return 0
	}
	return p.PullRequest.Number
}

// Awaited is the reason given for a task whose work is offered in the pull request.
func (r *PullRequest) Awaited() string { return "waits for the review of " + r.URL }

// OpenPull records that a task has an open pull request.
type OpenPull struct {
	Key
	Number int           `json:"number"`
	URL    string        `json:"url"`
	Draft  gitstate.Hash `json:"draft,omitempty"`
}

// Kind implements [gitstate.Op].
func (*OpenPull) Kind() string { return "open-pull" }

// Summary implements [gitstate.Op].
func (o *OpenPull) Summary() string { return fmt.Sprintf("Open #%d for %s", o.Number, o.Key) }

// Apply implements [gitstate.Op].
func (o *OpenPull) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		if p.Status == plan.Done {
			return gitstate.Refuse("%s has been finished in the meantime", o.Task)
		}
		if p.PullRequest == nil {
			p.PullRequest = &PullRequest{}
		}
		p.PullRequest.Number, p.PullRequest.URL, p.PullRequest.Closed = o.Number, o.URL, false
		p.PullRequest.Pushed = cmp.Or(o.Draft, p.PullRequest.Pushed)
		if p.PullRequest.Draft = cmp.Or(o.Draft, p.PullRequest.Draft); p.Offered() {
			p.Reason, p.PullRequest.Proposed = p.PullRequest.Awaited(), true
		}
		return nil
	})
}

// Recall takes work back from review. It goes with the [End] that says why.
type Recall struct {
	Key
	// Tried is the number of attempts so far, since a later one may seal the same commit.
	Tried int `json:"tried"`
	// Reviews are the requests for changes that the agent is given, and Failed the checks.
	Reviews []int64  `json:"reviews,omitempty"`
	Failed  []string `json:"failed,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Recall) Kind() string { return "recall" }

// Summary implements [gitstate.Op].
func (o *Recall) Summary() string { return "Take " + o.String() + " back from review" }

// Apply implements [gitstate.Op].
func (o *Recall) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		if !p.Offered() || len(p.History) != o.Tried {
			return gitstate.Refuse("%s has moved on", o.Task)
		}
		p.PullRequest.Head, p.PullRequest.Reviews = "", union(p.PullRequest.Reviews, o.Reviews)
		p.PullRequest.Failed = union(p.PullRequest.Failed, o.Failed)
		return nil
	})
}

// EndPull records how a pull request ended: merged finishes its task, and closed
// blocks it. Either supersedes a running attempt, whose work is kept.
type EndPull struct {
	Key
	Number int `json:"number"`
	// Head is what was merged. It and Landed are unset if it was closed without merging.
	Head   gitstate.Hash `json:"head,omitempty"`
	Landed *Landed       `json:"landed,omitempty"`
	// Base is where the task's own change begins in Head, which people may have brought up to date.
	Base gitstate.Hash `json:"base,omitempty"`
}

// Kind implements [gitstate.Op].
func (*EndPull) Kind() string { return "end-pull" }

// Summary implements [gitstate.Op].
func (o *EndPull) Summary() string {
	if o.Landed == nil {
		return fmt.Sprintf("Block %s, since #%d was closed", o.Key, o.Number)
	}
	return "Finish " + o.String() + ", merged into " + o.Landed.Target + " at " + o.Landed.Commit.Short()
}

// Apply implements [gitstate.Op].
func (o *EndPull) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		switch {
		case p.Status == plan.Done || p.Landing != nil || p.PullRequest == nil || p.PullRequest.Number != o.Number:
			return gitstate.Refuse("%s has moved on", o.Task)
		case o.Landed != nil:
			p.finish(tx.Time, o.Landed)
			p.mergedAt(o.Head)
			if o.Base != "" {
				p.setBase(o.Base)
			}
		case p.PullRequest.Closed:
			return gitstate.Refuse("%s has been blocked for that already", o.Task)
		default:
			p.PullRequest.Head, p.PullRequest.Closed = "", true
			p.moveTo(tx.Time, plan.Blocked, p.PullRequest.URL+" was closed without merging")
		}
		return nil
	})
}
