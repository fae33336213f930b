// Package action is Bloom as a step of a GitHub Actions job.
//
// A run has one job that advances the plans and lists the tasks that are ready,
// and a worker for each of those. A worker that leaves more to do starts the next run.
package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"github.com/bloom/action/internal/command/workspace"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/redact"
	"github.com/bloom/action/internal/text/suggest"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/ui/console"
	"github.com/bloom/action/orchestrator"
)

// ErrFailed says that the step has failed, and has said why.
var ErrFailed = errors.New("the step has failed")

// Options are what the command line adds to the step's inputs.
type Options struct {
	Dir string
	Log io.Writer
	// Unprivileged gives up root before anything of the repository's is read or run.
	Unprivileged bool
}

// step is one use of the action.
type step struct {
	*runner
	Options
	event  event
	began  time.Time
	token  string
	gitEnv []string
	redact func(string) string
	// problems are annotated at the end, when the runner takes commands again.
	problems yamlfile.Problems
}

// Run does what the step's inputs ask.
func Run(ctx context.Context, options Options) error {
	if os.Getenv("GITHUB_ACTIONS") == "" {
		return errors.New("this is for a GitHub Actions job, which `bloom init --github` sets up; here, use `bloom run`")
	}
	r, err := newRunner(options.Log)
	if err != nil {
		return err
	}
	defer r.close()
	s := &step{runner: r, Options: options, began: time.Now()}
	if err := s.takeToken(); err != nil {
		return err
	}
	s.redact = redact.FromEnv(os.Environ()).String
	s.complainOf(s.inert(func() error { return s.run(ctx) }))
	for _, problem := range s.problems {
		problem.Message = s.plain(problem.Message)
		s.annotate(problem)
	}
	if s.problems.Err() != nil {
		return ErrFailed
	}
	return nil
}

func (s *step) run(ctx context.Context) (err error) {
	mode := strings.TrimSpace(s.input("mode"))
	if mode == "" && s.input("task") != "" {
		mode = "work"
	}
	var do func(context.Context) error
	switch mode {
	case "", "advance":
		do = s.advance
	case "work":
		do = s.work
	case "check":
		do = s.check
	case "validate":
		do = s.validate
	default:
		return fmt.Errorf("there is no mode %q%s", mode, cmp.Or(suggest.Hint(mode, []string{"advance", "work", "check", "validate"}), "; use advance, work, check or validate"))
	}
	if s.event, err = readEvent(); err != nil {
		return err
	}
	if s.Unprivileged { // This comes first, so that `install` puts its tools in the home that agents will have.
		if err := makeHome(cmp.Or(s.Dir, ".")); err != nil {
			return fmt.Errorf("make a home for agents: %w", err)
		}
	}
	if prepare := map[string]func(context.Context) error{"work": s.prepareWork, "check": s.prepareCheck}[mode]; prepare != nil {
		if err := prepare(ctx); err != nil {
			return err
		}
	}
	if s.Unprivileged {
		restore, err := dropRoot(cmp.Or(s.Dir, "."))
		if err != nil {
			return fmt.Errorf("give up root: %w", err)
		}
		return errors.Join(do(ctx), restore())
	}
	return do(ctx)
}

func server() string {
	return strings.TrimRight(cmp.Or(os.Getenv("GITHUB_SERVER_URL"), "https://github.com"), "/")
}

func repositoryURL() string { return server() + "/" + os.Getenv("GITHUB_REPOSITORY") }

// open returns the workspace with its state fetched, and the files of its plans.
// It refuses a checkout that the default branch lacks, whose configuration nobody has accepted.
func (s *step) open(ctx context.Context) (_ *project.Project, files []string, err error) {
	// A job's clone is thrown away, so it shares whatever the configuration says.
	if err := os.Setenv("BLOOM_REMOTE", "origin"); err != nil {
		return nil, nil, err
	}
	p, err := project.Open(ctx, project.Options{Dir: s.Dir, DefaultBranchOnly: true, GitEnv: s.gitEnv})
	if err != nil {
		return nil, nil, explainOpen(err)
	}
	if err = p.Home.Deepen(ctx); err == nil {
		files, err = p.PlanFiles(ctx)
	}
	if err == nil {
		err = checkAccepted(ctx, p.Home)
	}
	if err != nil {
		p.Close()
		return nil, nil, err
	}
	cloned, _ := workspace.Repos{Workspace: p.Workspace}.Sync(ctx) // Only a cancelled job fails here.
	for _, repo := range cloned {
		if repo.Failed {
			s.complain(yamlfile.Warning, "the repo "+repo.Name+" cannot be cloned with the job's token: "+repo.Outcome)
		}
	}
	if file := strings.TrimSpace(s.input("plan")); file != "" {
		files = []string{path.Clean(file)}
	}
	return p, files, nil
}

func explainOpen(err error) error {
	if errors.Is(err, git.ErrNoRepository) {
		return fmt.Errorf("%w; the job needs actions/checkout first", err)
	}
	return err
}

func checkAccepted(ctx context.Context, repo *repos.Repo) error {
	head, headErr := repo.Head(ctx)
	tip, tipErr := repo.DefaultTip(ctx)
	if err := errors.Join(headErr, tipErr); err != nil {
		return err
	}
	if accepted, err := repo.Contains(ctx, tip, head); accepted || err != nil {
		return err
	}
	return fmt.Errorf("the job has checked out %s, which is not on %s; Bloom runs only what is on the default branch", head.Short(), repo.DefaultBranch(ctx))
}

// move runs the orchestrator on one plan, and shows what comes of it.
func (s *step) move(ctx context.Context, p *project.Project, options orchestrator.Options,
	drive func(*orchestrator.Plan, context.Context) (*orchestrator.Report, error),
) (*orchestrator.Report, error) {
	log := console.New(defused{s.log})
	log.Verbose = len(options.Tasks) > 0
	options.Dir, options.DefaultBranchOnly, options.GitEnv = s.Dir, true, s.gitEnv
	options.Job = repositoryURL() + "/actions/runs/" + os.Getenv("GITHUB_RUN_ID")
	observe := options.OnEvent
	options.OnEvent = func(e orchestrator.Event) {
		if observe != nil {
			observe(e)
		}
		if log.Handle(e); e.Type == orchestrator.Error {
			s.complain(yamlfile.Error, e.Message)
		} else if e.Type == orchestrator.Log && e.Kind == orchestrator.Warning {
			s.complain(yamlfile.Warning, e.Message)
		}
	}
	plan, err := orchestrator.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	report, err := drive(plan, ctx)
	if report == nil {
		return nil, err
	}
	return report, errors.Join(err, console.Report(defused{s.log}, report), s.summarise(ctx, p, report))
}

func (s *step) complain(severity yamlfile.Severity, message string) {
	s.problems = append(s.problems, yamlfile.Problem{Severity: severity, Message: message})
}

// complainOf reports an error, if there is one, at its lines if it has any.
func (s *step) complainOf(err error) {
	if problems, placed := errors.AsType[yamlfile.Problems](err); placed {
		s.problems = append(s.problems, problems...)
	} else if err != nil {
		s.complain(yamlfile.Error, err.Error())
	}
}

func (s *step) say(line string) { fmt.Fprintln(s.log, s.plain(line)) }

func (s *step) plain(text string) string { return defuse(words.Inert(s.redact(text))) }

// defused passes on whole lines with no command in them.
type defused struct{ io.Writer }

func (d defused) Write(lines []byte) (int, error) {
	_, err := io.WriteString(d.Writer, defuse(string(lines)))
	return len(lines), err
}
