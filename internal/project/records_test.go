package project_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

func TestCopiesOfRecordsAreNeverOutOfDate(t *testing.T) {
	const tasks = 100
	var plan strings.Builder
	for i := range tasks {
		fmt.Fprintf(&plan, "- {id: t%d, ai_notes: [First]}\n", i)
	}
	c, random := testclone.New(t, "tasks:\n"+plan.String()), rand.New(rand.NewPCG(1, 1))
	check := func(board *ledger.Board) {
		t.Helper()
		for i := range tasks {
			got, err := board.Progress(i)
			want, wantErr := board.ProgressOf(board.Key(i))
			if !reflect.DeepEqual(got, want) || err != nil || wantErr != nil {
				t.Fatalf("the record is %+v (%v), want %+v (%v)", got, err, want, wantErr)
			}
		}
	}
	for round, damage := range []string{"true", "test -s $copies", "true", "echo damage >$copies", "true"} {
		earlier := c.Adopted()
		check(earlier)
		var notes []gitstate.Op
		for range 3 + round%2*tasks {
			notes = append(notes, &ledger.AddNote{Holder: ledger.Holder{Key: earlier.Key(random.IntN(tasks))}, Text: fmt.Sprint("Note ", random.Int())})
		}
		c.Record(notes...)
		c.Sh("copies=.git/bloom/cache/records-default; " + damage)
		later, err := testclone.Open(t, project.Options{Dir: c.Root}).Board(t.Context())
		scratch.Must(t, err)
		for _, board := range []*ledger.Board{later, c.Adopted(), earlier} {
			check(board)
		}
	}
}
