package project

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/slug"
)

// File returns the path of the plan's file from the repository's root.
func (p *Project) File() (string, error) {
	state, err := p.Store().Read(gitstate.State)
	if err != nil {
		return "", err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	_, err = p.adoption(state)
	return cmp.Or(p.file, DefaultFile), err
}

// KnownFile is [Project.File] for a project that was opened by its file, as those of [Workspace.Plans] are. It reads nothing.
func (p *Project) KnownFile() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.file
}

// adoption returns the plan's adoption, or nil. The caller holds p.mu.
func (p *Project) adoption(state *gitstate.Snapshot) (found *ledger.Adoption, err error) {
	adoptions, err := p.Adoptions(state)
	if err == nil && p.id != "" {
		p.findByID(adoptions)
	}
	if err == nil && p.file == "" {
		p.file, err = p.findFile(adoptions)
	}
	for _, adoption := range adoptions {
		if adoption.File == cmp.Or(p.file, DefaultFile) && (found == nil || found.Withdrawn) {
			found = adoption
		}
	}
	return found, err
}

// Board returns the plan with its progress as this clone has it now. Until the
// plan's first write, that is the file as it stands.
func (p *Project) Board(ctx context.Context) (*ledger.Board, error) {
	state, err := p.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.board != nil && p.seen == state.Commit() {
		return p.board, nil
	}
	adoption, err := p.adoption(state)
	if err != nil {
		return nil, err
	}
	if adoption == nil {
		return p.draft(ctx)
	}
	board, err := p.load(state, adoption)
	if err == nil {
		p.board, p.seen = board, state.Commit()
	}
	return board, err
}

func (p *Project) load(state *gitstate.Snapshot, adoption *ledger.Adoption) (*ledger.Board, error) {
	board, err := p.newBoard(state, adoption)
	if err != nil {
		return nil, err
	}
	cache := "records-" + slug.Of(adoption.ID)
	shared, _ := p.records.LoadOrStore(adoption.ID, &ledger.Records{
		Load: func() []byte { return p.ReadCache(cache) }, Store: func(data []byte) { p.WriteCache(cache, data) },
	})
	board.Records = shared.(*ledger.Records)
	return board, nil
}

func (p *Project) newBoard(state *gitstate.Snapshot, adoption *ledger.Adoption) (*ledger.Board, error) {
	if p.board != nil && p.board.Adoption.Version() == adoption.Version() && p.board.Adoption.ID == adoption.ID {
		return ledger.NewBoard(state, p.board.Plan, *adoption, p.board.Summary())
	}
	compiled, err := p.AdoptedPlan(state, adoption)
	if err != nil {
		return nil, err
	}
	cache := "board-" + slug.Of(adoption.ID)
	earlier := p.ReadCache(cache)
	board, err := ledger.NewBoard(state, compiled, *adoption, earlier)
	if err == nil && board.Len() >= leastCached && !bytes.Equal(earlier, board.Summary()) {
		p.WriteCache(cache, board.Summary())
	}
	return board, err
}

func (p *Project) draft(ctx context.Context) (*ledger.Board, error) {
	file := cmp.Or(p.file, DefaultFile)
	content, err := p.PlanSource(ctx, file)
	if err != nil {
		return nil, err
	}
	compiled, err := p.compileContent(file, content)
	if err != nil {
		return nil, err
	}
	return Draft(compiled, file), nil
}

// Draft returns the board of a plan whose file has not been adopted.
func Draft(written *plan.Plan, file string) *ledger.Board {
	return ledger.DraftBoard(written, cmp.Or(written.ID, DefaultPlanID(file)), file)
}

// FollowsBranch reports whether files count only as they are on the default branch.
func (w *Workspace) FollowsBranch() bool { return w.options.DefaultBranchOnly || w.Root == "" }

// ReadFile returns a file of the workspace, or nil: from the work tree, or from
// the default branch where only that counts.
func (w *Workspace) ReadFile(ctx context.Context, file string) ([]byte, error) {
	if w.FollowsBranch() {
		return w.Home.OnDefaultBranch(ctx, file)
	}
	return config.ReadOptional(w.Path(file))
}

func (w *Workspace) PlanSource(ctx context.Context, file string) ([]byte, error) {
	content, err := w.ReadFile(ctx, file)
	switch {
	case content != nil || err != nil:
		return content, err
	case ledger.IsJobFile(file) || path.Ext(file) == "":
		return nil, fmt.Errorf("%s is no file, and no plan or job that this clone knows; `bloom status` lists those", path.Base(file))
	case file != DefaultFile:
		return nil, fmt.Errorf("%w at %s", ErrNoPlan, w.Path(file))
	}
	return nil, fmt.Errorf("%w in %s; write one, name one with -f, or run `bloom init`", ErrNoPlan, w.Home.Dir())
}

// Plans returns a project for each plan that has been adopted and not withdrawn.
func (w *Workspace) Plans() ([]*Project, error) {
	state, err := w.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	adoptions, err := w.Adoptions(state)
	var plans []*Project
	for _, adoption := range adoptions {
		if !adoption.Withdrawn {
			plans = append(plans, w.Plan(adoption.File))
		}
	}
	return plans, err
}

// ActivePlans is [Workspace.Plans] without the jobs that are finished, of which there may be very many.
func (w *Workspace) ActivePlans() (plans []*Project, _ error) {
	outlines, err := w.Outlines()
	for _, outline := range outlines {
		if outline.Job == nil || outline.Open {
			plans = append(plans, w.Plan(outline.File))
		}
	}
	return plans, err
}

// Drafts returns the files of the plans in the work tree that have never run.
func (w *Workspace) Drafts() ([]string, error) {
	outlines, err := w.Outlines()
	if w.FollowsBranch() {
		return nil, err
	}
	var adopted []string
	for _, outline := range outlines {
		if outline.Job == nil {
			adopted = append(adopted, outline.File)
		}
	}
	return slices.DeleteFunc(PlansUnder(w.Root, adopted), func(file string) bool { return slices.Contains(adopted, file) }), err
}

// PlanOfTask returns the plan that a command about a task means: this one if it has the
// task, else the job with that id, else the only other plan that has it. It is nil if none does.
func (p *Project) PlanOfTask(ctx context.Context, id string) (*Project, error) {
	has := func(candidate *Project) bool {
		board, err := candidate.Board(ctx) // If a plan cannot be read, the command that needs it says why.
		if err != nil {
			return false
		}
		_, found := board.Find(id)
		return found
	}
	if has(p) {
		return p, nil
	}
	jobs, err := p.Jobs()
	if i := slices.IndexFunc(jobs, func(job *ledger.Adoption) bool { return job.ID == id }); i >= 0 {
		return p.Plan(jobs[i].File), nil
	}
	outlines, outlinesErr := p.Outlines()
	files, draftsErr := p.Drafts()
	for _, outline := range outlines {
		if outline.Job == nil || outline.Tasks > 1 {
			files = append(files, outline.File)
		}
	}
	files = slices.DeleteFunc(files, func(file string) bool { return !has(p.Plan(file)) })
	switch err = cmp.Or(err, outlinesErr, draftsErr); {
	case err != nil || len(files) == 0:
		return nil, err
	case len(files) > 1:
		return nil, fmt.Errorf("%w with a task %q; choose one with -f: %s", ErrSeveralPlans, id, strings.Join(files, ", "))
	}
	return p.Plan(files[0]), nil
}

// PlanFiles returns the file of every plan that a push may have moved: those that
// were ever adopted, the jobs that are open, and the plan at the root of the default branch.
func (w *Workspace) PlanFiles(ctx context.Context) ([]string, error) {
	w.Home.DefaultBranch(ctx)
	if err := w.Store().Fetch(ctx); err != nil {
		return nil, err
	}
	state, err := w.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	adoptions, err := w.Adoptions(state)
	if err != nil {
		return nil, err
	}
	jobs, err := w.OpenJobs()
	if err != nil {
		return nil, err
	}
	var files []string
	for _, adoption := range slices.Concat(slices.DeleteFunc(adoptions, func(a *ledger.Adoption) bool { return a.Job != nil }), jobs) {
		files = append(files, adoption.File)
	}
	for _, name := range plan.FileNames() {
		var root []byte
		if root, err = w.Home.OnDefaultBranch(ctx, name); root != nil || err != nil {
			files = append(files, name)
			break
		}
	}
	slices.Sort(files)
	return slices.Compact(files), err
}

// Plan returns the project of the plan in a file, given from the repository's root.
func (w *Workspace) Plan(file string) *Project { return &Project{Workspace: w, file: file} }

// Adoption returns the plan's adoption. It is nil if there is none, or if it is not clear which plan is meant.
func (p *Project) Adoption() (*ledger.Adoption, error) {
	state, err := p.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	adoption, _ := p.adoption(state) // The command that needs the plan reports that there are several.
	return adoption, nil
}

// BoardOf returns the board of any adopted plan, a withdrawn one too.
func (w *Workspace) BoardOf(state *gitstate.Snapshot, adoption *ledger.Adoption) (*ledger.Board, error) {
	return w.Plan(adoption.File).load(state, adoption)
}
