package steer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
)

// Judge approves or rejects the task's work that waits for a review.
func (t *Task) Judge(ctx context.Context, approved bool, text string) error {
	return t.judge(ctx, ledger.Verdict{Approved: approved, Text: t.project.Redact(strings.TrimSpace(text))})
}

// blame is the rejection of a task by the agent that reviews the whole plan. It counts when that review ends.
func blame(ctx context.Context, p *project.Project, id, text string) error {
	review, err := Find(ctx, p, plan.ReviewID)
	if err != nil {
		return err
	}
	if !review.ReviewsPlan || !slices.Contains(review.DependsOn, id) {
		return fmt.Errorf("%q is none of the tasks under review, which are %s", id, words.Some(review.DependsOn))
	}
	if text = p.Redact(strings.TrimSpace(text)); text == "" {
		return fmt.Errorf("say what is wrong with %s, for its agent to read", id)
	}
	return review.judge(ctx, ledger.Verdict{Text: id + ": " + text, Faults: map[string]string{id: text}})
}

func (t *Task) judge(ctx context.Context, verdict ledger.Verdict) error {
	verdict.By = t.project.Actor()
	if t.ByAgent() {
		verdict.By = t.Progress.LastReview().Agent
	}
	if !verdict.Approved && verdict.Text == "" {
		return fmt.Errorf("say what is wrong with %s, for its agent to read", t.ID)
	}
	return t.project.Do(ctx, &ledger.Judge{Holder: t.Holder, Commit: t.Progress.Commit, Verdict: verdict, Limit: t.AttemptLimit()})
}
