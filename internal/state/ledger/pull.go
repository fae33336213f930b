package ledger

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/words"
)

// PullRequest is the pull request that Bloom opened for a task.
type PullRequest struct {
	// Number is 0 while its branch is pushed and it has yet to be opened.
	Number int    `json:"number"`
	URL    string `json:"url"`
	// Head is the sealed commit that was last offered for review.
	Head gitstate.Hash `json:"head,omitempty"`
	// Draft is unfinished work that was pushed for a question to have a place.
	Draft gitstate.Hash `json:"draft,omitempty"`
	// Proposed says that it has been marked ready once, so that a draft is now a person's doing.
	Proposed bool `json:"proposed,omitempty"`
	// Pushed is the newest commit of the task's that its branch is known to have had.
	Pushed gitstate.Hash `json:"pushed,omitempty"`
	// Failed are the checks that the agent has been given, each as its commit and name, and Reviews the requests for changes.
	Failed  []string `json:"failed,omitempty"`
	Reviews []int64  `json:"reviews,omitempty"`
	// Closed says that it was closed without merging, and the task blocked for that.
	Closed bool `json:"closed,omitempty"`
	// Undone says that it was merged, and the merge taken off its target before Bloom saw it. It then counts as closed.
	Undone bool `json:"undone,omitempty"`
	// BeforeClosing is how the task stood when it was closed, in case it is opened again.
	BeforeClosing *Standing `json:"before_closing,omitempty"`
	// Base is the branch that a person has sent it to in place of the task's target.
	Base string `json:"base,omitempty"`
	// Verified names the files and the commands of the last verify that passed before a merge.
	Verified string `json:"verified,omitempty"`
	// Queued is the head that Bloom has added to the forge's merge queue.
	Queued gitstate.Hash `json:"queued,omitempty"`
	// Described is the fingerprint of the description that Bloom wrote last, by which it tells what people have added.
	Described string `json:"described,omitempty"`
	// Noted is how many notes the task had when its agent was last given a review. The later ones answer that.
	Noted int `json:"noted,omitempty"`

	// On is its base while it is stacked, and Below has the work that it was last offered on.
	On    string  `json:"on,omitempty"`
	Below []Lower `json:"below,omitempty"`
	// Folded says that a person has merged it into a branch of its stack, so that its work is not on its target yet.
	Folded bool `json:"folded,omitempty"`
	// Manual keeps auto_merge from merging it, since it replaces one that a person may have closed.
	Manual bool `json:"manual,omitempty"`
}

// Standing is what blocking a task for its closed pull request takes away.
type Standing struct {
	Status plan.Status   `json:"status"`
	Reason string        `json:"reason,omitempty"`
	Commit gitstate.Hash `json:"commit,omitempty"`
	Head   gitstate.Hash `json:"head,omitempty"`
}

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
func (r *PullRequest) Awaited() string {
	var below []string
	for _, lower := range r.Below {
		below = append(below, lower.Task)
	}
	switch {
	case r.Folded:
		return r.URL + " was merged into the stack, so it is done once that reaches its target"
	case r.Empty():
		return "it changes nothing, and is done after " + words.Some(below)
	case len(below) > 0:
		return r.URL + " is a draft, stacked on " + words.Some(below)
	}
	return "waits for the review of " + r.URL
}

// Empty reports whether the task is stacked and has no change, so that there is nothing to open a pull request for.
func (r *PullRequest) Empty() bool { return len(r.Below) > 0 && r.Number == 0 && r.Pushed == "" }

func (r *PullRequest) closedReason() string {
	return r.URL + " was closed without merging; reopen it, or comment `/bloom retry` for a new one"
}

// resume puts a task that is blocked only for its closed pull request back where it was.
func (p *Progress) resume() {
	before := p.PullRequest.BeforeClosing
	p.PullRequest.BeforeClosing = nil
	if !p.PullRequest.Closed || p.Status != plan.Blocked || !strings.HasPrefix(p.Reason, p.PullRequest.URL+" was closed") {
		return
	}
	p.Status, p.Reason = p.Waiting(), ""
	if before != nil && (before.Status == plan.PendingMerge || before.Status == plan.Blocked) {
		p.Status, p.Reason, p.Commit, p.PullRequest.Head = before.Status, before.Reason, before.Commit, before.Head
	}
}

// OpenPull records that a task has an open pull request.
type OpenPull struct {
	Key
	Number int           `json:"number"`
	URL    string        `json:"url"`
	Draft  gitstate.Hash `json:"draft,omitempty"`
	// On and Described are as in [PullRequest], if they are set.
	On        string `json:"on,omitempty"`
	Described string `json:"described,omitempty"`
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
		if p.PullRequest.Number == o.Number {
			p.resume()
		}
		p.PullRequest.Undone = false
		p.PullRequest.Number, p.PullRequest.URL, p.PullRequest.Closed = o.Number, o.URL, false
		p.PullRequest.Pushed = cmp.Or(o.Draft, p.PullRequest.Pushed)
		p.PullRequest.Draft = cmp.Or(o.Draft, p.PullRequest.Draft)
		p.PullRequest.On, p.PullRequest.Described = cmp.Or(o.On, p.PullRequest.On), cmp.Or(o.Described, p.PullRequest.Described)
		if p.Offered() {
			p.Reason, p.PullRequest.Proposed = p.PullRequest.Awaited(), p.PullRequest.On == ""
		}
		return nil
	})
}

// NotePull sets those fields of a task's [PullRequest] that it names.
type NotePull struct {
	Key
	Head     *gitstate.Hash `json:"head,omitempty"`
	Base     *string        `json:"base,omitempty"`
	Verified *string        `json:"verified,omitempty"`
	Queued   *gitstate.Hash `json:"queued,omitempty"`
	Folded   bool           `json:"folded,omitempty"`
	// Closed says that it has been closed because its task was dropped. Unlike [EndPull], that leaves the task as it is.
	Closed bool `json:"closed,omitempty"`
	// Replace is the number of a pull request that has ended without delivering the work. The work is then offered in a new one.
	Replace int  `json:"replace,omitempty"`
	Manual  bool `json:"manual,omitempty"`
}

// Kind implements [gitstate.Op].
func (*NotePull) Kind() string { return "note-pull" }

// Summary implements [gitstate.Op].
func (o *NotePull) Summary() string { return "Note how the pull request of " + o.String() + " stands" }

// Apply implements [gitstate.Op].
func (o *NotePull) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		pull := p.PullRequest
		if pull == nil || p.Status == plan.Done || o.Replace != 0 && o.Replace != pull.Number {
			return gitstate.Refuse("%s has moved on", o.Task)
		}
		if o.Replace != 0 {
			p.PullRequest = &PullRequest{Pushed: pull.Pushed, Manual: pull.Manual || o.Manual}
			return nil
		}
		if o.Closed {
			pull.Head, pull.Queued, pull.Closed = "", "", true
		}
		if pull.Folded = pull.Folded || o.Folded; o.Folded {
			p.Reason = pull.Awaited()
		}
		pull.Head, pull.Base = *cmp.Or(o.Head, &pull.Head), *cmp.Or(o.Base, &pull.Base)
		pull.Verified, pull.Queued = *cmp.Or(o.Verified, &pull.Verified), *cmp.Or(o.Queued, &pull.Queued)
		return nil
	})
}

// Recall takes work back from review. With an [End] that says why, the work goes to its agent. Alone, it stays sealed and is offered again.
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
		p.PullRequest.Failed, p.PullRequest.Queued = union(p.PullRequest.Failed, o.Failed), ""
		if len(o.Reviews) > 0 {
			p.PullRequest.Noted = len(p.Notes)
		}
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
	// Undone is the reason to block the task for, if it was merged and the merge has been taken out again.
	Undone string `json:"undone,omitempty"`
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
		case p.PullRequest.Closed && o.Undone == "":
			return gitstate.Refuse("%s has been blocked for that already", o.Task)
		default:
			pull := p.PullRequest
			pull.BeforeClosing = &Standing{p.Status, p.Reason, p.Commit, pull.Head}
			pull.Head, pull.Queued, pull.Closed, pull.Undone = "", "", true, o.Undone != ""
			p.moveTo(tx.Time, plan.Blocked, cmp.Or(o.Undone, pull.closedReason()))
		}
		return nil
	})
}
