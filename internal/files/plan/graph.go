package plan

import (
	"slices"
	"strings"
)

// link works out what each task waits for: its dependencies, its parent's, its
// subtasks, and the validators of all those.
func (d *Document) link() {
	d.needs = make([][]int, len(d.Tasks))
	for i, t := range d.Tasks {
		for _, id := range t.DependsOn {
			if need, found := d.lookUp(i, "depends_on", id); found {
				d.needs[i] = append(d.needs[i], need)
			}
		}
		if parent := d.parents[i]; parent >= 0 {
			d.inherit(i, parent)
		}
	}
	d.awaitSubtasks()
	rank, acyclic := d.rank()
	if d.awaitValidators(rank) && acyclic {
		d.rank()
	}
	for i := range d.needs {
		slices.Sort(d.needs[i])
		d.needs[i] = slices.Compact(d.needs[i])
	}
}

func (d *Document) inherit(i, parent int) {
	for _, need := range d.needs[parent] {
		if !d.within(need, parent) && !slices.Contains(d.needs[i], need) {
			d.needs[i] = append(d.needs[i], need)
			d.Tasks[i].DependsOn = append(d.Tasks[i].DependsOn, d.Tasks[need].ID)
		}
	}
}

// within reports whether task i is ancestor or one of its subtasks, at any depth.
func (d *Document) within(i, ancestor int) bool {
	for i > ancestor {
		i = d.parents[i]
	}
	return i == ancestor
}

// awaitSubtasks makes a parent wait for its subtasks, except those that wait for it.
func (d *Document) awaitSubtasks() {
	followsParent := map[[2]int]bool{}
	var follows func(i, parent int) bool
	follows = func(i, parent int) bool {
		key := [2]int{i, parent}
		if _, known := followsParent[key]; !known {
			followsParent[key] = false
			followsParent[key] = slices.ContainsFunc(d.needs[i], func(need int) bool {
				return need == parent || d.within(need, parent) && follows(need, parent)
			})
		}
		return followsParent[key]
	}
	for i, parent := range slices.Backward(d.parents) {
		if parent >= 0 && !follows(i, parent) {
			d.needs[parent] = append(d.needs[parent], i)
		}
	}
}

// awaitValidators makes a validated task's dependents wait for its validator too,
// except those that the validator needs. It reports whether any edge was added.
func (d *Document) awaitValidators(rank []int) bool {
	validators, earliest := map[int]int{}, map[int]int{}
	for i, t := range d.Tasks {
		if t.ValidationTaskID == "" {
			continue
		}
		if validator, found := d.lookUp(i, "validation_task_id", t.ValidationTaskID); found {
			validators[i] = validator
			if known, ok := earliest[validator]; !ok || rank[i] < known {
				earliest[validator] = rank[i]
			}
		}
	}
	exempt := map[[2]int]bool{}
	for validator, floor := range earliest {
		// Nothing that ranks before a validated task can depend on it, which bounds the walk.
		for queue := []int{validator}; len(queue) > 0; queue = queue[1:] {
			if key := [2]int{validator, queue[0]}; !exempt[key] && rank[queue[0]] >= floor {
				exempt[key] = true
				queue = append(queue, d.needs[queue[0]]...)
			}
		}
	}
	added := false
	for i, needs := range d.needs {
		for _, need := range needs {
			if validator, validated := validators[need]; validated && !exempt[[2]int{validator, i}] {
				d.needs[i], added = append(d.needs[i], validator), true
			}
		}
	}
	return added
}

// rank numbers the tasks so that each comes after what it needs, and reports cycles.
func (d *Document) rank() (rank []int, acyclic bool) {
	const unseen, onPath, maxCycles = 0, -1, 20
	rank = make([]int, len(d.Tasks))
	explored := make([]int, len(d.Tasks))
	next, cycles := 1, 0
	for start := range d.Tasks {
		if rank[start] != unseen {
			continue
		}
		rank[start] = onPath
		for path := []int{start}; len(path) > 0; {
			i := path[len(path)-1]
			if explored[i] == len(d.needs[i]) {
				rank[i], next, path = next, next+1, path[:len(path)-1]
				continue
			}
			need := d.needs[i][explored[i]]
			explored[i]++
			if rank[need] == unseen {
				rank[need], path = onPath, append(path, need)
			} else if rank[need] == onPath && cycles < maxCycles {
				cycles++
				d.reportCycle(path[slices.Index(path, need):])
			}
		}
	}
	return rank, cycles == 0
}

func (d *Document) reportCycle(cycle []int) {
	const shown = 20
	var ids []string
	implied := ""
	for n, i := range cycle {
		if !slices.Contains(d.Tasks[i].DependsOn, d.Tasks[cycle[(n+1)%len(cycle)]].ID) {
			implied = " (a parent waits for its subtasks, and a dependent for a validator)"
		}
		if n < shown {
			ids = append(ids, d.Tasks[i].ID)
		} else if n == shown {
			ids = append(ids, "...")
		}
	}
	d.file.Errorf(d.lineOf(cycle[0], "depends_on"), "dependency cycle: %s -> %s%s; remove one of these dependencies",
		strings.Join(ids, " -> "), ids[0], implied)
}

// AllNeeds returns the tasks that the i-th depends on, directly or not, nearest first.
func (p *Plan) AllNeeds(i int) []int {
	found, seen := []int{i}, map[int]bool{i: true}
	for at := 0; at < len(found); at++ {
		for need := range p.Needs(found[at]) {
			if !seen[need] {
				found, seen[need] = append(found, need), true
			}
		}
	}
	return found[1:]
}

// PathLengths returns, for each task, how many tasks are on the longest path of dependents that begins with it.
// A path ends before a task that is done.
func (p *Plan) PathLengths(done func(int) bool) []int {
	lengths, dependents := make([]int, p.Len()), make([]int, p.Len())
	for i := range p.Len() {
		for need := range p.Needs(i) {
			dependents[need]++
		}
	}
	var known []int
	for i, n := range dependents {
		if n == 0 {
			known = append(known, i)
		}
	}
	for ; len(known) > 0; known = known[1:] {
		i := known[0]
		if lengths[i]++; done(i) {
			lengths[i] = 0
		}
		for need := range p.Needs(i) {
			lengths[need] = max(lengths[need], lengths[i])
			dependents[need]--
			if dependents[need] == 0 {
				known = append(known, need)
			}
		}
	}
	return lengths
}
