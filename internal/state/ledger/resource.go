package ledger

import (
	"path"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// Resource is something that tasks take turns at: a branch, whichever
// plans name it, or in one plan an agent's name or a file that has conflicted.
type Resource struct {
	Repo      string `json:"repo,omitempty"`
	Branch    string `json:"branch,omitempty"`
	AgentName string `json:"agent_name,omitempty"`
	// File is a path on Target, which is empty for the plan's branch.
	File   string `json:"file,omitempty"`
	Target string `json:"target,omitempty"`
}

// VerifyConflict stands among conflicting files for work that merges cleanly, and fails verify only together with what has landed.
const VerifyConflict = "(verify)"

// ResourcesOf returns the resources that a task needs.
func ResourcesOf(t *plan.Task, p *Progress) []Resource {
	var resources []Resource
	if t.Branch != "" {
		resources = append(resources, branchResource(t))
	}
	if p.AgentName != "" {
		resources = append(resources, Resource{AgentName: p.AgentName})
	}
	// If several tasks resolved conflicts in one file at once, the first to land would put all the others in conflict again.
	for _, file := range p.Conflicted {
		resources = append(resources, Resource{Repo: t.Repo, File: file, Target: t.MergeInto})
	}
	return resources
}

func branchResource(t *plan.Task) Resource {
	if repo := path.Clean(t.Repo); repo != "." {
		return Resource{Repo: repo, Branch: t.Branch}
	}
	return Resource{Branch: t.Branch}
}

func (res Resource) String() string {
	if res.Branch != "" {
		return "branch " + res.Branch
	}
	if res.File == VerifyConflict {
		return "the turn to fit its work to what has landed"
	}
	if res.File != "" {
		return "the turn to resolve a conflict in " + res.File
	}
	return "agent " + res.AgentName
}

// path holds the Key of the task that took the resource last. Whether it still holds it follows from its progress.
func (res Resource) path(planID string) string {
	dir := "lanes"
	if res.Branch == "" {
		dir = planDir(planID) + "/lanes"
	}
	return sharded(dir, res.Repo+" "+res.Target+res.String())
}

// holder returns the task, other than the one that asks, that holds the resource, or nil.
func (res Resource) holder(r gitstate.Reader, asker Key) (*Key, error) {
	last, err := gitstate.Load[Key](r, res.path(asker.Plan))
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
	// A resolved conflict keeps its place until it has landed, through a review too. People merge pull requests in any order.
	resolved := slices.Contains(p.Conflicted, res.File) && p.Status == plan.PendingMerge && !p.Offered()
	if running || resolved || res.Branch != "" && p.Branch != "" && p.Status != plan.Done {
		return last, nil
	}
	return nil, nil
}

// leave frees the resource if the task was the last to take it.
func (res Resource) leave(tx *gitstate.Tx, key Key) error {
	last, err := gitstate.Load[Key](tx, res.path(key.Plan))
	if last != nil && *last == key {
		tx.Delete(res.path(key.Plan))
	}
	return err
}
