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
	"github.com/bloom/action/internal/testkit/simworld"
)

// adopted is a plan on a state ref in memory.
type adopted struct {
	*testing.T
	store  *gitstate.Store
	plan   *plan.Plan
	source gitstate.Hash
}

func adopt(t *testing.T, text string) adopted {
	a := adopted{T: t, store: gitstate.New(simworld.New(0).NewRemote().View(nil), gitstate.Options{}), source: ledger.SourceID([]byte(text))}
	op := &ledger.Adopt{Plan: "p", File: "tasks.yaml", Source: a.source, Content: []byte(text)}
	a.do(op)
	a.plan = op.Parsed
	return a
}

func (a adopted) do(ops ...gitstate.Op) {
	a.Helper()
	if err := a.store.Do(a.Context(), ops...); err != nil {
		a.Fatal(err)
	}
}

func (a adopted) snapshot(slots int) *Snapshot {
	state, _ := a.store.Read(gitstate.State)
	board, err := ledger.NewBoard(state, a.plan, ledger.Adoption{ID: "p", Source: a.source}, nil)
	if err != nil {
		a.Fatal(err)
	}
	spending, _ := board.Spending()
	return &Snapshot{
		Now: a.store.Now(), Board: board, Spending: spending, Self: "me", Slots: slots,
		Leases:  ledger.Leases{Length: time.Minute, Dead: func(r gitstate.Runner) bool { return r.ID == "dead" }},
		Machine: Machine{Agents: map[string]Agent{"": {ReportsCost: true}}},
	}
}

func (a adopted) decide(s *Snapshot) *Agenda {
	a.Helper()
	agenda, err := Decide(s)
	if err != nil {
		a.Fatal(err)
	}
	return agenda
}

func (a adopted) claim(task, runner string) {
	a.Helper()
	a.do(&ledger.Claim{Key: ledger.Key{Plan: "p", Task: task}, Attempt: task, Runner: gitstate.Runner{ID: runner}, Source: a.source})
}

func TestWhichTasksStart(t *testing.T) {
	a := adopt(t, `tasks: [{id: a}, {id: b, depends_on: a}, {id: c, status: in_progress}, {id: d, agent_name: x}, {id: e, agent_name: x}, {id: f}]`)
	for want, change := range map[string]func(*Snapshot){
		"a d f": func(*Snapshot) {},
		"a":     func(s *Snapshot) { s.Slots = 1 },
		"e f a": func(s *Snapshot) { s.Rotation = 2 },
		"e":     func(s *Snapshot) { s.Wanted = map[string]bool{"b": true, "e": true} },
		"d f":   func(s *Snapshot) { s.Questions = []*ledger.Question{{ID: "q", Task: "a", Status: ledger.Pending}} },
		"":      func(s *Snapshot) { s.Board.Adoption.Withdrawn = true },
	} {
		s := a.snapshot(9)
		change(s)
		var ids []string
		for _, next := range a.decide(s).Start {
			ids = append(ids, s.Board.TaskID(next.Task))
		}
		if got := strings.Join(ids, " "); got != want {
			t.Errorf("started %q, want %q", got, want)
		}
	}
}

func TestWhenClaimsLapse(t *testing.T) {
	a := adopt(t, `tasks: [{id: dead}, {id: silent}, {id: beating}, {id: forgotten}, {id: mine}]`)
	for task, runner := range map[string]string{"dead": "dead", "silent": "silent", "beating": "beating", "forgotten": "me", "mine": "me"} {
		a.claim(task, runner)
	}
	s := a.snapshot(1)
	s.Busy = map[string]string{"mine": "mine"}
	began := s.Now
	if got := a.decide(s); !slices.Equal(got.TakeOver, []int{0, 3}) || got.Expecting == "" || got.Wake.Sub(began).Round(time.Second) != time.Minute {
		t.Errorf("at first: %+v", got)
	}
	s.Now, s.Leases.Heartbeats = began.Add(time.Minute), []gitstate.Heartbeat{{Runner: gitstate.Runner{ID: "beating"}, At: began.Add(time.Second)}}
	if got := a.decide(s); !slices.Equal(got.TakeOver, []int{0, 1, 3}) || len(got.Superseded) > 0 {
		t.Errorf("a lease later: %+v", got)
	}
}

// Runners decide from views of any age, and agents spend any part of their shares.
func TestSharesNeverPassTheBudget(t *testing.T) {
	const limit, tasks = 10, 12
	text := fmt.Sprintf("budget: {usd: %d}\ntasks:\n", limit)
	for i := range tasks {
		text += fmt.Sprintf("- id: t%d\n", i)
	}
	for seed := range uint64(10) {
		random, a := rand.New(rand.NewPCG(seed, 0)), adopt(t, text)
		var running []*ledger.Claim
		var views []*Snapshot
		for round := range 40 {
			views = append(views, a.snapshot(1+random.IntN(4)))
			s := views[len(views)-1-random.IntN(min(3, len(views)))]
			s.Rotation = random.IntN(tasks)
			for _, next := range a.decide(s).Start {
				p, _ := s.Board.Progress(next.Task)
				claim := &ledger.Claim{
					Key: s.Board.Key(next.Task), Attempt: fmt.Sprint(round, p.ID), Source: a.source, Tried: len(p.History), Budget: a.plan.Budget, Allowance: next.Allowance,
				}
				if next.Allowance <= 0 {
					t.Fatalf("seed %d: %s would start with no limit", seed, p.ID)
				} else if a.store.Do(t.Context(), claim) == nil {
					running = append(running, claim)
				}
			}
			if committed := a.snapshot(0).Spending.Committed(); committed > limit+1e-5 {
				t.Fatalf("seed %d: $%v is spent or promised", seed, committed)
			}
			if len(running) > 0 {
				c := running[0]
				running = running[1:]
				a.do(&ledger.Spend{Key: c.Key, Attempt: c.Attempt, Total: ledger.Usage{USD: c.Allowance * min(1, 2*random.Float64())}},
					&ledger.End{Holder: ledger.Holder{Key: c.Key, Attempt: c.Attempt}, Outcome: ledger.Stopped})
			}
		}
		if spent := a.snapshot(0).Spending.Usage.USD; spent < 0.9*limit {
			t.Errorf("seed %d: only $%v could be spent", seed, spent)
		}
	}
}
