// Package testclone gives a test a small real repository with a plan, and takes its
// tasks as far as the test needs without a loop, an agent or a merge queue.
package testclone

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/machine"
	"github.com/bloom/action/internal/work/worktree"
)

// Clone is a checkout of main, opened as a project. Its methods end the test if they fail.
type Clone struct {
	*project.Project
	// Env is that of a runner in this process.
	Env machine.Env

	t        testing.TB
	mu       sync.Mutex
	warnings []string
}

// New gives the test a scratch HOME, and returns a clone whose one commit has the plan and a README. The plan is not adopted yet.
func New(t testing.TB, plan string) *Clone {
	t.Helper()
	scratch.Enter(t)
	dir := t.TempDir()
	scratch.Must(t, os.WriteFile(filepath.Join(dir, project.DefaultFile), []byte(plan), 0o644))
	// Without the first line, each commit starts a second process.
	scratch.Sh(t, dir, `printf '[maintenance]\nauto = false\n' >>~/.gitconfig
		git init -q --template=; echo readme >README; git add -A; git commit -qm Start`)
	return Open(t, project.Options{Dir: dir})
}

// Open opens a repository that exists, as another command would.
func Open(t testing.TB, options project.Options) *Clone {
	t.Helper()
	c := &Clone{t: t}
	options.Warn = func(message string) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.warnings = append(c.warnings, message)
	}
	p, err := project.Open(t.Context(), options)
	scratch.Must(t, err)
	self := project.NewRunner("")
	runner := job.Runner{
		Self: self, Clone: p.CloneID(), Lease: time.Duration(p.Config.Lease), State: p.Store(), Board: p.Board, Events: func(event.Event) {}, Redact: p.Redact,
	}
	c.Project, c.Env = p, machine.Env{Runner: runner, Project: p, Pool: worktree.NewPool(p.Home, self, proc.Direct{})}
	t.Cleanup(p.Close)
	t.Cleanup(c.Env.Pool.Close)
	return c
}

// Warnings returns what the project has warned of, a line each.
func (c *Clone) Warnings() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Join(c.warnings, "\n")
}

// Sh runs a script in the checkout, and returns what it has printed.
func (c *Clone) Sh(script string) string {
	c.t.Helper()
	return scratch.Sh(c.t, c.Root, script)
}

// Write replaces a file of the checkout.
func (c *Clone) Write(file, content string) {
	c.t.Helper()
	scratch.Must(c.t, os.MkdirAll(filepath.Dir(c.Path(file)), 0o777))
	scratch.Must(c.t, os.WriteFile(c.Path(file), []byte(content), 0o644))
}

// Tip returns where a local branch is, or "".
func (c *Clone) Tip(branch string) git.Hash {
	c.t.Helper()
	tip, err := c.Home.Ref(git.Heads + branch)
	scratch.Must(c.t, err)
	return tip
}

// Files returns the paths that a commit or a branch has, separated by spaces.
func (c *Clone) Files(revision string) string {
	c.t.Helper()
	out, err := c.Home.Run(c.t.Context(), "ls-tree", "-rz", "--name-only", revision)
	scratch.Must(c.t, err)
	return strings.Join(git.Fields(out), " ")
}

// Adopted returns the board as it is now, after adopting the plan if need be.
func (c *Clone) Adopted() *ledger.Board {
	c.t.Helper()
	board, err := adoption.Adopted(c.t.Context(), c.Project)
	scratch.Must(c.t, err)
	return board
}

// Key returns a task's key.
func (c *Clone) Key(id string) ledger.Key {
	c.t.Helper()
	return ledger.Key{Plan: c.Adopted().Adoption.ID, Task: id}
}

// Progress returns a task's record.
func (c *Clone) Progress(id string) *ledger.Progress {
	c.t.Helper()
	p, err := c.ProgressOf(c.Key(id))
	scratch.Must(c.t, err)
	return p
}

// Record applies operations to the state.
func (c *Clone) Record(ops ...gitstate.Op) {
	c.t.Helper()
	scratch.Must(c.t, c.Store().Do(c.t.Context(), ops...))
}

// Work returns the work of a task.
func (c *Clone) Work(id string) *work.Task {
	c.t.Helper()
	board := c.Adopted()
	i, err := board.Lookup(id)
	scratch.Must(c.t, err)
	task, err := c.Env.Work(c.t.Context(), board, i)
	scratch.Must(c.t, err)
	return task
}

// Claim begins an attempt at a task, with the agent that the plan names.
func (c *Clone) Claim(id string) ledger.Holder {
	c.t.Helper()
	board := c.Adopted()
	i, err := board.Lookup(id)
	scratch.Must(c.t, err)
	start := schedule.Start{Task: i, Agent: c.AgentFor(board.Task(i).Agent, "")}
	claim, err := start.Claim(board, c.Env.Self, c.Env.Clone, ledger.NewID("a-"))
	scratch.Must(c.t, err)
	c.Record(claim)
	return ledger.Holder{Key: claim.Key, Attempt: claim.Attempt}
}

// Seal claims a task, and seals what a script changes as one commit on top of its target. The checkout must be clean.
func (c *Clone) Seal(id, script string) (ledger.Holder, work.Work) {
	c.t.Helper()
	holder, task := c.Claim(id), c.Work(id)
	onto, err := task.Onto()
	scratch.Must(c.t, err)
	c.Sh(fmt.Sprintf("git checkout -qB %s %s\n%s\ngit add -A; git commit -qm 'Do %s'; git checkout -q main", task.Branch, onto.Tip, script, id))
	w := work.Work{Base: onto.Tip, Tip: c.Tip(task.Branch)}
	c.Record(
		&ledger.Begin{Holder: holder, Branch: task.Branch, Base: w.Base, Tree: "tree", Made: true},
		&ledger.Seal{Holder: holder, Commit: w.Tip, Inspection: &ledger.Inspection{}})
	return holder, w
}

// Land is [Clone.Seal], after which the work is merged into its target and the task is done. It returns the merge.
func (c *Clone) Land(id, script string) git.Hash {
	c.t.Helper()
	holder, w := c.Seal(id, script)
	ctx, target := c.t.Context(), c.Work(id).Target
	tree, treeErr := c.Home.TreeOf(ctx, w.Tip)
	merge, mergeErr := c.Home.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{w.Base, w.Tip}, Message: git.WithTrailer("Merge "+id, holder.Trailer())})
	from, err := c.Store().Branch(target)
	scratch.Must(c.t, cmp.Or(treeErr, mergeErr, err))
	scratch.Must(c.t, c.Store().Commit(ctx, gitstate.Change{
		Ops:   []gitstate.Op{&ledger.Finish{Holder: holder, Commit: w.Tip, Landed: ledger.Landed{Target: target, From: w.Base, Commit: merge}}},
		Moves: []gitstate.Move{{Branch: target, From: from, To: merge}},
	}))
	return merge
}
