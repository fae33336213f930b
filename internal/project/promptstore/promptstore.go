// Package promptstore reads and changes the dynamic prompts of a workspace.
package promptstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/command/library"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/textfile"
)

// Library returns the prompts of a plan as this clone has them, or with "" of the
// project's own. The plan need not exist, since prompts can be written before it is.
func Library(ctx context.Context, p *project.Project, planID string) (library.Library, error) {
	board, err := p.Board(ctx)
	switch {
	case err == nil && (planID == "" || planID == board.Adoption.ID):
		return LibraryOf(p.Workspace, board)
	case planID == "" && !errors.Is(err, project.ErrNoPlan):
		return library.Library{}, err
	}
	planID = cmp.Or(planID, project.DefaultPlanID(project.DefaultFile))
	state, err := p.Store().Read(gitstate.State)
	if err != nil {
		return library.Library{}, err
	}
	adoptions, err := ledger.Adoptions(state)
	if err != nil {
		return library.Library{}, err
	}
	i := slices.IndexFunc(adoptions, func(a *ledger.Adoption) bool { return a.ID == planID })
	if i < 0 {
		return libraryFor(p.Workspace, dynprompt.Plan{ID: planID})
	}
	if board, err = p.BoardOf(state, adoptions[i]); err != nil {
		return library.Library{}, err
	}
	return LibraryOf(p.Workspace, board)
}

// LibraryOf returns the prompts of the plan that a board shows.
func LibraryOf(w *project.Workspace, board *ledger.Board) (library.Library, error) {
	subject := dynprompt.Plan{ID: board.Adoption.ID, Title: board.Title, Removed: board.Adoption.Withdrawn}
	for i := range board.Len() {
		task := dynprompt.Task{ID: board.TaskID(i), Done: board.Status(i) == plan.Done}
		if phase := board.Task(i).Phase; phase != nil {
			task.Phase = strconv.Itoa(int(*phase))
		}
		subject.Tasks = append(subject.Tasks, task)
	}
	return libraryFor(w, subject)
}

func libraryFor(w *project.Workspace, subject dynprompt.Plan) (library.Library, error) {
	records, err := w.Store().Read(gitstate.Prompts)
	l := library.Library{Records: records, Plan: subject, Now: w.Store().Now()}
	if w.Root != "" {
		l.Files = os.DirFS(w.Root)
	}
	return l, err
}

// Current is [Project.Prompts] after taking in what the remote has.
func Current(ctx context.Context, p *project.Project, planID string) (library.Library, error) {
	if err := exchange.Pull(ctx, p); err != nil {
		return library.Library{}, err
	}
	return Library(ctx, p, planID)
}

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
	if err := changePrompts(ctx, p.Workspace, op); err != nil {
		return StoredPrompt{}, err
	}
	stored := op.Stored()
	// Sending it renumbers the version if another clone was first.
	if records, err := p.Store().Read(gitstate.Prompts); err == nil {
		versions, _ := dynprompt.History(records, l.Plan.ID, draft.ID)
		for _, v := range versions {
			if v.StoredAt.Equal(stored.StoredAt) && v.StoredBy == stored.StoredBy && v.Changes == stored.Changes && v.Version >= stored.Version {
				return describeStored(l, v), nil
			}
		}
	}
	return describeStored(l, stored), nil
}

// StoredPrompt is a new version, with a warning if no task is likely to get it.
type StoredPrompt struct {
	library.Entry
	Warning string `json:"warning,omitempty"`
}

func describeStored(l library.Library, v dynprompt.Version) StoredPrompt {
	stored := StoredPrompt{Entry: l.Describe(v)}
	switch {
	case stored.Stale != "":
		stored.Warning = stored.Label() + " is stale already: " + stored.Stale
	case len(l.Plan.Tasks) == 0:
		stored.Warning = fmt.Sprintf("no plan with the id %q has been applied or is the current one, so no task gets %s yet", l.Plan.ID, v.ID)
	case v.Phase != "" && !slices.ContainsFunc(l.Plan.Tasks, func(t dynprompt.Task) bool { return v.AppliesTo(t, l.Plan, l.Now) }):
		stored.Warning = fmt.Sprintf("no task is in the phase %q, so only those that name %s get it", v.Phase, v.ID)
	}
	return stored
}

// SetContext changes the values that a plan's prompts share.
func SetContext(ctx context.Context, w *project.Workspace, op *dynprompt.SetContext) error {
	for name, value := range op.Set {
		op.Set[name] = w.Redact(value)
	}
	return changePrompts(ctx, w, op)
}

// Archive archives prompts of l, and withdraws the deployed copies of all its archived ones.
func Archive(ctx context.Context, w *project.Workspace, l library.Library, entries ...library.Entry) (withdrawn []string, err error) {
	for _, entry := range entries {
		if entry.Source != library.Dynamic {
			return nil, fmt.Errorf("%s is a static prompt; only dynamic ones are archived", entry.ID)
		}
	}
	if len(entries) > 0 {
		if err := changePrompts(ctx, w, l.Archiving(entries)...); err != nil {
			return nil, err
		}
	}
	records, err := w.Store().Read(gitstate.Prompts)
	if err != nil {
		return nil, err
	}
	withdrawn, kept, err := library.Withdraw(w.Home.Repo, records, l.Plan.ID)
	for _, path := range kept {
		w.Warnf("%s was edited, so it stays although its prompt is archived", path)
	}
	return withdrawn, err
}

// changePrompts refuses an agent whose attempt is over: other tasks would run with what it wrote.
func changePrompts(ctx context.Context, w *project.Workspace, ops ...gitstate.Op) error {
	if w.Attempt.Attempt != "" {
		progress, err := w.ProgressOf(w.Attempt.Key)
		if err != nil {
			return err
		}
		if !progress.HeldBy(w.Attempt.Attempt) {
			return fmt.Errorf("%s: %w", w.Attempt.Task, ledger.ErrSuperseded)
		}
	}
	return w.Do(ctx, ops...)
}

// Files returns the workspace's prompt files: from the work tree, or from
// the default branch where only that counts.
func Files(ctx context.Context, w *project.Workspace) (fs.FS, error) {
	if !w.FollowsBranch() {
		return os.DirFS(w.Root), nil
	}
	files := fstest.MapFS{}
	tip, err := w.Home.DefaultTip(ctx)
	if tip == "" {
		return files, err
	}
	names, err := w.Home.Run(ctx, "ls-tree", "-r", "-z", "--full-tree", "--name-only", string(tip), "--", dynprompt.DeployDir, briefing.OverridesDir)
	for name := range strings.SplitSeq(names, "\x00") {
		if name != "" && err == nil {
			files[name] = &fstest.MapFile{}
			files[name].Data, err = w.Home.FileAt(ctx, tip, name)
		}
	}
	return files, err
}
