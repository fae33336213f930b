package loop_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/run/attempt"
	"github.com/bloom/action/internal/run/loop"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/steer/reject"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/simworld"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/job"
)

// simRunner is all that the real loop and merge queue need of a machine, with no files and no processes.
type simRunner struct {
	*simulation
	job.Runner
	process *simworld.Process
	// repo has the target. It is Runner.State unless the plan lands in another repository.
	repo   *gitstate.Store
	engine *land.Engine
	// last is the board that was read last, which spares reading the records that have not changed.
	last atomic.Pointer[ledger.Board]
}

func open(repo *simworld.Repository, process *simworld.Process) *gitstate.Store {
	return gitstate.New(repo.View(process), gitstate.Options{Remote: "origin", Operations: ledger.Operations()})
}

// newRunner returns a runner whose plan's state is in home.
func (s *simulation) newRunner(id string, m machine, process *simworld.Process, home *gitstate.Store) *simRunner {
	s.locked(func() { s.processes[id] = process })
	r := &simRunner{simulation: s, process: process}
	r.Runner = job.Runner{
		Self: gitstate.Runner{ID: id, Host: m.name}, Clone: m.name, Lease: s.lease, State: home,
		Board: r.board, Events: func(event.Event) {}, Redact: func(text string) string { return text },
	}
	if r.repo = r.State; m.code != m.home {
		r.repo = open(m.code, process)
	}
	r.repo.Track(simTarget, simDefault)
	r.engine = &land.Engine{Manager: &land.Manager{Runner: r.Runner, Dead: r.dead}, Host: simHost{r}}
	return r
}

func (r *simRunner) config() loop.Config {
	return loop.Config{
		Runner: r.Runner, Plan: r, Worker: r, Forge: r, WholePlan: r, Lander: &mergequeue.Lander{Manager: r.engine.Manager, Verifier: r},
		Announce: func(context.Context, *schedule.Snapshot) {}, Before: []loop.Chore{r.unblock}, Slots: loop.NewSlots(r.jobs),
	}
}

// runOnce is one `bloom run`. It reports whether that came to its end without an error.
func (s *simulation) runOnce(ctx context.Context, m machine) bool {
	id := ledger.NewID("r-")
	process, ctx := s.world.Start(ctx, id)
	defer process.End()
	r := s.newRunner(id, m, process, open(m.home, process))
	err := r.State.Sync(ctx)
	if err == nil {
		err = r.engine.Recover(ctx)
	}
	if err == nil {
		err = loop.New(r.config()).Run(ctx)
	}
	err = cmp.Or(err, loop.SignOff(ctx, r.Runner))
	if err != nil && ctx.Err() == nil && !errors.Is(err, gitstate.ErrUnreachable) && !gitstate.IsRefusal(err) {
		s.fail("a run ended with: %v", err)
	}
	return err == nil && !process.Ended()
}

func (r *simRunner) dead(other gitstate.Runner) (dead bool) {
	r.locked(func() { dead = other.Host == r.Self.Host && r.processes[other.ID].Ended() })
	return dead
}

func (r *simRunner) board(context.Context) (*ledger.Board, error) {
	state, err := r.State.Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	board, err := r.boardIn(state, r.last.Load())
	r.last.Store(board)
	return board, err
}

func (s *simulation) boardIn(state *gitstate.Snapshot, last *ledger.Board) (*ledger.Board, error) {
	adoption, err := ledger.AdoptionOf(state, "default")
	if adoption == nil {
		return nil, cmp.Or(err, gitstate.ErrUnreachable) // The clone has yet to fetch.
	}
	compiled, known := s.versions.Load(adoption.Version())
	if !known {
		additions, err := ledger.AdditionsOf(state, adoption)
		if err != nil {
			return nil, err
		}
		if compiled, err = plan.CompileAdopted(adoption.File, s.source, additions); err != nil {
			return nil, err
		}
		s.versions.Store(adoption.Version(), compiled)
	}
	var earlier []byte
	if last != nil && last.Adoption.Version() == adoption.Version() {
		earlier = last.Summary()
	}
	return ledger.NewBoard(state, compiled.(*plan.Plan), *adoption, earlier)
}

// unblock resets a task that has outlived too many runners, as a person would.
func (r *simRunner) unblock(ctx context.Context, s *schedule.Snapshot) (bool, error) {
	for i := range s.Board.Len() {
		if s.Board.Status(i) == plan.Blocked {
			return true, r.State.Do(ctx, &ledger.SetStatus{Key: s.Board.Key(i), Status: plan.Ready})
		}
	}
	return false, nil
}

func (r *simRunner) Snapshot(ctx context.Context) (*schedule.Snapshot, error) {
	board, err := r.board(ctx)
	if err != nil {
		return nil, err
	}
	s, err := schedule.Read(r.State, board, r.lease, r.dead)
	if err == nil {
		s.Machine.Agents = map[string]schedule.Agent{"": {ReportsCost: true}}
	}
	return s, err
}

func (r *simRunner) Follow(ctx context.Context) error {
	if r.repo == r.State {
		return nil
	}
	return r.repo.Fetch(ctx)
}

func (*simRunner) Changes(context.Context) <-chan struct{}    { return nil }
func (*simRunner) Prepare(*schedule.Snapshot) (string, error) { return "", nil }
func (*simRunner) Poll(context.Context) schedule.ForgeNews    { return schedule.ForgeNews{} }
func (*simRunner) EndProcesses(string) error                  { return nil }

// Attempt writes the task's own file. Now and then the work is broken, or conflicts with another task's.
func (r *simRunner) Attempt(ctx context.Context, spec attempt.Spec) attempt.Result {
	holder, t := spec.Holder, spec.Board.Task(spec.Task)
	if !slices.ContainsFunc(r.progress(t.ID).History, func(a ledger.Attempt) bool { return a.ID == holder.Attempt }) {
		r.fail("an agent started on %s without a claim that the remote has accepted", t.ID)
	}
	err := r.repo.Fetch(ctx)
	if err == nil {
		err = r.think(ctx, spec)
	}
	if err == nil {
		base, _ := r.repo.Branch(simTarget)
		files := r.history.Files(base)
		files[t.ID] = holder.Attempt
		switch luck := r.world.IntN(5); {
		case r.flawless:
		case luck == 0:
			files[t.ID] = "broken"
		case luck == 1:
			files["shared"] = holder.Attempt
		}
		made := git.Commit{Tree: r.history.Tree(files), Parents: []git.Hash{base}, Message: "Do " + t.ID}
		if t.Merge != nil { // The target's side wins each conflict.
			made.Tree, _, _ = r.history.MergeTree(ctx, base, t.Merge.Commit)
			made.Parents = append(made.Parents, t.Merge.Commit)
		}
		tip, _ := r.history.Commit(ctx, made)
		save := &ledger.SaveWork{Holder: holder, Work: ledger.Work{Base: base, Tip: tip}, Clone: r.Clone}
		err = r.State.SaveWork(ctx, holder.WorkName(r.Clone), tip, save, &ledger.Seal{Holder: holder, Commit: tip, Inspection: &ledger.Inspection{}})
	}
	if err != nil {
		_ = r.State.Do(context.WithoutCancel(ctx), r.Op(holder, t, job.Stop(err.Error()))) // It is refused if the claim has gone.
	}
	return attempt.Result{Sealed: err == nil}
}

// think takes an agent's time, and a dollar or as much of one as it is allowed.
func (r *simRunner) think(ctx context.Context, spec attempt.Spec) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(r.thinking()):
	}
	cost := min(1, cmp.Or(spec.Allowance, 1))
	r.locked(func() { r.spent += cost })
	return r.State.Do(ctx, &ledger.Spend{Key: spec.Holder.Key, Attempt: spec.Holder.Attempt, Total: ledger.Usage{USD: cost}})
}

func (r *simRunner) Verify(ctx context.Context, commit git.Hash, _ []*mergequeue.Candidate) (*job.Ending, error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(r.verifying()):
	}
	if slices.Contains(slices.Collect(maps.Values(r.history.Files(commit))), "broken") {
		return job.FailWith(briefing.VerifyFailed, "a file is broken", ""), nil
	}
	r.locked(func() { r.verified[r.history.Read(commit).Tree] = true })
	return nil, nil
}

func (r *simRunner) Repo(context.Context, *ledger.Board, string) (*land.Repo, error) {
	return &land.Repo{Default: simDefault, Store: r.repo, Git: r.history}, nil
}

func (*simRunner) Next(_ context.Context, s *schedule.Snapshot) (string, error) {
	if rejection := reject.Next(s); rejection != nil {
		return fmt.Sprint(rejection.ID, " ", s.Board.Len()), nil
	}
	return "", nil
}

func (r *simRunner) Do(ctx context.Context, name string) error {
	_, round, err := r.engine.Read(ctx)
	if err != nil {
		return err
	}
	for _, rejection := range round.Rejections {
		if strings.HasPrefix(name, rejection.ID+" ") {
			_, _, err = reject.Finish(ctx, r.engine, rejection)
		}
	}
	return err
}

// simHost is what rejecting, catching up and shipping need of a machine.
type simHost struct{ *simRunner }

func (h simHost) Move(_ context.Context, _ *land.Repo, branch string, from, to git.Hash) (land.Move, error) {
	return moveOf(h.repo, branch, from, to), nil
}

func moveOf(store *gitstate.Store, branch string, from, to git.Hash) land.Move {
	return land.Move{Target: land.Target{Store: store, Branch: branch}, Change: gitstate.Change{Moves: []gitstate.Move{{Branch: branch, From: from, To: to}}}}
}

func (h simHost) Verify(ctx context.Context, _ *ledger.Board, _ *land.Repo, commit git.Hash, _ []*plan.Task) (*job.Ending, error) {
	return h.simRunner.Verify(ctx, commit, nil)
}

func (simHost) CheckMessage(_ context.Context, _ *ledger.Board, _ *land.Repo, _ git.Hash, message string) (string, error) {
	return message, nil
}

func (simHost) StandIn(context.Context, *ledger.Board, land.Branch, git.Hash, git.Hash) (*land.StandIn, error) {
	return nil, nil
}
func (simHost) CheckAgent(*ledger.Board) error { return nil }

func (r *simRunner) Candidate(_ context.Context, board *ledger.Board, i int, holder ledger.Holder) (*mergequeue.Candidate, error) {
	target := land.Target{Store: r.repo, Branch: simTarget}
	return &mergequeue.Candidate{Holder: holder, Board: board, Task: board.Task(i), Target: target, Branch: holder.Task, Source: simSource{r}}, nil
}

// simSource is sealed work that carries nothing else to its target.
type simSource struct{ *simRunner }

func (s simSource) Git() work.Git { return s.history }

func (simSource) Onto(_ context.Context, c *mergequeue.Candidate) (git.Hash, error) {
	return c.Target.Store.Branch(simTarget)
}

func (s simSource) Move(_ context.Context, from, to git.Hash) land.Move {
	return moveOf(s.repo, simTarget, from, to)
}

// Update replays work whose base the target has lost, as it does when the plan is shipped by a squash.
func (s simSource) Update(ctx context.Context, c *mergequeue.Candidate, onto git.Hash) error {
	upstream := work.Upstream{Git: s.history, Branch: c.Branch, Message: "Do " + c.Task.ID, Onto: work.Piece{Name: simTarget, Work: work.Work{Tip: onto}}}
	update, err := upstream.Update(ctx, c.Progress.Sealed(), false)
	switch {
	case err != nil:
		return err
	case update.Conflict != nil:
		return job.Conflict(update.Conflict.With, update.Conflict.Files)
	case !update.Replayed:
		return nil
	case c.Guest:
		return &mergequeue.Parked{Reason: "only its own runner can seal it again"}
	}
	save := &ledger.SaveWork{Holder: c.Holder, Work: update.Work, Clone: s.Clone, Replayed: true, Continued: c.Progress.Commit}
	if err := s.State.SaveWork(ctx, c.Holder.WorkName(s.Clone), update.Tip, save, &ledger.Seal{Holder: c.Holder, Commit: update.Tip}); err != nil {
		return err
	}
	c.Progress, err = s.Held(c.Holder)
	return err
}

func (simSource) Tidy(context.Context, *mergequeue.Candidate, ledger.Landed, *gitstate.Change) error {
	return nil
}
func (simSource) Landed(context.Context, *mergequeue.Candidate, git.Hash) {}
func (simSource) CheckMerged(context.Context, *mergequeue.Candidate, git.Hash, git.Hash) error {
	return nil
}
func (simSource) Refusal(context.Context) error { return nil }
