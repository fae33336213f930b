package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/landing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/simworld"
)

// machine is a clone, on which a runner is started again whenever one dies.
type machine struct {
	name       string
	home, code *simworld.Repository
	process    *simworld.Process
	finished   bool
}

// simRunner is a runner with no agent, worktree or merge: only its decisions and its writes.
type simRunner struct {
	*simulation
	machine *machine
	process *simworld.Process
	self    gitstate.Runner
	site    landing.Site
}

func (s *simulation) newRunner(m *machine, p *simworld.Process) *simRunner {
	r := &simRunner{simulation: s, machine: m, process: p, self: gitstate.Runner{ID: fmt.Sprint("r", len(s.runners)), Host: m.name}}
	options := gitstate.Options{Remote: "origin", Operations: ledger.Operations()}
	r.site = landing.Site{Plan: gitstate.New(m.home.View(p), options), Target: simTarget}
	if r.site.Repo = r.site.Plan; m.code != m.home {
		r.site.Repo = gitstate.New(m.code.View(p), options)
	}
	r.site.Repo.Track(simTarget)
	r.site.Contains = func(_ context.Context, tip, commit git.Hash) (bool, error) { return s.contains(tip, commit), nil }
	s.runners[r.self.ID] = r
	return r
}

func (r *simRunner) dead(other gitstate.Runner) bool {
	return other.Host == r.self.Host && r.runners[other.ID].process.Ended
}

func (r *simRunner) work() {
	for !r.machine.finished {
		err := r.pass(context.Background())
		expected := gitstate.IsRefusal(err) || errors.Is(err, gitstate.ErrUnreachable) || errors.Is(err, gitstate.ErrLockLost) || errors.Is(err, gitstate.ErrBranchMoved)
		if err != nil && !expected {
			r.problems = append(r.problems, err)
		}
		r.process.Sleep(5 * simworld.Tick)
	}
}

func (r *simRunner) pass(ctx context.Context) error {
	s, err := r.observe()
	if err == nil && s != nil && r.faulty {
		err = r.meddle(ctx, s)
	}
	if err = errors.Join(err, r.site.Plan.Sync(ctx)); err != nil {
		return err
	}
	if s, err = r.observe(); err != nil {
		return err
	}
	if s == nil {
		return r.site.Plan.Do(ctx, &ledger.Adopt{Plan: "default", File: "tasks.yaml", Source: ledger.SourceID([]byte(simPlan)), Content: []byte(simPlan)})
	}
	a, err := decide(s)
	switch {
	case err != nil:
		return err
	case len(a.lapse) > 0:
		p, _ := s.board.Progress(a.lapse[0])
		op, err := r.site.Lapse(ctx, s.board.Key(a.lapse[0]), p)
		if err != nil {
			return err
		}
		return r.site.Plan.Commit(ctx, gitstate.Change{Ops: []gitstate.Op{op}})
	case len(a.land) > 0:
		p, _ := s.board.Progress(a.land[0])
		claim := &ledger.ClaimLanding{Key: s.board.Key(a.land[0]), Attempt: ledger.NewID(""), Runner: r.self, Commit: p.Commit}
		if err := r.site.Plan.Commit(ctx, gitstate.Change{Ops: []gitstate.Op{claim}}); err != nil {
			return err
		}
		return r.land(ctx, ledger.Holder{Key: claim.Key, Attempt: claim.Attempt}, p.Commit)
	case len(a.start) > 0:
		return r.attempt(ctx, s.board, a.start[0].task)
	}
	return r.rest(ctx, s)
}

// rest ends the runner once all is done, and unblocks a task that has outlived too many runners, as a person would.
func (r *simRunner) rest(ctx context.Context, s *situation) error {
	r.machine.finished = s.board.Counts()[plan.Done] == s.board.Len()
	for i := range s.board.Len() {
		if s.board.Status(i) == plan.Blocked {
			return r.site.Plan.Do(ctx, &ledger.SetStatus{Key: s.board.Key(i), Status: plan.Ready})
		}
	}
	return nil
}

func (r *simRunner) observe() (*situation, error) {
	state, err := r.site.Plan.Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	adoption, err := ledger.AdoptionOf(state, "default")
	if adoption == nil {
		return nil, err
	}
	board, boardErr := ledger.NewBoard(state, r.plan, *adoption, nil)
	beats, beatsErr := r.site.Plan.Heartbeats()
	return &situation{
		now: r.site.Plan.Now(), board: board, self: r.self.ID, slots: 1, rotation: r.world.IntN(3),
		leases: ledger.Leases{Length: simLease, Heartbeats: beats, Dead: r.dead}, obstacle: func(int) hold { return hold{} },
	}, errors.Join(boardErr, beatsErr)
}

// meddle does what people do: they add notes and reset tasks, from whatever their clone last saw, and push to the target.
func (r *simRunner) meddle(ctx context.Context, s *situation) error {
	key := s.board.Key(r.world.IntN(s.board.Len()))
	switch r.world.IntN(10) {
	case 0, 1:
		note := fmt.Sprint("note ", r.world.Steps)
		err := r.site.Plan.Do(ctx, &ledger.AddNote{Holder: ledger.Holder{Key: key}, Text: note})
		if err == nil {
			r.notes = append(r.notes, note)
		}
		return err
	case 2:
		if err := r.site.Plan.Do(ctx, &ledger.SetStatus{Key: key, Status: plan.Ready}); !gitstate.IsRefusal(err) {
			return err
		}
	case 3:
		pushed := r.commit(simCommit{parents: []git.Hash{r.code.Refs[git.Heads+simTarget]}})
		r.code.Refs[git.Heads+simTarget], r.pushes = pushed, append(r.pushes, pushed)
	}
	return nil
}

func (r *simRunner) attempt(ctx context.Context, board *ledger.Board, i int) error {
	p, _ := board.Progress(i)
	claim := &ledger.Claim{Key: board.Key(i), Attempt: ledger.NewID(""), Runner: r.self, Clone: r.machine.name, Source: board.Adoption.Source, Tried: len(p.History)}
	for need := range board.Needs(i) {
		claim.Needs = append(claim.Needs, board.TaskID(need))
	}
	if err := r.site.Plan.Commit(ctx, gitstate.Change{Ops: []gitstate.Op{claim}}); err != nil {
		return err
	}
	r.process.Sleep(time.Duration(r.world.IntN(20)) * simworld.Tick)
	if err := r.site.Plan.Beat(ctx, r.self, simLease/4); err != nil {
		return err
	}
	holder, commit := ledger.Holder{Key: claim.Key, Attempt: claim.Attempt}, r.commit(simCommit{})
	if err := r.site.Plan.SaveWork(ctx, workName(claim.Key, r.machine.name), commit, &ledger.Seal{Holder: holder, Commit: commit}); err != nil {
		return err
	}
	return r.land(ctx, holder, commit)
}

func (r *simRunner) land(ctx context.Context, holder ledger.Holder, commit git.Hash) error {
	abandoned := func(lock *gitstate.Lock) bool {
		return lock.Holder.ID == r.self.ID || r.dead(lock.Holder) || !lock.Expires.After(r.site.Repo.Now())
	}
	lock, _, err := r.site.TryLock(ctx, r.self, simLease, abandoned)
	for errors.Is(err, gitstate.ErrLocked) {
		r.process.Sleep(10 * simworld.Tick)
		_ = r.site.Plan.Beat(ctx, r.self, simLease/4) // A runner's heartbeat goes on by itself, and may fail.
		lock, _, err = r.site.TryLock(ctx, r.self, simLease, abandoned)
	}
	if err == nil {
		err = r.site.Repo.Fetch(ctx)
	}
	if err != nil {
		return err
	}
	move := gitstate.Move{Branch: simTarget}
	move.From, _ = r.site.Repo.Branch(simTarget)
	if move.To = move.From; !r.contains(move.From, commit) {
		move.To = r.commit(simCommit{parents: []git.Hash{move.From, commit}, lands: holder})
	}
	err = r.site.Land(ctx, landing.Delivery{
		Change:   gitstate.Change{Unlock: lock, Moves: []gitstate.Move{move}, Ops: []gitstate.Op{&gitstate.AddNote{Commit: move.To, Text: holder.Task}}},
		Finishes: []*ledger.Finish{{Holder: holder, Commit: commit, Landed: ledger.Landed{Target: simTarget, Commit: move.To}}},
	}, simLease)
	if err != nil && !errors.Is(err, gitstate.ErrUnreachable) {
		return errors.Join(err, r.site.Repo.Release(ctx, lock))
	}
	return err
}
