package gc

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// repository is what the plans say about one repository.
type repository struct {
	*repos.Repo
	// tasks has each task's progress under every name that it goes by: its worktree, its work refs' prefix, its branch.
	tasks map[string]*ledger.Progress
	// targets are the branches where work is safe, and needed those that unfinished tasks count on.
	targets, needed map[string]bool
	// named are the branches that tasks give for their work and its base.
	named []string
	// squashed are sealed commits whose changes were merged under another name.
	squashed []git.Hash
	// finishedPlans are the branches of plans that are all done.
	finishedPlans []string

	// project has the plans, and surveyed is the commit of their state that tasks was read from.
	project  *project.Project
	surveyed git.Hash
	// keepsWork has the names of the work refs that a rejection may still need.
	keepsWork map[string]bool

	result *Result
	dryRun bool
	// vacated has the worktrees that a dry run would have removed.
	vacated map[string]bool
}

func survey(ctx context.Context, p *project.Project, dryRun bool) ([]*repository, error) {
	p.Home.DefaultBranch(ctx)
	p.Store().Track("bloom/") // This spares a fetch for each plan.
	if err := p.Store().Sync(ctx); err != nil {
		return nil, err
	}
	state, stateErr := p.Store().Read(gitstate.State)
	plans, err := p.Plans()
	if err = cmp.Or(stateErr, err); err != nil {
		return nil, err
	}
	var found []*repository
	of := func(repo *repos.Repo) *repository {
		if i := slices.IndexFunc(found, func(r *repository) bool { return r.Repo == repo }); i >= 0 {
			return found[i]
		}
		found = append(found, &repository{
			project: p, surveyed: state.Commit(), keepsWork: map[string]bool{},
			Repo: repo, tasks: map[string]*ledger.Progress{}, needed: map[string]bool{}, vacated: map[string]bool{},
			targets: map[string]bool{repo.DefaultBranch(ctx): true},
		})
		return found[len(found)-1]
	}
	of(p.Home)
	for _, one := range plans {
		board, err := one.Board(ctx)
		if err != nil {
			return nil, err
		}
		finished := board.Finished()
		for i := range board.Len() {
			progress, err := board.Progress(i)
			if err != nil {
				return nil, err
			}
			if repo, err := p.Repo(ctx, board.Task(i).Repo); err == nil {
				of(repo).targets[repo.DefaultFor(ctx, &board.Adoption)] = true
				of(repo).add(board.Key(i), board.Task(i), progress, finished)
			}
		}
		if err := surveyRounds(ctx, one, board, dryRun, of); err != nil {
			return nil, err
		}
	}
	for _, r := range found {
		// Not every branch: on macOS a fetch fails if two of them differ only in case.
		named := slices.Concat([]string{"bloom/"}, r.named, slices.Collect(maps.Keys(r.targets)))
		if r.Store.Track(named...) {
			if err := r.Store.Sync(ctx); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// surveyRounds counts as safe what has been shipped in other commits, in this round or an earlier one.
func surveyRounds(ctx context.Context, p *project.Project, board *ledger.Board, dryRun bool, of func(*repos.Repo) *repository) error {
	shipment.Fetch(ctx, p, board)
	round, _, err := shipment.Find(ctx, p, board)
	if err == nil && !dryRun { // This keeps the commits of a shipment, before their branches go.
		_, err = shipment.Record(ctx, p, board)
	}
	if err != nil {
		return err
	}
	for _, shipped := range round.Shipments {
		if repo, err := p.Repo(ctx, shipped.Repo); err == nil {
			of(repo).squashed = append(of(repo).squashed, shipped.Tip)
		}
	}
	for i := range board.Len() {
		progress, _ := board.Progress(i) // The survey has read this without an error.
		repo, err := p.Repo(ctx, board.Task(i).Repo)
		if at := progress.Landed; err == nil && at != nil && at.Squashed && progress.PullRequest == nil && !round.Shipped(progress) && !round.Closed {
			of(repo).keepsWork[board.Key(i).WorkName(progress.WorkClone)] = true
		}
	}
	for number := 1; number <= round.Earlier; number++ {
		tasks, err := board.ClosedTasks(number)
		if err != nil {
			return err
		}
		for _, t := range tasks {
			if repo, err := p.Repo(ctx, t.Task.Repo); err == nil && round.Shipped(t.Progress) {
				of(repo).squashed = append(append(of(repo).squashed, t.Progress.Commit), t.Progress.Continued...)
			}
		}
	}
	return nil
}

func (r *repository) add(key ledger.Key, t *plan.Task, p *ledger.Progress, planFinished bool) {
	r.tasks[r.WorktreeDir(key)], r.tasks[key.WorkPrefix()], r.tasks[plan.TaskBranch(key.Plan, key.Task)] = p, p, p
	r.tasks[r.SandboxHome(key)], r.tasks[r.CheckoutDir(key)], r.tasks[repos.CheckoutBranch(key)] = p, p, p
	for _, branch := range []string{t.Branch, t.BaseBranch} {
		if branch != "" {
			r.named = append(r.named, branch)
		}
	}
	if t.Branch != "" && p.MadeBranch {
		r.tasks[t.Branch] = p
	}
	if !t.OpenPR || t.MergeInto != "" {
		r.targets[cmp.Or(t.MergeInto, t.Branch, plan.Branch(key.Plan))] = true
	}
	if p.Status != plan.Done {
		r.needed[t.Branch], r.needed[t.BaseBranch] = true, true
	}
	if p.Landed != nil && p.Landed.Squashed {
		r.squashed = append(r.squashed, p.Commit)
	}
	if p.Status == plan.Done { // A finished task's later work includes these commits.
		r.squashed = append(r.squashed, p.Continued...)
	}
	if branch := plan.Branch(key.Plan); planFinished && !slices.Contains(r.finishedPlans, branch) {
		r.finishedPlans = append(r.finishedPlans, branch)
	}
}

// unlanded returns those of the commits, with their ancestors, that no target has.
func (r *repository) unlanded(ctx context.Context, commits ...git.Hash) (map[git.Hash]bool, error) {
	safe, err := r.Present(ctx, r.squashed)
	if err != nil {
		return nil, err
	}
	for target := range r.targets {
		tip, err := r.Store.Branch(target)
		if err != nil {
			return nil, err
		}
		safe = append(safe, tip)
	}
	return r.Beyond(ctx, commits, safe)
}

// unfinished reports whether a name belongs to a task that may yet use it. It is asked just before something is removed,
// and goes by the state as it is then: a task may have been added or reopened since the survey. If that cannot be read, nothing goes.
func (r *repository) unfinished(ctx context.Context, name string) bool {
	if err := r.readTasksAgain(ctx); err != nil {
		r.project.Warnf("%v", err)
		return true
	}
	return r.tasks[name] != nil && r.tasks[name].Status != plan.Done
}

func (r *repository) readTasksAgain(ctx context.Context) error {
	state, err := r.project.Store().Read(gitstate.State)
	if err != nil || state.Commit() == r.surveyed {
		return err
	}
	plans, err := r.project.ActivePlans()
	if err != nil {
		return err
	}
	for _, one := range plans {
		board, err := one.Board(ctx)
		if err != nil {
			return err
		}
		for i := range board.Len() {
			if repo, err := one.Repo(ctx, board.Task(i).Repo); err != nil || repo != r.Repo || board.Status(i) == plan.Done {
				continue
			}
			progress, err := board.Progress(i)
			if err != nil {
				return err
			}
			r.add(board.Key(i), board.Task(i), progress, false)
			r.needed[plan.Branch(board.Adoption.ID)] = true
		}
	}
	r.surveyed = state.Commit()
	return nil
}

// whyUnlanded words why something of a task holds work that no target has.
func (r *repository) whyUnlanded(name string) string {
	if r.tasks[name] != nil && r.tasks[name].Status != plan.Done {
		return "unlanded work of " + r.tasks[name].ID + ", which is " + string(r.tasks[name].Status)
	}
	return "it has commits that have not landed"
}
