package action

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/testkit/scratch"
)

func TestEventsFromForksAndCommentsWithoutACommandAreIgnored(t *testing.T) {
	pull := func(head string) string {
		return `{"pull_request": {"head": {"repo": ` + head + `}, "base": {"repo": {"full_name": "team/app"}}}}`
	}
	for _, test := range []struct {
		name, payload string
		ignored       bool
	}{
		{"pull_request", pull(`{"full_name": "team/app"}`), false},
		{"pull_request_target", pull(`{"full_name": "fork/app"}`), true},
		{"pull_request_review", pull("null"), true},
		{"issue_comment", `{"comment": {"body": "Thanks.\n/Bloom retry"}}`, false},
		{"issue_comment", `{"comment": {"body": "Thanks."}}`, true},
		{"push", `{}`, false},
	} {
		e := event{name: test.name}
		scratch.Must(t, json.Unmarshal([]byte(test.payload), &e))
		if reason := e.reasonToIgnore(); (reason != "") != test.ignored {
			t.Errorf("%s with %s gives %q", test.name, test.payload, reason)
		}
	}
}

func TestAnAnnotationIsOneCommandWhateverItsTextHolds(t *testing.T) {
	var log strings.Builder
	r := &runner{log: &log, annotated: map[yamlfile.Severity]int{}}
	for range maxAnnotations + 1 {
		r.annotate(yamlfile.Problem{Severity: yamlfile.Error, File: "a,line=9::b", Line: 2, Message: "100%0A\r\n::warning::c"})
	}
	const want = "::error file=a%2Cline=9%3A%3Ab,line=2::100%250A%0D%0A::warning::c\n"
	if log.String() != strings.Repeat(want, maxAnnotations) {
		t.Errorf("got\n%swant %d of\n%s", &log, maxAnnotations, want)
	}
}

func TestRunsStopFollowingEachOtherOnlyAfterManyFreeAttemptsInARow(t *testing.T) {
	free := func(n int) []ledger.Attempt { return slices.Repeat([]ledger.Attempt{{Outcome: ledger.RateLimited}}, n) }
	failed, stopped := []ledger.Attempt{{Outcome: ledger.Failed}}, []ledger.Attempt{{Outcome: ledger.Stopped}}
	for name, test := range map[string]struct {
		history []ledger.Attempt
		stops   bool
	}{
		"one too few":           {free(maxFruitless - 1), false},
		"enough, of both kinds": {slices.Concat(failed, stopped, free(maxFruitless-1)), true},
		"a failure among them":  {slices.Concat(free(maxFruitless), failed, free(1)), false},
	} {
		if keepsFailingToRun(&ledger.Progress{History: test.history}) != test.stops {
			t.Errorf("%s: the runs stop: %v", name, !test.stops)
		}
	}
}

func TestTheWorkflowNamesThePreferredAgentOnlyIfNoTaskNamesOne(t *testing.T) {
	for _, test := range []struct {
		tasks            []*plan.Task
		installed, named string
	}{
		{[]*plan.Task{{}, {Agent: "shell"}}, "preferred", "preferred"},
		{[]*plan.Task{{}, {Agent: "codex"}}, "codex " + config.DefaultAgent, ""},
		{[]*plan.Task{{Checkpoint: true}, {Agent: "codex"}, {Agent: "codex"}}, "codex", ""},
	} {
		if agents, named := agentsOf(test.tasks, "preferred"); strings.Join(agents, " ") != test.installed || named != test.named {
			t.Errorf("it installs %v and names %q, want %s and %q", agents, named, test.installed, test.named)
		}
	}
}
