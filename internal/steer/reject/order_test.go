package reject

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/testkit/scratch"
)

func TestExactlyTheDependentsAreReopenedEachAfterWhatItNeeds(t *testing.T) {
	const size = 8
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		// A task needs only tasks with lower numbers, but the file has them in any order.
		root, lines := random.IntN(size), make([]string, size)
		affected := []string{fmt.Sprint("t", root)}
		for n, position := range random.Perm(size) {
			var needs []string
			for earlier := range n {
				if random.IntN(3) == 0 {
					needs = append(needs, fmt.Sprint("t", earlier))
				}
			}
			if slices.ContainsFunc(needs, func(id string) bool { return slices.Contains(affected, id) }) {
				affected = append(affected, fmt.Sprint("t", n))
			}
			lines[position] = fmt.Sprintf("{id: t%d, depends_on: [%s]}", n, strings.Join(needs, ", "))
		}
		compiled, err := plan.Parse("tasks.yaml", []byte("tasks: ["+strings.Join(lines, ", ")+"]")).Compile()
		scratch.Must(t, err)
		board := ledger.DraftBoard(compiled, "p", "tasks.yaml")
		rejected, _ := board.Find(affected[0])

		var got []string
		order := withDependents(board, rejected)
		for at, i := range order {
			got = append(got, board.TaskID(i))
			for need := range board.Needs(i) {
				if slices.Index(order, need) > at {
					t.Fatalf("seed %d: %s comes before %s, which it needs", seed, board.TaskID(i), board.TaskID(need))
				}
			}
		}
		if slices.Sort(got); !slices.Equal(got, affected) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, affected)
		}
	}
}
