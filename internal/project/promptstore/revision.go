package promptstore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/library"
	"github.com/bloom/action/internal/state/ledger"
)

// isFor reports whether the i-th task names a prompt or is covered by it.
func isFor(v dynprompt.Version, l library.Library, board *ledger.Board, i int) bool {
	t := board.Task(i)
	return !t.Checkpoint && (t.Prompt == v.ID || v.Covers(l.Plan.Tasks[i], l.Plan))
}

// Reruns returns the operations that send back the finished tasks that a task depends on, and whose prompt its agent has revised.
func Reruns(ctx context.Context, w *project.Workspace, board *ledger.Board, task string) ([]*ledger.Reopen, error) {
	records, err := w.Store().Read(gitstate.Prompts)
	if err != nil {
		return nil, err
	}
	revised, err := dynprompt.List(records, board.Adoption.ID)
	revised = slices.DeleteFunc(revised, func(v dynprompt.Version) bool {
		return v.StoredByTask != task || v.Version == 1 || v.Retired()
	})
	reviser, found := board.Find(task)
	if len(revised) == 0 || !found {
		return nil, err
	}
	l, err := LibraryOf(ctx, w, board)
	if err != nil {
		return nil, err
	}
	var reopens []*ledger.Reopen
	for _, i := range board.AllNeeds(reviser) {
		p, err := board.Progress(i)
		if err != nil {
			return nil, err
		}
		unseen := slices.IndexFunc(revised, func(v dynprompt.Version) bool {
			return isFor(v, l, board, i) && !slices.Contains(p.LastAttempt().Prompts, l.Describe(v).Label())
		})
		if unseen < 0 || p.Status != plan.Done {
			continue
		}
		reopens = append(reopens, &ledger.Reopen{
			Key: board.Key(i), Landed: cmp.Or(p.Landed, &ledger.Landed{}).Commit,
			Reason: "the task " + task + " has revised the prompt for this one", Feedback: string(briefing.PromptRevised),
			Review: RevisionNote(l.Describe(revised[unseen])),
		})
	}
	return reopens, nil
}

// RevisionNote tells the agent of a finished task why that runs again.
func RevisionNote(e library.Entry) string {
	return strings.TrimSpace("Bring the work in line with the prompt " + e.Label() + ". " + e.Changes)
}

// checkAgentsChange keeps an agent from loosening a prompt that its own work is held to. revised is nil if the prompt is to be archived.
func checkAgentsChange(ctx context.Context, p *project.Project, l library.Library, id string, revised *dynprompt.Version) error {
	if p.Attempt.Attempt == "" || p.Attempt.Plan != l.Plan.ID {
		return nil
	}
	board, err := boardOf(ctx, p, l.Plan.ID)
	if board == nil {
		return err
	}
	i, err := board.Lookup(p.Attempt.Task)
	if err != nil {
		return err
	}
	t := board.Task(i)
	if t.Review != nil && t.Review.Prompt == id {
		return fmt.Errorf("%s is the prompt of your task's reviewer, so only a person can change it", id)
	}
	own, err := l.ForTask(l.Plan.Tasks[i], t.Prompt)
	at := slices.IndexFunc(own, func(prompt library.Prompt) bool { return prompt.ID == id })
	if at < 0 && t.Prompt != id {
		return err
	}
	if at < 0 { // The task names a prompt that is yet to be written.
		return nil
	}
	how := "archive it"
	if revised != nil {
		how = loosening(own[at].Frontmatter, revised.Frontmatter, t.Prompt == id || revised.AppliesTo(l.Plan.Tasks[i], l.Plan, l.Now))
	}
	if how != "" {
		return fmt.Errorf("the prompt %s covers your own task, so you cannot %s; if the task needs that, ask a person or report that you are blocked", id, how)
	}
	return nil
}

// loosening says how a revision would allow a task more than before, or returns "".
func loosening(before, after dynprompt.Frontmatter, stillApplies bool) string {
	switch {
	case !stillApplies:
		return "take your task out of it"
	case before.Mode == dynprompt.ModeAsk && after.Mode != dynprompt.ModeAsk:
		return "change its mode"
	case before.ExpiresAfter != after.ExpiresAfter:
		return "change when it expires"
	case len(before.Scope) > 0 && !slices.Equal(before.Scope, after.Scope) && !narrows(before.Scope, after.Scope):
		return "widen its scope"
	}
	return ""
}

// narrows reports whether a scope only drops patterns that allow something.
func narrows(before, after []string) bool {
	excludes := func(pattern string) bool { return strings.HasPrefix(pattern, "!") }
	isNew := func(pattern string) bool { return !slices.Contains(before, pattern) }
	return len(after) > 0 && !slices.ContainsFunc(before, excludes) && !slices.ContainsFunc(after, isNew)
}
