package ledger_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/testkit/simworld"
)

const onePlan = "tasks: [{id: a}]"

var (
	key    = ledger.Key{Plan: "p", Task: "a"}
	holder = ledger.Holder{Key: key, Attempt: "first"}
	other  = ledger.Holder{Key: key, Attempt: "second"}
	commit = gitstate.Hash(strings.Repeat("c", 40))
)

// step returns the operation of that name. The steps of an attempt are those of its holder.
func step(name string) gitstate.Op {
	source := ledger.SourceID([]byte(onePlan))
	return map[string]gitstate.Op{
		"claim":       &ledger.Claim{Key: key, Attempt: holder.Attempt, Source: source},
		"claim again": &ledger.Claim{Key: key, Attempt: other.Attempt, Source: source, Tried: 1},
		"report":      &ledger.Report{Holder: holder},
		"seal":        &ledger.Seal{Holder: holder, Commit: commit, Inspection: &ledger.Inspection{}},
		"fail":        &ledger.End{Holder: holder, Outcome: ledger.Failed, Limit: 2},
		"fail last":   &ledger.End{Holder: holder, Outcome: ledger.Failed, Limit: 1},
		"lapse":       &ledger.Lapse{Holder: holder},
		"park":        &ledger.Park{Holder: holder},
		"take sealed": &ledger.ClaimLanding{Key: key, Attempt: other.Attempt, Commit: commit},
		"begin":       &ledger.BeginLanding{Holder: holder, Commit: commit, Landing: ledger.Landing{Target: "main", Lock: "lock"}},
		"finish":      &ledger.Finish{Holder: holder, Commit: commit},
		"block":       &ledger.SetStatus{Key: key, Status: plan.Blocked},
		"reset":       &ledger.SetStatus{Key: key, Status: plan.Ready},
	}[name]
}

func TestTransitions(t *testing.T) {
	const refused = plan.Status("-")
	var (
		ready, working     = plan.Ready, plan.InProgress
		sealed, done, held = plan.PendingMerge, plan.Done, plan.Blocked
	)
	columns := []string{"claim again", "report", "seal", "fail", "fail last", "lapse", "park", "take sealed", "finish", "block", "reset"}
	for history, row := range map[string][]plan.Status{
		"":                    {refused, refused, refused, refused, refused, refused, refused, refused, refused, held, ready},
		"claim":               {refused, working, sealed, ready, held, ready, refused, refused, refused, held, ready},
		"claim, fail":         {working, refused, refused, refused, refused, refused, refused, refused, refused, held, ready},
		"claim, fail last":    {refused, refused, refused, refused, refused, refused, refused, refused, refused, held, ready},
		"claim, reset":        {working, refused, refused, refused, refused, refused, refused, refused, refused, held, ready},
		"claim, seal":         {refused, refused, sealed, ready, held, sealed, sealed, refused, done, held, ready},
		"claim, seal, park":   {refused, refused, refused, refused, refused, refused, refused, sealed, refused, held, ready},
		"claim, seal, begin":  {refused, refused, sealed, ready, held, refused, sealed, refused, done, refused, refused},
		"claim, seal, finish": {refused, refused, refused, refused, refused, refused, refused, refused, refused, refused, refused},
	} {
		for i, name := range columns {
			store := gitstate.New(simworld.New(0).NewRemote().View(nil), gitstate.Options{})
			ops := []gitstate.Op{&ledger.Adopt{Plan: key.Plan, File: "tasks.yaml", Source: ledger.SourceID([]byte(onePlan)), Content: []byte(onePlan)}}
			for earlier := range strings.SplitSeq(history, ", ") {
				if earlier != "" {
					ops = append(ops, step(earlier))
				}
			}
			if err := store.Do(t.Context(), ops...); err != nil {
				t.Fatalf("%s: %v", history, err)
			}
			got := refused
			if err := store.Do(t.Context(), step(name)); !gitstate.IsRefusal(err) {
				got = statusIn(t, store, err)
			}
			if got != row[i] {
				t.Errorf("after %q, %q gives %s, want %s", history, name, got, row[i])
			}
		}
	}
}

func statusIn(t *testing.T, store *gitstate.Store, writeErr error) plan.Status {
	state, readErr := store.Read(gitstate.State)
	if err := errors.Join(writeErr, readErr); err != nil {
		t.Fatal(err)
	}
	p, err := ledger.ProgressOf(state, key)
	if err != nil {
		t.Fatal(err)
	}
	return p.Status
}

func TestALateRunnerReopensNothingForARejectionThatIsClosed(t *testing.T) {
	store := gitstate.New(simworld.New(0).NewRemote().View(nil), gitstate.Options{})
	request := ledger.RequestRejection{OnPlan: ledger.OnPlan{Plan: key.Plan}, Rejection: ledger.Rejection{ID: "x", Task: key.Task}}
	closing := request
	closing.Done = true
	reopen := &ledger.Reopen{Key: key, Rejection: "x", WhileRecorded: true}
	adopt := &ledger.Adopt{Plan: key.Plan, File: "tasks.yaml", Source: ledger.SourceID([]byte(onePlan)), Content: []byte(onePlan)}
	if got := statusIn(t, store, store.Do(t.Context(), adopt, step("claim"), &request, reopen, &closing)); got != plan.Ready {
		t.Fatalf("the rejection has left the task %s", got)
	}
	another := &ledger.Reopen{Key: key, Rejection: "y"}
	if got := statusIn(t, store, store.Do(t.Context(), another, step("claim again"), reopen)); got != plan.InProgress {
		t.Errorf("the task's next attempt has become %s", got)
	}
}
