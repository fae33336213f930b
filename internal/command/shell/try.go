package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/work/change"
	"github.com/bloom/action/internal/work/machine"
	"github.com/bloom/action/internal/work/worktree"
)

// Try runs a command in a copy of a task's work, or of the plan's branch, that is prepared and confined as for verify. It returns the exit code.
func Try(ctx context.Context, p *project.Project, r Request) (int, error) {
	board, err := exchange.Board(ctx, p)
	if err = cmp.Or(p.RequirePerson("try"), err); err != nil {
		return 0, err
	}
	shipment.Fetch(ctx, p, board)
	what, err := findWork(ctx, p, board, r.Task)
	if err != nil {
		return 0, err
	}
	env := machine.NewEnv(p, "", func(e event.Event) { p.Warnf("%s", e.Message) })
	defer env.Pool.Close()
	host := land.Machine{Env: env, Log: r.Stderr, TrustAll: r.Trust}
	if err := host.CheckTrusted(ctx, board, what.tasks); err != nil {
		return 0, err
	}
	needs := combined(what.tasks)
	repo, description, err := host.Shell(ctx, board, what.repo, needs)
	if err != nil {
		return 0, err
	}
	sh, err := env.Pool.NewShell(description)
	if err != nil {
		return 0, err
	}
	tree, err := env.Pool.New(ctx, repo, worktree.Checkout{Commit: what.commit, Sandbox: sh.Sandbox, Guard: sh.Guard})
	if err != nil {
		return 0, errors.Join(err, sh.Close(ctx))
	}
	defer func() {
		if err := errors.Join(sh.Close(ctx), tree.Remove()); err != nil {
			p.Warnf("%v", err)
		}
	}()
	warnings, err := tree.Prepare(ctx, &needs, sh)
	if err != nil {
		return 0, err
	}
	for _, warning := range warnings {
		p.Warnf("%s", warning.Text)
	}
	first, last := sh.Ports()
	if box, err := tree.Confinement.Box(ctx); err != nil {
		return 0, err
	} else if box != nil {
		stop, err := box.Publish(ctx, first, last)
		if err != nil {
			return 0, err
		}
		defer stop()
	}
	fmt.Fprintf(r.Stderr, "This is a copy of %s at %s, and is thrown away afterwards. Serve on $BLOOM_PORT, and open http://localhost:%d\n", what.name, what.commit.Short(), first)
	return runIn(ctx, p, tree, sh.Env, r)
}

// tried is a commit, and the tasks that say how to prepare it.
type tried struct {
	name, repo string
	commit     git.Hash
	tasks      []*plan.Task
}

func findWork(ctx context.Context, p *project.Project, board *ledger.Board, id string) (tried, error) {
	if id != "" {
		i, err := board.Lookup(id)
		if err != nil {
			return tried{}, err
		}
		if t := board.Task(i); !t.Checkpoint { // A checkpoint is about the plan's work so far.
			commit, err := workOf(ctx, p, board, i)
			if commit == "" && err == nil {
				err = fmt.Errorf("%s has no work yet; `bloom try` opens that of the plan", id)
			}
			return tried{"the work of " + id, t.Repo, commit, []*plan.Task{t}}, err
		}
	}
	branches, _ := shipment.Branches(ctx, p, board)
	var found []tried
	for _, branch := range branches {
		tip, _, err := branch.Tips()
		if err != nil {
			return tried{}, err
		}
		one := tried{name: branch.Name, repo: branch.Repo.Name, commit: tip}
		for _, i := range branch.Tasks {
			if board.Status(i) == plan.Done { // The setup of a later task may need that task's own work.
				one.tasks = append(one.tasks, board.Task(i))
			}
		}
		if tip != "" && len(one.tasks) > 0 {
			found = append(found, one)
		}
	}
	switch len(found) {
	case 0:
		return tried{}, errors.New("no work has landed on the plan's branch; `bloom try ID` opens that of a task")
	case 1:
		return found[0], nil
	}
	return tried{}, fmt.Errorf("the plan's work is on %d branches; name a task on the one that you mean, as in `%s`", len(found), shellquote.Command("try", found[0].tasks[len(found[0].tasks)-1].ID))
}

// workOf returns the newest commit of the i-th task's work, or "".
func workOf(ctx context.Context, p *project.Project, board *ledger.Board, i int) (git.Hash, error) {
	progress, err := board.Progress(i)
	if err != nil {
		return "", err
	}
	if landed := progress.LandedAt(); landed != "" {
		return landed, nil
	}
	own, err := change.OfTask(ctx, p, board, i)
	return own.Tip, err
}

// combined returns a task that is prepared with all that any of the tasks is.
func combined(tasks []*plan.Task) plan.Task {
	all := *tasks[0]
	for _, t := range tasks[1:] {
		all.Copy, all.Setup, all.Teardown = plan.Joined(all.Copy, t.Copy), plan.Joined(all.Setup, t.Setup), plan.Joined(all.Teardown, t.Teardown)
	}
	return all
}
