package orchestrator

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/simworld"
)

var schedules = flag.Uint64("schedules", 60, "how many seeded schedules to simulate")

const (
	simLease  = 2 * time.Second
	simTarget = "target"
	simPlan   = "tasks: [{id: a}, {id: b}, {id: c, depends_on: [a, b]}]"
	// faultySteps are taken with faults, and the plan must then finish within calmSteps.
	faultySteps, calmSteps = 1200, 20_000
)

var simFaults = simworld.Faults{Crash: 0.004, Stall: 0.01, Partition: 0.01, LostReply: 0.1, LatePush: 0.05, Long: 2 * simLease}

// TestSimulation runs the real decisions, operations, sync and landing protocol
// under faults. Even seeds land in the plan's repository, and odd ones in another.
func TestSimulation(t *testing.T) {
	const shards = 4
	for shard := range uint64(shards) {
		t.Run(fmt.Sprint(shard), func(t *testing.T) {
			t.Parallel()
			for seed := shard; seed < *schedules; seed += shards {
				if err := newSimulation(seed, seed%2 == 1).run(simFaults); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
			}
		})
	}
}

func TestSimulationSurvivesACrashAtEveryStep(t *testing.T) {
	for _, twoRepos := range []bool{false, true} {
		t.Run(fmt.Sprint("two repositories: ", twoRepos), func(t *testing.T) {
			t.Parallel()
			for step := 1; ; step++ {
				s := newSimulation(1, twoRepos)
				s.machines, s.world.CrashAt = s.machines[:2], step
				if err := s.run(simworld.Faults{}); err != nil {
					t.Fatalf("crash at step %d: %v", step, err)
				}
				if s.world.Steps < step {
					t.Logf("crashed at each of %d steps", step-1)
					return
				}
			}
		})
	}
}

// With the lock taken out of the push that moves the target, a holder that wakes too late lands all the same.
func TestSimulationFailsWithoutTheFence(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2000) {
		s := newSimulation(seed, true)
		s.code.Receive = func(updates []git.RefUpdate) []git.RefUpdate {
			if !slices.ContainsFunc(updates, func(u git.RefUpdate) bool { return u.Name == git.Heads+simTarget }) {
				return updates
			}
			return slices.DeleteFunc(slices.Clone(updates), func(u git.RefUpdate) bool { return strings.Contains(u.Name, "/locks/") })
		}
		if err := s.run(simFaults); errors.Is(err, errLandedSuperseded) {
			t.Logf("seed %d: %v", seed, err)
			if err := newSimulation(seed, true).run(simFaults); err != nil {
				t.Fatalf("the same seed fails with the fence too: %v", err)
			}
			return
		}
	}
	t.Fatal("no schedule noticed that the fence was gone")
}

var errLandedSuperseded = errors.New("a superseded attempt landed")

type simulation struct {
	world *simworld.World
	plan  *plan.Plan
	// home is the remote with the state, and code the one with the target. They may be one.
	home, code *simworld.Repository
	machines   []*machine
	faulty     bool

	commits map[git.Hash]simCommit
	// notes and pushes are what people were told had been kept.
	notes    []string
	pushes   []git.Hash
	runners  map[string]*simRunner
	problems []error
}

type simCommit struct {
	parents []git.Hash
	// lands is the attempt whose work this commit merges.
	lands ledger.Holder
}

func newSimulation(seed uint64, twoRepos bool) *simulation {
	s := &simulation{world: simworld.New(seed), commits: map[git.Hash]simCommit{}, runners: map[string]*simRunner{}}
	s.plan, _ = plan.Parse("tasks.yaml", []byte(simPlan)).Compile()
	s.home = s.world.NewRemote()
	if s.code = s.home; twoRepos {
		s.code = s.world.NewRemote()
	}
	s.code.Refs[git.Heads+simTarget] = s.commit(simCommit{})
	s.code.Accept = s.checkPush
	for i := range 3 {
		skew := time.Duration(s.world.Int64N(int64(simLease))) - simLease/2
		m := &machine{name: fmt.Sprint("m", i), home: s.world.NewClone(s.home, skew)}
		if m.code = m.home; twoRepos {
			m.code = s.world.NewClone(s.code, skew)
		}
		s.machines = append(s.machines, m)
	}
	return s
}

func (s *simulation) commit(c simCommit) git.Hash {
	hash := git.Hash(fmt.Sprintf("%040x", len(s.commits)+1))
	s.commits[hash] = c
	// The state code reads no more of such a commit than the name of its tree.
	_ = s.home.View(nil).WriteObjects(context.Background(), []git.Object{{Hash: hash, Type: "commit", Data: []byte("tree " + hash + "\n\n")}})
	return hash
}

func (s *simulation) contains(tip, commit git.Hash) bool {
	return tip == commit || slices.ContainsFunc(s.commits[tip].parents, func(parent git.Hash) bool { return s.contains(parent, commit) })
}

// remoteState reads a task as the remote has it at this instant.
func (s *simulation) remoteState(task string) *ledger.Progress {
	state, err := gitstate.New(s.home.View(nil), gitstate.Options{}).Read(gitstate.State)
	if err != nil {
		panic(err)
	}
	p, err := ledger.ProgressOf(state, ledger.Key{Plan: "default", Task: task})
	if err != nil {
		panic(err)
	}
	return p
}

func (s *simulation) checkPush(updates []git.RefUpdate) {
	for _, u := range updates {
		if lands := s.commits[u.New].lands; u.Name == git.Heads+simTarget && lands.Task != "" && !s.remoteState(lands.Task).HeldBy(lands.Attempt) {
			s.problems = append(s.problems, fmt.Errorf("%w: %s", errLandedSuperseded, lands.Task))
		}
	}
}

func (s *simulation) run(faults simworld.Faults) error {
	defer s.world.Close()
	s.world.Faults, s.faulty = faults, faults != simworld.Faults{}
	for step := 0; len(s.problems) == 0; step++ {
		if step == faultySteps {
			s.world.Faults, s.faulty = simworld.Faults{}, false
		}
		if step > faultySteps+calmSteps {
			return errors.New("the plan did not finish once faults had stopped")
		}
		for _, m := range s.machines {
			if !m.finished && (m.process == nil || m.process.Ended) {
				m.process = s.world.Start(func(p *simworld.Process) { s.newRunner(m, p).work() })
			}
		}
		if !s.world.Step() && !slices.ContainsFunc(s.machines, func(m *machine) bool { return !m.finished }) {
			s.checkOutcome()
			break
		}
	}
	return errors.Join(s.problems...)
}

func (s *simulation) checkOutcome() {
	complain := func(format string, args ...any) { s.problems = append(s.problems, fmt.Errorf(format, args...)) }
	tip := s.code.Refs[git.Heads+simTarget]
	var order, notes []string
	for at := tip; len(s.commits[at].parents) > 0; at = s.commits[at].parents[0] {
		if task := s.commits[at].lands.Task; task != "" {
			order = append(order, task)
		}
	}
	if got := strings.Join(order, ""); got != "cab" && got != "cba" {
		complain("newest first, the tasks landed as %q", got)
	}
	for i := range s.plan.Len() {
		p := s.remoteState(s.plan.TaskID(i))
		if p.Status != plan.Done || !s.contains(tip, p.Commit) {
			complain("%s is %s, with commit %s", p.ID, p.Status, p.Commit)
		}
		for _, note := range p.Notes {
			notes = append(notes, note.Text)
		}
	}
	for _, note := range s.notes {
		if !slices.Contains(notes, note) {
			complain("%s was acknowledged and is lost", note)
		}
	}
	if slices.Sort(notes); len(slices.Compact(slices.Clone(notes))) != len(notes) {
		complain("a note was kept twice: %v", notes)
	}
	for _, commit := range s.pushes {
		if !s.contains(tip, commit) {
			complain("a person's push is lost")
		}
	}
}
