package plan

import (
	"reflect"
	"strings"
	"testing"
)

const everyDefault = `plan_id: shop
budget: {usd: 5}
ship: pr
defaults:
  agent: codex
  review: human
  verify: [make test]
  setup: [make deps]
  scope: ["src/**"]
  protect: [go.mod]
  max_attempts: 2
  merge_into: develop
  depends_on: [base]
tasks:
  - {id: base}
  - {id: written, title: Fix it, instructions: Fix it}
`

func compileWith(t *testing.T, file string, additions Additions) *Plan {
	t.Helper()
	compiled, err := ParseWith("tasks.yaml", []byte(file), additions).Compile()
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func TestAnAddedTaskIsLikeAWrittenOne(t *testing.T) {
	p := compileWith(t, everyDefault, Additions{Tasks: []Added{{ID: "added", Text: "Fix it", After: []string{"removed", "base"}}}})
	want := p.Task(1).Definition()
	want.ID, want.Added = "added", true
	if got := p.Task(2).Definition(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAJobKeepsEveryDefaultButThoseOfThePlansBranchesAndOrder(t *testing.T) {
	job := compileWith(t, everyDefault, Additions{Tasks: []Added{{ID: "job", Text: "Fix it"}}, Job: &JobOptions{OpenPR: true, Verify: []string{"make lint"}}})
	want := compileWith(t, everyDefault, Additions{}).Task(1).Definition()
	want.ID, want.Added, want.MergeInto, want.DependsOn = "job", true, "", []string{}
	want.OpenPR, want.Verify = true, []string{"make test", "make lint"}
	if got := job.Task(0).Definition(); job.Len() != 1 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if job.ID != "job" || *job.Budget.USD != 5 || job.Ship != "" {
		t.Errorf("the job's settings are %+v", job.Settings)
	}
}

func TestAddedTextIsNeitherAScriptNorACheckpoint(t *testing.T) {
	file := "defaults: {agent: shell, review: human}\ntasks: [{id: merged}, {id: own, instructions: make}]"
	p := compileWith(t, file, Additions{Tasks: []Added{{ID: "merged", Text: "rm x"}, {ID: "own", Text: "rm x"}, {ID: "new", Text: "[CHECKPOINT] rm x"}}})
	for _, i := range []int{0, 2} {
		if task := p.Task(i); task.Agent != "" || task.Checkpoint || task.Review == nil || !task.Added {
			t.Errorf("got %+v", task)
		}
	}
	if own := p.Task(1); own.Agent != "shell" || own.Instructions != "make" || own.Added {
		t.Errorf("the written script has become %+v", own)
	}
}

func TestACycleThroughAnAddedTaskIsAnError(t *testing.T) {
	file := "tasks: [{id: a, depends_on: [b]}, {id: b}]"
	_, err := ParseWith("tasks.yaml", []byte(file), Additions{Tasks: []Added{{ID: "b", Text: "B", After: []string{"a"}}}}).Compile()
	if err == nil || !strings.Contains(err.Error(), "dependency cycle") {
		t.Errorf("got %v", err)
	}
}
