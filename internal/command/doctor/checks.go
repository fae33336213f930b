package doctor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/hooks"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/words"
)

func (e *examination) remote(ctx context.Context, p *project.Project, offline bool) {
	remote := p.Home.Remote
	switch {
	case remote == "" && p.Root != "" && p.Home.RemoteURL(ctx, "origin") != "":
		e.add("remote", Advice, "progress stays in this clone", "to share it: bloom config set remote origin")
		return
	case remote == "":
		e.add("remote", OK, "none, so progress stays in this repository", "")
		return
	case offline:
		e.add("remote", Advice, remote+" was not contacted", "leave out --no-sync")
		return
	}
	if err := p.Home.CheckPushAddress(ctx, remote); err != nil {
		cause, fix, _ := strings.Cut(err.Error(), "; ")
		e.add("remote", Problem, cause, fix)
		return
	}
	p.Home.DefaultBranch(ctx) // From here on it is fetched too.
	err := p.Store().Fetch(ctx)
	_, damaged := errors.AsType[*gitstate.DamageError](err)
	switch {
	case err == nil:
		e.add("remote", OK, remote+" can be read", "")
		e.tryPush(ctx, p)
	case damaged:
		e.add("remote", Problem, err.Error(), "bloom sync --restore")
	case p.Home.RemoteURL(ctx, remote) == "":
		e.add("remote", Problem, "bloom.config.yaml names the remote "+remote+", which this clone lacks", "git remote add "+remote+" URL")
	default:
		e.add("remote", Problem, err.Error(), "see that `git fetch "+remote+"` works")
	}
}

// tryPush asks the remote to accept a push and sends none, which tests git's credentials but not the host's rules.
func (e *examination) tryPush(ctx context.Context, p *project.Project) {
	if _, err := p.Home.Network(ctx, "push", "--dry-run", "--quiet", "--", p.Home.Remote, ":refs/bloom/doctor"); err != nil {
		e.add("remote", Problem, p.Home.Remote+" takes no push from this clone: "+err.Error(), "see that `git push "+p.Home.Remote+"` works")
	}
}

// refs returns the adopted plans that matter to a run: the current one, and the others that are not finished.
func (e *examination) refs(ctx context.Context, p *project.Project) []*project.Project {
	outlines, err := p.Outlines()
	current, _ := p.File() // Without a current plan, only the unfinished ones are read.
	var plans []*project.Project
	for _, outline := range outlines {
		if outline.Open || outline.File == current {
			one := p.Plan(outline.File)
			plans, err = append(plans, one), cmp.Or(err, readWhole(ctx, one))
		}
	}
	queued, queueErr := p.Store().Queued()
	_, newer := errors.AsType[*gitstate.FormatError](err)
	switch err = cmp.Or(err, queueErr); {
	case newer:
		e.add("refs", Problem, err.Error(), "bloom update")
	case err != nil:
		e.add("refs", Problem, err.Error(), "bloom doctor --fix")
	case len(queued) > 0:
		e.add("refs", Advice, words.Count(len(queued), "change has", "changes have")+" not reached the remote",
			"bloom sync; if the host refuses refs/bloom/*, first: bloom config set refs branches")
	default:
		e.add("refs", OK, "refs/bloom/state holds "+words.Count(len(outlines), "plan", "plans"), "")
	}
	return plans
}

// readWhole reads every record of a plan, even those that a cache sums up.
func readWhole(ctx context.Context, p *project.Project) error {
	board, err := p.Board(ctx)
	if err == nil {
		_, err = board.Views()
	}
	return err
}

// needs are what the unfinished tasks of all plans call for.
type needs struct {
	// sandboxed has those of the agents that work in a sandbox.
	agents, sandboxed map[string]bool
	// repos has the tasks that work in each repository.
	repos map[string][]plannedTask
}

// addAgents notes the agents that a task cannot do without. Of its own and its fallbacks, one that can start is enough.
func (n needs) addAgents(p *project.Project, t *plan.Task) {
	worker := p.AgentFor(t.Agent, "")
	if len(t.Fallback) > 0 && !canStart(p, worker) {
		if i := slices.IndexFunc(t.Fallback, func(c plan.AgentChoice) bool { return canStart(p, c.Agent) }); i >= 0 {
			worker = t.Fallback[i].Agent
		}
	}
	n.agents[worker] = true
	for _, next := range t.Escalate {
		n.agents[cmp.Or(next.Agent, worker)] = true
	}
	if t.Review != nil && t.Review.Agent != plan.Human {
		n.agents[t.Review.Agent] = true
	}
}

func canStart(p *project.Project, name string) bool {
	agents, err := p.Agents()
	if err != nil {
		return false
	}
	definition, err := agents.Get(name)
	return err == nil && definition.Check() == nil
}

func (e *examination) plans(ctx context.Context, current *project.Project, adopted []*project.Project) needs {
	n := needs{agents: map[string]bool{}, sandboxed: map[string]bool{}, repos: map[string][]plannedTask{}}
	if file, err := current.File(); err == nil {
		document, err := current.Validate(ctx)
		if err == nil {
			err = document.Problems().Err()
		}
		switch {
		case errors.Is(err, project.ErrNoPlan):
			e.add("plan", Advice, "there is no "+file, "write one, or start a project with `bloom create NAME`")
		case err != nil:
			e.add("plan", Problem, err.Error(), "edit "+file+" until `bloom validate` passes")
		default:
			e.add("plan", OK, file+" is valid", "")
			adopted = append(adopted, current)
		}
	}
	seen := map[string]bool{}
	for _, p := range adopted {
		board, err := p.Board(ctx)
		if err != nil || seen[board.Adoption.ID] {
			continue
		}
		seen[board.Adoption.ID] = true
		for i := range board.Len() {
			if t := board.Task(i); board.Status(i) != plan.Done && !t.Checkpoint {
				n.addAgents(p, t)
				if t.Sandbox != nil || p.User.Sandbox != nil {
					n.sandboxed[p.AgentFor(t.Agent, "")] = true
				}
				n.repos[t.Repo] = append(n.repos[t.Repo], plannedTask{t, board.Adoption.ID})
			}
		}
		if board.Adopted() {
			e.claims(p, board)
		}
	}
	return n
}

func (e *examination) claims(p *project.Project, board *ledger.Board) {
	stuck, err := steer.Stuck(p.Workspace, board)
	var abandoned, waiting []string
	for _, task := range stuck {
		if task.Claim != nil {
			abandoned = append(abandoned, task.ID)
		} else {
			waiting = append(waiting, task.ID)
		}
	}
	bloom := "bloom -f " + shellquote.Quote(board.Adoption.File)
	if len(abandoned) > 0 {
		e.add("claims", Advice, "claimed by a runner that is gone: "+words.Some(abandoned), bloom+" run, which takes over")
	}
	if len(waiting) > 0 {
		e.add("claims", Advice, "blocked, or taken by a person: "+words.Some(waiting), bloom+" reset --stuck")
	}
	if err != nil {
		e.add("claims", Problem, err.Error(), "run `git fsck`, or work from a fresh clone")
	} else if len(stuck) == 0 {
		e.add("claims", OK, "nothing is stuck in the plan "+board.Adoption.ID, "")
	}
}

func (e *examination) agents(registry *agent.Registry, needed map[string]bool) {
	var ready []string
	missing, anyModel := false, false
	for _, name := range registry.Names() {
		definition, err := registry.Get(name)
		if err == nil {
			err = definition.Check()
		}
		if err == nil && needed[name] && definition.Uncounted != "" {
			e.add("agents", Advice, name+" does not report "+definition.Uncounted+", so no budget counts that", "set a spending limit with the provider too")
		}
		if err == nil {
			ready, anyModel = append(ready, name), anyModel || !definition.ExitIsDone
		} else if needed[name] {
			missing = true
			e.add("agents", Problem, "the plan needs "+name+", but "+err.Error(), "mend that, or name another in the plan, or for tasks that name none: bloom config set agent.defaultNonInteractive NAME")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		if _, err := registry.Get(name); err != nil {
			missing = true
			e.add("agents", Problem, err.Error(), "bloom config set agent.defaultNonInteractive NAME")
		}
	}
	if anyModel {
		e.add("agents", OK, "can start: "+strings.Join(ready, ", "), "")
	} else if !missing {
		e.add("agents", Advice, "no coding agent can start here", "`bloom agent check` says how to install each")
	}
}

func (e *examination) repos(ctx context.Context, p *project.Project, n needs, offline bool) {
	names := slices.Collect(maps.Keys(n.repos))
	for _, listed := range p.Config.Repos {
		names = append(names, listed.Name)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(append([]string{""}, names...)) {
		tasks, needed := n.repos[name]
		repo, err := p.Repo(ctx, name)
		if err != nil {
			e.add("repos", levelIf(needed), err.Error(), "bloom setup")
			continue
		}
		forge := forgeCheck{examination: e, project: p, repo: repo, name: cmp.Or(name, "this repository"), tasks: tasks}
		forge.run(ctx, offline)
		e.history(ctx, repo, tasks)
		locks, _ := repo.Store.Locks()
		for _, lock := range locks {
			if lock.Expires.Before(repo.Store.Now()) || project.Dead(lock.Holder) {
				e.add("locks", Advice, "the merge lock on "+lock.Target+" was left behind", "bloom gc")
			}
		}
	}
}

func levelIf(needed bool) Level {
	if needed {
		return Problem
	}
	return Advice
}

func (e *examination) hooks(ctx context.Context, p *project.Project) {
	switch status, err := hooks.Inspect(ctx, p.Top()); {
	case err != nil:
		e.add("hooks", Advice, err.Error(), "bloom hooks install")
	case !status.Installed():
		e.add("hooks", Advice, "not installed, so commits do not advance the plan", "bloom hooks install")
	default:
		e.add("hooks", OK, "installed", "")
	}
}
