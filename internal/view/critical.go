package view

import (
	"cmp"
	"slices"
)

// A chain is the heaviest run of dependencies that ends at some task.
type chain struct {
	unfinished, length int
	seconds            float64
	previous           int
}

func (c chain) heavierThan(other chain) bool {
	return cmp.Or(cmp.Compare(c.unfinished, other.unfinished), cmp.Compare(c.seconds, other.seconds), cmp.Compare(c.length, other.length)) > 0
}

// criticalPath returns the ids along the heaviest chain, or none if that is a single task.
func criticalPath(tasks []Task) []string {
	index := make(map[string]int, len(tasks))
	for i, t := range tasks {
		index[t.ID] = i
	}
	chains := make([]chain, len(tasks))
	var endingAt func(i int) chain
	endingAt = func(i int) chain {
		if chains[i].length > 0 {
			return chains[i]
		}
		best := chain{previous: -1}
		for _, need := range tasks[i].Needs {
			if c := endingAt(index[need]); c.heavierThan(best) {
				best, best.previous = c, index[need]
			}
		}
		if tasks[i].State != Done && tasks[i].State != Dropped {
			best.unfinished++
		}
		best.length++
		best.seconds += tasks[i].Usage.Seconds
		chains[i] = best
		return best
	}
	last, heaviest := -1, chain{}
	for i := range tasks {
		if c := endingAt(i); c.length > 1 && c.heavierThan(heaviest) {
			last, heaviest = i, c
		}
	}
	path := []string{}
	for i := last; i >= 0; i = chains[i].previous {
		path = append(path, tasks[i].ID)
	}
	slices.Reverse(path)
	return path
}
