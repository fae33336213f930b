package reject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/remedy"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
)

// removal is one target's part of a rejection.
type removal struct {
	land.Branch
	// tip is where the target is, and line how it got there. main is the tip of the default branch, unless that is the target.
	tip, main git.Hash
	line      work.FirstParents
	// tasks have their work taken out. rejected are those of their landings that the target still has.
	tasks    []*affected
	rejected []work.Landed
	without  work.Without
	// to is the commit that lacks the work, once there is one.
	to git.Hash
}

// removalOn reads a target, with the landings of all its tasks, unless it has been read already.
func (s *survey) removalOn(ctx context.Context, target land.Branch) (r *removal, err error) {
	if at := slices.IndexFunc(s.removals, func(r *removal) bool { return r.Is(target) }); at >= 0 {
		return s.removals[at], nil
	}
	r = &removal{Branch: target}
	s.removals = slices.Insert(s.removals, 0, r)
	if r.tip, err = target.Tip(); err != nil {
		return nil, err
	}
	if target.Name != target.Repo.Default {
		if r.main, err = target.Repo.Store.Branch(target.Repo.Default); err != nil {
			return nil, err
		}
	}
	if r.tip == "" {
		return r, nil
	}
	tasks := s.targets.On(target)
	if err := s.readLine(ctx, r, tasks); err != nil {
		return nil, err
	}
	for _, i := range tasks {
		p, _ := s.board.Progress(i) // The record has been read for its target.
		if s.landings[i], err = r.line.Landings(ctx, r.Repo.Git, s.board.Key(i), p, s.board.Task(i).Branch == r.Name); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// readLine reads a target back to where the first of the tasks began that are rejected now, or may have been before.
func (s *survey) readLine(ctx context.Context, r *removal, tasks []int) error {
	root, _ := s.board.Find(s.Task) // The survey has found the task.
	rejected := withDependents(s.board, root)
	for _, i := range tasks {
		p, _ := s.board.Progress(i) // The record has been read for its target.
		landed := p.LandedWork()
		if len(landed) == 0 || landed[0].Base == "" || len(p.Earlier) == 0 && !slices.Contains(rejected, i) || r.line.Index(landed[0].Base) >= 0 {
			continue
		}
		line, err := work.ReadFirstParents(ctx, r.Repo.Git, r.tip, landed[0].Base, s.round.Undone...)
		if err != nil {
			return err
		}
		if len(line) > len(r.line) {
			r.line = line
		}
	}
	return nil
}

// replay works out the files of each target without the rejected work.
func (s *survey) replay(ctx context.Context) (err error) {
	for _, r := range s.removals {
		if len(r.rejected) == 0 {
			continue
		}
		replay := work.Removal{Git: r.Repo.Git, Line: r.line, Rejected: r.rejected, Default: r.main, Elsewhere: map[string][]work.Work{}}
		for _, undone := range s.round.Undone {
			if undone.Repo == r.Repo.Name && undone.Branch == r.Name {
				replay.Undone = append(replay.Undone, work.Work{Base: undone.From, Tip: undone.Tip})
			}
		}
		for _, i := range s.targets.On(r.Branch) {
			for _, landed := range s.landings[i] {
				if !slices.Contains(r.rejected, landed) {
					replay.Kept = append(replay.Kept, landed)
				}
			}
			if len(s.landings[i]) > 0 {
				replay.Elsewhere[s.board.TaskID(i)] = s.carriedBy(i)
			}
		}
		if r.without, err = replay.Replay(ctx); err != nil {
			return err
		}
		if len(r.without.Conflicts) == 0 {
			continue
		}
		if missing := s.Host.CheckAgent(s.board); missing != nil && !s.begun {
			return fmt.Errorf("nothing has changed: %s cannot be taken off %s, since %s changed the same lines of %s; reject that work first, or %w. An agent could resolve this, but %w",
				s.Task, r.Branch, words.Some(r.without.InTheWay), words.Some(r.without.Conflicts), remedy.Flag{Name: "--keep", Advice: "use --keep"}, missing)
		}
	}
	return nil
}

// carriedBy returns the rejected changes that the i-th task has brought to its target from others, because it depends on them.
func (s *survey) carriedBy(i int) (changes []work.Work) {
	for _, t := range s.tasks {
		if t.removal == nil {
			continue
		}
		elsewhere := t.removal.Repo.Store == s.targets[i].Repo.Store && !t.removal.Is(s.targets[i])
		if elsewhere && slices.Contains(withDependents(s.board, t.position), i) {
			changes = append(changes, t.changes...)
		}
	}
	return changes
}

// prepare returns the verified moves that take the work out. If an agent has to do that on some target, it adds a task for it.
func (s *survey) prepare(ctx context.Context) (moves []land.Move, _ error) {
	for _, i := range land.MergeTasks(s.board, s.ID) {
		if s.board.Status(i) != plan.Done {
			return nil, &land.AwaitsTasks{IDs: []string{s.board.TaskID(i)}}
		}
	}
	for _, t := range s.tasks {
		if t.progress.Landing != nil {
			return nil, gitstate.Refuse("%s is landing right now; try again in a moment, or run `bloom advance` if its runner has died", t.def.ID)
		}
	}
	if err := s.replay(ctx); err != nil {
		return nil, err
	}
	for _, r := range s.removals {
		if err := s.revert(ctx, r); err != nil {
			return nil, err
		}
	}
	if at := slices.IndexFunc(s.removals, func(r *removal) bool { return len(r.without.Conflicts) > 0 }); at >= 0 {
		return nil, s.addMerge(ctx, s.removals[at])
	}
	unlanded := s.unlanded()
	for _, r := range s.removals {
		if len(r.tasks) == 0 {
			continue
		}
		record := ledger.Move{Branch: r.Name, From: r.tip, To: r.to, Reopens: unlanded} // The tasks that have not landed are stopped with the first move.
		for _, t := range r.tasks {
			if err := s.saveForRedo(ctx, t); err != nil {
				return nil, err
			}
			record.Reopens = append(record.Reopens, t.reopen)
		}
		move, err := s.Move(ctx, s.board, r.Repo, record)
		if err != nil {
			return nil, err
		}
		moves, unlanded = append(moves, move), nil
	}
	return moves, nil
}

// ids returns the tasks whose landings the target still has.
func (r *removal) ids() (ids []string) {
	for _, t := range r.tasks {
		if slices.ContainsFunc(r.rejected, func(l work.Landed) bool { return l.Task == t.def.ID }) {
			ids = append(ids, t.def.ID)
		}
	}
	return ids
}

// revert makes and verifies the commit that takes the work off a target. It moves no branch.
func (s *survey) revert(ctx context.Context, r *removal) error {
	if len(r.without.Conflicts) > 0 {
		return nil
	}
	if r.to = r.tip; len(r.rejected) == 0 {
		return nil
	}
	first := r.tasks[0]
	subject := git.Commit{Message: cmp.Or(first.progress.Summary, first.def.Label())}.Subject()
	message := cmp.Or(s.Message, fmt.Sprintf("Revert \"%s\"\n\n%s was rejected: %s", words.Line(subject, 100), s.Task, cmp.Or(s.Review, "it is no longer wanted")))
	trailers := ledger.RejectedTrailers(s.board.Adoption.ID, r.ids())
	checked, err := s.Host.CheckMessage(ctx, s.board, r.Repo, r.tip, git.WithTrailer(message, trailers...))
	if err = s.unlessBegun(err); err != nil {
		return err
	}
	r.to, err = r.Repo.Git.Commit(ctx, git.Commit{Tree: r.without.Tree, Parents: []git.Hash{r.tip}, Message: git.WithTrailer(cmp.Or(checked, message), trailers...)})
	if err != nil {
		return err
	}
	check := land.Check{Branch: r.Branch, Before: r.tip, After: r.to, What: r.String() + " without " + s.Task}
	for _, t := range s.tasks {
		check.Except = append(check.Except, t.def.ID)
	}
	return s.unlessBegun(s.Verify(ctx, s.board, check))
}

// unlessBegun makes a warning of a failed verify once some of the work is out. Stopping then would leave tasks done without their work.
func (s *survey) unlessBegun(err error) error {
	if failure, failed := errors.AsType[*land.Failure](err); failed && s.begun {
		s.Runner.Events.Warn(s.Task, "its rejection is finished, although "+failure.What+" does not pass: "+failure.Reason)
		return nil
	}
	return err
}

func (s *survey) addMerge(ctx context.Context, r *removal) error {
	var rejected, later []int
	for _, i := range s.targets.On(r.Branch) {
		if id := s.board.TaskID(i); slices.Contains(r.ids(), id) {
			rejected = append(rejected, i)
		} else if slices.Contains(r.without.InTheWay, id) {
			later = append(later, i)
		}
	}
	done, doneErr := land.Summaries(s.board, rejected)
	kept, err := land.Summaries(s.board, later)
	if err = cmp.Or(doneErr, err); err != nil {
		return err
	}
	return s.AddMerge(ctx, s.board, r.Repo, land.MergeTask{
		Name: "remove-" + s.Task[:min(len(s.Task), plan.MaxIDLength/2)], OnNoBranch: true,
		Merging: plan.Merging{
			Commit: r.without.Undo, From: "the removal of " + s.Task, Beside: r.tasks[0].def.ID, Conflicts: r.without.Conflicts, Rejection: s.ID, Removes: r.ids(),
		},
		Text: land.Prompt("remove", map[string]string{
			"REJECTED": words.Some(r.ids()), "BRANCH": r.Name, "REVIEW": words.Line(s.Review, 2000), "TASKS": done,
			"FILES": words.Some(r.without.Conflicts), "LATER": cmp.Or(kept, words.Some(r.without.InTheWay)),
		}),
	})
}

// saveForRedo gives a task its old change again, on top of the commit that took it out. That is saved
// as if a clone of its own had made it, so that no work tree or branch from before can stand in for it.
func (s *survey) saveForRedo(ctx context.Context, t *affected) error {
	r, redo := t.removal, work.Work{Base: t.removal.to, Tip: t.removal.to}
	if t.progress.LastAttempt().Agent != "shell" { // A script runs from its start, and would do everything twice.
		change, err := work.Combine(ctx, r.Repo.Git, t.changes)
		if err != nil {
			return err
		}
		if redo, err = work.Redo(ctx, r.Repo.Git, change, r.to, cmp.Or(t.progress.Summary, words.Line(t.def.Label(), 100))); err != nil {
			return err
		}
	}
	t.reopen.Base, t.reopen.Clone, t.reopen.Branch = redo.Base, "redo-"+r.to.Short(), t.def.Branch
	if t.def.Branch == "" || t.def.Branch == r.Name { // Unfinished work is never put on a target.
		t.reopen.Branch = plan.TaskBranch(t.reopen.Plan, t.def.ID)
	}
	return r.Repo.SaveWork(ctx, t.reopen.WorkName(t.reopen.Clone), redo.Tip)
}
