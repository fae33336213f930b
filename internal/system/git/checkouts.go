package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// Checkout is one of a repository's work trees.
type Checkout struct {
	Path string
	// Branch is empty for a detached HEAD, unless a rebase of that branch is what detached it.
	Branch   string
	Rebasing bool
	Main     bool
	gitDir   string
}

// Checkouts lists the work trees that git knows, whether or not their folders still exist.
func (r *Repo) Checkouts() []Checkout {
	var checkouts []Checkout
	if top := r.MainTop(); top != "" {
		checkouts = append(checkouts, r.checkoutAt(top, r.CommonDir))
	}
	entries, _ := os.ReadDir(filepath.Join(r.CommonDir, "worktrees"))
	for _, entry := range entries {
		gitDir := filepath.Join(r.CommonDir, "worktrees", entry.Name())
		if link := readLine(filepath.Join(gitDir, "gitdir")); link != "" {
			checkouts = append(checkouts, r.checkoutAt(filepath.Dir(relativeTo(gitDir, link)), gitDir))
		}
	}
	return checkouts
}

// MainTop is the root of the main work tree, or "" if the repository is bare.
func (r *Repo) MainTop() string {
	if r.GitDir == r.CommonDir {
		return r.Top
	}
	if main, err := Open(r.CommonDir); err == nil {
		return main.Top
	}
	return ""
}

func (r *Repo) checkoutAt(path, gitDir string) Checkout {
	c := Checkout{Path: path, Branch: r.branchOf(gitDir), Main: gitDir == r.CommonDir, gitDir: gitDir}
	for _, state := range []string{"rebase-merge", "rebase-apply"} {
		if branch, ok := strings.CutPrefix(readLine(filepath.Join(gitDir, state, "head-name")), Heads); ok {
			c.Branch, c.Rebasing = branch, true
		}
	}
	return c
}

// CheckoutOf returns the existing work tree that has a branch checked out, or nil.
func (r *Repo) CheckoutOf(branch string) *Checkout {
	for _, c := range r.Checkouts() {
		if c.Branch == branch && exists(c.Path) {
			return &c
		}
	}
	return nil
}

// CurrentBranch is the branch that this work tree is on, or "".
func (r *Repo) CurrentBranch() string { return r.branchOf(r.GitDir) }

// MainBranch is the branch of the main work tree, or the HEAD of a bare repository.
func (r *Repo) MainBranch() string { return r.branchOf(r.CommonDir) }

func (r *Repo) branchOf(gitDir string) string {
	if branch, ok := strings.CutPrefix(r.symbolicRef(gitDir, "HEAD"), Heads); ok {
		return branch
	}
	return ""
}

// RemoteHead is the default branch of a remote as this clone last heard, or "".
func (r *Repo) RemoteHead(remote string) string {
	prefix := "refs/remotes/" + remote + "/"
	head := r.symbolicRef(r.CommonDir, prefix+"HEAD")
	if head == "" {
		return ""
	}
	if tip, _ := r.Ref(head); tip == "" { // Git leaves it dangling when the remote renames the branch.
		return ""
	}
	return strings.TrimPrefix(head, prefix)
}

// AskRemoteHead asks a remote for its default branch. It returns "" if there is no answer.
func (r *Repo) AskRemoteHead(ctx context.Context, remote string) string {
	out, _ := r.Network(ctx, "ls-remote", "--symref", "--", remote, "HEAD")
	if rest, ok := strings.CutPrefix(out, "ref: "+Heads); ok {
		branch, _, _ := strings.Cut(rest, "\t")
		return branch
	}
	return ""
}

func (r *Repo) symbolicRef(gitDir, name string) string {
	if r.reftable {
		target, _ := r.Exec(context.Background(), Call{Args: []string{"symbolic-ref", "--quiet", name}, Env: []string{"GIT_DIR=" + gitDir}})
		return target
	}
	if target, ok := strings.CutPrefix(readLine(filepath.Join(gitDir, name)), "ref: "); ok {
		return target
	}
	return ""
}

// Head is the commit that this work tree is on, or "" before the first one.
func (r *Repo) Head(ctx context.Context) (Hash, error) {
	if branch := r.CurrentBranch(); branch != "" {
		return r.Ref(Heads + branch)
	}
	return r.Resolve(ctx, "HEAD")
}

// FastForward moves the checked-out branch to commit, if git can do so without
// touching anything that the user has changed.
func (r *Repo) FastForward(ctx context.Context, commit Hash) error {
	_, err := r.Run(context.WithoutCancel(ctx), "merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", string(commit))
	return err
}
