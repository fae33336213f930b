package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

// finish has a task's work land.
func (a adopted) finish(task string) {
	a.Helper()
	a.do(&ledger.SetStatus{Key: ledger.Key{Plan: "p", Task: task}, Status: plan.Done})
}

// The scheduler does not know how long tasks take. Each takes one to three minutes here, on a clock of the test's own.
func TestRandomGraphsEndCloseToTheLowerBound(t *testing.T) {
	const graphs, size, slots = 20, 24, 3
	var sum float64
	for seed := range uint64(graphs) {
		random := rand.New(rand.NewPCG(seed, 0))
		text, minutes, earliestEnd, total := "tasks:\n", make([]int, size), make([]int, size), 0
		for i := range size {
			var needs []string
			for need := range i {
				if random.IntN(size) < 3 {
					needs, earliestEnd[i] = append(needs, fmt.Sprint("t", need)), max(earliestEnd[i], earliestEnd[need])
				}
			}
			minutes[i] = 1 + random.IntN(3)
			earliestEnd[i], total = earliestEnd[i]+minutes[i], total+minutes[i]
			text += fmt.Sprintf("  - {id: t%d, depends_on: [%s]}\n", i, strings.Join(needs, ", "))
		}
		a, ends, now := adopt(t, text), map[string]int{}, 0
		for ; a.snapshot(0).Board.Counts()[plan.Done] < size; now++ {
			s := a.snapshot(slots - len(ends))
			s.Busy = map[string]string{}
			for id := range ends {
				s.Busy[id] = id
			}
			for _, start := range a.decide(s).Start {
				ends[s.Board.TaskID(start.Task)] = now + minutes[start.Task]
			}
			for id, end := range ends {
				if end == now+1 {
					a.finish(id)
					delete(ends, id)
				}
			}
		}
		sum += float64(now) / max(float64(slices.Max(earliestEnd)), float64(total)/slots)
	}
	if mean := sum / graphs; mean > 1.15 {
		t.Errorf("the plans take %.2f times their lower bound on average", mean)
	}
}

func TestASlotWaitsBrieflyForTheLongestPath(t *testing.T) {
	a := adopt(t, "tasks: [{id: single}, {id: first}, {id: second, depends_on: first}, {id: third, depends_on: second}]")
	if start := a.decide(a.snapshot(1)).Start; len(start) != 1 || start[0].Task != 1 {
		t.Fatalf("it starts %v, and not the head of the chain", start)
	}
	a.claim("first", "me")
	a.do(&ledger.Seal{Holder: ledger.Holder{Key: ledger.Key{Plan: "p", Task: "first"}, Attempt: "first"}, Commit: "c"})
	s := a.snapshot(1)
	s.Busy = map[string]string{"first": "first"}
	agenda := a.decide(s)
	if len(agenda.Start) > 0 || agenda.Wake.IsZero() {
		t.Fatalf("while the chain's work lands, it starts %v and wakes at %v", agenda.Start, agenda.Wake)
	}
	s.Now = agenda.Wake
	if start := a.decide(s).Start; len(start) != 1 || start[0].Task != 0 {
		t.Errorf("when the landing is slow, it starts %v", start)
	}
}

func TestFinishedTasksMakeNoPathLonger(t *testing.T) {
	a := adopt(t, `
tasks:
  - {id: short}
  - {id: old, depends_on: short, status: done}
  - {id: older, depends_on: old, status: done}
  - {id: long}
  - {id: next, depends_on: long}`)
	if start := a.decide(a.snapshot(1)).Start; len(start) != 1 || start[0].Task != 3 {
		t.Errorf("it starts %v, and not the head of the unfinished chain", start)
	}
}

func TestAFailedResolutionWaitsForItsTurnAgain(t *testing.T) {
	a := adopt(t, "tasks: [{id: failed}, {id: resolving}]")
	attempt := func(task int, outcome ledger.Outcome, files ...string) {
		claim, err := Start{Task: task}.Claim(a.snapshot(1).Board, gitstate.Runner{ID: "me"}, "clone", ledger.NewID("a-"))
		if err != nil {
			t.Fatal(err)
		}
		a.do(claim)
		a.do(&ledger.End{Holder: ledger.Holder{Key: claim.Key, Attempt: claim.Attempt}, Outcome: outcome, Limit: 5, Conflicted: files})
	}
	attempt(0, ledger.Conflicted, "CHANGES")
	attempt(1, ledger.Conflicted, "CHANGES")
	attempt(0, ledger.Failed)
	s := a.snapshot(2)
	s.Now = s.Now.Add(time.Minute) // That is after the pause before a retry.
	if start := a.decide(s).Start; len(start) != 1 {
		t.Errorf("it starts %v, though only one task at a time may resolve a file", start)
	}
}

func TestWhoseSealedWorkMayLandWithOurs(t *testing.T) {
	a := adopt(t, `
defaults: {verify: [check]}
tasks: [{id: own}, {id: alike}, {id: working}, {id: other-verify, verify: [more]}, {id: other-setup, setup: [install]}, {id: copies, copy: [.env]}]`)
	for _, id := range []string{"alike", "working", "other-verify", "other-setup", "copies"} {
		a.claim(id, "other")
		if id != "working" {
			a.do(&ledger.Seal{Holder: ledger.Holder{Key: ledger.Key{Plan: "p", Task: id}, Attempt: id}, Commit: "c"})
		}
	}
	s := a.snapshot(1)
	if got, err := s.SealedByOthers(s.Board.Task(0)); err != nil || !slices.Equal(got, []int{1}) {
		t.Errorf("it would land %v: %v", got, err)
	}
	s.Machine.Trust = &Trust{}
	if got, _ := s.SealedByOthers(s.Board.Task(0)); len(got) > 0 {
		t.Errorf("it would land %v, which it does not trust", got)
	}
}
