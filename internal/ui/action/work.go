package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/redact"
	"github.com/bloom/action/internal/view"
	"github.com/bloom/action/orchestrator"
)

// prepareWork checks that a worker may run, and runs the workflow's commands that install its tools.
func (s *step) prepareWork(ctx context.Context) error {
	switch {
	case s.input("task") == "":
		return errors.New("a worker needs the input task, from the matrix")
	case s.event.onPullRequest():
		return fmt.Errorf("a worker does not run on %s, where the code and the workflow may be a pull request's", s.event.name)
	}
	return s.install(ctx)
}

// install runs the commands of the input install.
func (s *step) install(ctx context.Context) error {
	if strings.TrimSpace(s.input("install")) == "" {
		return nil
	}
	output := redact.FromEnv(os.Environ()).Writer(s.log)
	defer output.Close()
	// The install script starts outside the checkout, which is not known to be trusted yet.
	install := exec.CommandContext(ctx, "sh", "-e", "-c", s.input("install"))
	install.Dir, install.Env, install.Stdout, install.Stderr = os.TempDir(), agent.Environ(os.Environ(), nil), output, output
	if err := install.Run(); err != nil {
		return fmt.Errorf("the input install: %w", err)
	}
	// Installers put their programs in these folders, and add them to PATH only for a later login.
	folders := []string{os.Getenv("PATH")}
	for _, folder := range []string{".local/bin", ".cargo/bin", "go/bin", ".bun/bin", ".deno/bin", ".opencode/bin"} {
		folders = append(folders, filepath.Join(os.Getenv("HOME"), folder))
	}
	return os.Setenv("PATH", strings.Join(folders, string(os.PathListSeparator)))
}

// work runs one task, and starts the next run if that has left more to do.
func (s *step) work(ctx context.Context) error {
	home, _, err := s.open(ctx)
	if err != nil {
		return err
	}
	defer home.Close()
	if home.Home.Config(ctx, authKey()) != "" {
		s.complain(yamlfile.Warning, "the agent can read the token that actions/checkout has saved; set `persist-credentials: false` there")
	}
	s.initSubmodules(ctx, home.Home)
	stop, err := s.stopTime(ctx)
	if err != nil {
		return err
	}
	file, id := path.Clean(cmp.Or(strings.TrimSpace(s.input("plan")), project.DefaultFile)), s.input("task")
	p, worked := home.Plan(file), false
	if id == wholePlan {
		return s.workOnPlan(ctx, p)
	}
	options := orchestrator.Options{File: p.Path(file), Tasks: []string{id}, Jobs: 1}
	options.OnEvent = func(e orchestrator.Event) { worked = worked || e.Task == id && slices.Contains(changes, e.Type) }
	report, err := s.move(ctx, p, options, func(plan *orchestrator.Plan, ctx context.Context) (*orchestrator.Report, error) {
		if stop.IsZero() {
			return plan.Run(ctx)
		}
		ctx, cancel := context.WithDeadline(ctx, stop)
		defer cancel()
		return plan.Run(ctx)
	})
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return errors.New("the job was cancelled; the work is kept, and the next run goes on with it")
	}
	for _, task := range report.Failed {
		s.complain(yamlfile.Error, task.ID+": "+task.Detail)
	}
	if report.Interrupted {
		s.complain(yamlfile.Warning, id+" was stopped before the token expires; its work is kept for the next run")
	}
	more, err := leavesMore(ctx, p, ledger.Key{Plan: report.Plan, Task: id}, report.Interrupted)
	if worked && more || s.hitForgeLimit(ctx) {
		s.continueLater(ctx, home.Home.DefaultBranch(ctx))
	}
	return err
}

// initSubmodules gives the job's clone its submodules, as a person's clone would have them.
func (s *step) initSubmodules(ctx context.Context, repo *repos.Repo) {
	if _, err := os.Stat(filepath.Join(repo.Dir(), ".gitmodules")); err != nil {
		return
	}
	if _, err := repo.Network(ctx, "submodule", "update", "--quiet", "--init", "--recursive"); err != nil {
		s.complain(yamlfile.Warning, "a submodule cannot be cloned with the job's token: "+err.Error())
	}
}

// changes are the events after which a task is no longer as the worker found it.
var changes = []orchestrator.EventType{orchestrator.TaskFound, orchestrator.TaskCompleted, orchestrator.TaskFailed, orchestrator.GitPushed}

// leavesMore reports whether another run would have something to start, now or after a rate limit.
// An attempt that was stopped for another cause than time, such as a wrong key, calls for none: the next would end alike.
func leavesMore(ctx context.Context, p *project.Project, worked ledger.Key, outOfTime bool) (bool, error) {
	progress, err := p.ProgressOf(worked)
	if err != nil {
		return false, err
	}
	board, err := p.Board(ctx)
	if err != nil {
		return false, err
	}
	i, found := board.Find(worked.Task)
	spent := found && progress.Usage().Exhausts(board.Task(i).Budget) != "" // A task whose budget is spent is not listed for another job.
	switch outcome := progress.LastAttempt().Outcome; {
	case outOfTime, outcome == ledger.RateLimited:
		return !keepsFailingToRun(progress), nil
	case outcome == ledger.Stopped && !spent && !progress.Offered():
		return false, nil
	}
	if due, err := planWorkDue(ctx, p); due != "" || err != nil {
		return due != "", err
	}
	snapshot, err := view.Snapshot(ctx, p.Workspace, board)
	if err != nil {
		return false, err
	}
	for i := range board.Len() { // The pull requests above this one are restacked by the next run.
		if upper, err := board.Progress(i); err != nil || board.NeedsRestack(i, upper) && board.StackHold(i, upper) == "" && upper.ID != worked.Task {
			return err == nil, err
		}
	}
	next, err := snapshot.Upcoming()
	return len(next) > 0, err
}
