package notify_test

import (
	"testing"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/run/notify"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/testkit/testclone"
	"github.com/bloom/action/internal/work/job"
)

func TestRunnersOfOneCloneTellOfEachThingOnce(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: by-agent}, {id: by-person}]")
	c.User.Notify = `echo "$BLOOM_EVENT $BLOOM_TASK" >>told`
	c.Record(c.Env.Op(c.Claim("by-agent"), &plan.Task{}, job.Block("stuck")), &ledger.SetStatus{Key: c.Key("by-person"), Status: plan.Blocked})
	snapshot := &schedule.Snapshot{Board: c.Adopted(), Questions: []*ledger.Question{
		{ID: "q-1", Task: "open", Status: ledger.Pending}, {ID: "q-2", Task: "answered", Status: ledger.Answered},
	}}
	for range 2 {
		runner := &notify.Notifier{Project: c.Project, Events: c.Env.Events}
		runner.Announce(t.Context(), snapshot)
		runner.Wait()
	}
	if told := c.Sh("sort told"); told != "blocked by-agent\nquestion open" {
		t.Errorf("the command was told\n%s", told)
	}
}

func TestAFailingCommandIsWarnedOfAndHasNotSeenASecret(t *testing.T) {
	const secret = "a-long-secret-value"
	t.Setenv("SOME_API_KEY", secret)
	c := testclone.New(t, "tasks: [{id: a}]")
	c.User.Notify = `if grep -q ` + secret + `; then echo leaked >&2; else echo offline >&2; fi; exit 3`
	runner := &notify.Notifier{Project: c.Project}
	runner.Finished(t.Context(), "default", "run-1", "it printed "+secret)
	runner.Wait()
	if got := c.Warnings(); got != "the notify command failed: exit status 3: offline" {
		t.Errorf("the warnings are %q", got)
	}
}
