package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/seal"
	"github.com/bloom/action/internal/work/worktree"
)

// saver takes an attempt's work out of its tree: onto the task's branch, and onto the
// work ref from which another machine can go on. It is safe for concurrent use.
type saver struct {
	work   *work.Task
	holder ledger.Holder
	spend  func() gitstate.Op

	// mu also keeps a snapshot or a reading from being recorded after a newer one.
	mu   sync.Mutex
	tree *worktree.Tree
	// begin says where the work began, and update what was done to it before the first turn.
	begin  ledger.Begin
	update work.Update
	// continued is the saved work that the attempt goes on from.
	continued git.Hash
	// branch is where the task's branch is in the user's repository.
	branch git.Hash
	// begun says that the task's record names this tree.
	begun bool
	// outgrown says that the saved work has a history other than the tree's, so that the tree is of no more use.
	outgrown bool
}

func (s *saver) start(c *checkout) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tree, s.update, s.branch, s.continued = c.tree, c.update, c.start.Local, c.start.Continued
	s.begin = ledger.Begin{
		Holder: s.holder, Branch: s.work.Branch, Tree: c.tree.State.ID, Found: c.start.Found, Made: c.start.MadeBranch,
	}
}

// takeOver makes the task's record name this tree, before any turn.
func (s *saver) takeOver(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saveFirst(ctx)
}

// beginTurn records a turn. From the first one on, other clones continue from this one's work.
func (s *saver) beginTurn(ctx context.Context, step string, prompts []string, more ...gitstate.Op) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, err := s.work.Runner.Held(s.holder)
	if err != nil {
		return err
	}
	begin := s.begin
	begin.Base, begin.Step, begin.Prompts = p.Base, step, prompts
	ops := append([]gitstate.Op{&begin}, more...)
	if s.begun {
		return s.work.Runner.State.Do(ctx, ops...)
	}
	saved, err := s.work.Repo.Store.Work(s.holder.WorkPrefix())
	withheld, withheldErr := s.work.Withheld()
	if err := errors.Join(err, withheldErr); err != nil {
		return err
	}
	if len(saved) > 0 || withheld != "" || s.update.Base != s.update.Tip {
		begin.Base = cmp.Or(begin.Base, s.tree.State.Base)
		return s.saveFirst(ctx, ops...)
	}
	// New work is just its base, which needs no work ref.
	begin.Base = s.tree.State.Base
	if err := s.moveBranch(ctx, begin.Base); err != nil {
		return err
	}
	err = s.work.Runner.State.Do(ctx, ops...)
	s.begun = err == nil
	return err
}

// saveFirst saves the work that the attempt goes on from, along with what was done to bring it up to date.
func (s *saver) saveFirst(ctx context.Context, ops ...gitstate.Op) error {
	first := s.work.SaveOp(s.holder, s.update, s.tree.State.ID)
	first.Found, first.Continued = s.begin.Found, s.continued
	err := s.saveSnapshot(ctx, first, ops...)
	s.begun = err == nil
	return err
}

func (s *saver) moveBranch(ctx context.Context, tip git.Hash) error {
	moved, err := s.work.FollowWithBranch(ctx, s.branch, tip)
	if moved {
		s.branch = tip
	}
	return err
}

// do applies operations that count on no work.
func (s *saver) do(ctx context.Context, ops ...gitstate.Op) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.work.Runner.State.Do(ctx, append([]gitstate.Op{s.spend()}, ops...)...)
}

// snapshot saves the files as they are, even while the agent works on them, and applies operations that count on that.
func (s *saver) snapshot(ctx context.Context, ops ...gitstate.Op) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.begun {
		return nil
	}
	return s.saveSnapshot(ctx, s.work.SaveOp(s.holder, work.Update{}, s.tree.State.ID), append([]gitstate.Op{s.spend()}, ops...)...)
}

// saveSnapshot saves the tree's files with op, unless they would bring back a removed commit. It applies the other operations either way.
func (s *saver) saveSnapshot(ctx context.Context, op *ledger.SaveWork, ops ...gitstate.Op) error {
	w, u, revives, err := s.takeSnapshot(ctx)
	if err != nil {
		return err
	}
	if revives {
		return s.work.Runner.State.Do(ctx, ops...)
	}
	op.Work = w
	if err := s.work.SaveUnsealed(ctx, u, w, append(ops, op)...); err != nil {
		return err
	}
	return s.moveBranch(ctx, w.Tip)
}

// takeSnapshot returns the work as the tree has it now, and whether it holds a commit that a person has removed.
func (s *saver) takeSnapshot(ctx context.Context) (w work.Work, u *work.Upstream, revives bool, err error) {
	p, err := s.work.Runner.Progress(s.holder.Key)
	if err != nil {
		return w, nil, false, err
	}
	if u, err = s.work.Upstream(ctx, p); err != nil {
		return w, nil, false, err
	}
	w.Base = s.tree.State.Base
	if w.Tip, err = s.tree.Snapshot(ctx, "Keep the unfinished work of "+s.work.Def.Label()); err != nil {
		return w, nil, false, err
	}
	revived, err := u.Revives(ctx, w.Tip)
	if err != nil || revived != nil {
		return w, u, true, err
	}
	switch own, _, err := u.Own(ctx, w); {
	case err != nil && !errors.Is(err, work.ErrBaseLost):
		return w, nil, false, err
	case err == nil && own.Tip == w.Tip:
		w = own
	}
	return w, u, false, nil
}

// keepUnfinished saves the work of an attempt that ends without sealing it, along with the operation that ends it.
func (s *saver) keepUnfinished(ctx context.Context, end *ledger.End) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var w work.Work
	var u *work.Upstream
	ops := []gitstate.Op{s.spend()}
	if s.begun {
		saved, upstream, err := s.finalSnapshot(ctx)
		if saved != nil {
			w, u, ops = saved.Work, upstream, append(ops, saved)
		} else if err != nil && words.Line(err.Error(), job.MaxReason) != end.Reason {
			s.work.Runner.Events.Fail(s.holder.Task, fmt.Errorf("its work stays in its worktree alone: %w", err))
		}
	}
	if w.Tip != "" { // The branch goes first, so that whoever sees the task end finds its work there.
		if err := s.moveBranch(ctx, w.Tip); err != nil {
			return err
		}
	}
	err := s.work.SaveUnsealed(ctx, u, w, append(ops, end)...)
	s.outgrown = s.outgrown && err == nil
	return err
}

// finalSnapshot returns the operation that saves the tree's files. If they hold a removed
// commit, they are replayed without it; if that conflicts, they stay in this clone and it returns nil.
func (s *saver) finalSnapshot(ctx context.Context) (*ledger.SaveWork, *work.Upstream, error) {
	p, err := s.work.Runner.Progress(s.holder.Key)
	if err != nil {
		return nil, nil, err
	}
	if p.PullRequest != nil {
		_, _ = s.work.FetchTip(ctx, s.work.Branch) // Offline, what was last fetched has to do.
	}
	if err := s.tree.Recover(); err != nil {
		return nil, nil, err
	}
	w, u, revives, err := s.takeSnapshot(ctx)
	if err != nil {
		return nil, nil, err
	}
	if !revives {
		return s.work.SaveOp(s.holder, work.Update{Work: w}, s.tree.State.ID), u, nil
	}
	if _, err := s.work.KeepPrivately(ctx, w.Tip); err != nil || s.tree.Unfinished() {
		return nil, nil, err
	}
	update, err := s.work.Refresh(ctx, u, p, w)
	if err != nil || update.Conflict != nil {
		return nil, nil, err
	}
	if err := u.LastCheck(ctx, update.Tip); err != nil {
		return nil, nil, err
	}
	s.outgrown = true
	return s.work.SaveOp(s.holder, update, ""), u, nil
}

// keepSuperseded saves the work and the cost of an attempt that has lost its task. It
// changes nothing in the tree, where another attempt may be at work by now.
func (s *saver) keepSuperseded(ctx context.Context, p *ledger.Progress) error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var ops []gitstate.Op
	if slices.ContainsFunc(p.History, func(a ledger.Attempt) bool { return a.ID == s.holder.Attempt }) { // The attempt is missing if the plan was started afresh.
		ops = append(ops, s.spend(), &ledger.Spend{Key: s.holder.Key, Attempt: s.holder.Attempt, Saved: true})
	}
	last := p.LastAttempt()
	if !s.begun || last.ID != s.holder.Attempt && last.Clone == s.work.Runner.Clone {
		return s.work.Save(ctx, "", ops...)
	}
	w, u, revives, err := s.takeSnapshot(ctx)
	if err == nil && revives {
		_, err = s.work.KeepPrivately(ctx, w.Tip)
	}
	if err != nil {
		s.work.Runner.Events.Fail(s.holder.Task, fmt.Errorf("its work stays in its worktree alone: %w", err))
	}
	if err != nil || revives {
		return s.work.Save(ctx, "", ops...)
	}
	return errors.Join(s.work.SaveUnsealed(ctx, u, w, ops...), s.moveBranch(ctx, w.Tip))
}

// sealed records the sealed work.
func (s *saver) sealed(ctx context.Context, result *seal.Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if result.InTree != result.Tip {
		if _, err := s.work.KeepPrivately(ctx, result.InTree); err != nil {
			return err
		}
	}
	if err := s.moveBranch(ctx, result.Tip); err != nil {
		return err
	}
	return s.work.Save(ctx, result.Tip, s.spend(), s.work.SaveOp(s.holder, result.Update, ""),
		&ledger.Seal{Holder: s.holder, Commit: result.Tip, Inspection: &result.Inspection})
}

// exclusively runs change while no snapshot is being taken.
func (s *saver) exclusively(change func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return change()
}
