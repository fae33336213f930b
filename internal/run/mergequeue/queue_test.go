package mergequeue

import (
	"strings"
	"testing"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func candidate(id string, change func(*Candidate)) *Candidate {
	c := &Candidate{Task: &plan.Task{ID: id, Verify: []string{"check"}}, Branch: id, Target: land.Target{Branch: "target"}}
	if change != nil {
		change(c)
	}
	return c
}

func resolved(c *Candidate) {
	c.Progress = &ledger.Progress{OwnWork: ledger.OwnWork{Conflicted: []string{"CHANGES"}}}
}
func canWait(c *Candidate) { c.CanWait = true }

func ids(batches []Batch) string {
	var text []string
	for _, batch := range batches {
		for _, c := range batch {
			text = append(text, c.Task.ID)
		}
	}
	return strings.Join(text, " ")
}

func TestWhatLandsTogetherAndInWhichOrder(t *testing.T) {
	var q Queue
	q.Add(candidate("plain", nil), start)
	q.Add(candidate("other-verify", func(c *Candidate) { c.Task.Verify = []string{"more"} }), start)
	q.Add(candidate("reviewed", func(c *Candidate) { c.Task.Review = &plan.Review{} }), start)
	q.Add(candidate("resolved", resolved), start)
	for _, want := range []string{"resolved plain", "other-verify", "reviewed"} {
		batches, _ := q.Next(start, AtWork{})
		if got := ids(batches); got != want {
			t.Fatalf("the next batch is %q, want %q", got, want)
		}
		if more, _ := q.Next(start, AtWork{}); len(more) > 0 {
			t.Fatalf("%q sets out for a target that is taken", ids(more))
		}
		q.Done(batches[0], nil)
	}
}

func TestHowLongWorkWaitsForMore(t *testing.T) {
	alike, unlike := []*plan.Task{{Verify: []string{"check"}}}, []*plan.Task{{}}
	for name, test := range map[string]struct {
		change func(*Candidate)
		atWork AtWork
		want   time.Duration
	}{
		"no agent is at work":          {canWait, AtWork{}, 0},
		"an agent's work could join":   {nil, AtWork{Own: alike}, gatherLull},
		"its work could not":           {nil, AtWork{Own: unlike}, 0},
		"a conflict has been resolved": {resolved, AtWork{Own: alike}, 0},
		"a task waits for it":          {nil, AtWork{Others: true}, 0},
		"another runner could land it": {canWait, AtWork{Others: true}, guestWait},
		"it is canWait, more to come":  {canWait, AtWork{Own: alike, Others: true}, gatherLimit},
	} {
		var q Queue
		q.Add(candidate("a", test.change), start)
		batches, wake := q.Next(start, test.atWork)
		if test.want == 0 && len(batches) == 0 || test.want > 0 && (len(batches) > 0 || wake.Sub(start) != test.want) {
			t.Errorf("when %s, %q lands and the rest wakes at %v; want a wait of %v", name, ids(batches), wake, test.want)
		}
	}
}
