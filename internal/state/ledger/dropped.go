package ledger

import (
	"iter"
	"slices"

	"github.com/bloom/action/internal/files/plan"
)

// DroppedWith returns the task that a person has dropped, if that is the i-th or one that it depends on.
func (b *Board) DroppedWith(i int) (root int, isDropped bool) {
	b.findDropped.Do(func() {
		if !slices.ContainsFunc(b.marks, func(mark byte) bool { return mark&dropped != 0 }) {
			return
		}
		b.droppedWith = map[int]int{}
		visited := make([]bool, b.Len())
		for i := range b.Len() {
			b.visitDropped(i, visited)
		}
	})
	root, isDropped = b.droppedWith[i]
	return root, isDropped
}

func (b *Board) visitDropped(i int, visited []bool) {
	if visited[i] || b.Status(i) == plan.Done {
		return
	}
	visited[i] = true
	if b.marks[i]&dropped != 0 {
		b.droppedWith[i] = i
	}
	for need := range b.Plan.Needs(i) {
		b.visitDropped(need, visited)
		if root, isDropped := b.droppedWith[need]; isDropped && !b.Task(i).ReviewsPlan {
			b.droppedWith[i] = root
			return
		}
	}
}

// Dropped reports whether a person has given up the i-th task, or one that it depends on.
func (b *Board) Dropped(i int) bool {
	_, isDropped := b.DroppedWith(i)
	return isDropped
}

// Open reports whether the i-th task is still to be done.
func (b *Board) Open(i int) bool { return b.Status(i) != plan.Done && !b.Dropped(i) }

// Tally counts the tasks that are done, and all those that are not dropped.
func (b *Board) Tally() (done, total int) {
	b.DroppedWith(0)
	return b.Counts()[plan.Done], b.Len() - len(b.droppedWith)
}

// Finished reports whether no task is open.
func (b *Board) Finished() bool {
	done, total := b.Tally()
	return done == total
}

// Needs yields the tasks that the i-th waits for. The plan's review goes on without those that are dropped.
func (b *Board) Needs(i int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for need := range b.Plan.Needs(i) {
			if (!b.Dropped(need) || !b.Task(i).ReviewsPlan) && !yield(need) {
				return
			}
		}
	}
}
