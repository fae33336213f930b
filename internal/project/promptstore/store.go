package promptstore

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/library"
	"github.com/bloom/action/internal/text/textfile"
)

// Store stores a .prompt.md file, called name in errors, as the next
// version of a prompt. With no planID, the file's plan_id or the project's plan counts.
func Store(ctx context.Context, p *project.Project, planID, name, content string, draft dynprompt.Draft) (_ StoredPrompt, err error) {
	if text, err := textfile.Decode([]byte(content)); err == nil && len(content) <= dynprompt.MaxSize { // Secrets cannot be found in UTF-16.
		content = p.Redact(string(text))
	}
	if draft.File, err = dynprompt.Parse(name, []byte(content)); err != nil {
		return StoredPrompt{}, err
	}
	l, err := Current(ctx, p, cmp.Or(planID, draft.File.PlanID))
	if err != nil {
		return StoredPrompt{}, err
	}
	draft.Changes, draft.CreatedBy = p.Redact(draft.Changes), cmp.Or(draft.CreatedBy, draft.File.CreatedBy, p.Actor())
	op, err := dynprompt.NewStore(draft, l.Plan)
	if err != nil {
		return StoredPrompt{}, err
	}
	op.ByTask = p.Attempt.Task
	revised, err := op.Preview(l.Records)
	if err != nil {
		return StoredPrompt{}, err
	}
	if err := checkAgentsChange(ctx, p, l, draft.ID, &revised); err != nil {
		return StoredPrompt{}, err
	}
	if err := changePrompts(ctx, p.Workspace, op); err != nil {
		return StoredPrompt{}, err
	}
	refreshCopies(p.Workspace, l.Plan.ID)
	stored := op.Stored()
	// Sending it renumbers the version if another clone was first.
	if records, err := p.Store().Read(gitstate.Prompts); err == nil {
		versions, _ := dynprompt.History(records, l.Plan.ID, draft.ID)
		for _, v := range versions {
			if v.StoredAt.Equal(stored.StoredAt) && v.StoredBy == stored.StoredBy && v.Changes == stored.Changes && v.Version >= stored.Version {
				stored = v
				break
			}
		}
	}
	return describeStored(ctx, p, l, stored)
}

// StoredPrompt is a new version, with a warning if no task is likely to get it or if it lacks a value.
type StoredPrompt struct {
	library.Entry
	Warning string `json:"warning,omitempty"`
	// Done has the finished tasks that the prompt is for, and Rerun those that run again once the agent that stored it has reported.
	Done  []string `json:"done,omitempty"`
	Rerun []string `json:"rerun,omitempty"`
}

func describeStored(ctx context.Context, p *project.Project, l library.Library, v dynprompt.Version) (StoredPrompt, error) {
	w := p.Workspace
	stored := StoredPrompt{Entry: l.Describe(v)}
	board, err := boardOf(ctx, p, l.Plan.ID)
	if err != nil {
		return stored, err
	}
	if board == nil {
		stored.Warning = fmt.Sprintf("no plan with the id %q has been applied or is the current one, so no task gets %s yet", l.Plan.ID, v.ID)
		return stored, nil
	}
	var unset *briefing.UnsetError
	checker := NewChecker(ctx, w, board)
	for i, task := range l.Plan.Tasks {
		switch {
		case !isFor(v, l, board, i):
		case task.Done:
			stored.Done = append(stored.Done, task.ID)
		case unset == nil:
			unset = checker.UnfilledOf(i, v.ID)
		}
	}
	reopens, err := Reruns(ctx, w, board, w.Attempt.Task)
	for _, reopen := range reopens {
		stored.Rerun = append(stored.Rerun, reopen.Task)
	}
	switch {
	case unset != nil:
		stored.Warning = unset.Error() + ". Its tasks wait until then"
	case len(stored.Rerun) > 0:
	case stored.Stale != "":
		stored.Warning = stored.Label() + " is stale already: " + stored.Stale
	case v.Phase != "" && !slices.ContainsFunc(l.Plan.Tasks, func(t dynprompt.Task) bool { return v.AppliesTo(t, l.Plan, l.Now) }):
		stored.Warning = fmt.Sprintf("no task is in the phase %q, so only those that name %s get it", v.Phase, v.ID)
	}
	return stored, err
}

// refreshCopies only warns of a failure, since the change to the prompts has been made.
func refreshCopies(w *project.Workspace, planID string) {
	records, err := w.Store().Read(gitstate.Prompts)
	var edited []string
	if err == nil {
		edited, err = library.Refresh(w.Home.Repo, records, planID)
	}
	for _, path := range edited {
		w.Warnf("%s was edited, so that deployed copy does not follow its prompt", path)
	}
	if err != nil {
		w.Warnf("%v", err)
	}
}
