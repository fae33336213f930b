package console_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/ui/console"
	"github.com/bloom/action/orchestrator"
)

func TestAnEventIsOneLineThatCannotSteerTheTerminal(t *testing.T) {
	const text = "one\ntwo\x1b[2J\r\athree"
	for _, e := range []orchestrator.Event{
		{Type: orchestrator.AgentOutput, Message: text},
		{Type: orchestrator.TaskBlocked, Message: text},
		{Type: orchestrator.TaskStarted, Task: text},
	} {
		var out strings.Builder
		c := console.New(&out)
		c.Verbose = true
		c.Handle(e)
		if line := strings.TrimSuffix(out.String(), "\n"); strings.ContainsAny(line, "\n\x1b\r\a") || !strings.Contains(line, "three") {
			t.Errorf("%s is printed as %q", e.Type, line)
		}
	}
}

func report(t *testing.T, r orchestrator.Report) string {
	var out strings.Builder
	scratch.Must(t, console.Report(&out, &r))
	return out.String()
}

func TestAReportCutsOnlyTheListOfWhatHasLanded(t *testing.T) {
	many := func(id string) []orchestrator.TaskReport {
		return slices.Repeat([]orchestrator.TaskReport{{ID: id}}, 32)
	}
	text := report(t, orchestrator.Report{Landed: many("good"), Failed: many("bad"), Waiting: many("slow")})
	got := fmt.Sprint(strings.Count(text, "good"), strings.Count(text, "and 2 more"), strings.Count(text, "bad"), strings.Count(text, "slow"))
	if got != "30 1 32 32" {
		t.Errorf("the counts are %s in\n%s", got, text)
	}
}
