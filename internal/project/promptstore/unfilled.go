package promptstore

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/library"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
)

// A Checker finds the variables in tasks' prompts that nothing sets. It reads the prompts
// only once it is asked about a task that may have some. It is not safe for concurrent use.
type Checker struct {
	workspace *project.Workspace
	board     *ledger.Board
	anyStored func() bool
	library   func() (library.Library, error)
}

// NewChecker returns a checker for the tasks of a board.
func NewChecker(ctx context.Context, w *project.Workspace, board *ledger.Board) *Checker {
	return &Checker{
		workspace: w, board: board,
		anyStored: sync.OnceValue(func() bool {
			records, err := w.Store().Read(gitstate.Prompts)
			return err == nil && records.Commit() != ""
		}),
		library: sync.OnceValues(func() (library.Library, error) {
			l, err := LibraryOf(ctx, w, board)
			if err == nil {
				l.Files, err = Files(ctx, w)
			}
			return l, err
		}),
	}
}

// Unfilled returns what the prompts of the i-th task lack for an agent, or nil. With "" that is the task's own agent.
func (c *Checker) Unfilled(i int, agent string) *briefing.UnsetError {
	return briefing.Unfilled(c.request(i, agent))
}

// UnfilledOf is [Checker.Unfilled] for one of the task's prompts.
func (c *Checker) UnfilledOf(i int, prompt string) *briefing.UnsetError {
	request := c.request(i, "")
	request.Prompts = slices.DeleteFunc(request.Prompts, func(p briefing.TaskPrompt) bool { return p.ID != prompt })
	return briefing.Unfilled(request)
}

// request has the prompts of the i-th task, and what fills their variables. It is empty
// if they cannot be read, which the attempt then reports with the cause.
func (c *Checker) request(i int, agent string) briefing.Request {
	t, w := c.board.Task(i), c.workspace
	if t.Checkpoint || t.Prompt == "" && !c.anyStored() {
		return briefing.Request{}
	}
	agents, err := w.Agents()
	if err != nil {
		return briefing.Request{}
	}
	def, err := agents.Get(cmp.Or(agent, t.Agent, w.AgentFor("", "")))
	if err != nil || def.ExitIsDone {
		return briefing.Request{}
	}
	l, err := c.library()
	if err != nil {
		return briefing.Request{}
	}
	planID := c.board.Adoption.ID
	request := briefing.Request{
		Capabilities: def.Capabilities(), TasksFile: w.Path(c.board.Adoption.File),
		Task: briefing.Task{ID: t.ID, Title: t.Title, Branch: plan.TaskBranch(planID, t.ID), Scope: t.Scope, Vars: t.Vars},
	}
	prompts, promptsErr := l.ForTask(l.Plan.Tasks[i], t.Prompt)
	request.Context, err = l.Context()
	if promptsErr != nil || err != nil {
		return briefing.Request{}
	}
	for _, prompt := range prompts {
		request.Prompts = append(request.Prompts, prompt.Briefing(t.Label()))
	}
	return request
}

// Warnings returns what a person should know of a plan's prompts before it runs.
func Warnings(ctx context.Context, w *project.Workspace, board *ledger.Board) []string {
	warnings, checker := Misplaced(w), NewChecker(ctx, w, board)
	waiting := map[string][]string{}
	for i := range board.Len() {
		if board.Status(i) == plan.Done {
			continue
		}
		if unset := checker.Unfilled(i, ""); unset != nil {
			waiting[unset.Error()] = append(waiting[unset.Error()], board.TaskID(i))
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(waiting)) {
		warnings = append(warnings, words.Some(waiting[reason])+" will wait, since the "+reason)
	}
	return warnings
}

// Misplaced warns of templates that are in the wrong folder of the work tree.
func Misplaced(w *project.Workspace) []string {
	if w.Root == "" {
		return nil
	}
	return briefing.Misplaced(os.DirFS(w.Root))
}
