package machine

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/promptstore"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
)

// Plan is the plan as this clone and this machine see it. It implements [loop.Plan], and is not safe for concurrent use.
type Plan struct {
	Env Env
	// StartsAgents is false for a runner that only does what is due without them.
	StartsAgents bool
	// Agent replaces the agent of every task that is no script.
	Agent string
	// TrustAll runs tasks wherever their definitions come from.
	TrustAll bool

	// source is the version of the plan that machine was worked out for.
	source  gitstate.Hash
	machine schedule.Machine
	trust   knownTrust
	// configAt is the default branch when its bloom.config.yaml was last looked at, and config that file.
	configAt, config gitstate.Hash
	// followed is the version of the plan whose repositories are in repos.
	followed gitstate.Hash
	repos    []*repos.Repo
	// questions and messages are as of one commit of their log.
	questionsAt gitstate.Hash
	questions   []*ledger.Question
	messages    []*ledger.Interjection
}

// Changes returns a channel that receives when a process on this machine changes the state.
func (p *Plan) Changes(ctx context.Context) <-chan struct{} { return p.Env.Project.Changes(ctx) }

// Snapshot reads what is true now.
func (p *Plan) Snapshot(ctx context.Context) (*schedule.Snapshot, error) {
	board, err := p.Env.Board(ctx)
	if err != nil {
		return nil, err
	}
	return p.SnapshotOf(ctx, board)
}

// SnapshotOf is [Plan.Snapshot] for a board that need not be the adopted one.
func (p *Plan) SnapshotOf(ctx context.Context, board *ledger.Board) (*schedule.Snapshot, error) {
	s, err := schedule.Read(p.Env.State, board, p.Env.Lease, project.Dead)
	if err != nil {
		return nil, err
	}
	if err := p.readQuestions(board.Adoption.ID); err != nil {
		return nil, err
	}
	s.Questions, s.Messages = p.questions, p.messages
	s.Unfilled = promptstore.NewChecker(ctx, p.Env.Project.Workspace, board).Unfilled
	if err := p.checkMachine(ctx, board); err != nil {
		return nil, err
	}
	s.Machine = p.machine
	s.Machine.Trust, err = p.trusted(ctx, board)
	return s, err
}

func (p *Plan) readQuestions(planID string) error {
	records, err := p.Env.State.Read(gitstate.Questions)
	if err != nil || records.Commit() == p.questionsAt {
		return err
	}
	if p.questions, err = p.Env.Project.Questions(planID); err != nil {
		return err
	}
	if p.messages, err = p.Env.Project.Interjections(planID); err == nil {
		p.questionsAt = records.Commit()
	}
	return err
}

// checkMachine looks at the agents and repositories that the plan needs. It looks again when the plan changes, or while a repository has a problem.
func (p *Plan) checkMachine(ctx context.Context, board *ledger.Board) error {
	if p.source == board.Adoption.Version() && len(p.machine.Repos) == 0 && p.source != "" {
		return nil
	}
	p.source, p.machine.Repos = board.Adoption.Version(), map[string]string{}
	if !p.Env.InCI() {
		p.machine.Name = ledger.MachineOf(p.Env.Self)
	}
	p.machine.LacksTools = p.Env.InCI() && !p.StartsAgents
	p.machine.Choice = schedule.AgentChoice{Override: p.Agent, Default: p.Env.Project.AgentFor("", "")}
	for _, name := range board.Repos() {
		if err := p.checkRepo(ctx, name); err != nil {
			p.machine.Repos[name] = err.Error()
		}
	}
	if !p.StartsAgents {
		return nil
	}
	if p.machine.Agents == nil {
		p.machine.Agents = map[string]schedule.Agent{}
	}
	p.machine.WithFallback = nil
	for i := range board.Len() {
		t := board.Task(i)
		if t.Checkpoint {
			continue
		}
		for _, name := range p.machine.AgentsOf(t) {
			p.checkAgent(name)
		}
		if len(t.Fallback) > 0 && t.Agent != "shell" {
			p.machine.WithFallback = append(p.machine.WithFallback, i)
		}
		if t.Added { // An added task uses the configured agent when the plan's default agent is a script.
			p.checkAgent(p.machine.Choice.Default)
		}
	}
	return nil
}

func (p *Plan) checkRepo(ctx context.Context, name string) error {
	repo, err := p.Env.Project.Repo(ctx, name)
	if err != nil {
		return err
	}
	if unborn, err := repo.Unborn(ctx); !unborn || err != nil {
		return err
	}
	return errors.New(repo.Dir() + " has no commit to start from; make one")
}

// checkAgent finds out, once a run, whether an agent can work here.
func (p *Plan) checkAgent(name string) {
	if _, known := p.machine.Agents[name]; known {
		return
	}
	found := schedule.Agent{DefaultModel: p.Env.Project.User.Agent.ByName[name].DefaultModel}
	def, err := p.Env.Agent(name)
	if err == nil {
		found.ReportsCost, found.ReportsTokens, found.Script = def.ReportsCost(), def.ReportsTokens(), def.ExitIsDone
		found.Uncounted = def.Uncounted
		err = def.Check()
		if unfit := def.FitsSandbox(); p.Env.Project.User.Sandbox != nil {
			err = cmp.Or(err, unfit)
		} else if unfit != nil {
			found.SandboxProblem = unfit.Error()
		}
	}
	if err == nil && !def.IsShell() && !filepath.IsAbs(project.Executable()) {
		err = errors.New("agents report through the bloom binary, which is not on PATH; install it")
	}
	if err != nil {
		found.Problem = err.Error()
	}
	p.machine.Agents[name] = found
}

// Follow takes in the default branch's version of the plan, the other repositories, and any branch that the plan has come to name.
func (p *Plan) Follow(ctx context.Context) error {
	if p.FollowsBranch() {
		if err := adoption.Follow(ctx, p.Env.Project); err != nil {
			return err
		}
	}
	board, err := p.Env.Board(ctx)
	if err == nil && p.FollowsBranch() {
		board, err = p.followDefaults(ctx, board)
	}
	if err != nil {
		return err
	}
	homeIsStale := false
	if p.followed != board.Adoption.Version() {
		if homeIsStale, err = p.track(ctx, board); err != nil {
			return err
		}
	}
	for _, repo := range p.repos {
		if repo == p.Env.Project.Home && !homeIsStale {
			continue
		}
		if err := repo.Store.Fetch(ctx); err != nil {
			return err
		}
	}
	p.followed = board.Adoption.Version()
	return nil
}

// followDefaults takes in the defaults of bloom.config.yaml when that file changes on the default branch during the run.
func (p *Plan) followDefaults(ctx context.Context, board *ledger.Board) (*ledger.Board, error) {
	home := p.Env.Project.Home
	tip, err := home.DefaultTip(ctx)
	if err != nil || tip == p.configAt {
		return board, err
	}
	file, err := home.FileID(ctx, tip, config.FileName)
	changed := p.configAt != "" && file != p.config
	if p.configAt, p.config = tip, file; err != nil || !changed {
		return board, err
	}
	if _, err := adoption.Inherit(ctx, p.Env.Project, board); err != nil {
		p.Env.Project.Warnf("the plan keeps its earlier defaults:\n%v", err)
	}
	return p.Env.Board(ctx)
}

// FollowsBranch reports whether commits on the default branch change the plan.
func (p *Plan) FollowsBranch() bool { return p.Env.State.Shared() || p.Env.Project.Root == "" }

// track makes each repository fetch the branches that the plan names, and reports whether the plan's own repository has new ones.
func (p *Plan) track(ctx context.Context, board *ledger.Board) (homeIsStale bool, err error) {
	p.repos = nil
	for _, name := range board.Repos() {
		repo, err := p.Env.Project.Repo(ctx, name)
		if err != nil { // The scheduler says why its tasks cannot run.
			continue
		}
		repo.DefaultBranch(ctx)
		added := repo.Store.Track(branchesOf(board, name)...)
		homeIsStale = homeIsStale || added && repo == p.Env.Project.Home
		if slices.Contains(p.repos, repo) {
			continue
		}
		p.repos = append(p.repos, repo)
		if repo.Remote != "" {
			if err := repo.Deepen(ctx); err != nil {
				return false, err
			}
		}
	}
	return homeIsStale, nil
}

func branchesOf(board *ledger.Board, repo string) []string {
	planID := board.Adoption.ID
	branches := append(board.Branches(repo), plan.Branch(planID), path.Dir(plan.TaskBranch(planID, "any"))+"/")
	if job := board.Adoption.Job; job != nil && job.Base != "" {
		branches = append(branches, job.Base)
	}
	return branches
}

// Fetch is a run's first look at the remote. It brings the branches of the plan as this clone last knew it, which usually spares a second one.
func (p *Plan) Fetch(ctx context.Context) error {
	if board, err := p.Env.Board(ctx); err == nil { // The plan may be only on the remote so far.
		p.Env.State.Track(branchesOf(board, "")...)
	}
	return p.Env.State.Fetch(ctx)
}
