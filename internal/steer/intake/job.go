package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// Request is a job as somebody asks for it.
type Request struct {
	plan.JobOptions
	Text string
	// ID is the id that is wanted. By default it is made of the text.
	ID string
	// Base is the branch to start from and ship to, and After the finished task to follow up. Both may be empty.
	Base, After string
}

// Do stores a job that a person has typed, and returns its id. If the same job
// is there already and is not finished, as after a run that was cut short, it returns that one.
func Do(ctx context.Context, p *project.Project, request Request) (id string, resumed bool, err error) {
	if err := cmp.Or(p.RequirePerson("do"), checkVerify(p.Workspace, request.Verify)); err != nil {
		return "", false, err
	}
	if err := exchange.Pull(ctx, p); err != nil {
		return "", false, err
	}
	op, err := Prepare(ctx, p, request)
	if err != nil {
		return "", false, err
	}
	if id, err = unfinishedTwin(p.Workspace, op); err != nil {
		return "", false, err
	}
	if id != "" {
		return id, true, p.KeepTypedVerify(id, request.Verify)
	}
	if err := p.Do(ctx, op); err != nil {
		return "", false, err
	}
	return op.Plan, false, p.KeepTypedVerify(op.Plan, request.Verify)
}

func checkVerify(w *project.Workspace, commands []string) error {
	for _, command := range commands {
		switch {
		case strings.TrimSpace(command) == "":
			return errors.New("--verify needs a command")
		case w.Redact(command) != command:
			return errors.New("--verify is stored with the job, and this one holds a secret; name its variable in single quotes instead")
		}
	}
	return nil
}

// Prepare returns the operation that stores a job with the defaults of the project's plan, if there is one.
// It first checks what would otherwise be found only after an agent has been paid.
func Prepare(ctx context.Context, p *project.Project, request Request) (*ledger.StartJob, error) {
	op := &ledger.StartJob{Job: ledger.Job{JobOptions: request.JobOptions}, Mainline: p.Home.DefaultBranch(ctx)}
	var err error
	if op.Text, err = cleanText(p.Workspace, request.Text); err != nil {
		return nil, err
	}
	if request.After != "" {
		if p, err = followUp(ctx, p, &op.Job, request.After); err != nil {
			return nil, err
		}
	}
	op.Base = cmp.Or(request.On, request.Base, op.Base)
	if request.On != "" {
		if err := workOn(ctx, p, op); err != nil {
			return nil, err
		}
	}
	if op.From, err = defaultsFile(p); err != nil {
		return nil, err
	}
	if op.JobSource, err = adoption.JobSource(ctx, p, op.From); err != nil {
		return nil, err
	}
	adopted, err := p.Adoption()
	if err != nil {
		return nil, err
	}
	if adopted != nil && !adopted.Withdrawn && adopted.Job == nil && string(op.Content) == project.NoDefaults {
		p.Warnf("%s is neither in the work tree nor on %s, so the job has none of its gates", op.From, op.Mainline)
	}
	if op.Plan, err = freeJobID(ctx, p, cmp.Or(request.ID, idFor(op.Text, "job"))); err != nil {
		return nil, err
	}
	document, err := p.CheckWith(op.From, op.Content, plan.Additions{Tasks: []plan.Added{{ID: op.Plan, Text: op.Text}}, Job: &op.JobOptions})
	if err = cmp.Or(err, document.Problems().Err()); err != nil {
		return nil, err
	}
	return op, cmp.Or(checkRepo(ctx, p.Workspace, document.Tasks[0]), checkBase(ctx, p.Workspace, document.Tasks[0], op.Base))
}

// defaultsFile returns the file of the project's plan. For a job, that is the file that it took its own defaults from.
func defaultsFile(p *project.Project) (string, error) {
	adopted, err := p.Adoption()
	if err != nil {
		return "", err
	}
	if adopted != nil {
		return adopted.SourceFile(), nil
	}
	file, err := p.File()
	if errors.Is(err, project.ErrSeveralPlans) { // No plan is nearer than the others, so the job has the repository's own defaults.
		return project.DefaultFile, nil
	}
	return file, err
}

func checkRepo(ctx context.Context, w *project.Workspace, task *plan.Task) error {
	repo, err := w.Repo(ctx, task.Repo)
	if err != nil {
		return err
	}
	unborn, err := repo.Unborn(ctx)
	switch {
	case err != nil:
		return err
	case unborn:
		return errors.New(repo.Dir() + " has no commit to start from; make one")
	case !task.OpenPR:
		return nil
	case repo.RemoteURL(ctx, repo.Origin()) == "":
		return errors.New(repo.Dir() + " has no remote to open a pull request on; add one, or leave out --pr")
	}
	if _, err := w.Forge(ctx, repo); err != nil {
		return fmt.Errorf("no pull request can be opened: %w", err)
	}
	return nil
}

// freeJobID returns an id that names no other job, no plan, and no task of the project's plan.
func freeJobID(ctx context.Context, p *project.Project, wanted string) (string, error) {
	state, err := p.Store().Read(gitstate.State)
	if err != nil {
		return "", err
	}
	board, _ := p.Board(ctx) // There may be no plan, and the mistakes in a plan's tasks do not concern a job.
	return freeID(wanted, func(id string) (bool, error) {
		if id == project.DefaultPlanID(project.DefaultFile) || board != nil && (id == board.Adoption.ID || hasTask(board, id)) {
			return true, nil
		}
		// A job's branch may be there although this clone has no record of the job, as when the state is not shared.
		for _, ref := range []string{git.Heads + plan.Branch(id), "refs/remotes/" + p.Home.Origin() + "/" + plan.TaskBranch(id, id)} {
			if tip, err := p.Home.Ref(ref); tip != "" || err != nil {
				return true, err
			}
		}
		existing, err := ledger.AdoptionOf(state, id)
		return existing != nil, err
	})
}

func hasTask(board *ledger.Board, id string) bool {
	_, found := board.Find(id)
	return found
}

// unfinishedTwin returns the id of a job that asks for just what the operation does, and that a run can go on with.
func unfinishedTwin(w *project.Workspace, op *ledger.StartJob) (string, error) {
	state, stateErr := w.Store().Read(gitstate.State)
	jobs, err := w.OpenJobs()
	if err = cmp.Or(stateErr, err); err != nil {
		return "", err
	}
	for _, job := range jobs {
		additions, additionsErr := ledger.AdditionsOf(state, job)
		progress, err := w.ProgressOf(ledger.Key{Plan: job.ID, Task: job.ID})
		if err = cmp.Or(additionsErr, err); err != nil {
			return "", err
		}
		asked := job.Job
		same := len(additions.Tasks) > 0 && additions.Tasks[0].Text == op.Text && asked.From == op.From && asked.Base == op.Base && asked.On == op.On &&
			asked.OpenPR == op.OpenPR && slices.Equal(asked.Verify, op.Verify)
		if same && progress.Status != plan.Done && progress.Status != plan.Blocked {
			return job.ID, nil
		}
	}
	return "", nil
}
