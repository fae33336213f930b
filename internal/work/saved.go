package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/internal/work/job"
)

// setAsideDir holds the work refs that no attempt will continue. `bloom gc` lists them.
const setAsideDir = "_set-aside/"

// Saved returns the newest work that any clone has saved of the task, or "".
func (t *Task) Saved(p *ledger.Progress) (git.Hash, error) {
	if p.Branch == "" && p.Commit == "" {
		return "", nil
	}
	if withheld, err := t.Withheld(); withheld != "" && p.WorkClone == t.Runner.Clone || err != nil {
		return withheld, err
	}
	saved, err := t.Repo.Store.Work(t.Key.WorkPrefix())
	return saved[t.Key.WorkName(p.WorkClone)], err
}

// Save keeps commit, if there is one, on this clone's work ref, and applies operations that count on it.
// The caller has made the last check and the one for secrets, since the next push takes the ref along.
func (t *Task) Save(ctx context.Context, commit git.Hash, ops ...gitstate.Op) (err error) {
	defer func() {
		if err == nil && commit != "" {
			err = t.withhold(ctx, "")
		}
	}()
	state, name := t.Runner.State, t.Key.WorkName(t.Runner.Clone)
	if err := t.keepReplaced(ctx, commit); err != nil {
		return err
	}
	switch {
	case commit == "":
	case t.Repo.Store == state:
		return state.SaveWork(ctx, name, commit, ops...)
	default:
		if err := t.Repo.Store.SaveWork(ctx, name, commit); err != nil {
			return err
		}
		// The work goes first, so that no other runner reads of a commit that it cannot fetch.
		if err := t.Repo.Store.Sync(ctx); err != nil {
			t.Runner.Events.Warn(t.Key.Task, fmt.Sprintf("its work stays queued in this clone: %v", err))
		}
	}
	return state.Do(ctx, ops...)
}

// keepReplaced keeps the work that this clone has saved so far, if commit lacks more of it than a snapshot.
func (t *Task) keepReplaced(ctx context.Context, commit git.Hash) error {
	saved, err := t.Repo.Store.Work(t.Key.WorkPrefix())
	withheld, withheldErr := t.Withheld()
	earlier := cmp.Or(withheld, saved[t.Key.WorkName(t.Runner.Clone)])
	if err = errors.Join(err, withheldErr); err != nil || commit == "" || earlier == "" || earlier == commit {
		return err
	}
	lost, err := t.Repo.Log(ctx, []git.Hash{earlier}, []git.Hash{commit})
	if slices.ContainsFunc(lost, func(c git.Commit) bool { return !IsSnapshot(c) }) {
		_, err = t.KeepPrivately(ctx, earlier)
	}
	return err
}

// SaveOp returns the operation that records an update as this clone's work. tree identifies the work tree that holds it, if one does.
func (t *Task) SaveOp(holder ledger.Holder, update Update, tree string) *ledger.SaveWork {
	return &ledger.SaveWork{Holder: holder, Work: update.Work, Clone: t.Runner.Clone, Tree: tree, Pushed: update.Pushed, Replayed: update.Replayed}
}

// KeepPrivately keeps a commit of the task's for good, in this clone alone, and returns the ref's name.
func (t *Task) KeepPrivately(ctx context.Context, commit git.Hash) (string, error) {
	ref := PrivateRefs + t.Key.WorkPrefix() + commit.Short()
	return ref, keepPrivately(ctx, t.Repo, ref, commit)
}

// SetAside keeps a commit for good, unless the work that goes on from successor has it.
// It is shared with other clones, unless it holds a removed commit or must not be pushed.
func (t *Task) SetAside(ctx context.Context, u *Upstream, commit, successor git.Hash) error {
	if has, err := t.Repo.Contains(ctx, successor, commit); has || commit == "" || err != nil {
		return err
	}
	name := setAsideDir + t.Key.WorkPrefix() + commit.Short()
	shared, sharedErr := t.Repo.Store.Work(setAsideDir + t.Key.WorkPrefix())
	private, privateErr := t.Repo.Ref(PrivateRefs + t.Key.WorkPrefix() + commit.Short())
	if err := errors.Join(sharedErr, privateErr); err != nil || shared[name] != "" || private != "" {
		return err
	}
	revived, err := u.Revives(ctx, commit)
	if err != nil {
		return err
	}
	allowed, err := t.mayPushUnsealed(ctx, u, Work{Base: successor, Tip: commit})
	if err != nil {
		return err
	}
	// A pull request may have lost commits that this clone has never heard were removed.
	if revived == nil && allowed && !t.Def.OpenPR {
		t.Runner.Events.Info(t.Key.Task, "an earlier version of its work is kept as refs/bloom/work/"+name)
		return t.Repo.Store.SaveWork(ctx, name, commit)
	}
	ref, err := t.KeepPrivately(ctx, commit)
	t.Runner.Events.Info(t.Key.Task, "an earlier version of its work is kept in this clone alone, as "+ref)
	return err
}

// LocalBranch returns the tip of the task's branch in this clone, and whether it is where Bloom left it.
func (t *Task) LocalBranch() (tip git.Hash, untouched bool, err error) {
	tip, err = t.Repo.Ref(git.Heads + t.Branch)
	left, _ := os.ReadFile(t.Repo.BranchNote(t.Branch)) // Without the note, the branch counts as a person's.
	return tip, tip == "" || strings.Contains(string(left), string(tip)), err
}

// MoveBranch moves the task's branch in this clone from one commit to another.
func (t *Task) MoveBranch(ctx context.Context, from, to git.Hash) error {
	if checkout := t.Repo.UsersCheckout(t.Branch); checkout != nil && from != to {
		return job.Block("its branch %s is checked out in %s; switch to another there, then run %s", t.Branch, checkout.Path, t.Command("reset"))
	}
	// Until the ref has moved, a crash can leave it at either commit.
	if err := textfile.Replace(t.Repo.BranchNote(t.Branch), []byte(from+" "+to), 0o644); err != nil {
		return err
	}
	if from != to {
		if t.Derived {
			t.Repo.ClearStaleLock(ctx, git.Heads+t.Branch)
		}
		if err := t.Repo.UpdateRefs(ctx, nil, git.RefUpdate{Name: git.Heads + t.Branch, Old: from, New: to}); err != nil {
			return err
		}
	}
	return os.WriteFile(t.Repo.BranchNote(t.Branch), []byte(to), 0o644)
}

// FollowWithBranch moves the task's branch to its newest work, unless a person has moved it or checked it out.
// It reports whether the branch is there now.
func (t *Task) FollowWithBranch(ctx context.Context, earlier, tip git.Hash) (bool, error) {
	local, untouched, err := t.LocalBranch()
	if err != nil || local == tip || !untouched && local != earlier || t.Repo.UsersCheckout(t.Branch) != nil {
		return local == tip, err
	}
	return true, t.MoveBranch(ctx, local, tip)
}

// Continued reports whether later work on the task has gone on from a commit, or from a snapshot with the same files.
func (t *Task) Continued(ctx context.Context, p *ledger.Progress, commit git.Hash) (bool, error) {
	files, err := t.Repo.TreeOf(ctx, commit)
	saved, savedErr := t.Saved(p)
	if err = errors.Join(err, savedErr); err != nil {
		return false, err
	}
	for _, earlier := range append([]git.Hash{saved}, p.Continued...) {
		theirs, err := t.Repo.Resolve(ctx, string(earlier)+"^{tree}")
		if theirs == files || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// NeedlessWork returns the task's work refs, by name, that hold nothing of value once tip has landed.
func (t *Task) NeedlessWork(ctx context.Context, p *ledger.Progress, tip git.Hash) (map[string]git.Hash, error) {
	saved, err := t.Repo.Store.Work(t.Key.WorkPrefix())
	if err != nil {
		return nil, err
	}
	for name, commit := range saved {
		landed, err := t.Repo.Contains(ctx, tip, commit)
		if err != nil {
			return nil, err
		}
		if !landed && !slices.Contains(p.Continued, commit) {
			delete(saved, name)
		}
	}
	return saved, nil
}

// Disposable reports whether the task's branch is to be deleted once it has landed.
func (t *Task) Disposable(ctx context.Context, p *ledger.Progress) (bool, error) {
	if !t.Board.Git.AutoCleanupMerged || t.InPlace() || t.Derived || !p.MadeBranch {
		return t.Board.Git.AutoCleanupMerged && t.Derived, nil
	}
	board, err := t.Runner.Board(ctx)
	if err != nil {
		return false, err
	}
	for i := range board.Len() {
		other := board.Task(i)
		unfinished := board.Status(i) != plan.Done && other.ID != t.Def.ID
		if other.Repo == t.Def.Repo && (other.MergeInto == t.Branch || unfinished && (other.Branch == t.Branch || other.BaseBranch == t.Branch)) {
			return false, nil
		}
	}
	return true, nil
}
