package summary

import (
	"strings"
	"testing"

	"github.com/bloom/action/internal/ui/overview"
)

func TestWhatToTypeNext(t *testing.T) {
	for _, test := range []struct {
		state  overview.State
		branch Branch
		want   string
	}{
		{overview.Ready, Branch{Ships: true}, "bloom run"},
		{overview.Ready, Branch{Ships: true, Conflicts: []string{"a"}}, "bloom catch-up, bloom run"},
		{overview.Running, Branch{Ships: true}, ""},
		{overview.Done, Branch{Ships: true}, "bloom diff, bloom ship"},
		{overview.Done, Branch{Ships: true, Shipped: true}, ""},
		{overview.Done, Branch{Ships: true, PullRequest: "open"}, ""},
		{overview.Done, Branch{}, ""},
	} {
		view := &overview.Plan{File: "tasks.yaml", Tasks: []overview.Task{{State: test.state}}}
		if got := strings.Join(next(view, []Branch{test.branch}), ", "); got != test.want {
			t.Errorf("a task that is %s, on %+v: got %q, want %q", test.state, test.branch, got, test.want)
		}
	}
}
