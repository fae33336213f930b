package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/project/trust"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/remedy"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/machine"
	"github.com/bloom/action/internal/work/worktree"
)

// Machine is the [Host] that works on real repositories.
type Machine struct {
	Env machine.Env
	// Log gets the output of verify and of hooks.
	Log io.Writer
	// TrustAll runs the plan's commands wherever their definitions come from.
	TrustAll bool
}

// Engine returns an engine for the machine's runner, which must have only one.
func (m Machine) Engine() *Engine {
	return &Engine{Manager: &Manager{Runner: m.Env.Runner, Dead: project.Dead, Changes: m.Env.Changes}, Host: m}
}

// Repo implements [Host].
func (m Machine) Repo(ctx context.Context, board *ledger.Board, name string) (*Repo, error) {
	repo, err := m.Env.Project.Repo(ctx, name)
	if err != nil {
		return nil, err
	}
	main := repo.DefaultFor(ctx, &board.Adoption)
	if repo.Store.Track(append(board.Branches(name), plan.Branch(board.Adoption.ID), main)...) && !m.Env.Project.NoSync() {
		if err := repo.Store.Fetch(ctx); err != nil {
			return nil, err
		}
	}
	if repo.Store.Shared() && !m.Env.Project.NoSync() {
		if err := repo.Deepen(ctx); err != nil {
			return nil, err
		}
	}
	return &Repo{Name: repo.Name, Default: main, Store: repo.Store, Git: repo}, nil
}

// Move implements [Host].
func (m Machine) Move(ctx context.Context, repo *Repo, branch string, from, to git.Hash) (Move, error) {
	opened, err := m.Env.Project.Repo(ctx, repo.Name)
	if err != nil {
		return Move{}, err
	}
	return MoveIn(ctx, opened, branch, from, to), nil
}

// Verify implements [Host].
func (m Machine) Verify(ctx context.Context, board *ledger.Board, repo *Repo, commit git.Hash, tasks []*plan.Task) (*job.Ending, error) {
	if err := m.CheckTrusted(ctx, board, tasks); err != nil {
		return nil, err
	}
	opened, shell, err := m.Shell(ctx, board, repo.Name, *tasks[0])
	if err != nil {
		return nil, err
	}
	verifier, err := m.Env.Verifier(board, opened, tasks, shell)
	if err != nil {
		return nil, err
	}
	return verifier.Once(ctx, commit)
}

// CheckTrusted returns an error unless the user has seen the commands of the tasks, or their team has accepted them.
func (m Machine) CheckTrusted(ctx context.Context, board *ledger.Board, tasks []*plan.Task) error {
	if m.TrustAll {
		return nil
	}
	w, file := m.Env.Project.Workspace, board.Adoption.SourceFile()
	trusted, err := trust.Of(ctx, w, board)
	if trusted == nil || !slices.ContainsFunc(tasks, func(t *plan.Task) bool { return trusted.Hold(t, file).Kind != schedule.Free }) {
		return err
	}
	addTrust := remedy.Flag{Name: "--trust", Advice: "add --trust"}
	if trusted.TypedElsewhere {
		return fmt.Errorf("the job's --verify was typed in another clone, so it does not run here; read it with `bloom show`, and %w", addTrust)
	}
	if accepted, err := trust.WasAccepted(ctx, w, board); accepted || err != nil {
		return err
	}
	return fmt.Errorf("the applied version of %s is neither in your work tree nor on %s, so its verify does not run here; read it with `bloom export`, and %w", file, trusted.Branch, addTrust)
}

// Shell describes the shell that a task has in a run. It runs the work of all tasks, so it has a sandbox if any of them does, and the guard unless all are scripts.
func (m Machine) Shell(ctx context.Context, board *ledger.Board, repo string, t plan.Task) (*repos.Repo, worktree.Shell, error) {
	opened, err := m.Env.Project.Repo(ctx, repo)
	if err != nil {
		return nil, worktree.Shell{}, err
	}
	t.Sandbox = cmp.Or(t.Sandbox, board.AnySandbox())
	holder := ledger.Holder{Key: ledger.Key{Plan: board.Adoption.ID, Task: t.ID}, Attempt: m.Env.Self.ID}
	onlyScripts := true
	for i := 0; onlyScripts && i < board.Len(); i++ {
		onlyScripts = board.Task(i).Checkpoint || m.Env.IsScript(board.Task(i))
	}
	shell, err := m.Env.ShellFor(onlyScripts, &work.Task{Runner: m.Env.Runner, Repo: opened, Board: board, Key: holder.Key, Def: &t}, holder, m.Log)
	shell.Warn = func(_ context.Context, warning ledger.Warning) { m.Env.Events.Warn("", warning.Text) }
	return opened, shell, err
}

// CheckMessage implements [Host].
func (m Machine) CheckMessage(ctx context.Context, board *ledger.Board, repo *Repo, commit git.Hash, message string) (string, error) {
	if !board.Git.RunsHooks() {
		return message, nil
	}
	defaults, err := board.Defaults()
	if err != nil {
		return "", err
	}
	opened, shell, err := m.Shell(ctx, board, repo.Name, plan.Task{Guard: defaults.Guard})
	if err != nil {
		return "", err
	}
	tree, err := m.Env.Pool.New(ctx, opened, worktree.Checkout{Commit: commit, Sandbox: shell.Sandbox, Guard: shell.Guard})
	if err != nil {
		return "", err
	}
	defer func() { _ = m.Env.Pool.Release(tree) }() // The tree holds nothing, and `bloom gc` removes what is left.
	message, err = tree.Hooks.RunOnMessage(ctx, &shell, message, func(failure *worktree.CommandError) {
		m.Env.Events.Warn("", "the "+failure.Purpose+" hook lacks a tool here, so it is skipped")
	})
	if refusal, refused := errors.AsType[*worktree.CommandError](err); refused {
		return "", fmt.Errorf("nothing has changed, since the %s hook refuses the commit's message; %w", refusal.Purpose, remedy.Flag{Name: "--message TEXT", Advice: "give another with --message"})
	}
	return message, err
}

// CheckAgent implements [Host].
func (m Machine) CheckAgent(board *ledger.Board) error {
	defaults, err := board.Defaults()
	if err != nil {
		return err
	}
	for _, written := range []string{defaults.Agent, ""} {
		definition, err := m.Env.Agent(m.Env.Project.AgentFor(written, ""))
		if err != nil {
			return err
		}
		if !definition.ExitIsDone {
			return definition.Check()
		}
	}
	return errors.New("only scripts are set up as agents")
}
