package view

import (
	"testing"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

func TestEachAgentIsCreditedWithItsOwnAttempts(t *testing.T) {
	at := func(minute int) time.Time { return time.Unix(int64(minute)*60, 0) }
	try := func(minute int, agent string, outcome ledger.Outcome, detail string) ledger.Attempt {
		return ledger.Attempt{Agent: agent, StartedAt: at(minute), Outcome: outcome, Detail: detail, Usage: ledger.Usage{USD: 1}}
	}
	records := tally([]*ledger.Progress{
		// A rate limit is no flaw.
		{Status: plan.Done, History: []ledger.Attempt{try(1, "small", ledger.RateLimited, ""), try(2, "small", ledger.Sealed, "")}},
		{
			Status: plan.Done, History: []ledger.Attempt{try(1, "small", ledger.Failed, "rejected by critic"), try(3, "large", ledger.Sealed, "")},
			Reviews: []ledger.Attempt{try(2, "critic", ledger.Reviewed, "rejected by critic")},
		},
		{Status: plan.Blocked, History: []ledger.Attempt{try(1, "small", ledger.Failed, "rejected by Ada"), try(2, "small", ledger.Failed, "rejected by Ada")}},
		{
			Status: plan.Done, History: []ledger.Attempt{try(1, "large", ledger.Sealed, ""), try(3, "large", ledger.Sealed, "")},
			Notes: []ledger.Note{{Text: ledger.WorkRejected + ": too slow", At: at(2)}},
		},
	})
	want := []Record{
		{Agent: "small", Tasks: 3, Kept: 1, FirstAttempt: 1, RejectedByReviewer: 1, RejectedByPerson: 1, Spent: ledger.Usage{USD: 5}, PerKept: ledger.Usage{USD: 5}},
		{Agent: "large", Tasks: 2, Kept: 2, RejectedByPerson: 1, Spent: ledger.Usage{USD: 3}, PerKept: ledger.Usage{USD: 1.5}},
	}
	if len(records) != len(want) {
		t.Fatalf("there are %d records", len(records))
	}
	for i, record := range records {
		if *record != want[i] {
			t.Errorf("got %+v, want %+v", *record, want[i])
		}
	}
}
