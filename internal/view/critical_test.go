package view

import (
	"strings"
	"testing"

	"github.com/bloom/action/internal/state/ledger"
)

func TestCriticalPath(t *testing.T) {
	todo := func(id string, needs ...string) Task {
		return Task{ID: id, Standing: Standing{State: Waiting}, Needs: needs}
	}
	done := func(id string, seconds float64, needs ...string) Task {
		return Task{ID: id, Standing: Standing{State: Done}, Needs: needs, Usage: ledger.Usage{Seconds: seconds}}
	}
	for want, tasks := range map[string][]Task{
		"":              {todo("a"), todo("b")},
		"a b c end":     {todo("end", "x", "c"), todo("x", "a"), todo("c", "b"), todo("b", "a"), todo("a")},
		"left next end": {done("a", 9), done("b", 9, "a"), done("c", 9, "b"), todo("left"), todo("next", "left"), todo("end", "c", "next")},
		"slow end":      {done("a", 1), done("b", 1, "a"), done("slow", 5), done("end", 1, "b", "slow")},
	} {
		if got := strings.Join(criticalPath(tasks), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
