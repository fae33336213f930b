package land

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prompts"
)

// AwaitsTasks is the error of work on a plan that can go on only once some tasks have landed.
type AwaitsTasks struct{ IDs []string }

func (a *AwaitsTasks) Error() string { return words.Some(a.IDs) + " must land first" }

// MergeTask describes a merge that needs an agent.
type MergeTask struct {
	plan.Merging
	// Name is the task's id, which gets a number if it is taken. Text is what its agent is told.
	Name, Text string
	// OnNoBranch says that Bloom has made the commit to merge, so that other clones need a work ref for it.
	OnNoBranch bool
}

// AddMerge adds a task in which an agent makes a merge. That task then gets all that any other does:
// a claim, setup, a share of the budget, attempts, logs and its review. The error is an [*AwaitsTasks] if it was added.
func (e *Engine) AddMerge(ctx context.Context, board *ledger.Board, repo *Repo, task MergeTask) error {
	key := ledger.Key{Plan: board.Adoption.ID, Task: task.Name}
	for n := 2; ; n++ {
		if taken, err := board.IDTaken(key.Task); err != nil {
			return err
		} else if !taken {
			break
		}
		key.Task = fmt.Sprintf("%s-%d", task.Name, n)
	}
	if task.OnNoBranch {
		if err := repo.SaveWork(ctx, key.WorkName("merge"), task.Commit); err != nil {
			return err
		}
	}
	added := plan.Added{ID: key.Task, Text: e.Runner.Redact(task.Text), Merge: &task.Merging}
	if err := e.Runner.Commit(ctx, &ledger.AddTask{OnPlan: ledger.OnPlan{Plan: key.Plan}, Added: added}); err != nil {
		return err
	}
	return &AwaitsTasks{IDs: []string{key.Task}}
}

// MergeTasks returns the positions of the tasks that Bloom has added for a rejection, or with no id for catching up.
func MergeTasks(board *ledger.Board, rejection string) (tasks []int) {
	for i := 0; i < board.Len() && board.Adoption.Added != ""; i++ {
		if merge := board.Task(i).Merge; merge != nil && merge.Rejection == rejection {
			tasks = append(tasks, i)
		}
	}
	return tasks
}

// Summaries lists what some tasks have done, a line each, for the agent of a merge.
func Summaries(board *ledger.Board, tasks []int) (string, error) {
	var lines []string
	for _, i := range tasks[max(0, len(tasks)-100):] {
		p, err := board.Progress(i)
		if err != nil {
			return "", err
		}
		if p.ChangedTarget() {
			lines = append(lines, "- "+p.ID+": "+words.Line(cmp.Or(p.Summary, board.Task(i).Label()), 200))
		}
	}
	return strings.Join(lines, "\n"), nil
}

// Prompt fills in one of the prompts for a merge.
func Prompt(name string, variables map[string]string) string {
	text, _ := prompts.Merge(name)
	return compiler.Template{Text: text}.Fill(variables)
}
