// Package shell gives a person a shell, or one command, in a copy of some work or in the sandbox that a task gets.
package shell

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/work/worktree"
)

// Request says what to run, and in whose sandbox. Its texts may all be empty.
type Request struct {
	Task, Agent string
	Argv        []string
	// Trust runs a setup that has come through the remote alone.
	Trust          bool
	Stdin          *os.File
	Stdout, Stderr io.Writer
}

// Run runs the command, and returns its exit code.
func Run(ctx context.Context, p *project.Project, r Request) (int, error) {
	pool := worktree.NewPool(p.Home, gitstate.Runner{}, proc.Direct{})
	defer pool.Close()
	if err := pool.ProveSandbox(ctx); err != nil {
		return 0, err
	}
	task, key, err := taskOf(ctx, p, r.Task)
	if err != nil {
		return 0, err
	}
	tree, err := treeFor(ctx, p, pool, task, key)
	if err != nil {
		return 0, err
	}
	sh, err := pool.NewShell(worktree.Shell{Env: slices.Concat(os.Environ(), tree.IdentityEnv()), Log: io.Discard})
	if err != nil {
		return 0, err
	}
	defer sh.Close(ctx)
	// A task's own tree is prepared already, and a runner may be at work in it.
	if tree.State.Branch == "" {
		defer tree.Remove() //nolint:errcheck // `bloom gc` removes what is left.
		if _, err := tree.Prepare(ctx, &plan.Task{Copy: task.Copy}, sh); err != nil {
			return 0, err
		}
	}
	code, err := runIn(ctx, p, tree, sh.Env, r)
	if warning, found := tree.Confinement.Refusals(); found {
		p.Warnf("%s", warning.Text)
	}
	return code, err
}

// taskOf returns a task as the plan's file has it now, so that a change can be tried before it is applied. With no id, that is the defaults.
func taskOf(ctx context.Context, p *project.Project, id string) (*plan.Task, ledger.Key, error) {
	document, err := p.Validate(ctx)
	if err == nil {
		err = document.Problems().Err()
	}
	switch {
	case id == "" && errors.Is(err, project.ErrNoPlan):
		return &plan.Task{}, ledger.Key{}, nil
	case id == "" && err == nil:
		return document.Defaults, ledger.Key{}, nil
	case err != nil && !errors.Is(err, project.ErrNoPlan):
		return nil, ledger.Key{}, err
	}
	inFile := err == nil
	board, err := p.Board(ctx)
	if err != nil {
		return nil, ledger.Key{}, err
	}
	key := ledger.Key{Plan: board.Adoption.ID, Task: id}
	if inFile {
		if i := slices.IndexFunc(document.Tasks, func(t *plan.Task) bool { return t.ID == id }); i >= 0 {
			return document.Tasks[i], key, nil
		}
	}
	i, err := board.Lookup(id)
	if err != nil {
		return nil, key, err
	}
	return board.Task(i), key, nil
}

// treeFor returns the task's own tree if it has a sandboxed one, and otherwise a new one with no branch.
func treeFor(ctx context.Context, p *project.Project, pool *worktree.Pool, task *plan.Task, key ledger.Key) (*worktree.Tree, error) {
	sandbox, sandboxErr := p.Sandbox(cmp.Or(task.Sandbox, &plan.Sandbox{}))
	repo, repoErr := p.Repo(ctx, task.Repo)
	if err := errors.Join(sandboxErr, repoErr); err != nil {
		return nil, err
	}
	if key.Task != "" {
		tree, err := pool.Find(ctx, repo, repo.WorktreeDir(key))
		if err != nil {
			return nil, err
		}
		if tree != nil && tree.State.Sandboxed() {
			tree.State.Sandbox = sandbox
			return tree, nil
		}
	}
	head, err := repo.Head(ctx)
	if key.Task != "" && err == nil {
		head, err = workOrElse(ctx, p, key.Task, head)
	}
	if err == nil && head == "" {
		err = errors.New("the repository has no commit to put in the sandbox; make one first")
	}
	if err != nil {
		return nil, err
	}
	return pool.New(ctx, repo, worktree.Checkout{Commit: head, Sandbox: sandbox})
}

// workOrElse returns the commit with a task's work. If it has none, it says so and returns head.
func workOrElse(ctx context.Context, p *project.Project, id string, head git.Hash) (git.Hash, error) {
	board, err := p.Board(ctx)
	if err != nil {
		return "", err
	}
	if i, found := board.Find(id); found {
		if tip, err := workOf(ctx, p, board, i); tip != "" || err != nil {
			return tip, err
		}
	}
	p.Warnf("%s has no work yet, so this is a copy of your last commit", id)
	return head, nil
}

func runIn(ctx context.Context, p *project.Project, tree *worktree.Tree, env []string, r Request) (int, error) {
	spec := proc.Spec{Argv: r.Argv, Dir: tree.Top, Env: agent.Environ(env, nil), Stdin: r.Stdin, Stdout: r.Stdout, Stderr: r.Stderr, Interrupt: true}
	if len(spec.Argv) == 0 {
		spec.Argv = []string{cmp.Or(os.Getenv("SHELL"), "sh")}
	}
	if r.Agent == "" {
		return runAttached(ctx, tree.Confinement, spec)
	}
	agents, err := p.Agents()
	if err != nil {
		return 0, err
	}
	definition, definitionErr := agents.Get(r.Agent)
	box, boxErr := tree.Confinement.Box(ctx)
	if err := errors.Join(definitionErr, boxErr); err != nil {
		return 0, err
	}
	// `bloom interject resume` calls this within an attempt, for which the agent can then report.
	visit, err := definition.Admit(box, agent.Environ(env, definition.PassEnv), "", p.Attempt.Attempt != "")
	if err != nil {
		return 0, err
	}
	defer func() {
		if _, err := visit.Close(); err != nil {
			p.Warnf("%v", err)
		}
	}()
	spec.Env = visit.Env
	if spec.Argv[0] == definition.Executable() {
		spec.Argv = slices.Concat(spec.Argv[:1], visit.Args, spec.Argv[1:])
	}
	return runAttached(ctx, visit, spec)
}
