package action

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/prs"
)

const (
	// longestForgeLimit is a little over the hour after which GitHub renews its rate limit.
	longestForgeLimit = 65 * time.Minute
	// longestWait fits in the six hours that a hosted job may take. The schedule sees to what is further off.
	longestWait = 5*time.Hour + 30*time.Minute
	// maxFruitless is how many attempts in a row may be stopped or rate-limited before runs stop following each other.
	maxFruitless = 8
)

// dispatch starts the next run, which nothing else that the job's token does would. It waits out GitHub's own rate limit.
func (s *step) dispatch(ctx context.Context, branch string, inputs map[string]string) error {
	forge, err := prs.Open(ctx, repositoryURL(), prs.Settings{MaxWait: longestForgeLimit})
	if err != nil {
		return err
	}
	// The variable has the form owner/name/.github/workflows/FILE@REF.
	workflow, _, _ := strings.Cut(cmp.Or(os.Getenv("GITHUB_WORKFLOW_REF"), WorkflowFile), "@")
	return forge.Dispatch(ctx, path.Base(workflow), branch, inputs)
}

func (s *step) startNextRun(ctx context.Context, branch string) error {
	if err := s.dispatch(ctx, branch, nil); err != nil {
		return err
	}
	s.say("Started the next run, on " + branch)
	return nil
}

// continueLater is startNextRun for a job that has done its part whether or not that works.
func (s *step) continueLater(ctx context.Context, branch string) {
	if err := s.startNextRun(ctx, branch); err != nil {
		s.complain(yamlfile.Warning, "the rest waits for the next run: "+err.Error())
	}
}

// wakeAt starts a run that only sleeps until then, outside the plan's concurrency group, and starts an ordinary one.
func (s *step) wakeAt(ctx context.Context, branch string, when time.Time) {
	clock := when.UTC().Format("15:04 MST")
	err := s.dispatch(ctx, branch, map[string]string{"not_before": strconv.FormatInt(when.Unix()+1, 10)})
	if err != nil {
		s.complain(yamlfile.Warning, "a task could go on at "+clock+", but waits for the next run: "+err.Error()+
			". If the workflow lacks the input not_before, delete it and run `bloom init --github`")
		return
	}
	s.say("The next run will start at " + clock)
}

// hitForgeLimit reports whether GitHub's rate limit is the likely cause of a problem that this step has had.
func (s *step) hitForgeLimit(ctx context.Context) bool {
	if len(s.problems) == 0 {
		return false
	}
	forge, err := prs.Open(ctx, repositoryURL(), prs.Settings{MaxWait: -1})
	if err == nil {
		_, err = forge.TokenExpiry(ctx)
	}
	_, limited := errors.AsType[*prs.RateLimitError](err)
	return limited
}

// keepsFailingToRun reports whether a task's latest attempts all ended without costing one. Without
// this bound, a provider that always refuses or a task that never fits in a job would start runs for ever.
func keepsFailingToRun(progress *ledger.Progress) bool {
	latest := progress.History[max(0, len(progress.History)-maxFruitless):]
	return len(latest) == maxFruitless && !slices.ContainsFunc(latest, func(attempt ledger.Attempt) bool {
		return attempt.Outcome != ledger.Stopped && attempt.Outcome != ledger.RateLimited
	})
}
