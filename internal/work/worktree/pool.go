package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/confined"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/proc"
)

const (
	// maxSpares is enough for tasks that follow each other. More would only have to be removed at the end.
	maxSpares = 4
	sparesDir = "_spare"
	// checkoutIndex is the index as checkout wrote it, which no agent has set a flag in.
	checkoutIndex = "bloom-index"
)

// Pool makes one runner's trees. It keeps the files of finished ones for the next, since
// changing those that differ is far quicker than writing and deleting them all.
type Pool struct {
	launcher proc.Launcher
	runner   gitstate.Runner
	// servicesDir has a record of each setup whose teardown is still to run.
	servicesDir string
	// workspaceDir is the user's checkout of the plan, and helpersDir has the programs that go on a task's PATH.
	workspaceDir, helpersDir string
	removals                 sync.WaitGroup

	// boxes has a key for each [*lazyBox] that is running.
	boxes    sync.Map
	proof    sync.Once
	proofErr error

	mu       sync.Mutex
	count    int
	spares   map[*repos.Repo][]string
	settings map[*repos.Repo]func() (*settings, error)
}

// NewPool returns the pool of a runner in the workspace whose own repository is home. launcher is for the trees that have neither a sandbox nor the guard.
func NewPool(home *repos.Repo, runner gitstate.Runner, launcher proc.Launcher) *Pool {
	return &Pool{
		launcher: launcher, runner: runner, servicesDir: home.DataDir("services"), workspaceDir: home.Dir(), helpersDir: home.DataDir("bin"),
		spares: map[*repos.Repo][]string{}, settings: map[*repos.Repo]func() (*settings, error){},
	}
}

// Checkout says what a new tree is to hold.
type Checkout struct {
	// Path is empty for a tree that is no task's, and Branch for a detached HEAD.
	Path, Branch string
	Commit       git.Hash
	// MayPush lets `git push` work. It is for scripts, which are the user's own.
	MayPush bool
	// Exclude is a pattern, as in .gitignore, for files that are never a part of the work.
	Exclude string
	// Sandbox, Guard and Home are for the tree's [State].
	Sandbox *plan.Sandbox
	Guard   *plan.Guard
	Home    string
}

// sparesOf is the folder of this runner's spare trees. Its name starts with the process id, for [SpareOwner].
func (p *Pool) sparesOf(origin *repos.Repo) string {
	return filepath.Join(origin.WorktreesDir(), sparesDir, strconv.Itoa(os.Getpid())+"-"+p.runner.ID)
}

// SpareOwner returns the id of the process whose spare tree is at path, or 0 if that is a task's tree.
func SpareOwner(origin *repos.Repo, path string) int {
	owner, _ := strings.CutPrefix(path, filepath.Join(origin.WorktreesDir(), sparesDir)+string(filepath.Separator))
	pid, _, _ := strings.Cut(owner, "-")
	n, _ := strconv.Atoi(pid)
	return n
}

func (p *Pool) sparePath(origin *repos.Repo) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.count++
	return filepath.Join(p.sparesOf(origin), strconv.Itoa(p.count))
}

// New returns a tree that holds a commit and nothing else. It is the one way to make a tree.
func (p *Pool) New(ctx context.Context, origin *repos.Repo, checkout Checkout) (*Tree, error) {
	if checkout.Sandbox != nil {
		if err := p.ProveSandbox(ctx); err != nil {
			return nil, err
		}
	}
	if checkout.Path == "" {
		checkout.Path = p.sparePath(origin)
	}
	if err := errors.Join(git.RemoveAll(gitDirOf(checkout.Path)), git.MakeWay(checkout.Path)); err != nil {
		return nil, err
	}
	t := p.treeAt(origin, checkout.Path)
	t.State = State{ID: ledger.NewID("t-"), Branch: checkout.Branch, Base: checkout.Commit}
	if checkout.Sandbox != nil {
		t.State.Sandbox, t.State.Home = checkout.Sandbox, checkout.Home
	} else {
		t.State.Guard = checkout.Guard
	}
	err := t.fill(ctx, checkout)
	if err == nil {
		err = errors.Join(t.Recover(), t.copyIndex("index", checkoutIndex), t.SaveState())
	}
	if err != nil {
		return nil, errors.Join(err, t.Remove())
	}
	return t, nil
}

func (t *Tree) fill(ctx context.Context, checkout Checkout) error {
	if err := t.initGitDir(ctx, checkout); err != nil {
		return err
	}
	if t.State.Sandboxed() {
		t.fetchFiles(ctx, checkout.Commit)
		if err := os.Mkdir(t.gitFile(sandboxDir), 0o700); err != nil {
			return err
		}
	} else if spare := t.pool.takeSpare(t.Origin); spare != "" {
		reused := t.reuse(ctx, spare)
		t.pool.discard(spare)
		t.Confinement.Stop() // The tree's guard was made for its files at their old path.
		if reused {
			return nil
		}
		if err := os.RemoveAll(t.gitFile("index")); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(t.Top, 0o777); err != nil {
		return err
	}
	_, err := t.Network(ctx, "reset", "--quiet", "--hard")
	return err
}

// copyIndex copies an index within the git directory.
func (t *Tree) copyIndex(from, to string) error { return t.takeIndex(t.gitFiles(), from, to) }

// takeIndex copies an index into the git directory. Git trusts the entries that are older than the index, so the copy must not look newer.
func (t *Tree) takeIndex(dir confined.Dir, from, to string) error {
	info, err := dir.Lstat(from)
	if err != nil {
		return err
	}
	content, err := dir.ReadFile(from)
	if err != nil {
		return err
	}
	return t.gitFiles().WriteDated(to, content, 0o644, info.ModTime())
}

func (p *Pool) takeSpare(origin *repos.Repo) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	spares := p.spares[origin]
	if len(spares) == 0 {
		return ""
	}
	p.spares[origin] = spares[:len(spares)-1]
	return spares[len(spares)-1]
}

// Release takes back a tree that holds nothing of value.
func (p *Pool) Release(t *Tree) error {
	t.Confinement.Stop()
	// Reusing a tree runs git on its files, which nothing may do to a sandbox's outside it.
	reusable := !t.State.Sandboxed() && !exists(filepath.Join(t.Top, ".gitmodules"))
	spare := p.sparePath(t.Origin)
	if err := errors.Join(os.MkdirAll(filepath.Dir(gitDirOf(spare)), 0o777), os.Remove(statePath(t.Top))); err != nil {
		return err
	}
	if err := errors.Join(os.Rename(t.Top, spare), os.Rename(t.GitDir, gitDirOf(spare))); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if spares := p.spares[t.Origin]; reusable && len(spares) < maxSpares {
		p.spares[t.Origin] = append(spares, spare)
	} else {
		p.discard(spare)
	}
	return nil
}

// discard removes a tree in the background. What it cannot remove, `bloom gc` does later.
func (p *Pool) discard(path string) { p.removals.Go(func() { _ = Remove(path) }) }

// Close stops the sandboxes, and removes the spare trees. No tree may be in use.
func (p *Pool) Close() {
	for box := range p.boxes.Range {
		box.(*lazyBox).stop()
	}
	for _, spares := range p.spares {
		for _, spare := range spares {
			p.discard(spare)
		}
	}
	p.removals.Wait()
	for origin := range p.settings {
		_ = os.Remove(filepath.Join(p.sparesOf(origin), gitDirs)) // Each stays if it is not empty.
		_ = os.Remove(p.sparesOf(origin))
	}
	clear(p.spares)
}
