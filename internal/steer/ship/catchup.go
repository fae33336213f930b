package ship

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// CatchUp merges the default branch into the plan's, in each repository where that has
// work of its own. The error is a [*land.AwaitsTasks] if an agent has to make the merge.
// afterAgent says that one just has, so that its merge is checked and reported as this call's.
func CatchUp(ctx context.Context, e *land.Engine, afterAgent bool) ([]Result, error) {
	return transact(ctx, e, Request{}, false, func(s *shipping, ctx context.Context) (moves []land.Move, _ error) {
		for _, b := range s.branches {
			if err := s.catchUp(ctx, b, afterAgent); err != nil {
				return nil, err
			}
			if afterAgent {
				b.Commit = b.own
			} else {
				b.Resolved = nil
			}
			more, err := s.moveToMerged(ctx, b)
			if err != nil {
				return nil, err
			}
			moves = append(moves, more...)
		}
		return moves, nil
	})
}

func (s *shipping) moveToMerged(ctx context.Context, b *planBranch) ([]land.Move, error) {
	if b.merged == b.own {
		return nil, nil
	}
	b.Commit = b.merged
	move, err := s.Move(ctx, s.board, b.Branch.Repo, ledger.Move{Branch: b.Name, From: b.own, To: b.merged})
	return []land.Move{move}, err
}

// catchUp makes a verified commit that has both branches, and moves neither. Unless always is set, a branch that has the
// default branch already is not verified. If the two conflict, or fail verify only together, it adds a task for an agent.
func (s *shipping) catchUp(ctx context.Context, b *planBranch, always bool) error {
	history := b.Branch.Repo.Git
	has, err := history.Contains(ctx, b.own, b.upstream())
	if err != nil {
		return err
	}
	if b.merged = b.own; !has {
		tree, conflicts, err := history.MergeTree(ctx, b.own, b.upstream())
		if err != nil {
			return err
		}
		if len(conflicts) > 0 {
			problem := fmt.Errorf("nothing has changed, since %s conflicts with %s in %s", b.Branch, b.Default, words.Some(conflicts))
			return s.askAgent(ctx, b, plan.Merging{Conflicts: conflicts}, "The two conflict in "+words.Some(conflicts)+".", problem)
		}
		message := git.WithTrailer("Merge "+b.Default+" into "+b.Name, land.CatchUpTrailer+": "+b.Default)
		if b.merged, err = history.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{b.own, b.upstream()}, Message: message}); err != nil {
			return err
		}
	}
	before, err := s.beforeAgents(b)
	if err != nil || has && !always {
		return err
	}
	err = s.Verify(ctx, s.board, land.Check{Branch: b.Branch, Before: before, After: b.merged, What: b.String() + " together with " + b.Default})
	failure, failed := errors.AsType[*land.Failure](err)
	if !failed || failure.Old {
		return cmp.Or(err, s.dropMerges(ctx, b))
	}
	problem := "Git finds no conflict, but together the two do not pass: " + failure.Reason
	if failure.Feedback != nil {
		problem += "\n\n" + s.Runner.Redact(failure.Feedback.Detail)
	}
	return s.askAgent(ctx, b, plan.Merging{Passes: failure.Task}, problem, failure)
}

// catchUps returns the tasks that were added to catch a branch up, oldest first.
func (s *shipping) catchUps(b *planBranch) []int {
	return slices.DeleteFunc(land.MergeTasks(s.board, ""), func(i int) bool { return !slices.Contains(b.tasks, i) })
}

// beforeAgents returns the branch as it was before agents caught it up, if that is the last thing that happened to it.
// A verify that fails only since then is still the merge's to mend. It also notes the conflicts that they resolved.
func (s *shipping) beforeAgents(b *planBranch) (git.Hash, error) {
	before := b.own
	for _, i := range slices.Backward(s.catchUps(b)) {
		p, err := s.board.Progress(i)
		if err != nil {
			return "", err
		}
		if p.LandedAt() == before && p.Landed.From != "" {
			before, b.Resolved = p.Landed.From, append(b.Resolved, s.board.Task(i).Merge.Conflicts...)
		}
	}
	return before, nil
}

// dropMerges takes the unfinished catch-ups of a branch out of the plan, once it has been caught up without them.
func (s *shipping) dropMerges(ctx context.Context, b *planBranch) error {
	for _, i := range s.catchUps(b) {
		if awaitsFirstMerge(s.board, i) {
			if err := s.Runner.Commit(ctx, &ledger.DropMerge{Key: s.board.Key(i)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// askAgent adds the task in which an agent makes the merge, unless there is one already. If no agent can, it returns the failure.
func (s *shipping) askAgent(ctx context.Context, b *planBranch, merge plan.Merging, problem string, failure error) error {
	byHand := fmt.Errorf("%w; merge %s into %s yourself", failure, b.Default, b.Name)
	if b.standIn != nil {
		byHand = fmt.Errorf("%w; %w", failure, b.standIn.Refusal())
		problem += "\n\n" + b.standIn.String() + ". What " + b.Default + " no longer has must not come back."
	}
	for _, i := range s.catchUps(b) {
		if s.board.Status(i) != plan.Done {
			return &land.AwaitsTasks{IDs: []string{s.board.TaskID(i)}}
		}
		if earlier := s.board.Task(i).Merge; earlier.Commit == b.upstream() && earlier.Passes == merge.Passes && len(merge.Conflicts) == 0 {
			return byHand // An agent has been paid for just this, and it still fails.
		}
	}
	if missing := s.Host.CheckAgent(s.board); missing != nil {
		return fmt.Errorf("%w. An agent could do that, but %w", byHand, missing)
	}
	tasks, tasksErr := land.Summaries(s.board, b.tasks)
	gained, err := b.Branch.Repo.Git.Log(ctx, []git.Hash{b.main}, []git.Hash{b.own})
	if err = cmp.Or(tasksErr, err); err != nil {
		return err
	}
	const mostCommits = 100
	var commits []string
	for _, c := range gained[:min(len(gained), mostCommits)] {
		commits = append(commits, "- "+c.Hash.Short()+" "+words.Line(c.Subject(), 200))
	}
	merge.Commit, merge.From, merge.Beside = b.upstream(), b.Default, s.board.TaskID(b.tasks[0])
	return s.AddMerge(ctx, s.board, b.Branch.Repo, land.MergeTask{Merging: merge, Name: "catch-up", OnNoBranch: b.standIn != nil, Text: land.Prompt("catch-up", map[string]string{
		"DEFAULT": b.Default, "BRANCH": b.Name, "PROBLEM": problem, "TASKS": tasks, "COMMITS": cmp.Or(strings.Join(commits, "\n"), "(They have been merged already.)"),
	})})
}
