package loop_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/simworld"
	"github.com/bloom/action/internal/work/job"
)

var (
	schedules   = flag.Uint64("schedules", 24, "how many seeded schedules to simulate")
	crashStride = flag.Int("crash-stride", 12, "crash at every step of this many; 1 tries them all")
)

const (
	simLease  = 2 * time.Second
	simTarget = "target"
	simTasks  = "tasks: [{id: a}, {id: b}, {id: c, depends_on: [a, b]}, {id: d}]"
	// Faults strike for faultyTime, and the plan must then finish within calmTime.
	faultyTime, calmTime = 15 * time.Second, 5 * time.Minute
)

var simFaults = simworld.Faults{Crash: 0.004, Stall: 0.01, Partition: 0.01, LostReply: 0.1, LatePush: 0.05, Long: 2 * simLease}

// TestSimulation runs the real loop, scheduler, merge queue and state under faults. Seeds
// take turns at the three ways of landing, and at landing in the plan's repository or in another.
func TestSimulation(t *testing.T) {
	// The workers share one counter, so that the first failing seed is reached soon however few of them run at once.
	const workers = 4
	var taken atomic.Uint64
	var failed atomic.Bool
	for worker := range workers {
		t.Run(fmt.Sprint(worker), func(t *testing.T) {
			t.Parallel()
			for seed := taken.Add(1) - 1; seed < *schedules && !failed.Load(); seed = taken.Add(1) - 1 {
				synctest.Test(t, func(t *testing.T) {
					defer func() { failed.CompareAndSwap(false, t.Failed()) }()
					s := newSimulation(t, seed, "", 3)
					s.run(simFaults)
					s.checkFinished()
				})
			}
		})
	}
}

func TestSimulationSurvivesACrashAtAnyStep(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			for step, reached := 1, true; reached && !t.Failed(); step += *crashStride {
				synctest.Test(t, func(t *testing.T) {
					s := newSimulation(t, seed+2, "", 1)
					s.world.CrashAt(step)
					s.run(simworld.Faults{})
					s.checkFinished()
					reached = s.world.Steps() >= step
				})
			}
		})
	}
}

// Each agent would like to spend a dollar, so the plan cannot be finished.
func TestSimulationKeepsToTheBudget(t *testing.T) {
	const limit = 2.5
	for seed := range uint64(12) {
		synctest.Test(t, func(t *testing.T) {
			s := newSimulation(t, seed, fmt.Sprintf("budget: {usd: %v}\n", limit), 3)
			s.run(simworld.Faults{})
			if s.spent > limit+1e-6 || s.spent < 0.9*limit {
				s.fail("the agents spent $%v of a budget of $%v", s.spent, limit)
			}
		})
	}
}

type simulation struct {
	t       *testing.T
	seed    uint64
	world   *simworld.World
	history *simworld.History
	source  []byte
	plan    *plan.Plan
	// home is the remote with the state, and code the one with the target. They may be one.
	home, code *simworld.Repository
	machines   []machine

	mu        sync.Mutex
	processes map[string]*simworld.Process
	verified  map[git.Hash]bool
	spent     float64
	// notes and pushes are what people were told had been kept.
	notes  []string
	pushes []git.Hash
}

// machine is a clone, on which a runner is started again whenever one ends.
type machine struct {
	name       string
	home, code *simworld.Repository
}

func newSimulation(t *testing.T, seed uint64, header string, machines int) *simulation {
	world := simworld.New(seed)
	s := &simulation{t: t, seed: seed, world: world, history: world.NewHistory(), processes: map[string]*simworld.Process{}, verified: map[git.Hash]bool{}}
	style := []plan.LandStyle{plan.Merge, plan.Squash, plan.Rebase}[seed/2%3]
	s.source = fmt.Appendf(nil, "%sdefaults: {verify: [check], land: %s}\n%s", header, style, simTasks)
	s.home = world.NewRemote()
	if s.code = s.home; seed%2 == 1 {
		s.code = world.NewRemote()
	}
	adopt := &ledger.Adopt{Plan: "default", File: "tasks.yaml", Source: ledger.SourceID(s.source), Content: s.source}
	start := git.RefUpdate{Name: git.Heads + simTarget, New: s.history.Write("", "README", "start")}
	if err := errors.Join(peek(s.home).Do(t.Context(), adopt), s.code.Update(nil, start)); err != nil {
		t.Fatal(err)
	}
	s.plan, s.code.Accept = adopt.Parsed, s.checkPush
	for i := range machines {
		skew := world.UpTo(simLease) - simLease/2
		if s.plan.Budget.USD != nil { // A claim that lapses under a running agent frees its share too early.
			skew = 0
		}
		m := machine{name: fmt.Sprint("m", i), home: world.NewClone(s.home, skew)}
		if m.code = m.home; s.code != s.home {
			m.code = world.NewClone(s.code, skew)
		}
		s.machines = append(s.machines, m)
	}
	return s
}

func (s *simulation) fail(format string, args ...any) {
	s.t.Errorf("seed %d: %s", s.seed, fmt.Sprintf(format, args...))
}

func (s *simulation) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// peek reads a repository as it is at this instant.
func peek(repo *simworld.Repository) *gitstate.Store {
	return gitstate.New(repo.View(nil), gitstate.Options{Operations: ledger.Operations()})
}

func (s *simulation) progress(task string) *ledger.Progress {
	p, err := job.Runner{State: peek(s.home)}.Progress(ledger.Key{Plan: "default", Task: task})
	if err != nil {
		panic(err)
	}
	return p
}

func (s *simulation) allDone() bool {
	for i := range s.plan.Len() {
		if s.progress(s.plan.TaskID(i)).Status != plan.Done {
			return false
		}
	}
	return true
}

// run keeps a runner going on each machine until there is nothing more to do.
func (s *simulation) run(faults simworld.Faults) {
	ctx, cancel := context.WithTimeout(s.t.Context(), faultyTime+calmTime)
	defer cancel()
	var everyone sync.WaitGroup
	var calm atomic.Bool
	calm.Store(faults == simworld.Faults{})
	s.world.SetFaults(faults)
	everyone.Go(func() {
		for end := time.Now().Add(faultyTime); !calm.Load() && time.Now().Before(end); {
			time.Sleep(s.world.UpTo(time.Second))
			s.meddle(ctx)
		}
		s.world.SetFaults(simworld.Faults{})
		calm.Store(true)
	})
	for _, m := range s.machines {
		everyone.Go(func() {
			for finished := false; !finished && ctx.Err() == nil && !s.t.Failed(); time.Sleep(s.world.UpTo(time.Second)) {
				wasCalm := calm.Load()
				finished = s.runOnce(ctx, m) && wasCalm && (s.allDone() || s.plan.Budget.USD != nil)
			}
		})
	}
	everyone.Wait()
	s.world.Wait()
}

// meddle does what people do: they add notes and reset tasks, from whatever their clone last saw, and push to the target.
func (s *simulation) meddle(ctx context.Context) {
	process, ctx := s.world.Start(ctx, "person")
	defer process.End()
	store := open(s.machines[s.world.IntN(len(s.machines))].home, process)
	key := ledger.Key{Plan: "default", Task: s.plan.TaskID(s.world.IntN(s.plan.Len()))}
	switch s.world.IntN(4) {
	case 0, 1:
		note := fmt.Sprint("note ", s.world.Steps())
		if store.Do(ctx, &ledger.AddNote{Holder: ledger.Holder{Key: key}, Text: note}) == nil {
			s.locked(func() { s.notes = append(s.notes, note) })
		}
	case 2:
		_ = store.Do(ctx, &ledger.SetStatus{Key: key, Status: plan.Ready}) // It is refused for a task that is done.
	case 3:
		tip := s.code.Ref(git.Heads + simTarget)
		pushed := s.history.Write(tip, "README", string(tip))
		if s.code.Update(nil, git.RefUpdate{Name: git.Heads + simTarget, Old: tip, New: pushed}) == nil {
			s.locked(func() { s.pushes = append(s.pushes, pushed) })
		}
	}
}

// landedTasks returns the tasks that the commits from old to tip land, newest first.
func (s *simulation) landedTasks(old, tip git.Hash) (tasks []string) {
	for c := s.history.Read(tip); c.Hash != old && len(c.Parents) > 0; c = s.history.Read(c.Parents[0]) {
		if key := c.Trailer(ledger.TaskTrailer); key != "" {
			tasks = append(tasks, path.Base(key))
		}
	}
	return tasks
}

// checkPush holds each move of the target by a runner to the rules of landing.
func (s *simulation) checkPush(by *simworld.Process, updates []git.RefUpdate) {
	for _, u := range updates {
		if u.Name != git.Heads+simTarget || by == nil || u.Old == u.New {
			continue
		}
		if lock, _ := peek(s.code).Lock(simTarget); lock == nil || lock.Holder.ID != by.Name {
			s.fail("%s moved the target without holding its lock", by.Name)
		}
		s.locked(func() {
			if !s.verified[s.history.Read(u.New).Tree] {
				s.fail("%s landed files that have not passed verify", by.Name)
			}
		})
		for _, task := range s.landedTasks(u.Old, u.New) {
			// Where the state is checked in the same push, a runner may land what another has sealed and still holds.
			p := s.progress(task)
			if p.Claim == nil || p.Claim.Runner.ID != by.Name && (s.code != s.home || p.Status != plan.PendingMerge) {
				s.fail("%s landed %s without holding its claim", by.Name, task)
			}
		}
	}
}

func (s *simulation) checkFinished() {
	tip := s.code.Ref(git.Heads + simTarget)
	order := s.landedTasks("", tip)
	if got := strings.Join(slices.Sorted(slices.Values(order)), ""); got != "abcd" || slices.Index(order, "c") > min(slices.Index(order, "a"), slices.Index(order, "b")) {
		s.fail("each task must land once, and c after a and b; newest first, they landed as %v", order)
	}
	var notes []string
	for i := range s.plan.Len() {
		p := s.progress(s.plan.TaskID(i))
		if p.Status != plan.Done || s.history.Files(tip)[p.ID] != s.history.Files(p.Commit)[p.ID] {
			s.fail("%s is %s (%s), and the target has %q of it", p.ID, p.Status, p.Reason, s.history.Files(tip)[p.ID])
		}
		for _, note := range p.Notes {
			notes = append(notes, note.Text)
		}
	}
	for _, note := range s.notes {
		if !slices.Contains(notes, note) {
			s.fail("%s was acknowledged and is lost", note)
		}
	}
	if slices.Sort(notes); len(slices.Compact(slices.Clone(notes))) != len(notes) {
		s.fail("a note was kept twice: %v", notes)
	}
	for _, commit := range s.pushes {
		if kept, _ := s.history.Contains(s.t.Context(), tip, commit); !kept {
			s.fail("a person's push is lost")
		}
	}
}
