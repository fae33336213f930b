// Package machine is the clone and the machine that a run works in, as its jobs use them.
package machine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/gate"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/worktree"
)

// Env is what a job needs to work on real files. Nothing in it changes during a run.
type Env struct {
	job.Runner
	Project *project.Project
	Pool    *worktree.Pool
}

// NewEnv returns this process as a new runner on a project's plan. ciRun names the CI run that it is a part of, if any. The caller closes its pool.
func NewEnv(p *project.Project, ciRun string, events event.Sink) Env {
	self := project.NewRunner(ciRun)
	return Env{
		Runner:  job.Runner{Self: self, Lease: time.Duration(p.Config.Lease), State: p.Store(), Board: p.Board, Events: events, Redact: p.Redact},
		Project: p, Pool: worktree.NewPool(p.Home, self, proc.Direct{}),
	}
}

// Work returns the work of the i-th task of a board.
func (e Env) Work(ctx context.Context, board *ledger.Board, i int) (*work.Task, error) {
	task, err := work.Open(ctx, e.Runner, e.Project.Repo, board, i)
	if task != nil && board.Git.RunsHooks() {
		task.HasScanner = func(ctx context.Context) bool { return e.Pool.HasScanner(ctx, task.Repo) }
	}
	return task, err
}

// Agent returns the definition of an agent's CLI.
func (e Env) Agent(name string) (*agent.Definition, error) {
	agents, err := e.Project.Agents()
	if err != nil {
		return nil, err
	}
	return agents.Get(name)
}

// Variables tell `bloom` that it is called for an attempt.
func (e Env) Variables(board *ledger.Board, holder ledger.Holder) []string {
	return []string{
		"BLOOM_TASK=" + holder.Task, "BLOOM_PLAN=" + holder.Plan, "BLOOM_ATTEMPT=" + holder.Attempt,
		"BLOOM_DIR=" + filepath.Dir(e.Project.Path(board.Adoption.File)),
	}
}

// Shell describes the shell for the commands of a claimed task. They are guarded unless a script does the task.
func (e Env) Shell(task *work.Task, holder ledger.Holder, log io.Writer) (worktree.Shell, error) {
	return e.ShellFor(e.IsScript(task.Def), task, holder, log)
}

// IsScript reports whether the person's own script does a task. An agent that this runner does not know is none.
func (e Env) IsScript(t *plan.Task) bool {
	def, err := e.Agent(e.Project.AgentFor(t.Agent, ""))
	return err == nil && def.IsShell() && !t.Added
}

// ShellFor is [Env.Shell] for a caller that knows whether a script is at work.
func (e Env) ShellFor(script bool, task *work.Task, holder ledger.Holder, log io.Writer) (worktree.Shell, error) {
	bin, binErr := e.binDir()
	sandbox, sandboxErr := e.Project.Sandbox(task.Def.Sandbox)
	var guard *plan.Guard
	var guardErr error
	if !script && sandbox == nil {
		guard, guardErr = e.Project.User.GuardFor(task.Def.Guard, e.Project.Warnf)
	}
	path := "PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")
	return worktree.Shell{
		Env: slices.Concat(os.Environ(), task.Repo.IdentityEnv(), e.Variables(task.Board, holder), []string{path, task.CopiedFiles(context.Background())}),
		Tag: holder.Attempt, Log: log, Hooks: task.Board.Git.RunsHooks(), Sandbox: sandbox, Guard: guard,
		Warn: func(ctx context.Context, warning ledger.Warning) {
			_ = e.Warn(ctx, holder.Key, warning.Kind, warning.Text) // The warning is printed and logged even if it cannot be stored.
		},
	}, errors.Join(binErr, sandboxErr, guardErr)
}

const noPushScript = `#!/bin/sh
echo "Bloom does the pushing. Commit your work, and report with bloom done." >&2
exit 1
`

// binDir returns the folder that goes first on a task's PATH. It holds this binary as `bloom`, and the helper that refuses pushes.
func (e Env) binDir() (string, error) {
	dir := e.Project.Home.DataDir("bin", slug.Hash(project.Executable())[:8])
	helper := filepath.Join(dir, "git-remote-"+worktree.NoPushHelper)
	if _, err := os.Stat(helper); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	// A program that uses Bloom as a library may have no bloom binary. It is then told so before any agent starts.
	if bloom := project.Executable(); filepath.IsAbs(bloom) {
		if err := os.Symlink(bloom, filepath.Join(dir, "bloom")); err != nil && !os.IsExist(err) {
			return "", err
		}
	}
	return dir, textfile.Replace(helper, []byte(noPushScript), 0o755)
}

// Gates returns the gates that an agent's work on a task must pass, as the plan has them now.
func (e Env) Gates(ctx context.Context, task *work.Task, def *agent.Definition, prompts []briefing.TaskPrompt) ([]gate.Gate, error) {
	current, err := e.CurrentTask(ctx, task.Def)
	if err != nil {
		return nil, err
	}
	gates := append(gate.Scopes(current, prompts), gate.Protect(current))
	if def.IsShell() || task.Repo != e.Project.Home { // A script is the user's own.
		return gates, nil
	}
	steering, err := e.SteeringFiles()
	return append(gates, gate.Steering(current, steering)), err
}

// SteeringFiles returns the paths, from the repository's root, of the files and folders that steer Bloom.
func (e Env) SteeringFiles() ([]string, error) {
	state, err := e.State.Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	adoptions, err := e.Project.Adoptions(state)
	// The Action adopts a plan at the root by itself.
	files := append([]string{config.FileName, briefing.OverridesDir}, plan.FileNames()...)
	for _, adoption := range adoptions {
		files = append(files, adoption.SourceFile())
	}
	return files, err
}

// Tree returns a task's work tree in this clone, or nil, and whether it is the one that has the task's newest work.
// An earlier tree that git can no longer read is moved aside, since no commit can keep what it holds.
func (e Env) Tree(ctx context.Context, task *work.Task, p *ledger.Progress) (tree *worktree.Tree, current bool, err error) {
	if tree, err = e.Pool.Find(ctx, task.Repo, task.Repo.WorktreeDir(task.Key)); tree == nil {
		return nil, false, err
	}
	current = tree.State.ID == p.WorkTree && p.WorkClone == e.Clone && p.Branch == task.Branch
	if !current && tree.LostHistory(ctx) {
		aside, err := tree.MoveAside()
		if err != nil {
			return nil, false, err
		}
		return nil, false, e.Warn(ctx, task.Key, "tree_set_aside", "an earlier work tree was built on commits that this repository does not have; its files are kept in "+aside)
	}
	sandbox, err := e.Project.Sandbox(task.Def.Sandbox)
	if err != nil {
		return nil, false, err
	}
	if tree.State.Sandboxed() != (sandbox != nil) { // A tree cannot enter or leave a sandbox, so the task goes on from its saved work.
		return tree, false, nil
	}
	tree.State.Sandbox = sandbox
	if current {
		tree.State.Branch, tree.State.Base = task.Branch, cmp.Or(tree.State.Base, p.Base)
	}
	return tree, current, nil
}

// Changes returns a channel that receives when a process on this machine changes the refs of one of the run's stores.
func (e Env) Changes(ctx context.Context, store *gitstate.Store) <-chan struct{} {
	for _, repo := range e.Project.OtherRepos(ctx) {
		if repo.Store == store {
			return repo.Changes(ctx)
		}
	}
	return e.Project.Changes(ctx)
}

// Verifier returns what runs the verify that some tasks of a board share. The caller closes it.
func (e Env) Verifier(board *ledger.Board, repo *repos.Repo, tasks []*plan.Task, shell worktree.Shell) (*gate.Verifier, error) {
	passes, err := gate.PassesOf(e.Project.Home, board)
	return &gate.Verifier{Pool: e.Pool, Repo: repo, Tasks: tasks, Shell: shell, Passes: passes}, err
}

// RetireTree removes a tree that the work has left behind for successor, after keeping whatever only it has.
func RetireTree(ctx context.Context, tree *worktree.Tree, task *work.Task, u *work.Upstream, p *ledger.Progress, successor git.Hash) error {
	if err := tree.Recover(); err != nil {
		return err
	}
	d, err := tree.Draft(ctx)
	if err != nil {
		return err
	}
	defer d.Close()
	left, err := d.Snapshot(ctx, "Keep what was left in an earlier worktree")
	if err != nil {
		return err
	}
	if continued, err := task.Continued(ctx, p, left); err != nil {
		return err
	} else if !continued {
		if err := task.SetAside(ctx, u, left, successor); err != nil {
			return err
		}
	}
	return cmp.Or(tree.KeepLeftOut(d.Repositories), tree.Remove())
}
