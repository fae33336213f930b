// Package promptstore reads and changes the dynamic prompts of a workspace.
package promptstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"testing/fstest"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/project/library"
	"github.com/bloom/action/internal/state/ledger"
)

// Library returns the prompts of a plan as this clone has them, or with "" of the
// project's own. The plan need not exist, since prompts can be written before it is.
func Library(ctx context.Context, p *project.Project, planID string) (library.Library, error) {
	board, err := boardOf(ctx, p, planID)
	if err != nil {
		return library.Library{}, err
	}
	if board == nil {
		return libraryFor(p.Workspace, dynprompt.Plan{ID: cmp.Or(planID, project.DefaultPlanID(project.DefaultFile))})
	}
	return LibraryOf(ctx, p.Workspace, board)
}

// boardOf returns the plan with an id, or with "" the project's own. It returns nil if there is no such plan.
func boardOf(ctx context.Context, p *project.Project, planID string) (*ledger.Board, error) {
	board, err := p.Board(ctx)
	switch {
	case err == nil && (planID == "" || planID == board.Adoption.ID):
		return board, nil
	case planID == "" && !errors.Is(err, project.ErrNoPlan):
		return nil, err
	}
	state, err := p.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	adoption, err := ledger.AdoptionOf(state, cmp.Or(planID, project.DefaultPlanID(project.DefaultFile)))
	if adoption == nil {
		return nil, err
	}
	return p.BoardOf(state, adoption)
}

// LibraryOf returns the prompts of the plan that a board shows.
func LibraryOf(ctx context.Context, w *project.Workspace, board *ledger.Board) (library.Library, error) {
	subject := dynprompt.Plan{ID: board.Adoption.ID, Title: board.Title, Removed: isRemoved(ctx, w, board.Adoption)}
	for i := range board.Len() {
		task := dynprompt.Task{ID: board.TaskID(i), Done: board.Status(i) == plan.Done}
		if phase := board.Task(i).Phase; phase != nil {
			task.Phase = strconv.Itoa(int(*phase))
		}
		subject.Tasks = append(subject.Tasks, task)
	}
	l, err := libraryFor(w, subject)
	if job := board.Adoption.Job; job != nil && err == nil {
		l.Inherited, err = planIn(w, job.From)
	}
	return l, err
}

// planIn returns the id of the plan in a file. Prompts can be stored for it before it is adopted.
func planIn(w *project.Workspace, file string) (string, error) {
	adoption, err := w.Plan(file).Adoption()
	if adoption == nil {
		return project.DefaultPlanID(file), err
	}
	return adoption.ID, nil
}

// isRemoved reports whether a plan has been given up. With no remote nothing withdraws
// it, so that is when its file has gone from both the work tree and the default branch.
func isRemoved(ctx context.Context, w *project.Workspace, adoption ledger.Adoption) bool {
	if adoption.Withdrawn || adoption.Job != nil || adoption.OnBranch == "" || w.FollowsBranch() {
		return adoption.Withdrawn
	}
	if _, err := os.Lstat(w.Path(adoption.File)); !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	committed, err := w.Home.OnDefaultBranch(ctx, adoption.File)
	return committed == nil && err == nil
}

func libraryFor(w *project.Workspace, subject dynprompt.Plan) (library.Library, error) {
	records, err := w.Store().Read(gitstate.Prompts)
	l := library.Library{Records: records, Plan: subject, Now: w.Store().Now()}
	if w.Root != "" {
		l.Files = os.DirFS(w.Root)
	}
	return l, err
}

// Current is [Library] after taking in what the remote has.
func Current(ctx context.Context, p *project.Project, planID string) (library.Library, error) {
	if err := exchange.Pull(ctx, p); err != nil {
		return library.Library{}, err
	}
	return Library(ctx, p, planID)
}

// SetContext changes the values that a plan's prompts share.
func SetContext(ctx context.Context, w *project.Workspace, op *dynprompt.SetContext) error {
	for name, value := range op.Set {
		op.Set[name] = w.Redact(value)
	}
	if err := changePrompts(ctx, w, op); err != nil {
		return err
	}
	refreshCopies(w, op.PlanID)
	return nil
}

// Archive archives prompts of l, and withdraws the deployed copies of all its archived ones.
func Archive(ctx context.Context, p *project.Project, l library.Library, entries ...library.Entry) (withdrawn []string, err error) {
	w := p.Workspace
	for _, entry := range entries {
		if entry.Source != library.Dynamic {
			return nil, fmt.Errorf("%s is a static prompt; only dynamic ones are archived", entry.ID)
		}
		if err := checkAgentsChange(ctx, p, l, entry.ID, nil); err != nil {
			return nil, err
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
