// Package worktree makes the folders in which agents and verify run.
//
// Each has a git directory of its own, which borrows the objects of the user's
// repository and starts with copies of its branches. So an agent's stash, config,
// hooks and branches are its own, and only what Bloom takes out leaves the folder.
package worktree

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/confined"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/textfile"
)

// Tree is a work tree with a git directory of its own. Its git commands go through its [Confinement].
//
// An agent may have put anything in either folder, so Bloom reaches their files only through [Tree.files] and [Tree.gitFiles].
type Tree struct {
	*git.Repo
	// Origin is the user's repository.
	Origin      *repos.Repo
	State       State
	Hooks       Hooks
	Confinement *Confinement

	pool *Pool
	// askedGit says that setup or the post-checkout hook has asked git about the commit.
	askedGit bool
}

// State is what Bloom remembers of a tree from one attempt to the next.
type State struct {
	// ID tells this tree from earlier ones at the same path.
	ID     string `json:"id"`
	Branch string `json:"branch"`
	// Sandbox is what the tree's processes may reach. A tree that is made with one has one for life.
	Sandbox *plan.Sandbox `json:"sandbox,omitempty"`
	// Guard is what they may reach if there is no sandbox. Without either they are not confined.
	Guard *plan.Guard `json:"guard,omitempty"`
	// Home is their HOME in the sandbox. If that is empty, they get one that goes with the tree.
	Home string `json:"home,omitempty"`
	// Base is where the task's own change begins in the tree's history.
	Base git.Hash `json:"base"`
	// Conflicts has a digest of each file of the merge that Bloom has left to the agent, as it was handed over.
	Conflicts map[string]string `json:"conflicts,omitempty"`

	// HasWork says that the tree had uncommitted work before it was first prepared.
	HasWork bool `json:"has_work,omitempty"`
	// Prepared says that the post-checkout hook has run, and Setup has the commands that have succeeded.
	Prepared bool     `json:"prepared,omitempty"`
	Setup    []string `json:"setup,omitempty"`
	// PreparedAt is when that first was so. What has changed in an ignored folder since is the agent's doing.
	PreparedAt time.Time `json:"prepared_at,omitzero"`
	// Services says that setup leaves processes running, so that every attempt needs it.
	Services bool `json:"services,omitempty"`
	// Copied has the ignored files that were put in, which no commit may hold.
	Copied []string `json:"copied,omitempty"`
	// Baseline has a digest of each path that checkout, copy or setup changed, while HEAD was BaselineHead.
	Baseline     map[string]string `json:"baseline,omitempty"`
	BaselineHead git.Hash          `json:"baseline_head,omitempty"`
	// Ignored has the ignored paths that they made.
	Ignored []string `json:"ignored,omitempty"`
	// Submodules has, by path, the commit that Bloom checked out.
	Submodules map[string]git.Hash `json:"submodules,omitempty"`
	// Inherited has the commits that Base had for them at that time.
	Inherited map[string]git.Hash `json:"inherited,omitempty"`
}

const (
	// gitDirs holds the git directories of the trees beside it. Outside the
	// tree, they survive the `rm -rf .git` with which scaffolding tools begin.
	gitDirs   = ".git-dirs"
	stateFile = "bloom-state.json"
)

func gitDirOf(top string) string {
	return filepath.Join(filepath.Dir(top), gitDirs, filepath.Base(top))
}

func (p *Pool) treeAt(origin *repos.Repo, top string) *Tree {
	t := &Tree{Origin: origin, pool: p}
	t.Hooks, t.Confinement = Hooks{t}, confine(t)
	t.Repo = origin.OpenPrivate(top, gitDirOf(top), gitLauncher{t})
	return t
}

// statePath is the file that holds the State of the tree at top.
func statePath(top string) string {
	if dir := filepath.Join(gitDirOf(top), sandboxDir); exists(dir) {
		return filepath.Join(dir, stateFile)
	}
	return filepath.Join(gitDirOf(top), stateFile)
}

// Find returns the tree at path, or nil if there is none that is whole.
func (p *Pool) Find(ctx context.Context, origin *repos.Repo, path string) (*Tree, error) {
	t := p.treeAt(origin, path)
	// The state is written last, so without it the checkout was cut short.
	state, err := os.ReadFile(statePath(path))
	switch {
	case os.IsNotExist(err):
		return p.convertLinked(ctx, origin, path)
	case err != nil:
		return nil, err
	case !exists(path):
		return nil, nil
	}
	if err := json.Unmarshal(state, &t.State); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); move %s away, and the task goes on from its branch", statePath(path), err, path)
	}
	t.State.ID = cmp.Or(t.State.ID, ledger.LinkedTree) // A linked worktree may have been converted without an id.
	return t, nil
}

// Remove deletes the tree at path, whatever it holds.
func Remove(path string) error {
	return errors.Join(os.RemoveAll(statePath(path)), git.RemoveAll(path), git.RemoveAll(gitDirOf(path)))
}

// Remove stops the tree's sandbox, and deletes the tree.
func (t *Tree) Remove() error {
	t.Confinement.Stop()
	return Remove(t.Top)
}

// SaveState writes the tree's State.
func (t *Tree) SaveState() error {
	state, err := json.Marshal(t.State)
	if err != nil {
		return err
	}
	return textfile.Replace(statePath(t.Top), state, 0o644)
}

func (t *Tree) gitFile(name string) string { return filepath.Join(t.GitDir, name) }

func (t *Tree) files() confined.Dir { return confined.Dir(t.Top) }

func (t *Tree) gitFiles() confined.Dir { return confined.Dir(t.GitDir) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Recover undoes what would keep git from working in the tree. Nothing may be running there.
func (t *Tree) Recover() error {
	for _, lock := range []string{"index.lock", "HEAD.lock", git.Heads + t.State.Branch + ".lock"} {
		if err := t.gitFiles().RemoveAll(lock); err != nil {
			return err
		}
	}
	return t.restoreLink()
}

// restoreLink points the tree's .git at its git directory. A `git init` may have put another repository there, and the files count as they are.
func (t *Tree) restoreLink() error {
	link, want := filepath.Join(t.Top, ".git"), []byte("gitdir: "+t.GitDir+"\n")
	if have, _ := t.files().ReadFile(".git"); bytes.Equal(have, want) {
		return nil
	}
	if err := git.RemoveAll(link); err != nil {
		return err
	}
	return t.files().WriteFile(".git", want, 0o644)
}

// MergeHeads returns the commits of a merge that has stopped here and is yet to be committed.
func (t *Tree) MergeHeads() []git.Hash {
	content, _ := t.gitFiles().ReadFile("MERGE_HEAD") // Without the file there is no merge.
	var heads []git.Hash
	for head := range strings.FieldsSeq(string(content)) {
		if git.IsHash(head) {
			heads = append(heads, git.Hash(head))
		}
	}
	return heads
}

// Rebasing reports whether a rebase has stopped here.
func (t *Tree) Rebasing() bool {
	return exists(t.gitFile("rebase-merge")) || exists(t.gitFile("rebase-apply"))
}

// Unfinished reports whether the tree is in the middle of a merge or a rebase.
func (t *Tree) Unfinished() bool {
	return len(t.MergeHeads()) > 0 || t.Rebasing()
}

// SetHead puts the tree on its branch, and that at commit. It changes neither the index nor any file.
func (t *Tree) SetHead(commit git.Hash) error {
	if t.State.Branch == "" {
		return t.gitFiles().WriteFile("HEAD", []byte(commit+"\n"), 0o644)
	}
	// Nobody else uses these refs, which are always files, so writing them saves starting git.
	return errors.Join(
		t.gitFiles().WriteFile(git.Heads+t.State.Branch, []byte(commit+"\n"), 0o644),
		t.gitFiles().WriteFile("HEAD", []byte("ref: "+git.Heads+t.State.Branch+"\n"), 0o644))
}

// Head returns the commit that is checked out, or "" on a branch that has none.
func (t *Tree) Head(ctx context.Context) (git.Hash, error) {
	head, err := t.Repo.Head(ctx)
	if head == "" {
		return "", err
	}
	return checkedHash(string(head), err)
}

// checkedHash makes sure that what git has printed in a tree is a hash, before that becomes an argument of git outside.
func checkedHash(printed string, err error) (git.Hash, error) {
	if err == nil && !git.IsHash(printed) {
		err = errMalformed
	}
	if err != nil {
		return "", err
	}
	return git.Hash(printed), nil
}

var errMalformed = errors.New("something in the work tree has disturbed git's output")

// Switch moves the tree's branch to commit and checks that out. It keeps what is uncommitted, and reports false if git cannot.
func (t *Tree) Switch(ctx context.Context, commit git.Hash) (bool, error) {
	t.fetchFiles(ctx, commit)
	_, err := t.Network(ctx, "checkout", "--quiet", "--no-track", "-B", t.State.Branch, string(commit), "--")
	if git.ExitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// Reset is [Tree.Switch] that discards what is uncommitted, and so makes setup run again.
func (t *Tree) Reset(ctx context.Context, commit git.Hash) error {
	t.State.Setup = nil
	t.fetchFiles(ctx, commit)
	_, err := t.Network(ctx, "checkout", "--quiet", "--force", "--no-track", "-B", t.State.Branch, string(commit), "--")
	return err
}

// MoveHead moves the tree's branch and index to commit, and changes no file.
func (t *Tree) MoveHead(ctx context.Context, commit git.Hash) error {
	if err := t.SetHead(commit); err != nil {
		return err
	}
	_, err := t.Run(ctx, "reset", "--quiet")
	return err
}

// StartMerge merges a commit that is known to conflict, and leaves the merge to the agent.
func (t *Tree) StartMerge(ctx context.Context, commit git.Hash, message string) error {
	t.fetchFiles(ctx, commit)
	args := []string{"merge", "--quiet", "--no-ff", "--no-commit", "--no-squash", "--no-verify-signatures", "--no-autostash", "-m", message, string(commit)}
	_, err := t.Exec(ctx, git.Call{Args: args, Env: t.IdentityEnv()})
	if len(t.MergeHeads()) == 0 {
		return err
	}
	if err := t.UpdateSubmodules(ctx); err != nil {
		return err
	}
	return t.noteConflicts(ctx)
}

func (t *Tree) noteConflicts(ctx context.Context) error {
	unmerged, err := t.Run(ctx, "diff-files", "-z", "--name-only", "--diff-filter=U")
	if err != nil {
		return err
	}
	t.State.Conflicts = map[string]string{}
	for _, name := range git.Fields(unmerged) {
		t.State.Conflicts[name] = t.digest(name)
	}
	return t.SaveState()
}

// digest identifies what is at a path of the tree: a file's content, a link's target, or nothing.
func (t *Tree) digest(name string) string {
	info, err := t.files().Lstat(name)
	switch {
	case err != nil:
		return "missing"
	case info.Mode().IsRegular():
		file, err := t.files().Open(name)
		if err != nil {
			return err.Error()
		}
		defer file.Close()
		hash := sha256.New()
		_, err = io.Copy(hash, file)
		return fmt.Sprintf("%v %x %v", info.Mode(), hash.Sum(nil)[:12], err)
	}
	target, _ := t.files().Readlink(name)
	return info.Mode().Type().String() + target
}
