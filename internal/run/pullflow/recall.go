package pullflow

import (
	"context"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/prs"
)

// maxFeedback leaves room for the logs of a few checks.
const maxFeedback = 3*job.MaxDetail + 1024

// recallIfDue takes the work back from review for a new request for changes, a person's message, a
// newly failed check, rewritten history or a conflict.
func (r *review) recallIfDue(ctx context.Context, v verdicts) (bool, error) {
	for _, recall := range []func() (bool, error){
		func() (bool, error) { return r.recallForReviews(ctx, v.reviews()) },
		func() (bool, error) { return r.recallForMessage(ctx) },
		func() (bool, error) { return r.recallForChecks(ctx, v.Checks) },
		func() (bool, error) { return r.offerAgainIfRewritten(ctx, git.Hash(r.pull.HeadSHA)) },
		func() (bool, error) { return r.recallForConflict(ctx) },
	} {
		if recalled, err := recall(); recalled || err != nil {
			return recalled, err
		}
	}
	return false, nil
}

// unanswered returns the reviews that the agent has not been given.
func (r *review) unanswered(reviews []prs.Review) []prs.Review {
	return slices.DeleteFunc(slices.Clone(reviews), func(review prs.Review) bool { return slices.Contains(r.progress.PullRequest.Reviews, review.ID) })
}

// recallForReviews gives the agent each review once, although a request stands until its author approves.
// That costs no attempt: a person who asks for more has not seen the agent fail.
func (r *review) recallForReviews(ctx context.Context, reviews []prs.Review) (bool, error) {
	fresh, recall := r.unanswered(reviews), &ledger.Recall{}
	if len(fresh) == 0 {
		return false, nil
	}
	var texts []string
	for _, review := range fresh {
		texts, recall.Reviews = append(texts, review.Text()), append(recall.Reviews, review.ID)
	}
	ending := sentBack(briefing.ChangesRequested, words.Some(authorsOf(fresh))+" requested changes", texts)
	ending.Outcome = ledger.Stopped
	return true, r.recall(ctx, recall, ending)
}

func (r *review) recallForMessage(ctx context.Context) (bool, error) {
	unread, err := r.env.UnreadMessages(r.task.Key)
	if len(unread) == 0 || err != nil {
		return false, err
	}
	return true, r.recall(ctx, &ledger.Recall{}, job.Stop(job.ErrMessage.Error()))
}

// recallForChecks gives the agent a commit's failed checks once. If it changes nothing, paying it again would not either.
func (r *review) recallForChecks(ctx context.Context, checks []prs.Check) (bool, error) {
	recall := &ledger.Recall{}
	for _, check := range checks {
		name := r.pull.HeadSHA + " " + check.Name
		if check.State == prs.Failed && !slices.Contains(r.progress.PullRequest.Failed, name) {
			recall.Failed = append(recall.Failed, name)
		}
	}
	if len(recall.Failed) == 0 {
		return false, nil
	}
	names, logs, err := r.forge.FailureLogs(ctx, checks)
	if err != nil {
		return false, err
	}
	return true, r.recall(ctx, recall, sentBack(briefing.CheckFailed, "its pull request failed "+words.Some(names), logs))
}

func (r *review) recallForConflict(ctx context.Context) (bool, error) {
	if r.progress.PullRequest.On != "" { // Restacking finds its conflicts. One with the target may be only that of a squash below it.
		return false, nil
	}
	files, err := r.conflicts(ctx)
	if len(files) == 0 || err != nil {
		return false, err
	}
	return true, r.recall(ctx, &ledger.Recall{}, r.task.Conflicted(&work.Conflict{With: r.task.Target, Files: files}))
}

// recall gives the task back to its agent.
func (r *review) recall(ctx context.Context, recall *ledger.Recall, why *job.Ending) error {
	if err := r.leaveQueue(ctx); err != nil {
		return err
	}
	key, p := r.task.Key, r.progress
	holder := ledger.Holder{Key: key, Attempt: ledger.NewID("a-")}
	recall.Key, recall.Tried = key, len(p.History)
	end := r.env.Op(holder, r.task.Def, why)
	claim := &ledger.ClaimLanding{Key: key, Attempt: holder.Attempt, Runner: r.env.Self, Commit: p.Commit}
	if err := r.env.Commit(ctx, claim, recall, end); err != nil {
		return err
	}
	return r.env.Ended(r.task.Def, end)
}

// conflicts returns the files in which the pull request conflicts with its target.
func (r *review) conflicts(ctx context.Context) ([]string, error) {
	head := git.Hash(r.pull.HeadSHA)
	tip, err := r.latestTip(ctx, r.task.Target)
	if err != nil || tip == "" {
		return nil, err
	}
	if has, err := r.task.Repo.Has(ctx, head); !has {
		return nil, err
	}
	_, files, err := r.task.Repo.MergeTree(ctx, tip, head)
	return files, err
}

func authorsOf(requests []prs.Review) (authors []string) {
	for _, request := range requests {
		if !slices.Contains(authors, request.Author) {
			authors = append(authors, request.Author)
		}
	}
	return authors
}

func sentBack(kind briefing.FeedbackKind, summary string, parts []string) *job.Ending {
	return job.FailWith(kind, summary, feedback(parts...))
}

func feedback(parts ...string) string {
	text := strings.TrimSpace(strings.Join(parts, "\n\n"))
	return strings.ToValidUTF8(text[:min(len(text), maxFeedback)], "")
}
