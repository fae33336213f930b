// Package repos describes the repositories that tasks work in: their default
// branches, their remotes and where Bloom keeps their work trees.
package repos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/flock"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/textfile"
)

// ReposDir is the folder of a workspace that holds its clones.
const ReposDir = "repos"

// Repo is a repository that tasks work in, with its own merge locks and notes.
type Repo struct {
	*git.Repo
	// Name is what tasks call it; it is empty for the workspace's own.
	Name string
	// Remote is the remote that it is shared through, or "".
	Remote string
	Store  *gitstate.Store

	defaultOnce   sync.Once
	defaultBranch string
	ownMoves      sync.Map // gitstate.Move → true
}

// CloneDir is where a workspace keeps the bare clone of a listed repository.
func CloneDir(root, name string) string { return filepath.Join(root, ReposDir, name, name+".git") }

// Origin is the remote that branches are pushed to.
func (r *Repo) Origin() string { return cmp.Or(r.Remote, r.Repo.Origin()) }

// Tip is the commit that a branch is at, or "". Where the repository is shared the
// remote's branch counts, and otherwise the local one; the other stands in if it is missing.
func (r *Repo) Tip(branch string) (git.Hash, error) {
	if tip, err := r.Store.Branch(branch); tip != "" || err != nil {
		return tip, err
	}
	if tip, err := r.Ref(git.Heads + branch); tip != "" || err != nil {
		return tip, err
	}
	return r.Ref(r.TrackingRef(branch))
}

// DefaultBranch is the remote's HEAD, else the main work tree's branch, else main, master or trunk.
func (r *Repo) DefaultBranch(ctx context.Context) string {
	r.defaultOnce.Do(func() {
		if r.defaultBranch = r.RemoteDefault(ctx); r.defaultBranch == "" {
			r.defaultBranch = r.localDefault()
		}
		r.Store.Track(r.defaultBranch)
	})
	return r.defaultBranch
}

// RemoteDefault returns the branch that the remote names as its default, or "".
func (r *Repo) RemoteDefault(ctx context.Context) string {
	if branch := r.RemoteHead(r.Origin()); branch != "" || r.Remote == "" {
		return branch
	}
	// Only `git clone` records the remote's HEAD, so a clone made any other way asks once.
	remembered := r.DataDir("cache", "remote-head")
	if branch, err := os.ReadFile(remembered); err == nil && git.CheckBranchName(string(branch)) == nil {
		return string(branch)
	}
	branch := r.AskRemoteHead(ctx, r.Remote)
	if branch != "" {
		_ = textfile.Replace(remembered, []byte(branch), 0o644)
	}
	return branch
}

var usualDefaults = []string{"main", "master", "trunk"}

func (r *Repo) localDefault() string {
	for _, branch := range append([]string{r.MainBranch()}, usualDefaults...) {
		if tip, _ := r.Tip(branch); tip != "" && !strings.HasPrefix(branch, "bloom/") {
			return branch
		}
	}
	return cmp.Or(r.MainBranch(), "main")
}

// DefaultFor returns the branch that a plan's round starts from and ships to. That is the remote's default
// branch. Where no remote names one, it is the branch that the round began on, whatever is checked out now.
func (r *Repo) DefaultFor(ctx context.Context, adoption *ledger.Adoption) string {
	now, began := r.DefaultBranch(ctx), adoption.Of(r.Name)
	if job := adoption.Job; job != nil && job.Base != "" && r.stillLeadsSomewhere(ctx, job.Base) {
		return job.Base
	}
	if began == "" || began == now || r.Bare() || r.RemoteDefault(ctx) != "" {
		return now
	}
	if tip, _ := r.Tip(began); tip == "" { // The branch has been renamed or deleted.
		return now
	}
	return began
}

// stillLeadsSomewhere reports whether work on a job's base branch can get any further. It cannot once the branch is gone, or was a plan's and has shipped.
func (r *Repo) stillLeadsSomewhere(ctx context.Context, branch string) bool {
	r.Store.Track(branch)
	tip, _ := r.Tip(branch)
	if tip == "" || !strings.HasPrefix(branch, "bloom/") {
		return tip != ""
	}
	main, _ := r.DefaultTip(ctx)
	shipped, _ := r.Contains(ctx, main, tip)
	return !shipped
}

// Unborn reports whether the repository has no branch with a commit.
func (r *Repo) Unborn(ctx context.Context) (bool, error) {
	if tip, err := r.Tip(r.DefaultBranch(ctx)); tip != "" || err != nil {
		return false, err
	}
	if branches, err := r.Refs(git.Heads); len(branches) > 0 || err != nil {
		return false, err
	}
	head, err := r.Resolve(ctx, "HEAD")
	return head == "", err
}

// ExpectMove notes that Bloom itself is about to move a branch, so that nothing looks for a person's doing there.
func (r *Repo) ExpectMove(move gitstate.Move) { r.ownMoves.Store(move, true) }

// MovedByBloom reports whether this process has moved a branch from one commit to another.
func (r *Repo) MovedByBloom(branch string, from, to git.Hash) bool {
	_, own := r.ownMoves.Load(gitstate.Move{Branch: branch, From: from, To: to})
	return own
}

// UsersCheckout returns the work tree of a person that has a branch checked out, or nil.
func (r *Repo) UsersCheckout(branch string) *git.Checkout {
	checkout := r.CheckoutOf(branch)
	if checkout == nil || !checkout.Main && InWorktreesHome(checkout.Path) {
		return nil
	}
	return checkout
}

// SourceDir is the user's checkout of the repository, or "" if there is none.
func (r *Repo) SourceDir(ctx context.Context) string {
	if !r.Bare() {
		return r.Top
	}
	if checkout := r.UsersCheckout(r.DefaultBranch(ctx)); checkout != nil {
		return checkout.Path
	}
	return ""
}

// DefaultTip is the commit that the default branch is at, or "". In a shared
// repository only what the remote has accepted counts.
func (r *Repo) DefaultTip(ctx context.Context) (git.Hash, error) {
	if r.Remote != "" {
		return r.Store.Branch(r.DefaultBranch(ctx))
	}
	return r.Tip(r.DefaultBranch(ctx))
}

// OnDefaultBranch returns a file as it is on the default branch, or nil.
func (r *Repo) OnDefaultBranch(ctx context.Context, file string) ([]byte, error) {
	tip, err := r.DefaultTip(ctx)
	if err != nil {
		return nil, err
	}
	return r.FileAt(ctx, tip, file)
}

// Deepen fetches the history that a shallow clone lacks, which merging needs.
func (r *Repo) Deepen(ctx context.Context) error {
	if !r.Shallow() {
		return nil
	}
	lock, err := flock.Acquire(ctx, r.DataDir("sync.flock"))
	if err != nil {
		return err
	}
	defer lock.Release()
	if r.Shallow() {
		if err := r.Unshallow(ctx, r.Origin()); err != nil && r.Remote == "" { // Only a shared plan waits for its remote.
			return fmt.Errorf("cannot fetch the history that this shallow clone lacks: %w", err)
		} else if err != nil {
			return fmt.Errorf("%w %s for the history that this shallow clone lacks: %w", gitstate.ErrUnreachable, r.Origin(), err)
		}
	}
	return nil
}

// TrackingRef names this clone's remote-tracking branch for a branch of [Repo.Origin].
func (r *Repo) TrackingRef(branch string) string { return "refs/remotes/" + r.Origin() + "/" + branch }

// CheckNewBranch returns an error if another branch, here or on the remote, has a name that git cannot keep beside this one.
func (r *Repo) CheckNewBranch(name string) error {
	inTheWay := func(other string) error {
		return fmt.Errorf("git cannot make the branch %s while there is one called %s; rename that with `git branch -m`", name, other)
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		local, localErr := r.Ref(git.Heads + dir)
		shared, sharedErr := r.Store.Branch(dir)
		if err := errors.Join(localErr, sharedErr); err != nil || local+shared != "" {
			return cmp.Or(err, inTheWay(dir))
		}
	}
	below, err := r.Refs(git.Heads + name + "/")
	for ref := range below {
		if ref != git.Heads+name {
			return inTheWay(strings.TrimPrefix(ref, git.Heads))
		}
	}
	return err
}
