package land_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/simworld"
	"github.com/bloom/action/internal/work/job"
)

var holder = ledger.Holder{Key: ledger.Key{Plan: "p", Task: "a"}, Attempt: "first"}

// site has one sealed task, and the lock on a target that is in another repository than the plan.
type site struct {
	Plan, Repo *gitstate.Store
	history    *simworld.History
	txn        *land.Txn
	target     land.Target
	t          *testing.T
	refs       *simworld.Repository
	lock       *gitstate.Lock
	// squash has the sealed work, but not the sealed commit.
	base, sealed, squash git.Hash
}

func newSite(t *testing.T) *site {
	world := simworld.New(0)
	history := world.NewHistory()
	s := &site{t: t, refs: world.NewRemote(), base: history.Write("", "root", "x")}
	s.sealed, s.squash = history.Write(s.base, "own", "x"), history.Write(history.Write(s.base, "other", "x"), "own", "x")
	s.Plan, s.Repo, s.history = gitstate.New(world.NewRemote().View(nil), gitstate.Options{}), gitstate.New(s.refs.View(nil), gitstate.Options{}), history
	s.target, s.txn = land.Target{Store: s.Repo, Branch: "main"}, s.begin("first", false)
	content := []byte("tasks: [{id: a}]")
	source := ledger.SourceID(content)
	scratch.Must(t, s.Plan.Do(t.Context(),
		&ledger.Adopt{Plan: holder.Plan, File: "tasks.yaml", Source: source, Content: content},
		&ledger.Claim{Key: holder.Key, Attempt: holder.Attempt, Source: source},
		&ledger.Seal{Holder: holder, Commit: s.sealed}))
	scratch.Must(t, s.refs.Update(nil, git.RefUpdate{Name: git.Heads + "main", New: s.base}))
	scratch.Must(t, s.txn.TryLock(t.Context(), s.target))
	var err error
	s.lock, err = s.Repo.Lock("main")
	scratch.Must(t, err)
	return s
}

// begin returns a transaction of a new runner, which takes all others for dead or none.
func (s *site) begin(runner string, othersDead bool) *land.Txn {
	manager := &land.Manager{
		Runner:  job.Runner{Self: gitstate.Runner{ID: runner}, Lease: time.Hour, State: s.Plan, Events: func(event.Event) {}},
		Dead:    func(gitstate.Runner) bool { return othersDead },
		Changes: func(context.Context, *gitstate.Store) <-chan struct{} { return nil },
	}
	return manager.Begin("")
}

// land lands the squashed work. Without by, the target moves as a ref.
func (s *site) land(by func() error) error {
	finish := &ledger.Finish{Holder: holder, Commit: s.sealed, Landed: ledger.Landed{Target: "main", Commit: s.squash, Squashed: true}}
	move := land.Move{Target: s.target, By: by, Record: land.Finishes{finish}}
	if by == nil {
		move.Change.Moves = []gitstate.Move{{Branch: "main", From: s.base, To: s.squash}}
	}
	return s.txn.Commit(s.t.Context(), move)
}

func (s *site) moveTarget() error {
	return s.refs.Update(nil, git.RefUpdate{Name: git.Heads + "main", Old: s.base, New: s.squash})
}

func (s *site) progress() *ledger.Progress {
	state, err := s.Plan.Read(gitstate.State)
	scratch.Must(s.t, err)
	p, err := ledger.ProgressOf(state, holder.Key)
	scratch.Must(s.t, err)
	return p
}

func (s *site) takeOver() {
	landed, err := land.SettleTask(s.t.Context(), s.Repo, s.history, s.progress())
	op := &ledger.Lapse{Holder: holder, Lock: s.lock.ID, Landed: landed}
	scratch.Must(s.t, err)
	scratch.Must(s.t, s.Plan.Do(s.t.Context(), op))
}

func (s *site) expect(status plan.Status, target git.Hash) {
	s.t.Helper()
	locks, err := s.Repo.Locks()
	scratch.Must(s.t, err)
	if got, tip := s.progress().Status, s.refs.Ref(git.Heads+"main"); got != status || tip != target || len(locks) > 0 {
		s.t.Errorf("the task is %s, the target at %s, with %d locks; want %s at %s, with none", got, tip.Short(), len(locks), status, target.Short())
	}
}

func TestLandingMovesTheTargetFinishesTheTaskAndFreesTheLock(t *testing.T) {
	s := newSite(t)
	scratch.Must(t, s.land(nil))
	s.expect(plan.Done, s.squash)
}

func TestAfterACrashTheTaskIsDoneOnlyIfTheTargetHadMoved(t *testing.T) {
	crash := errors.New("crash")
	for _, moved := range []bool{false, true} {
		t.Run(fmt.Sprint("moved=", moved), func(t *testing.T) {
			s := newSite(t)
			status, tip, move := plan.PendingMerge, s.base, func() error { return crash }
			if moved {
				status, tip, move = plan.Done, s.squash, func() error { return errors.Join(s.moveTarget(), crash) }
			}
			if err := s.land(move); !errors.Is(err, crash) {
				t.Fatalf("landing gives %v", err)
			}
			s.takeOver()
			s.expect(status, tip)
		})
	}
}

func TestAHolderWhoseLockWasBrokenMovesNothing(t *testing.T) {
	for _, checkedOut := range []bool{false, true} {
		t.Run(fmt.Sprint("checkedOut=", checkedOut), func(t *testing.T) {
			s := newSite(t)
			scratch.Must(t, s.Repo.Release(t.Context(), &gitstate.Lock{ID: s.lock.ID, Target: "main"}))
			var move func() error
			if checkedOut {
				move = s.moveTarget
			}
			if err := s.land(move); !errors.Is(err, gitstate.ErrLockLost) {
				t.Errorf("landing gives %v", err)
			}
			s.expect(plan.PendingMerge, s.base)
		})
	}
}

func TestALockThatIsLostAfterTheTargetHasMovedStillFinishesTheTask(t *testing.T) {
	s := newSite(t)
	scratch.Must(t, s.land(func() error {
		return errors.Join(s.moveTarget(), s.Repo.Release(t.Context(), &gitstate.Lock{ID: s.lock.ID, Target: "main"}))
	}))
	s.expect(plan.Done, s.squash)
}

func TestATaskThatAPersonHasBlockedDoesNotMoveItsTarget(t *testing.T) {
	s := newSite(t)
	scratch.Must(t, s.Plan.Do(t.Context(), &ledger.SetStatus{Key: holder.Key, Status: plan.Blocked}))
	if err := s.land(nil); !gitstate.IsRefusal(err) {
		t.Errorf("landing gives %v", err)
	}
	if s.refs.Ref(git.Heads+"main") != s.base {
		t.Error("the target has moved")
	}
}

func TestOnlyTheLockOfARunnerThatIsGoneIsBroken(t *testing.T) {
	s := newSite(t)
	if err := s.begin("second", false).TryLock(t.Context(), s.target); !errors.Is(err, gitstate.ErrLocked) {
		t.Errorf("beside a live holder, locking gives %v", err)
	}
	if err := s.txn.Begin("").TryLock(t.Context(), s.target); !errors.Is(err, gitstate.ErrLocked) {
		t.Errorf("beside another transaction of the same runner, locking gives %v", err)
	}
	scratch.Must(t, s.begin("second", true).TryLock(t.Context(), s.target))
	if lock, err := s.Repo.Lock("main"); err != nil || lock.Holder.ID != "second" {
		t.Errorf("the lock is %+v (%v)", lock, err)
	}
}

// A ship moves the default branch first. Whoever has taken the lock of the plan's branch may have rejected some of its work.
func TestAHolderThatHasLostAnotherLockOfItsTransactionMovesNothing(t *testing.T) {
	for _, checkedOut := range []bool{false, true} {
		t.Run(fmt.Sprint("checkedOut=", checkedOut), func(t *testing.T) {
			s := newSite(t)
			scratch.Must(t, s.txn.TryLock(t.Context(), land.Target{Store: s.Repo, Branch: "plan"}))
			other, err := s.Repo.Lock("plan")
			scratch.Must(t, errors.Join(err, s.Repo.Break(t.Context(), other)))
			var move func() error
			if checkedOut {
				move = s.moveTarget
			}
			if err := s.land(move); !errors.Is(err, gitstate.ErrLockLost) {
				t.Errorf("landing gives %v", err)
			}
			scratch.Must(t, s.txn.Unlock(t.Context()))
			s.expect(plan.PendingMerge, s.base)
		})
	}
}
