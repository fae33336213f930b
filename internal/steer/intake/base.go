package intake

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/words"
)

// maxEarlierFiles is how many files of the task before a job are named to its agent.
const maxEarlierFiles = 50

// checkBase refuses a base branch from which a job would start without the commits that the user sees on it.
func checkBase(ctx context.Context, w *project.Workspace, task *plan.Task, base string) error {
	if base == "" {
		return nil
	}
	repo, err := w.Repo(ctx, task.Repo)
	if err = cmp.Or(err, git.CheckBranchName(base)); err != nil {
		return err
	}
	if repo.Store.Track(base) && w.Syncs() {
		if err := repo.Store.Fetch(ctx); err != nil {
			return err
		}
	}
	tip, tipErr := repo.Tip(base)
	shared, sharedErr := repo.Store.Branch(base)
	local, err := repo.Ref(git.Heads + base)
	if err = cmp.Or(tipErr, sharedErr, err); err != nil || tip == "" {
		return cmp.Or(err, fmt.Errorf("there is no branch %s to start from", base))
	}
	if !repo.Store.Shared() || local == "" {
		return nil
	}
	if pushed, err := repo.Contains(ctx, shared, local); !pushed {
		return cmp.Or(err, fmt.Errorf("jobs start from what %s has, which lacks commits of %s; run `git push %[1]s %[2]s` first", repo.Remote, base))
	}
	return nil
}

// followUp gives a job what a finished task was told and did, and returns that task's plan.
// If the task's work has not shipped, the job starts from the branch that has it.
func followUp(ctx context.Context, p *project.Project, job *ledger.Job, id string) (*project.Project, error) {
	owner, task, err := findEarlier(ctx, p, id)
	if err != nil {
		return nil, err
	}
	board, err := owner.Board(ctx)
	if err != nil {
		return nil, err
	}
	progress := task.Progress
	if progress.Status != plan.Done {
		return nil, fmt.Errorf("%s is not done yet; `%s` adds a task that waits for it", id, owner.Aim(ctx, "bloom add --after "+shellquote.Quote(id)+" TEXT"))
	}
	job.After = &ledger.EarlierTask{ID: id, Instructions: words.Line(cmp.Or(task.Task.Instructions, task.Task.Title), ledger.MaxText/4), Summary: progress.Summary}
	repo, err := p.Repo(ctx, task.Task.Repo)
	if err != nil {
		return nil, err
	}
	if landed := progress.Landed; landed != nil {
		changes, _ := repo.ChangedPaths(ctx, cmp.Or(landed.From, progress.Base), landed.Commit) // The files are a convenience, and this clone may lack those commits.
		for _, change := range changes[:min(len(changes), maxEarlierFiles)] {
			job.After.Files = append(job.After.Files, change.Path)
		}
		job.After.MoreFiles = len(changes) - len(job.After.Files)
	}
	shipment.Fetch(ctx, owner, board)
	round, _, err := shipment.Find(ctx, owner, board)
	if err != nil {
		return nil, err
	}
	main := repo.DefaultFor(ctx, &board.Adoption)
	if progress.ChangedTarget() && !round.Shipped(progress) {
		main = progress.Landed.Target
	}
	if main != repo.DefaultBranch(ctx) {
		job.Base = main
	}
	return owner, nil
}

// findEarlier returns a task of any plan, as it is now or as it was when its round closed.
func findEarlier(ctx context.Context, p *project.Project, id string) (*project.Project, *ledger.ClosedTask, error) {
	owner, err := p.PlanOfTask(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	if owner != nil {
		board, err := owner.Board(ctx)
		if err != nil {
			return nil, nil, err
		}
		i, _ := board.Find(id)
		progress, err := board.Progress(i)
		return owner, &ledger.ClosedTask{Task: *board.Task(i), Progress: progress}, err
	}
	plans, err := p.ActivePlans()
	for _, owner := range plans {
		board, err := owner.Board(ctx)
		if err != nil {
			return nil, nil, err
		}
		earlier, err := board.EarlierTasks()
		if err != nil {
			return nil, nil, err
		}
		for _, task := range slices.Backward(earlier) {
			if task.Task.ID == id {
				return owner, task, nil
			}
		}
	}
	return nil, nil, cmp.Or(err, fmt.Errorf("no plan has had a task %q, and there is no such job; `bloom status` lists what there is", id))
}
