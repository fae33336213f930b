package loop_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer/reject"
	"github.com/bloom/action/internal/steer/ship"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/simworld"
	"github.com/bloom/action/internal/work/job"
)

var (
	schedules   = flag.Uint64("schedules", 24, "how many seeded schedules to simulate")
	onlySeed    = flag.Int64("seed", -1, "give every schedule this seed, to see a rare failure again")
	crashStride = flag.Int("crash-stride", 12, "crash at every step of this many; 1 tries them all")
)

const (
	simLease   = 2 * time.Second
	simTarget  = "bloom/plan/default"
	simDefault = "main"
	simTasks   = "tasks: [{id: a}, {id: b}, {id: c, depends_on: [a, b]}, {id: d}]"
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
				if *onlySeed >= 0 {
					seed = uint64(*onlySeed)
				}
				synctest.Test(t, func(t *testing.T) {
					defer func() { failed.CompareAndSwap(false, t.Failed()) }()
					s := newSimulation(t, seed, simTasks, 3)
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
					s := newSimulation(t, seed+2, simTasks, 1)
					s.world.CrashAt(step)
					s.run(simworld.Faults{})
					s.checkFinished()
					reached = s.world.Steps() >= step
				})
			}
		})
	}
}

func TestSimulationSurvivesACrashInAShip(t *testing.T) {
	for _, seed := range []uint64{1, 9} { // These ship to another repository than the state's, by a merge and by a squash.
		for step, reached := 1, true; reached && !t.Failed(); step++ {
			synctest.Test(t, func(t *testing.T) {
				s := newSimulation(t, seed, simTasks, 1)
				s.run(simworld.Faults{})
				crash := s.world.Steps() + step
				s.world.CrashAt(crash)
				s.command(t.Context(), s.ship)
				reached = s.world.Steps() >= crash
				s.world.CrashAt(0)
				s.checkFinished()
			})
		}
	}
}

// Each agent would like to spend a dollar, so the plan cannot be finished.
func TestSimulationKeepsToTheBudget(t *testing.T) {
	const limit = 2.5
	for seed := range uint64(12) {
		synctest.Test(t, func(t *testing.T) {
			s := newSimulation(t, seed, fmt.Sprintf("budget: {usd: %v}\n%s", limit, simTasks), 3)
			s.run(simworld.Faults{})
			board, _ := s.current()
			spending, _ := board.Spending() // If it cannot be read, nothing is set aside.
			if s.spent > limit+1e-6 || s.spent+spending.UnknownUSD() < 0.9*limit {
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
	pace
	// home is the remote with the state, and code the one with the target. They may be one.
	home, code *simworld.Repository
	machines   []machine

	firstFailure sync.Once

	mu        sync.Mutex
	processes map[string]*simworld.Process
	verified  map[git.Hash]bool
	spent     float64
	// notes and pushes are what people were told had been kept.
	notes  []string
	pushes []git.Hash
	// rejections has, by its reason, the task of each rejection that was recorded. standing counts the landings of each task that none has taken out.
	rejections map[string]string
	standing   map[string]int
	// people are the commands that are under way, and versions the plan with each set of added tasks.
	people   sync.WaitGroup
	versions sync.Map // git.Hash → *plan.Plan
}

// pace says how the runners work.
type pace struct {
	jobs  int
	lease time.Duration
	// thinking and verifying return how long the next agent and the next verify take.
	thinking, verifying func() time.Duration
	// flawless agents write nothing that is broken or conflicts.
	flawless bool
}

// machine is a clone, on which a runner is started again whenever one ends.
type machine struct {
	name       string
	home, code *simworld.Repository
}

func newSimulation(t *testing.T, seed uint64, tasks string, machines int) *simulation {
	world := simworld.New(seed)
	s := &simulation{t: t, seed: seed, world: world, history: world.NewHistory(), processes: map[string]*simworld.Process{}, verified: map[git.Hash]bool{}}
	s.rejections, s.standing = map[string]string{}, map[string]int{}
	style := []plan.LandStyle{plan.Merge, plan.Squash, plan.Rebase}[seed/2%3]
	s.source = fmt.Appendf(nil, "defaults: {verify: [check], land: %s}\n%s", style, tasks)
	s.pace = pace{
		jobs: 2, lease: simLease,
		thinking: func() time.Duration { return world.UpTo(simLease) }, verifying: func() time.Duration { return world.UpTo(simLease / 2) },
	}
	s.home = world.NewRemote()
	if s.code = s.home; seed%2 == 1 {
		s.code = world.NewRemote()
	}
	adopt := &ledger.Adopt{Plan: "default", File: "tasks.yaml", Source: ledger.SourceID(s.source), Content: s.source}
	start := git.RefUpdate{Name: git.Heads + simTarget, New: s.history.Write("", "README", "start")}
	if err := errors.Join(peek(s.home).Do(t.Context(), adopt), s.code.Update(nil, start, git.RefUpdate{Name: git.Heads + simDefault, New: start.New})); err != nil {
		t.Fatal(err)
	}
	s.plan, s.code.Accept = adopt.Parsed, s.checkPush
	for i := range machines {
		skew := world.UpTo(simLease) - simLease/2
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
	s.firstFailure.Do(func() { s.t.Log(s.describe()) })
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

// current returns the plan and its round as the remote has them.
func (s *simulation) current() (*ledger.Board, *ledger.Round) {
	state, stateErr := peek(s.home).Read(gitstate.State)
	board, boardErr := s.boardIn(state, nil)
	round, err := board.Round()
	if err = cmp.Or(stateErr, boardErr, err); err != nil {
		panic(err)
	}
	return board, round
}

func (s *simulation) allDone() bool {
	board, round := s.current()
	return board.Counts()[plan.Done] == board.Len() && len(round.Rejections)+len(round.Moves) == 0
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
		s.people.Wait()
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
	switch s.world.IntN(9) {
	case 4:
		s.people.Go(func() {
			s.command(context.WithoutCancel(ctx), func(ctx context.Context, e *land.Engine) error { return s.requestRejection(ctx, e, key.Task) })
		})
	case 5:
		s.people.Go(func() {
			s.command(context.WithoutCancel(ctx), func(ctx context.Context, e *land.Engine) error {
				_, err := ship.CatchUp(ctx, e, false)
				return err
			})
		})
	case 6:
		if s.shipsEarly() {
			s.people.Go(func() { s.command(context.WithoutCancel(ctx), s.ship) })
		}
	case 7, 8:
		s.push(simDefault, []string{"README", "other"}[s.world.IntN(2)])
	case 0, 1:
		note := fmt.Sprint("note ", s.world.Steps())
		if store.Do(ctx, &ledger.AddNote{Holder: ledger.Holder{Key: key}, Text: note}) == nil {
			s.locked(func() { s.notes = append(s.notes, note) })
		}
	case 2:
		_ = store.Do(ctx, &ledger.SetStatus{Key: key, Status: plan.Ready}) // It is refused for a task that is done.
	case 3:
		s.push(simTarget, "README")
	}
}

// shipsEarly is true of half of the schedules. The others ship only at their end, since what has shipped cannot be rejected.
func (s *simulation) shipsEarly() bool { return s.seed%4 < 2 }

func (s *simulation) push(branch, file string) {
	tip := s.code.Ref(git.Heads + branch)
	pushed := s.history.Write(tip, file, string(tip))
	if s.code.Update(nil, git.RefUpdate{Name: git.Heads + branch, Old: tip, New: pushed}) == nil {
		s.locked(func() { s.pushes = append(s.pushes, pushed) })
	}
}

// command runs a person's command on some machine, in a process that can crash like any other. It reports whether that succeeded.
func (s *simulation) command(ctx context.Context, do func(context.Context, *land.Engine) error) bool {
	id, m := ledger.NewID("p-"), s.machines[s.world.IntN(len(s.machines))]
	process, ctx := s.world.Start(ctx, id)
	defer process.End()
	r := s.newRunner(id, m, process, open(m.home, process))
	err := cmp.Or(r.State.Sync(ctx), r.repo.Fetch(ctx))
	if err == nil {
		err = do(ctx, r.engine)
	}
	_, waits := errors.AsType[*land.AwaitsTasks](err)
	if err != nil && !waits && !process.Ended() && !errors.Is(err, gitstate.ErrUnreachable) && !gitstate.IsRefusal(err) {
		s.fail("a command ended with: %v", err)
	}
	return err == nil
}

func (s *simulation) requestRejection(ctx context.Context, e *land.Engine, task string) error {
	board, round, err := e.Read(ctx)
	if err != nil {
		return err
	}
	request, notBegun := reject.Request(board, ledger.Rejection{Task: task, Review: ledger.NewID("wrong-")})
	if notBegun != nil || len(round.Rejections) > 0 {
		return nil //nolint:nilerr // The person has nothing to reject yet.
	}
	if err = e.Runner.Commit(ctx, request); err == nil {
		s.locked(func() { s.rejections[request.Review] = task })
	}
	return err
}

func (s *simulation) ship(ctx context.Context, e *land.Engine) error {
	_, err := ship.Ship(ctx, e, ship.Request{Partial: true, Land: []plan.LandStyle{plan.Merge, plan.Squash}[s.seed/8%2]})
	return err
}
