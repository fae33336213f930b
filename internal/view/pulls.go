package view

import "github.com/bloom/action/internal/state/ledger"

// Pull is a task's open pull request, and its place in its stack.
type Pull struct {
	Task   string `json:"task"`
	Number int    `json:"number"`
	URL    string `json:"url"`
	// On has the unmerged tasks that it is stacked on, and Depth counts the longest chain of them.
	On    []string `json:"on,omitempty"`
	Depth int      `json:"depth"`
	// ReviewNext says that it can be merged now, and that no other such pull request has a longer chain of tasks behind it.
	ReviewNext bool `json:"review_next,omitempty"`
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
	lengths, longest := board.PathLengths(), 0
	for n, pull := range pulls {
		i, _ := board.Find(pull.Task)
		if p, _ := board.Progress(i); p.Offered() && p.PullRequest.On == "" && lengths[i] > longest { // It has been read above.
			next, longest = n, lengths[i]
		}
	}
	if next >= 0 {
		pulls[next].ReviewNext = true
	}
	return pulls, nil
}
