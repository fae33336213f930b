package steer_test

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

func setStatus(t *testing.T, c *testclone.Clone, id string, status plan.Status) error {
	task, err := steer.Find(t.Context(), c.Project, id)
	if err != nil {
		return err
	}
	return task.SetStatus(t.Context(), status, "")
}

func TestAnAgentCanOnlyReportAndOnlyOnTheTaskThatItHolds(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}, {id: b}]")
	c.Attempt = c.Claim("a")
	if err := setStatus(t, c, "b", plan.Done); !scratch.Says(err, "may change only that task") {
		t.Errorf("finishing another task gives %v", err)
	}
	if err := setStatus(t, c, "a", plan.Ready); !scratch.Says(err, "done or blocked") {
		t.Errorf("resetting its own gives %v", err)
	}
	c.Record(&ledger.SetStatus{Key: c.Key("a"), Status: plan.Ready})
	c.Claim("a")
	if err := setStatus(t, c, "a", plan.Done); !errors.Is(err, ledger.ErrSuperseded) || c.Progress("a").Reported {
		t.Errorf("reporting after it has lost the task gives %v", err)
	}
}

// A person's "done" passes no gate, so an agent that scrubs its environment must not be taken for one.
func TestACallFromATasksTreeIsTakenForItsAgents(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}]")
	tree := c.Home.WorktreeDir(c.Claim("a").Key)
	for _, step := range []struct {
		dir  string
		want plan.Status
	}{{tree + "/inner", plan.InProgress}, {tree + "-beside", plan.Done}} {
		scratch.Must(t, os.MkdirAll(step.dir, 0o777))
		t.Chdir(step.dir)
		scratch.Must(t, setStatus(t, c, "a", plan.Done))
		if got := c.Progress("a").Status; got != step.want {
			t.Errorf("done in %s makes it %s", step.dir, got)
		}
	}
}

func TestResettingWhatIsStuckLeavesALiveRunnersTaskAlone(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: running}, {id: blocked}, {id: by-person}, {id: waiting}]")
	c.Claim("running")
	c.Record(&ledger.SetStatus{Key: c.Key("blocked"), Status: plan.Blocked}, &ledger.SetStatus{Key: c.Key("by-person"), Status: plan.InProgress})
	ids, err := steer.ResetStuck(t.Context(), c.Project)
	if err != nil || !slices.Equal(ids, []string{"blocked", "by-person"}) || c.Progress("running").Claim == nil || !c.Progress("blocked").Status.Runnable() {
		t.Errorf("it resets %v (%v), and blocked is %s", ids, err, c.Progress("blocked").Status)
	}
}

func TestAQuestionsTypeFollowsFromHowItIsPut(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}]")
	for _, test := range []struct {
		question ledger.Question
		want     ledger.QuestionType
		refusal  string
	}{
		{question: ledger.Question{Text: "?"}, want: ledger.Open},
		{question: ledger.Question{Text: "?", Choices: []string{"x", "y"}}, want: ledger.Choice},
		{question: ledger.Question{Text: "?", Task: "a", OnNo: plan.Blocked}, want: ledger.YesNo},
		{question: ledger.Question{Text: " \n"}, refusal: "empty"},
		{question: ledger.Question{Text: "?", OnYes: plan.Done}, refusal: "--task"},
		{question: ledger.Question{Text: "?", Type: ledger.YesNo, Choices: []string{"x"}}, refusal: "has no choices"},
	} {
		if q, err := steer.Ask(t.Context(), c.Project, test.question); !scratch.Says(err, test.refusal) || err == nil && q.Type != test.want {
			t.Errorf("%+v gives %+v, %v", test.question, q, err)
		}
	}
}
