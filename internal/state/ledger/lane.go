package ledger

import (
	"path"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// Lane is something that tasks take turns at: a branch, whichever plans name it, or an agent's name in one plan.
type Lane struct {
	Repo      string `json:"repo,omitempty"`
	Branch    string `json:"branch,omitempty"`
	AgentName string `json:"agent_name,omitempty"`
}

// LanesOf returns the lanes that a task needs.
func LanesOf(t *plan.Task, p *Progress) []Lane {
	var lanes []Lane
	if t.Branch != "" {
		lanes = append(lanes, branchLane(t))
	}
	if p.AgentName != "" {
		lanes = append(lanes, Lane{AgentName: p.AgentName})
	}
	return lanes
}

func branchLane(t *plan.Task) Lane {
	if repo := path.Clean(t.Repo); repo != "." {
		return Lane{Repo: repo, Branch: t.Branch}
	}
	return Lane{Branch: t.Branch}
}

func (l Lane) String() string {
	if l.Branch != "" {
		return "branch " + l.Branch
	}
	return "agent " + l.AgentName
}

// path holds the Key of the task that took the lane last. Whether it still holds it follows from its progress.
func (l Lane) path(planID string) string {
	dir := "lanes"
	if l.Branch == "" {
		dir = planDir(planID) + "/lanes"
	}
	return sharded(dir, l.Repo+" "+l.String())
}

// rival returns the task, other than the one that asks, that holds the lane, or nil.
func (l Lane) rival(r gitstate.Reader, asker Key) (*Key, error) {
	last, err := gitstate.Load[Key](r, l.path(asker.Plan))
	if last == nil {
		return nil, err
	}
	if *last == asker {
		return nil, nil
	}
	if adoption, err := AdoptionOf(r, last.Plan); adoption == nil || adoption.Withdrawn {
		return nil, err
	}
	p, err := ProgressOf(r, *last)
	if err != nil {
		return nil, err
	}
	running := p.Claim != nil && p.Status != plan.PendingMerge
	if running || l.Branch != "" && p.Branch != "" && p.Status != plan.Done {
		return last, nil
	}
	return nil, nil
}

// leave frees the lane if the task was the last to take it.
func (l Lane) leave(tx *gitstate.Tx, key Key) error {
	last, err := gitstate.Load[Key](tx, l.path(key.Plan))
	if last != nil && *last == key {
		tx.Delete(l.path(key.Plan))
	}
	return err
}
