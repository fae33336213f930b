package ledger

import (
	"cmp"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// A task with `stack` builds on the recorded commits of its dependencies' open pull requests. So the
// state alone says which tasks of a stack can move, and which have to be put on newer work.

// Lower is the offered work of a task that another is stacked on.
type Lower struct {
	Task   string        `json:"task"`
	Commit gitstate.Hash `json:"commit"`
}

// Stacks reports whether the i-th task may be based on unmerged work. Once its pull request has been marked ready, it no longer is.
func (b *Board) Stacks(i int) bool {
	if t := b.Task(i); !t.Stack || !t.OpenPR {
		return false
	}
	p, err := b.Progress(i)
	return err == nil && (p.PullRequest == nil || p.PullRequest.Closed || !p.PullRequest.Proposed)
}

// Lowers returns the unmerged work that the i-th task is to be stacked on now.
func (b *Board) Lowers(i int) (lowers []Lower) {
	if !b.Stacks(i) {
		return nil
	}
	for need := range b.Needs(i) {
		if b.Status(need) == plan.Done || !b.Task(i).StacksOn(b.Task(need)) {
			continue
		}
		// A record that cannot be read supports nothing, so the task waits, and whoever explains that record reports the error.
		if p, err := b.Progress(need); err == nil && p.PullRequest != nil {
			if commit := cmp.Or(p.PullRequest.Head, p.PullRequest.Pushed); commit != "" {
				lowers = append(lowers, Lower{p.ID, commit})
			}
		}
	}
	return lowers
}

// Beneath returns all the unmerged tasks that the i-th is stacked on, directly or not, each after those that it is stacked on.
func (b *Board) Beneath(i int) (tasks []int) {
	seen := map[int]bool{}
	var visit func(int)
	visit = func(upper int) {
		for _, lower := range b.Lowers(upper) {
			if at, _ := b.Find(lower.Task); !seen[at] {
				seen[at] = true
				visit(at)
				tasks = append(tasks, at)
			}
		}
	}
	visit(i)
	return tasks
}

// Uppers returns the unfinished tasks that are stacked directly on the i-th, or will be.
func (b *Board) Uppers(i int) (tasks []int) {
	for upper := range b.Len() {
		if b.Open(upper) && b.Task(upper).StacksOn(b.Task(i)) && slices.Contains(slices.Collect(b.Needs(upper)), i) {
			tasks = append(tasks, upper)
		}
	}
	return tasks
}

// NeedsRestack reports whether the work beneath the i-th task's pull request has changed, or been merged, since that was offered.
func (b *Board) NeedsRestack(i int, p *Progress) bool {
	return p.Offered() && !slices.Equal(p.PullRequest.Below, b.Lowers(i))
}

// supports reports whether other work can be stacked on the i-th task now: its pull request is open, and is itself up to date.
func (b *Board) supports(i int) bool {
	if b.Status(i) != plan.PendingMerge {
		return false
	}
	if known, ok := b.supporting.Load(i); ok {
		return known.(bool)
	}
	p, err := b.Progress(i)
	supports := err == nil && p.Offered() && (p.PullNumber() != 0 || p.PullRequest.Empty()) && p.PullRequest.Base == "" &&
		b.StackHold(i, p) == "" && !b.NeedsRestack(i, p)
	b.supporting.Store(i, supports)
	return supports
}

// StackHold says why the stack keeps the i-th task's sealed work from being offered, or returns "".
func (b *Board) StackHold(i int, p *Progress) string {
	pull := cmp.Or(p.PullRequest, &PullRequest{})
	if pull.Folded {
		return pull.Awaited()
	}
	if !b.Stacks(i) && len(pull.Below) == 0 {
		return ""
	}
	for need := range b.Unmet(i) {
		if b.Status(need) == plan.Blocked {
			return "it is held by " + b.TaskID(need) + " below it, which is blocked"
		}
		return "it waits for " + b.TaskID(need) + " below it"
	}
	return ""
}

// CheckNotFolded refuses to send work back that a person has merged into a lower pull request, since it is now a part of that one's.
func (p *Progress) CheckNotFolded() error {
	if p.Status == plan.Done || p.PullRequest == nil || !p.PullRequest.Folded {
		return nil
	}
	return gitstate.Refuse("the work of %s was merged into %s, so ask for changes in that branch's pull request", p.ID, p.PullRequest.On)
}
