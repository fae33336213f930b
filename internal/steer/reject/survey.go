package reject

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/remedy"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/work"
)

// survey is what a rejection has left to do, as the state and the branches are now.
type survey struct {
	*land.Engine
	ledger.Rejection
	board *ledger.Board
	round *ledger.Round
	// recorded says that the state still has the rejection, and begun that a part of it has happened.
	recorded, begun bool
	targets         land.Targets
	// tasks come before those that depend on them. removals have the targets of dependents first.
	tasks    []*affected
	removals []*removal
	// locks are the branches on which any of the tasks has landed or could land.
	locks []land.Branch
	// landings has, by position, those of the tasks whose targets have been read.
	landings map[int][]work.Landed
}

// affected is a task that a rejection reopens.
type affected struct {
	position int
	def      *plan.Task
	progress *ledger.Progress
	reopen   *ledger.Reopen
	// removal takes its work out, and changes are what that was. Both are nil if it has landed nothing.
	removal *removal
	changes []work.Work
}

func newSurvey(ctx context.Context, e *land.Engine, rejection ledger.Rejection) (s *survey, err error) {
	s = &survey{Engine: e, Rejection: rejection, landings: map[int][]work.Landed{}}
	if s.board, s.round, err = e.Read(ctx); err != nil {
		return s, err
	}
	s.recorded = s.round.Records(s.ID)
	root, err := s.board.Lookup(s.Task)
	if err != nil {
		return s, err
	}
	p, err := s.board.Progress(root)
	if err != nil {
		return s, err
	}
	if s.Landed != "" && p.Landed != nil && p.LandedAt() != s.Landed {
		return s, fmt.Errorf("%s has been done again since; look at its new work", s.Task)
	}
	if s.begun, err = hasTakenOut(s.board, rejection); err != nil {
		return s, err
	}
	if !s.Keep {
		if s.targets, err = e.Targets(ctx, s.board); err != nil {
			return s, err
		}
	}
	for _, i := range concerned(s.board, root, rejection) {
		if err := s.add(ctx, i); err != nil {
			return s, err
		}
	}
	return s, nil
}

// add notes what becomes of the i-th task.
func (s *survey) add(ctx context.Context, i int) error {
	p, err := s.board.Progress(i)
	// A dependent that a person has dropped stays so, whatever becomes of this task. One that was merged into its branch is now a part of it.
	if err != nil || p.ID != s.Task && (!hasBegun(p) || p.Dropped || p.CheckNotFolded() != nil) {
		return err
	}
	// Nor is a dependent taken from the person who is working on it, if it has nothing to take out.
	if p.ID != s.Task && !s.Drop && p.TakenByPerson() && len(p.StandingWork()) == 0 {
		return nil
	}
	t := &affected{position: i, def: s.board.Task(i), progress: p, reopen: s.reopening(s.board.Key(i), p)}
	s.tasks = append(s.tasks, t)
	if s.Keep || t.def.Checkpoint {
		return nil
	}
	target := s.targets[i]
	if target.Repo == nil {
		_, err := s.Host.Repo(ctx, s.board, t.def.Repo)
		return err
	}
	if !t.def.OpenPR && !slices.ContainsFunc(s.locks, target.Is) {
		s.locks = append(s.locks, target)
	}
	if t.reopened() {
		return nil
	}
	if err := s.locate(ctx, t, target); err != nil {
		return err
	}
	if t.removal != nil && t.progress.Status != plan.Done || t.progress.Landed != nil {
		t.reopen.Feedback = cmp.Or(t.reopen.Feedback, string(briefing.Rejected))
	}
	return nil
}

// reopened reports whether the rejection has reached the task already, before it was cut short.
func (t *affected) reopened() bool {
	return t.progress.ReopenedBy == t.reopen.Rejection && t.progress.Status != plan.Done
}

func (s *survey) reopening(key ledger.Key, p *ledger.Progress) *ledger.Reopen {
	op := &ledger.Reopen{Key: key, Rejection: s.ID, Reason: ledger.WorkRejected, Review: s.Review, Landed: p.LandedAt()}
	switch {
	case s.Keep && p.ChangedTarget():
		op.Reason, op.Feedback = ledger.ChangesRequested, string(briefing.AmendLanded)
	case s.Keep:
		op.Reason = ledger.ChangesRequested
	case key.Task != s.Task:
		op.Reason, op.Feedback = "it builds on "+s.Task+", which was rejected", string(briefing.DependencyRejected)
	case s.Drop:
		op.Reason, op.Block, op.Drop = ledger.TaskDropped, true, true
	}
	return op
}

// locate finds the work of a task that its target has, or says why that cannot be taken out.
func (s *survey) locate(ctx context.Context, t *affected, target land.Branch) error {
	landed := t.progress.StandingWork()
	if len(landed) == 0 || t.progress.Landed != nil && !t.progress.ChangedTarget() {
		return nil
	}
	r, err := s.removalOn(ctx, target)
	if err != nil {
		return err
	}
	landings := s.landings[t.position]
	t.changes = work.Standing(landings)
	if obstacle, err := s.obstacle(ctx, t, r, landed); obstacle != "" || err != nil {
		keep := remedy.Flag{Name: "--keep", Advice: "with --keep, the agent of " + s.Task + " amends its work instead"}
		if s.Drop {
			keep.Advice = "after `" + shellquote.Command("reject --keep", s.Task) + " TEXT`, its agent amends the work instead"
		}
		return cmp.Or(err, fmt.Errorf("%s %s, so Bloom does not take it out; %w", t.def.ID, obstacle, keep))
	}
	var byAgent []work.Work
	for _, l := range landings {
		switch {
		case l.TakenOut == nil:
			r.rejected = append(r.rejected, l)
		case s.isOwnMerge(l.TakenOut):
			byAgent = append(byAgent, l.Own)
		}
	}
	if t.changes = append(byAgent, t.changes...); len(t.changes) == 0 {
		return nil
	}
	t.removal, r.tasks = r, append(r.tasks, t)
	return nil
}

// isOwnMerge reports whether a commit has landed a task that was added for this rejection.
func (s *survey) isOwnMerge(c *git.Commit) bool {
	return slices.ContainsFunc(land.MergeTasks(s.board, s.ID), func(i int) bool { return ledger.TrailerValue(s.board.Key(i)) == c.Trailer(ledger.TaskTrailer) })
}

// obstacle says why a task's landed work cannot be taken off its target, or returns "".
func (s *survey) obstacle(ctx context.Context, t *affected, r *removal, landed []work.Work) (string, error) {
	landings, p := s.landings[t.position], t.progress
	takenOut := func(commit git.Hash) bool {
		return slices.ContainsFunc(landings, func(l work.Landed) bool { return l.TakenOut != nil && l.Step.Tip == commit })
	}
	ships := func(shipment ledger.Shipment) bool {
		commit, listed := shipment.Tasks[t.def.ID]
		return listed && !takenOut(commit) && p.LandedWith(commit)
	}
	switch {
	case slices.ContainsFunc(s.round.Shipments, ships):
		return "has been shipped", nil
	case t.def.Merge != nil:
		return "is a merge of other work", nil
	case t.def.OpenPR || p.PullRequest != nil:
		return "was merged by pull request", nil
	case p.Landed != nil && p.Landed.ByHand:
		return "was finished by hand", nil
	}
	newest := landed[len(landed)-1]
	if slices.ContainsFunc(landings, func(l work.Landed) bool {
		return l.TakenOut != nil && (l.Step.Tip == newest.Tip || l.Own.Tip == newest.Tip)
	}) {
		return "", nil
	}
	// A person may have merged the branch before later tasks landed on it.
	if onMain, err := r.Repo.Git.Contains(ctx, r.main, newest.Tip); err != nil || onMain && !slices.ContainsFunc(s.round.Undone, ships) {
		return "has been shipped", err
	}
	if len(t.changes) > 0 {
		return "", nil
	}
	if has, err := r.Repo.Git.Has(ctx, newest.Tip); !has {
		return "landed in commits that this clone lacks", err
	}
	if gone, err := work.Lacks(ctx, r.Repo.Git, r.tip, newest); gone || err != nil {
		return "", err
	}
	return "is on " + r.Name + " in other commits than it landed with", nil
}

// checkFinished returns an error unless another runner has carried the rejection out.
func (s *survey) checkFinished() error {
	if len(s.tasks) > 0 && !s.tasks[0].reopened() && s.tasks[0].progress.ReopenedBy != s.ID {
		return ErrWithdrawn
	}
	return nil
}

// unlanded returns the reopenings of the tasks that have nothing on a target.
func (s *survey) unlanded() (reopens []*ledger.Reopen) {
	for _, t := range s.tasks {
		if t.removal == nil && !t.reopened() {
			reopens = append(reopens, t.reopen)
		}
	}
	return reopens
}

// lastOps end the rejection. They also remove the open questions of checkpoints that
// depend on the task, since a yes would approve work that has yet to be done again.
func (s *survey) lastOps(withUnlanded bool) (ops []gitstate.Op, _ error) {
	for _, reopen := range s.unlanded() {
		if withUnlanded {
			reopen.WhileRecorded = s.recorded
			ops = append(ops, reopen)
		}
	}
	records, err := s.Runner.State.Read(gitstate.Questions)
	if err != nil {
		return nil, err
	}
	questions, err := ledger.Questions(records)
	root, _ := s.board.Find(s.Task) // The survey has found the task.
	dependents, withdraw := withDependents(s.board, root)[1:], &ledger.ClearAnswered{}
	for _, q := range questions {
		i, found := s.board.Find(q.Task)
		if found && q.Plan == s.board.Adoption.ID && q.Status == ledger.Pending && s.board.Task(i).Checkpoint && slices.Contains(dependents, i) {
			withdraw.IDs = append(withdraw.IDs, q.ID)
		}
	}
	if len(withdraw.IDs) > 0 && len(s.tasks) > 0 {
		ops = append(ops, withdraw)
	}
	if s.recorded {
		ops = append(ops, &ledger.RequestRejection{OnPlan: ledger.OnPlan{Plan: s.board.Adoption.ID}, Rejection: s.Rejection, Done: true})
	}
	return ops, err
}

func (s *survey) result() *Result {
	result := &Result{Tasks: []Reopened{}}
	for _, t := range s.tasks {
		reopened := Reopened{ID: t.def.ID, Blocked: t.reopen.Block, Dropped: s.Drop && !t.def.ReviewsPlan}
		if r := t.removal; r != nil {
			reopened.Repo, reopened.Target, reopened.Commit = r.Repo.Name, r.Name, r.to
		}
		result.Tasks = append(result.Tasks, reopened)
	}
	root, _ := s.board.Find(s.Task) // The survey has found the task.
	for _, i := range concerned(s.board, root, s.Rejection) {
		if s.Drop && !s.board.Task(i).ReviewsPlan && !slices.ContainsFunc(s.tasks, func(t *affected) bool { return t.position == i }) {
			result.Tasks = append(result.Tasks, Reopened{ID: s.board.TaskID(i), Dropped: true})
		}
	}
	for _, r := range s.removals {
		result.Conflicts = append(result.Conflicts, r.without.Conflicts...)
	}
	return result
}
