package view

import (
	"strings"
	"testing"
)

func TestWhatToTypeNext(t *testing.T) {
	for _, test := range []struct {
		state  State
		branch Branch
		want   string
	}{
		{Ready, Branch{Ships: true}, "bloom run"},
		{Ready, Branch{Ships: true, Conflicts: []string{"a"}}, "bloom catch-up, bloom run"},
		{Running, Branch{Ships: true}, ""},
		{Done, Branch{Ships: true}, "bloom diff, bloom ship"},
		{Done, Branch{Ships: true, Shipped: true}, ""},
		{Done, Branch{Ships: true, PullRequest: "open"}, ""},
		{Done, Branch{}, ""},
		{Dropped, Branch{Ships: true}, "bloom diff, bloom ship"},
	} {
		shown := &Plan{File: "tasks.yaml", Tasks: []Task{{Standing: Standing{State: test.state, Next: map[State]string{Ready: "bloom run"}[test.state]}}}}
		if got := strings.Join(next(shown, []Branch{test.branch}), ", "); got != test.want {
			t.Errorf("a task that is %s, on %+v: got %q, want %q", test.state, test.branch, got, test.want)
		}
	}
}
