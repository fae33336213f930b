package view

import (
	"fmt"
	"slices"

	"github.com/bloom/action/internal/state/ledger"
)

// Pull is a task's open pull request, and its place in its stack.
type Pull struct {
	Task   string `json:"task"`
	Number int    `json:"number"`
	URL    string `json:"url"`
	// On has the unmerged tasks that it is stacked on, and Depth counts the longest chain of them.
	On    []string `json:"on,omitempty"`
	Depth int      `json:"depth"`
	// ReviewNext says that it can be merged now, and that no other such pull request has a longer chain of tasks behind it.
	// A pull request that auto_merge will merge comes after all that a person has to merge.
	ReviewNext bool `json:"review_next,omitempty"`
	// byHand says that it can be merged now, and that only a person will do that.
	byHand bool
}

// pullsOf returns a plan's open pull requests, each after those that it is stacked on.
func pullsOf(board *ledger.Board) (pulls []Pull, _ error) {
	depths, next := map[int]int{}, -1
	var add func(i int) error
	add = func(i int) error {
		if _, seen := depths[i]; seen || !board.Open(i) || !board.Task(i).OpenPR {
			return nil
		}
		p, err := board.Progress(i)
		if depths[i] = 0; err != nil {
			return err
		}
		pull := Pull{Task: p.ID, Number: p.PullNumber()}
		for _, lower := range board.Lowers(i) {
			at, _ := board.Find(lower.Task)
			if err := add(at); err != nil {
				return err
			}
			pull.On, depths[i] = append(pull.On, lower.Task), max(depths[i], depths[at]+1)
		}
		if pull.Number != 0 && !p.PullRequest.Closed && !p.PullRequest.Folded {
			pull.URL, pull.Depth = p.PullRequest.URL, depths[i]
			pulls = append(pulls, pull)
		}
		return nil
	}
	for i := range board.Len() {
		if err := add(i); err != nil {
			return nil, err
		}
	}
	if len(pulls) == 0 {
		return nil, nil
	}
	lengths, highest := board.PathLengths(), 0
	for n, pull := range pulls {
		i, _ := board.Find(pull.Task)
		p, _ := board.Progress(i) // The record has been read above without an error.
		if !p.Offered() || p.PullRequest.On != "" {
			continue
		}
		rank := lengths[i]
		if pulls[n].byHand = !board.Task(i).AutoMerge || p.PullRequest.Manual || p.PullRequest.Base != ""; pulls[n].byHand {
			rank += board.Len()
		}
		if rank > highest {
			next, highest = n, rank
		}
	}
	if next >= 0 {
		pulls[next].ReviewNext = true
	}
	return pulls, nil
}

// reviewNeed returns the pull request that a person is to review next, as one need however many others are ready.
func reviewNeed(shown *Plan) (needs []Need) {
	ready := slices.DeleteFunc(slices.Clone(shown.Pulls), func(pull Pull) bool { return !pull.byHand })
	for _, pull := range ready {
		if pull.ReviewNext {
			text := fmt.Sprintf("#%d waits for your review", pull.Number)
			if len(ready) > 1 {
				text += fmt.Sprintf(", as the first of %d pull requests that are ready", len(ready))
			}
			needs = append(needs, Need{Plan: shown.ID, Task: pull.Task, Text: text, Command: pull.URL, State: Landing})
		}
	}
	return needs
}
