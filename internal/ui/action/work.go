package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/redact"
	"github.com/bloom/action/orchestrator"
)

// prepareWork checks that a worker may run, and runs the workflow's commands that install its tools.
func (s *step) prepareWork(ctx context.Context) error {
	switch {
	case s.input("task") == "":
		return errors.New("a worker needs the input task, from the matrix")
	case s.event.onPullRequest():
		return fmt.Errorf("a worker does not run on %s, where the code and the workflow may be a pull request's", s.event.name)
	case strings.TrimSpace(s.input("install")) == "":
		return nil
	}
	output := redact.FromEnv(os.Environ()).Writer(s.log)
	defer output.Close()
	// It starts outside the checkout, which has yet to be checked.
	install := exec.CommandContext(ctx, "sh", "-e", "-c", s.input("install"))
	install.Dir, install.Env, install.Stdout, install.Stderr = os.TempDir(), agent.Environ(os.Environ(), nil), output, output
	if s.Unprivileged { // Root's files must not get into the home of the agent.
		install.Env = append(install.Env, "HOME=/root")
	}
	if err := install.Run(); err != nil {
		return fmt.Errorf("the input install: %w", err)
	}
	return nil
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
	file, id := path.Clean(cmp.Or(strings.TrimSpace(s.input("plan")), project.DefaultFile)), s.input("task")
	p, worked := home.Plan(file), false
	options := orchestrator.Options{File: p.Path(file), Tasks: []string{id}, Jobs: 1}
	report, err := s.move(ctx, p, options, func(ctx context.Context, options orchestrator.Options) (*orchestrator.Report, error) {
		show := options.OnEvent
		options.OnEvent = func(e orchestrator.Event) {
			worked = worked || e.Task == id && slices.Contains(changes, e.Type)
			show(e)
		}
		return orchestrator.Run(ctx, options)
	})
	if err != nil {
		return err
	}
	if report.Interrupted {
		return errors.New("the job was cancelled; the work is kept, and the next run goes on with it")
	}
	for _, task := range report.Failed {
		s.complain(yamlfile.Error, task.ID+": "+task.Detail)
	}
	if more, err := leavesMore(ctx, p, ledger.Key{Plan: report.Plan, Task: id}); !worked || !more || err != nil {
		return err
	}
	if err := s.dispatch(ctx, home.Home.DefaultBranch(ctx)); err != nil {
		s.complain(yamlfile.Warning, "the rest waits for the next run: "+err.Error())
	}
	return nil
}

// changes are the events after which a task is no longer as the worker found it.
var changes = []orchestrator.EventType{orchestrator.TaskFound, orchestrator.TaskCompleted, orchestrator.TaskFailed}

// leavesMore reports whether another run would have something to start. An attempt that
// cost nothing, as when a key is wrong or rate-limited, calls for none: runs would follow each other for ever.
func leavesMore(ctx context.Context, p *project.Project, worked ledger.Key) (bool, error) {
	progress, err := p.ProgressOf(worked)
	if err != nil {
		return false, err
	}
	board, err := p.Board(ctx)
	if err != nil {
		return false, err
	}
	i, found := board.Find(worked.Task)
	spent := found && progress.Usage().Exhausts(board.Task(i).Budget) != "" // It will not be listed again.
	if outcome := progress.LastAttempt().Outcome; outcome == ledger.Stopped && !spent || outcome == ledger.RateLimited {
		return false, nil
	}
	questions, err := p.Questions(worked.Plan)
	if err != nil {
		return false, err
	}
	next, err := board.Next(questions)
	return len(next) > 0, err
}
