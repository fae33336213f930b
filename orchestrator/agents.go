package orchestrator

import (
	"cmp"
	"context"
	"time"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

func (r *runner) agentOf(t *plan.Task) (*agent.Definition, error) {
	agents, err := r.project.Agents()
	if err != nil {
		return nil, err
	}
	return agents.Get(r.project.AgentFor(t.Agent, r.options.Agent))
}

// modelOf is the model to ask for. One that a task names for another agent would be refused.
func (r *runner) modelOf(t *plan.Task, def *agent.Definition) string {
	preferred := r.project.User.Agent.ByName[def.Name].DefaultModel
	if t.Agent != "" && t.Agent != def.Name {
		return preferred
	}
	return cmp.Or(t.Model, preferred)
}

// obstacle returns what keeps this runner from the next thing that the i-th task needs.
func (r *runner) obstacle(ctx context.Context, board *ledger.Board, i int) hold {
	t := board.Task(i)
	if h := r.distrust(ctx, board, i); h.kind != free {
		return h
	}
	repo, err := r.project.Repo(ctx, t.Repo)
	if err != nil {
		return hold{kind: broken, reason: err.Error()}
	}
	if repo.Unborn(ctx) {
		return hold{kind: broken, reason: repo.Dir() + " has no commit to start from; make one"}
	}
	if board.Status(i) == plan.PendingMerge {
		if r.options.Job != "" && r.options.Jobs == 0 && len(t.Verify) > 0 {
			return hold{kind: forWorker}
		}
		return r.parked[t.ID].holdAt(time.Now())
	}
	if r.options.Jobs == 0 {
		return hold{}
	}
	def, err := r.agentOf(t)
	if err == nil {
		if _, known := r.checked[def.Name]; !known {
			r.checked[def.Name] = def.Check()
		}
		err = r.checked[def.Name]
	}
	if err != nil {
		return hold{kind: broken, reason: err.Error()}
	}
	if pause := r.paused[def.Name]; pause.until.IsZero() || pause.until.After(time.Now()) {
		return pause
	}
	return hold{}
}

// pause keeps an agent's other tasks from running into what one of them has.
func (r *runner) pause(name string, h hold) {
	if r.paused[name].kind == broken {
		return
	}
	r.paused[name] = h
	for _, a := range r.attempts {
		if h.kind == broken && a.agent.Name == name {
			a.halt(h.reason)
		}
	}
}

// warnOfUncountedSpend says up front which agents a budget cannot hold.
func (r *runner) warnOfUncountedSpend(board *ledger.Board) {
	for i := range board.Len() {
		if board.Status(i) == plan.Done {
			continue
		}
		t := board.Task(i)
		dollars, tokens := cmp.Or(board.Budget.USD, t.Budget.USD) != nil, cmp.Or(board.Budget.Tokens, t.Budget.Tokens) != nil
		if !dollars && !tokens || t.Checkpoint {
			continue
		}
		def, err := r.agentOf(t)
		if err != nil || def.ExitIsDone {
			continue
		}
		if dollars && !def.ReportsCost() {
			r.project.Warnf("%s reports no cost, so the budget in dollars does not limit it; set one in tokens or time too", def.Name)
		}
		if tokens && !def.ReportsTokens() {
			r.project.Warnf("%s reports no tokens, so the budget in tokens does not limit it; set one in time too", def.Name)
		}
	}
}
