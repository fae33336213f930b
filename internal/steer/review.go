package steer

import (
	"context"
	"fmt"
	"strings"

	"github.com/bloom/action/internal/state/ledger"
)

// Judge approves or rejects the task's work that waits for a review.
func (t *Task) Judge(ctx context.Context, approved bool, text string) error {
	verdict := ledger.Verdict{Approved: approved, By: t.project.Actor(), Text: t.project.Redact(strings.TrimSpace(text))}
	if t.ByAgent() {
		verdict.By = t.Progress.LastReview().Agent
	}
	if !approved && verdict.Text == "" {
		return fmt.Errorf("say what is wrong with %s, for its agent to read", t.ID)
	}
	return t.project.Do(ctx, &ledger.Judge{Holder: t.Holder, Commit: t.Progress.Commit, Verdict: verdict, Limit: t.AttemptLimit()})
}
