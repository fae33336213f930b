package adoption_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

const (
	first  = "tasks:\n  - {id: a, instructions: one}\n"
	second = first + "  - {id: b, instructions: two}\n"
)

func apply(t *testing.T, c *testclone.Clone, content string) adoption.Result {
	t.Helper()
	c.Write("tasks.yaml", content)
	result, err := adoption.Apply(t.Context(), c.Project, adoption.Asked)
	scratch.Must(t, err)
	return result
}

func finish(c *testclone.Clone, ids ...string) {
	for _, id := range ids {
		c.Record(&ledger.SetStatus{Key: c.Key(id), Status: plan.Done})
	}
}

func TestAnEditIsToldFromAnOlderVersionAndFromOtherLineEnds(t *testing.T) {
	c := testclone.New(t, first)
	c.Adopted()
	apply(t, c, second)
	for content, want := range map[string]adoption.Edits{
		second:                                   adoption.Applied,
		strings.ReplaceAll(second, "\n", "\r\n"): adoption.Applied,
		first:                                    adoption.Outdated,
		second + "# a comment\n":                 adoption.Unapplied,
	} {
		c.Write("tasks.yaml", content)
		if got := adoption.Compare(t.Context(), c.Workspace, c.Adopted()); got != want {
			t.Errorf("%q is %v, want %v", content, got, want)
		}
	}
}

func TestOnlyAFileThatAsksForOtherWorkCountsAsUnapplied(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a, instructions: one}, {id: b, instructions: two}, {id: c, title: Three}]")
	finish(c, "a")
	for tasks, want := range map[string]error{
		"{id: a, instructions: one, title: New}, {id: b, instructions: two}, {id: c, title: Three}": nil,
		"{id: a, instructions: one}":                                                      nil,
		"{id: a, instructions: one}, {id: d}":                                             adoption.ErrUnapplied,
		"{id: a, instructions: one}, {id: c, title: Other}":                               adoption.ErrUnapplied,
		"{id: a, instructions: other}, {id: b, instructions: two}, {id: c, title: Three}": adoption.ErrUnapplied,
		"{id: a, depends_on: [missing]}":                                                  adoption.ErrUnapplied,
		// In these two, a would count as done although it now asks for something else.
		"{id: a, instructions: other}": adoption.ErrNewPlan,
		"{id: a, instructions: other}, {id: b, instructions: other}, {id: c, title: Other}": adoption.ErrNewPlan,
	} {
		c.Write("tasks.yaml", "tasks: ["+tasks+"]")
		if err := adoption.CheckApplied(t.Context(), c.Project); !errors.Is(err, want) {
			t.Errorf("%s gives %v, want %v", tasks, err, want)
		}
	}
}

func TestANewRoundRunsRewrittenTasksAndTheirCheckpointsAgain(t *testing.T) {
	const unchanged = "{id: kept, instructions: same}, {id: check-a, checkpoint: true, depends_on: [a]}, {id: check-kept, checkpoint: true, depends_on: [kept]}"
	c := testclone.New(t, "tasks: [{id: a, instructions: one}, {id: dropped}, "+unchanged+"]")
	finish(c, "a", "dropped", "kept", "check-a", "check-kept")
	c.Record(&ledger.Interject{Interjection: ledger.Interjection{ID: "i-1", Plan: "default", Task: "a", Text: "for the old task"}})

	result := apply(t, c, "tasks: [{id: a, instructions: other}, "+unchanged+"]")
	if result.Round != 2 || !slices.Equal(result.Renewed, []string{"a", "check-a"}) || !slices.Equal(result.Removed, []string{"dropped"}) {
		t.Errorf("applying gives %+v", result)
	}
	for id, want := range map[string]plan.Status{"a": plan.Todo, "check-a": plan.Todo, "kept": plan.Done, "check-kept": plan.Done} {
		if got := c.Progress(id).Status; got != want {
			t.Errorf("%s is %s, want %s", id, got, want)
		}
	}
	if messages, err := c.Interjections("default"); len(messages) > 0 || err != nil {
		t.Errorf("the new task would get %d messages of the old one (%v)", len(messages), err)
	}
}

func TestAPlanThatHasMovedToAnotherFolderDoesNotRunAgain(t *testing.T) {
	c := testclone.New(t, first)
	c.Record(&ledger.End{Holder: c.Claim("a"), Outcome: ledger.Failed, Limit: 3})
	c.Sh("mkdir moved; mv tasks.yaml moved")
	moved := testclone.Open(t, project.Options{Dir: c.Root, File: "moved/tasks.yaml"})
	if _, err := adoption.Apply(t.Context(), moved.Project, adoption.Asked); !scratch.Says(err, "add `plan_id: default`") {
		t.Fatalf("applying gives %v", err)
	}
	c.Write("moved/tasks.yaml", "plan_id: default\n"+first)
	if attempts := moved.Progress("a").Attempts; attempts != 1 {
		t.Errorf("with the old id, a has had %d attempts", attempts)
	}
}

func TestFollowingTakesOnlyAValidPlanFromALaterCommit(t *testing.T) {
	c := testclone.New(t, first)
	c.Adopted()
	for _, step := range []struct {
		content, commit string
		tasks           int
		warning         string
	}{
		{second, "git commit -qam Second", 2, ""},
		{"tasks: [{id: a, depends_on: [missing]}]", "git commit -qam Invalid", 2, "missing"},
		{first + "# rewritten\n", "git reset -q --soft HEAD~2; git commit -qam Rewritten", 2, "does not descend"},
	} {
		c.Write("tasks.yaml", step.content)
		c.Sh(step.commit)
		scratch.Must(t, adoption.Follow(t.Context(), c.Project))
		if tasks := c.Adopted().Len(); tasks != step.tasks || !strings.Contains(c.Warnings(), step.warning) {
			t.Errorf("after %q the plan has %d tasks, and the warnings are %q", step.commit, tasks, c.Warnings())
		}
	}
}

func TestAProspectShowsTheEditedPlanAndAppliesNothing(t *testing.T) {
	c := testclone.New(t, first)
	finish(c, "a")
	c.Write("tasks.yaml", second)
	file, err := c.Validate(t.Context())
	scratch.Must(t, err)
	board, err := adoption.Prospect(t.Context(), c.Project, file)
	scratch.Must(t, err)
	if board.Len() != 2 || board.Status(0) != plan.Done || c.Adopted().Len() != 1 {
		t.Errorf("the prospect has %d tasks, of which a is %s, and the plan has %d", board.Len(), board.Status(0), c.Adopted().Len())
	}
}
