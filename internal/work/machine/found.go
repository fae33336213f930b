package machine

import (
	"context"
	"io"
	"maps"
	"strings"

	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/files/toolchain"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/gate"
	"github.com/bloom/action/internal/work/job"
)

// Unclaimed returns a verifier for the commands of a task that nobody has claimed, which remembers nothing. The caller closes it.
func (e Env) Unclaimed(board *ledger.Board, repo *repos.Repo, t *plan.Task, log io.Writer) (*gate.Verifier, error) {
	holder := ledger.Holder{Key: ledger.Key{Plan: board.Adoption.ID, Task: t.ID}, Attempt: e.Self.ID}
	shell, err := e.ShellFor(false, &work.Task{Runner: e.Runner, Repo: repo, Board: board, Key: holder.Key, Def: t}, holder, log)
	shell.Warn = func(_ context.Context, warning ledger.Warning) { e.Events.Warn("", warning.Text) }
	waiting := func(what string) { e.Events.Info("", what) }
	return &gate.Verifier{Pool: e.Pool, Repo: repo, Tasks: []*plan.Task{t}, Shell: shell, Waiting: waiting}, err
}

// FindVerify gives the agents' tasks for which nothing sets verify the project's own, if that passes on the default branch. It says what they get.
func (e Env) FindVerify(ctx context.Context, board *ledger.Board) (*ledger.Board, error) {
	known := board.Adoption.Inherited.Found
	found, seen := maps.Clone(known), map[string]bool{}
	if found == nil {
		found = map[string]toolchain.Project{}
	}
	for _, i := range board.NoVerify {
		if board.Status(i) == plan.Done {
			continue
		}
		t := board.Task(i)
		if seen[t.Repo] || e.IsScript(t) {
			continue
		}
		seen[t.Repo] = true
		if _, has := known[t.Repo]; has { // A verify that was found lasts for the round, so that no task escapes it by changing the project.
			e.sayFound(t.Verify)
		} else if project, passes, err := e.tryFound(ctx, board, *t); err != nil {
			return nil, err
		} else if passes {
			found[t.Repo] = project
		}
	}
	if len(found) == len(known) {
		return board, nil
	}
	if err := e.State.Do(ctx, &ledger.Inherit{OnPlan: ledger.OnPlan{Plan: board.Adoption.ID}, Found: &found}); err != nil {
		return nil, err
	}
	return e.Board(ctx)
}

func (e Env) sayFound(verify []string) {
	e.Events.Info("", "No verify is set, so work must pass `"+strings.Join(verify, "; ")+"`, which Bloom has found. `verify: []` turns that off")
}

func (e Env) tryFound(ctx context.Context, board *ledger.Board, t plan.Task) (project toolchain.Project, passes bool, _ error) {
	const setIt = "; set defaults.verify in " + config.FileName
	repo, err := e.Project.Repo(ctx, t.Repo)
	if err != nil {
		return project, false, nil //nolint:nilerr // The scheduler says why its tasks cannot run.
	}
	main := repo.DefaultFor(ctx, &board.Adoption)
	tip, err := repo.Tip(main)
	if tip == "" {
		return project, false, err
	}
	if project, err = toolchain.At(ctx, repo.Repo, tip); err != nil {
		return project, false, err
	}
	if t.UseFound(project); len(t.Verify) == 0 {
		e.Events.Info("", "Work lands unchecked, since Bloom finds no tests to run"+setIt)
		return project, false, nil
	}
	commands := "`" + strings.Join(t.Verify, "; ") + "`"
	e.Events.Info("", "Trying "+commands+" on "+main+", since no verify is set")
	verifier, err := e.Unclaimed(board, repo, &t, io.Discard)
	if err != nil {
		return project, false, err
	}
	failure, err := verifier.Once(ctx, tip)
	if failure != nil {
		e.Events.Warn("", e.Redact("work lands unchecked, since "+commands+" does not pass on "+main+" ("+words.Line(failure.Reason, job.MaxReason)+")"+setIt))
	} else if err == nil {
		e.sayFound(t.Verify)
	}
	return project, failure == nil && err == nil, err
}
