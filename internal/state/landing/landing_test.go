package landing_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/landing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/simworld"
)

var holder = ledger.Holder{Key: ledger.Key{Plan: "p", Task: "a"}, Attempt: "first"}

// site has one sealed task, and the lock on a target that is in another repository than the plan.
type site struct {
	landing.Site
	t    *testing.T
	refs *simworld.Repository
	lock *gitstate.Lock
	// squash has the sealed work, but not the sealed commit.
	base, sealed, squash git.Hash
}

func newSite(t *testing.T) *site {
	world := simworld.New(0)
	history := world.NewHistory()
	s := &site{t: t, refs: world.NewRemote(), base: history.Write("", "root", "x")}
	s.sealed, s.squash = history.Write(s.base, "own", "x"), history.Write(history.Write(s.base, "other", "x"), "own", "x")
	s.Site = landing.Site{
		Plan: gitstate.New(world.NewRemote().View(nil), gitstate.Options{}), Repo: gitstate.New(s.refs.View(nil), gitstate.Options{}),
		Target: "main", Contains: history.Contains,
	}
	content := []byte("tasks: [{id: a}]")
	source := ledger.SourceID(content)
	scratch.Must(t, s.Plan.Do(t.Context(),
		&ledger.Adopt{Plan: holder.Plan, File: "tasks.yaml", Source: source, Content: content},
		&ledger.Claim{Key: holder.Key, Attempt: holder.Attempt, Source: source},
		&ledger.Seal{Holder: holder, Commit: s.sealed}))
	scratch.Must(t, s.refs.Update(nil, git.RefUpdate{Name: git.Heads + "main", New: s.base}))
	var err error
	s.lock, _, err = s.TryLock(t.Context(), gitstate.Runner{ID: "first"}, time.Hour, nil)
	scratch.Must(t, err)
	return s
}

// land lands the squashed work. Without move, the target moves as a ref.
func (s *site) land(move func() error) error {
	d := landing.Delivery{
		Change: gitstate.Change{Unlock: s.lock}, Move: move,
		Finishes: []*ledger.Finish{{Holder: holder, Commit: s.sealed, Landed: ledger.Landed{Target: "main", Commit: s.squash, Squashed: true}}},
	}
	if move == nil {
		d.Moves = []gitstate.Move{{Branch: "main", From: s.base, To: s.squash}}
	}
	return s.Land(s.t.Context(), d, time.Hour)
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
	op, err := s.Lapse(s.t.Context(), holder.Key, s.progress())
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

func TestOnlyAnAbandonedLockIsBroken(t *testing.T) {
	s := newSite(t)
	for _, try := range []struct {
		abandoned, broken bool
		holder            string
		err               error
	}{
		{holder: "first", err: gitstate.ErrLocked},
		{abandoned: true, broken: true, holder: "first", err: gitstate.ErrLocked},
		{holder: "second"},
	} {
		lock, broken, err := s.TryLock(t.Context(), gitstate.Runner{ID: "second"}, time.Hour, func(*gitstate.Lock) bool { return try.abandoned })
		if !errors.Is(err, try.err) || broken != try.broken || lock.Holder.ID != try.holder {
			t.Fatalf("got %+v, broken %v (%v), want %+v", lock, broken, err, try)
		}
	}
}
