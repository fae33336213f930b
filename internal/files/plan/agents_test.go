package plan

import (
	"slices"
	"testing"
)

func TestAgentsReadAsPeopleTypeThem(t *testing.T) {
	d := Parse("tasks.yaml", []byte("tasks:\n  - {id: a, review: Human, fallback: codex, escalate: {model: opus}}\n"))
	if problems := d.Problems(); len(problems) > 0 {
		t.Fatal(problems.Error())
	}
	task := d.Tasks[0]
	if task.Review.Agent != Human || !slices.Equal(task.Fallback, []AgentChoice{{Agent: "codex"}}) || !slices.Equal(task.Escalate, []AgentChoice{{Model: "opus"}}) {
		t.Errorf("got %+v, %+v and %+v", task.Review, task.Fallback, task.Escalate)
	}
}
