package orchestrator

import (
	"context"
	"fmt"
	"slices"

	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/promptstore"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer/ship"
	"github.com/bloom/action/internal/text/words"
)

// prepare brings this clone up to date, makes sure that the plan is adopted, and returns it.
func (r *runner) prepare(ctx context.Context) (*ledger.Board, error) {
	p := r.env.Project
	if err := p.RequirePerson("run"); err != nil {
		return nil, err
	}
	r.env.Clone = p.CloneID()
	r.plan.Env = r.env
	if p.Store().Shared() {
		r.events.emit(Event{Type: GitPulling, Message: p.Home.Remote})
		p.Home.DefaultBranch(ctx)
		if err := r.plan.Fetch(ctx); err != nil {
			return nil, err
		}
		r.events.emit(Event{Type: GitPulled, Message: p.Home.Remote})
	}
	if err := r.checkAlone(ctx); err != nil {
		return nil, err
	}
	if err := ship.Advance(ctx, p, r.engine); err != nil {
		return nil, err
	}
	board, err := r.adopt(ctx)
	// A runner that only advances may be in any checkout, whose configuration must not replace the plan's.
	if err == nil && !r.onlyMerges(board) && (r.plan.StartsAgents || p.FollowsBranch()) {
		board, err = adoption.Inherit(ctx, p, board)
	}
	if err != nil {
		return nil, err
	}
	r.events.plan = board.Adoption.ID
	return board, r.checkOptions(board)
}

// checkAlone refuses to run beside a runner that would not know of this one's claims, or that cannot read what it writes.
func (r *runner) checkAlone(ctx context.Context) error {
	p := r.env.Project
	if err := p.CheckWritable(); err != nil {
		return err
	}
	// Actions cannot see a job that this clone keeps to itself, so it would not run that again.
	if adopted, _ := p.Adoption(); r.plan.StartsAgents && !r.env.InCI() && (adopted == nil || adopted.Job == nil) {
		return p.CheckSharedWithActions(ctx)
	}
	return nil
}

// appliesFile reports whether starting this runner adopts the file in the work tree.
func (r *runner) appliesFile(ctx context.Context, board *ledger.Board) bool {
	return r.plan.StartsAgents && !r.env.InCI() && adoption.RunApplies(ctx, r.env.Project, board)
}

func (r *runner) adopt(ctx context.Context) (*ledger.Board, error) {
	p := r.env.Project
	if r.plan.FollowsBranch() {
		if err := adoption.Follow(ctx, p); err != nil {
			return nil, err
		}
	}
	board, err := adoption.Adopted(ctx, p)
	if err != nil {
		return nil, err
	}
	if r.onlyMerges(board) {
		return board, nil
	}
	if board.Adoption.Job != nil {
		return r.updateJob(ctx, board)
	}
	if r.plan.StartsAgents && !r.plan.FollowsBranch() {
		if content, _ := p.ReadFile(ctx, board.Adoption.File); content == nil {
			return nil, fmt.Errorf("%s is not in the work tree, so its plan may have been given up; put it back to run it", board.Adoption.File)
		}
	}
	if r.appliesFile(ctx, board) {
		applied, err := adoption.Apply(ctx, p, adoption.InPassing)
		if err != nil {
			return nil, err
		}
		for _, line := range applied.Lines() {
			r.env.Events.Info("", line)
		}
		if board, err = p.Board(ctx); err != nil {
			return nil, err
		}
	}
	adoption.WarnOfEdits(ctx, p.Workspace, board)
	return board, nil
}

// onlyMerges reports whether the run is for tasks that Bloom has added for merges. The person has then
// asked to reject or ship the plan as it is, so whatever its file says now is not applied.
func (r *runner) onlyMerges(board *ledger.Board) bool {
	return len(r.options.Tasks) > 0 && !slices.ContainsFunc(r.options.Tasks, func(id string) bool {
		i, found := board.Find(id)
		return !found || board.Task(i).Merge == nil
	})
}

// updateJob gives a job the defaults that its file has now, wherever a run would apply that file to a plan.
func (r *runner) updateJob(ctx context.Context, board *ledger.Board) (*ledger.Board, error) {
	p := r.env.Project
	if !r.plan.StartsAgents || r.plan.FollowsBranch() || p.FollowsBranch() || board.Adoption.Withdrawn {
		return board, nil
	}
	if _, err := adoption.Apply(ctx, p, adoption.InPassing); err != nil {
		return nil, err
	}
	return p.Board(ctx)
}

// checkOptions checks the options that name tasks and agents.
func (r *runner) checkOptions(board *ledger.Board) error {
	for _, id := range r.options.Tasks {
		if _, err := board.Lookup(id); err != nil {
			return err
		}
	}
	agents, err := r.env.Project.Agents()
	if err == nil && r.options.Agent != "" {
		_, err = agents.Get(r.options.Agent)
	}
	return err
}

// begin clears away what dead runners have left on this machine, and says up front what a person should know.
func (r *runner) begin(ctx context.Context, board *ledger.Board) error {
	p := r.env.Project
	if r.plan.StartsAgents && (p.User.Sandbox != nil || board.AnySandbox() != nil) {
		if err := r.env.Pool.ProveSandbox(ctx); err != nil {
			return fmt.Errorf("nothing has run, since %w", err)
		}
	}
	if err := r.env.Pool.CleanUpAfterDead(ctx); err != nil {
		p.Warnf("%v", err)
	}
	board, err := r.env.FindVerify(ctx, board)
	if err != nil {
		return err
	}
	s, err := r.plan.SnapshotOf(ctx, board)
	if err != nil {
		return err
	}
	for _, warning := range slices.Concat(s.UncountedSpend(), promptstore.Misplaced(p.Workspace)) {
		p.Warnf("%s", warning)
	}
	for _, name := range board.Repos() {
		if repo, err := p.Repo(ctx, name); err == nil && repo.SigningError() != nil {
			p.WarnOfUnsigned(repo.SigningError())
		}
	}
	done, total := board.Tally()
	r.events.emit(Event{Type: AgentStarted, Title: board.Title, Message: fmt.Sprintf("%d of %s done, up to %d at once", done, words.Count(total, "task", "tasks"), r.options.Jobs)})
	return nil
}
