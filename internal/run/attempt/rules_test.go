package attempt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/project/brief"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/testkit/simworld"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/machine"
)

// inMemory returns an attempt that has no repository, which is enough for deciding how one ends.
func inMemory() *attempt {
	runner := job.Runner{
		State: gitstate.New(simworld.New(0).NewRemote().View(nil), gitstate.Options{}), Events: func(event.Event) {}, Redact: func(text string) string { return text },
	}
	return &attempt{env: machine.Env{Runner: runner}, agent: &agent.Definition{Name: "coder"}, meter: newMeter()}
}

func TestAnAttemptIsSpentOnlyOnTheAgentsOwnFailure(t *testing.T) {
	broken, offline := errors.New("git has failed"), fmt.Errorf("push: %w", gitstate.ErrUnreachable)
	for _, test := range []struct {
		name      string
		cause     error
		agentRan  bool
		outcome   ledger.Outcome
		holdsTask bool
	}{
		{"an error before the agent has run", broken, false, ledger.Stopped, true},
		{"an error after it has", broken, true, ledger.Failed, false},
		{"a remote that is down", offline, true, ledger.Stopped, false},
		{"an ending that is decided already", fmt.Errorf("seal: %w", job.Block("no")), true, ledger.Refused, false},
	} {
		a := inMemory()
		if test.agentRan {
			a.meter.startTurn(ledger.Session{}, ledger.Session{})
		}
		ending := a.endingFor(test.cause)
		if held := a.result.TaskHold.Kind == schedule.Broken; ending.Outcome != test.outcome || held != test.holdsTask {
			t.Errorf("%s ends as %s with the hold %+v", test.name, ending.Outcome, a.result.TaskHold)
		}
	}
}

func TestTheWaitForARateLimitDoublesUnlessTheProviderNamesOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // Its clock stands still.
		now := time.Now()
		for _, test := range []struct {
			limitsBefore int
			retryAt      time.Time
			wait         time.Duration
		}{
			{0, time.Time{}, 2 * time.Second},
			{3, time.Time{}, 16 * time.Second},
			{100, time.Time{}, 15 * time.Minute},
			{0, now.Add(-time.Hour), 2 * time.Second},
			{3, now.Add(5 * time.Hour), 5 * time.Hour},
		} {
			a, p := inMemory(), &ledger.Progress{History: slices.Repeat([]ledger.Attempt{{Outcome: ledger.RateLimited}}, test.limitsBefore)}
			ending := a.holdAgent(p, agent.Result{Outcome: agent.RateLimited, RetryAt: test.retryAt})
			if ending.Outcome != ledger.RateLimited || ending.RetryAt.Sub(now) != test.wait || !a.result.AgentHold.Until.Equal(ending.RetryAt) {
				t.Errorf("%+v gives %s, and a wait of %v", test, ending.Outcome, ending.RetryAt.Sub(now))
			}
		}
	})
}

// A stop that is free is tried again, so one that would come again each time must cost an attempt.
func TestAStopForMoneyIsFreeOnlyIfItWasBloomsLimit(t *testing.T) {
	for _, test := range []struct {
		allowed, spent float64
		outcome        ledger.Outcome
	}{{1, 1.2, ledger.Stopped}, {1, 0.995, ledger.Stopped}, {1, 0.5, ledger.Failed}, {0, 5, ledger.Failed}} {
		if got := stoppedEnding(t.Context(), &turn{dollars: test.allowed}, agent.Result{Usage: agent.Usage{USD: test.spent}}); got.Outcome != test.outcome {
			t.Errorf("%+v gives %s", test, got.Outcome)
		}
	}
	ctx, stop := context.WithCancelCause(t.Context())
	stop(job.ErrInterrupted)
	if got := stoppedEnding(ctx, &turn{}, agent.Result{}); got.Outcome != ledger.Stopped || got.Reason != job.ErrInterrupted.Error() {
		t.Errorf("an interruption gives %+v", got)
	}
}

func TestTheMeterCountsEachPaymentOnce(t *testing.T) {
	m := newMeter()
	expect := func(when string, attempt, conversation float64) ledger.Session {
		t.Helper()
		total, session := m.read()
		if total.USD != attempt || session.Usage.USD != conversation {
			t.Errorf("%s, the attempt has cost %v and the conversation %v; want %v and %v", when, total.USD, session.Usage.USD, attempt, conversation)
		}
		return *session
	}
	session := ledger.Session{ID: "s", Usage: ledger.Usage{USD: 100}} // An earlier attempt has paid for this.
	m.startTurn(session, session)
	m.noteUsage(agent.Usage{USD: 1})
	m.noteUsage(agent.Usage{USD: 2})
	expect("during a turn", 2, 102)
	m.endTurn(agent.Result{Outcome: agent.Finished, Session: "s", Usage: agent.Usage{USD: 3}})
	session = expect("after it", 3, 103)
	m.startTurn(session, session)
	m.endTurn(agent.Result{Outcome: agent.SessionLost, Usage: agent.Usage{USD: 4}})
	expect("after the conversation is lost", 7, 0)
}

// A conversation that wrongly counts as told is resumed without its task.
func TestAConversationHasHadItsTaskOnlyOnceTheAgentShowsThat(t *testing.T) {
	for _, test := range []struct {
		name     string
		answered bool
		result   agent.Result
		told     bool
	}{
		{"refused at once", false, agent.Result{Outcome: agent.RateLimited, Session: "s"}, false},
		{"refused after answering", true, agent.Result{Outcome: agent.RateLimited, Session: "s"}, true},
		{"refused after paying", false, agent.Result{Outcome: agent.RateLimited, Session: "s", Usage: agent.Usage{Tokens: 1}}, true},
		{"finished in silence", false, agent.Result{Outcome: agent.Finished, Session: "s"}, true},
	} {
		m := newMeter()
		m.startTurn(ledger.Session{}, ledger.Session{Told: true})
		m.noteSession("s", "coder")
		if test.answered {
			m.noteAnswering()
		}
		m.endTurn(test.result)
		if _, session := m.read(); session.Told != test.told || session.ID != "s" {
			t.Errorf("%s: the conversation is %+v", test.name, session)
		}
	}
}

func TestAScriptsVariablesHoldNothingThatExecRefuses(t *testing.T) {
	b := &brief.Brief{}
	b.Interjections = []string{"older", "new\x00er"}
	b.Feedback = []briefing.Feedback{{Summary: strings.Repeat("x", 2*maxVariable)}}
	want := []string{"BLOOM_MESSAGE=newer", "BLOOM_FEEDBACK=" + strings.Repeat("x", maxVariable)}
	if got := scriptVariables(&turn{Brief: b}); !slices.Equal(got, want) {
		t.Errorf("got %.40q", got)
	}
}
