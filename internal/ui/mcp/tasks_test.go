package mcp

import (
	"testing"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

func TestAReportWithAMistakeChangesNothingAndOneOnAStepOnlyThatStep(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a, steps: [{id: one, instruction: x}, {id: two, instruction: y}]}]")
	c.Attempt = c.Claim("a")
	for _, test := range []struct {
		input   progressInput
		refusal string
	}{
		{progressInput{}, "give a note or a status"},
		{progressInput{Status: "todo", Note: "text"}, "done or blocked"},
		{progressInput{Status: "done", Step: "three"}, "its steps are: one, two"},
		{progressInput{Status: "done", Step: "one"}, ""},
	} {
		if _, err := (tools{project: c.Project}).reportProgress(t.Context(), test.input); !scratch.Says(err, test.refusal) {
			t.Errorf("%+v gives %v", test.input, err)
		}
	}
	if p := c.Progress("a"); p.Reported || len(p.Notes) > 0 || !p.Steps["one"].Reported || p.Steps["two"].Reported {
		t.Errorf("the task is left as %+v", p)
	}
}

// The index is what step_indices counts, so a filter must not change it.
func TestAFilteredListKeepsEachTasksIndex(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a, status: done}, {id: b}]")
	got, err := tools{project: c.Project}.listTasks(t.Context(), listInput{Status: string(plan.Todo)})
	if want := `[{"index":2,"id":"b","status":"todo"}]`; got != want || err != nil {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
