// Package target moves branches for a person's command the way the merge queue does for a task:
// under the branch's merge lock, after verifying, and in an update that fails if the lock was lost.
package target

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/landing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/gate"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/worktree"
)

const lockPoll = 300 * time.Millisecond

// Session is one command's hold on a plan's branches.
type Session struct {
	Project *project.Project
	// Log is told what is going on, and gets the output of verify and of agents.
	Log  io.Writer
	Pool *worktree.Pool

	self gitstate.Runner
	held []*Target
}

// Open starts a session, which the caller must close.
func Open(p *project.Project, log io.Writer) *Session {
	self := project.NewRunner("")
	return &Session{Project: p, Log: log, Pool: worktree.NewPool(p.Home, self, proc.Direct{}), self: self}
}

// Close gives up the locks that are still held. One that cannot be given up lapses.
func (s *Session) Close(ctx context.Context) {
	ctx, cancel := job.WithGrace(ctx)
	defer cancel()
	for _, t := range s.held {
		if lock := t.letGo(); lock != nil {
			_ = t.Repo.Store.Release(ctx, lock)
		}
	}
	s.Pool.Close()
}

// Sayf tells the person what is going on.
func (s *Session) Sayf(format string, args ...any) {
	fmt.Fprintln(s.Log, words.Inert(fmt.Sprintf(format, args...)))
}

// Target is a branch whose merge lock the session holds.
type Target struct {
	Repo   *repos.Repo
	Branch string
	// Tip is where the branch was when it was locked, or "" if it does not exist.
	Tip git.Hash

	lease        time.Duration
	lock         *gitstate.Lock
	stopRenewing func()
}

// Lock waits for a branch's merge lock, unless the session has it already, and keeps it alive.
func (s *Session) Lock(ctx context.Context, repo *repos.Repo, branch string) (*Target, error) {
	if i := slices.IndexFunc(s.held, func(t *Target) bool { return t.Repo == repo && t.Branch == branch && t.lock != nil }); i >= 0 {
		return s.held[i], nil
	}
	if repo.Store.Shared() && s.Project.NoSync() {
		return nil, fmt.Errorf("%s moves only once %s has accepted that, so this cannot be done with --no-sync", branch, repo.Remote)
	}
	t := &Target{Repo: repo, Branch: branch, lease: time.Duration(s.Project.Config.Lease)}
	repo.Store.Track(branch, repo.DefaultBranch(ctx))
	if err := s.waitForLock(ctx, t); err != nil {
		return nil, err
	}
	// A renewal that fails needs no answer here, since the move fails without the lock.
	t.stopRenewing = job.Every(ctx, t.lease/4, func(context.Context) { _ = repo.Store.Renew(ctx, t.lock, t.lease) })
	s.held = append(s.held, t)
	err := cmp.Or(repo.Store.Fetch(ctx), repo.Deepen(ctx))
	if err == nil {
		t.Tip, err = repo.Store.Branch(branch)
	}
	return t, err
}

func (s *Session) waitForLock(ctx context.Context, t *Target) error {
	site := landing.Site{Repo: t.Repo.Store, Target: t.Branch}
	abandoned := func(lock *gitstate.Lock) bool {
		return project.Dead(lock.Holder) || !lock.Expires.After(t.Repo.Store.Now())
	}
	for announced := false; ; announced = true {
		lock, broken, err := site.TryLock(ctx, s.self, t.lease, abandoned)
		if !errors.Is(err, gitstate.ErrLocked) {
			t.lock = lock
			return err
		}
		if broken {
			continue
		}
		if !announced {
			s.Sayf("Waiting for the merge lock on %s", t.Branch)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockPoll):
		}
	}
}

func (t *Target) letGo() (lock *gitstate.Lock) {
	if t.lock != nil {
		t.stopRenewing()
	}
	lock, t.lock = t.lock, nil
	return lock
}

// CheckedOut reports whether moving the branch has to move the files of a checkout too. The move is then no single update.
func (t *Target) CheckedOut() bool {
	return !t.Repo.Store.Shared() && t.Repo.UsersCheckout(t.Branch) != nil
}

// Move puts the branch at a commit and gives up its lock. The change, which
// is for the branch's own repository, happens in the same update.
func (t *Target) Move(ctx context.Context, to git.Hash, change gitstate.Change) error {
	ctx, cancel := job.WithGrace(ctx)
	defer cancel()
	move := gitstate.Move{Branch: t.Branch, From: t.Tip, To: to}
	t.Repo.ExpectMove(move)
	change.Unlock = t.letGo()
	var err error
	if t.CheckedOut() && to != t.Tip {
		err = t.Repo.Store.Renew(ctx, change.Unlock, t.lease)
		if err == nil {
			err = t.fastForward(ctx, to)
		}
	} else {
		change.Moves = append(change.Moves, move)
	}
	if err == nil {
		err = t.Repo.Store.Commit(ctx, change)
	}
	if err == nil {
		t.Tip = to
		return nil
	}
	_ = t.Repo.Store.Release(ctx, change.Unlock) // If this fails too, the lock lapses.
	if errors.Is(err, gitstate.ErrBranchMoved) || errors.Is(err, gitstate.ErrLockLost) {
		return fmt.Errorf("%s was not moved, since somebody else got there first; try again (%w)", t.Branch, err)
	}
	return err
}

func (t *Target) fastForward(ctx context.Context, to git.Hash) error {
	if now, err := t.Repo.Store.Branch(t.Branch); now != t.Tip { // A fast-forward would undo a reset.
		return cmp.Or(err, gitstate.ErrBranchMoved)
	}
	checkout := t.Repo.UsersCheckout(t.Branch)
	users, err := git.Open(checkout.Path)
	if err != nil {
		return err
	}
	if users.CurrentBranch() != t.Branch {
		return fmt.Errorf("%s is being rebased in %s; finish that first", t.Branch, checkout.Path)
	}
	if err := users.FastForward(ctx, to); err != nil {
		return fmt.Errorf("%s is checked out in %s and cannot be fast-forwarded there; commit or stash your changes: %w", t.Branch, checkout.Path, err)
	}
	return nil
}

// Defaults returns the plan's defaults, whose commands are about to run on this machine. So a version
// of the plan that has come through the remote alone is refused, unless the person has said to trust it.
func (s *Session) Defaults(ctx context.Context, board *ledger.Board, trust bool) (*plan.Task, error) {
	source, err := board.Source()
	if err != nil {
		return nil, err
	}
	p, file := s.Project, board.Adoption.SourceFile()
	defaults := plan.Parse(file, source).Defaults
	inWorkTree, _ := p.ReadFile(ctx, file) // A file that cannot be read vouches for nothing.
	runsNothing := len(defaults.Verify)+len(defaults.Setup)+len(defaults.Teardown)+len(defaults.Copy) == 0 && defaults.Sandbox == nil
	seen := inWorkTree != nil && adoption.Compare(ctx, p.Workspace, board) == adoption.Applied
	if board.Adoption.Job != nil {
		seen = bytes.Equal(inWorkTree, source)
	}
	if trust || runsNothing || !p.Store().Shared() || seen && !p.FollowsBranch() {
		return defaults, nil
	}
	main, err := p.Home.DefaultTip(ctx)
	if err != nil {
		return nil, err
	}
	committed, err := p.Home.Run(ctx, "log", "-1", "--format=%H", "--find-object="+string(board.Adoption.Source), string(main), "--", file)
	if err == nil && committed == "" {
		err = fmt.Errorf("the applied version of %s is neither in your work tree nor on %s, so its verify does not run here; read it with `bloom export`, and add --trust",
			file, p.Home.DefaultBranch(ctx))
	}
	return defaults, err
}

// Shell describes the shell for the commands that the session runs in a repository.
// They run the tasks' work, so they get a sandbox if the plan's defaults have one, or else if any task has.
func (s *Session) Shell(board *ledger.Board, defaults *plan.Task, repo *repos.Repo) (worktree.Shell, error) {
	sandbox, err := s.Project.Sandbox(cmp.Or(defaults.Sandbox, board.AnySandbox()))
	return worktree.Shell{
		Env: slices.Concat(os.Environ(), repo.IdentityEnv(), []string{"BLOOM_PLAN=" + board.Adoption.ID}),
		Tag: s.self.ID, Log: s.Log, Hooks: board.Git.RunsHooks(), Sandbox: sandbox,
		Warn: func(_ context.Context, warning ledger.Warning) { s.Project.Warnf("%s", warning.Text) },
	}, err
}

// Verify runs the verify of the plan's defaults on a commit, which what describes.
func (s *Session) Verify(ctx context.Context, board *ledger.Board, defaults *plan.Task, repo *repos.Repo, commit git.Hash, what string) error {
	if len(defaults.Verify) == 0 {
		return nil
	}
	s.Sayf("Verifying %s", what)
	shell, err := s.Shell(board, defaults, repo)
	if err != nil {
		return err
	}
	failure, err := gate.Verify(ctx, s.Pool, repo, commit, []*plan.Task{defaults}, shell)
	if failure != nil {
		return fmt.Errorf("nothing has changed, since %s does not pass: %s", what, s.Project.Redact(failure.Reason))
	}
	return err
}

// CheckMessage returns a commit's message as the user's message hooks leave it, run on the files of commit.
func (s *Session) CheckMessage(ctx context.Context, board *ledger.Board, defaults *plan.Task, repo *repos.Repo, commit git.Hash, message string) (string, error) {
	if !board.Git.RunsHooks() {
		return message, nil
	}
	shell, err := s.Shell(board, defaults, repo)
	if err != nil {
		return "", err
	}
	tree, err := s.Pool.New(ctx, repo, worktree.Checkout{Commit: commit, Sandbox: shell.Sandbox})
	if err != nil {
		return "", err
	}
	defer func() { _ = s.Pool.Release(tree) }() // It holds nothing, and `bloom gc` removes what is left.
	message, err = tree.RunMessageHooks(ctx, &shell, message, func(failure *worktree.CommandError) {
		s.Project.Warnf("the %s hook lacks a tool here, so it is skipped", failure.Purpose)
	})
	if refusal, refused := errors.AsType[*worktree.CommandError](err); refused {
		return "", fmt.Errorf("nothing has changed, since the %s hook refuses the commit's message; give another with --message", refusal.Purpose)
	}
	return message, err
}
