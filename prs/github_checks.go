package prs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-github/v62/github"
)

func (g *githubHost) checks(ctx context.Context, sha string) ([]Check, error) {
	// Workflows first: one that finishes meanwhile then shows as pending, not as missing.
	workflows, irrelevant, err := g.unsettledWorkflows(ctx, sha)
	if err != nil {
		return nil, err
	}
	runs, err := allPages(func(page github.ListOptions) ([]*github.CheckRun, *github.Response, error) {
		list, response, err := g.rest.Checks.ListCheckRunsForRef(ctx, g.owner, g.name, sha, &github.ListCheckRunsOptions{ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return list.CheckRuns, response, nil
	})
	if err != nil {
		return nil, err
	}
	// The combined state is of no use: it says "pending" when there are no statuses.
	statuses, err := allPages(func(page github.ListOptions) ([]*github.RepoStatus, *github.Response, error) {
		combined, response, err := g.rest.Repositories.GetCombinedStatus(ctx, g.owner, g.name, sha, &page)
		if err != nil {
			return nil, nil, err
		}
		return combined.Statuses, response, nil
	})
	if err != nil {
		return nil, err
	}
	checks := slices.Concat(latestRuns(runs), workflows, convert(statuses, func(s *github.RepoStatus) Check {
		return Check{Name: s.GetContext(), State: stateOf(s.GetState()), URL: s.GetTargetURL(), Summary: s.GetDescription()}
	}))
	// A job that a review started must not wait for itself.
	irrelevant = append(irrelevant, cmp.Or(os.Getenv("GITHUB_RUN_ID"), "none"))
	return slices.DeleteFunc(checks, func(check Check) bool {
		return slices.ContainsFunc(irrelevant, func(run string) bool { return strings.Contains(check.URL+"/", "/actions/runs/"+run+"/") })
	}), nil
}

// latestRuns leaves out a cancelled run that a newer one of its name replaced,
// as a workflow's `concurrency` does.
func latestRuns(runs []*github.CheckRun) (checks []Check) {
	for _, run := range runs {
		if run.GetConclusion() == "cancelled" && slices.ContainsFunc(runs, func(other *github.CheckRun) bool {
			return other.GetName() == run.GetName() && other.GetID() > run.GetID()
		}) {
			continue
		}
		output := run.GetOutput()
		checks = append(checks, Check{
			Name: run.GetName(), State: stateOf(run.GetConclusion()), URL: run.GetHTMLURL(),
			Summary: strings.TrimSpace(output.GetTitle() + "\n" + output.GetSummary() + "\n" + output.GetText()),
			runID:   run.GetID(), isJob: run.GetApp().GetSlug() == "github-actions",
		})
	}
	return checks
}

// unsettledWorkflows finds what check runs cannot show: jobs that are yet to be
// created, a run that waits for approval, and one that could not start.
// It also returns the ids of the runs that do not count: those of Bloom's own workflow, and those that have been run again.
func (g *githubHost) unsettledWorkflows(ctx context.Context, sha string) (checks []Check, irrelevant []string, err error) {
	runs, err := allPages(func(page github.ListOptions) ([]*github.WorkflowRun, *github.Response, error) {
		list, response, err := g.rest.Actions.ListRepositoryWorkflowRuns(ctx, g.owner, g.name, &github.ListWorkflowRunsOptions{HeadSHA: sha, ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return list.WorkflowRuns, response, nil
	})
	if err != nil && !withheld(err) {
		return nil, nil, err
	}
	for _, run := range runs {
		if run.GetName() == Workflow || slices.ContainsFunc(runs, func(other *github.WorkflowRun) bool {
			return other.GetWorkflowID() == run.GetWorkflowID() && other.GetName() == run.GetName() && other.GetEvent() == run.GetEvent() && other.GetID() > run.GetID() && other.GetConclusion() != "skipped"
		}) {
			irrelevant = append(irrelevant, strconv.FormatInt(run.GetID(), 10))
		}
		check := Check{Name: run.GetName(), State: Pending, URL: run.GetHTMLURL()}
		switch run.GetConclusion() {
		case "":
		case "action_required":
			check.Summary = "The workflow waits for someone with write permission to approve it."
		case "startup_failure":
			check.State, check.Summary = Failed, "The workflow could not start; its file may be invalid."
		default:
			continue
		}
		checks = append(checks, check)
	}
	return checks, irrelevant, nil
}

// withheld reports an extra that is absent, expired, or beyond the token's permissions.
func withheld(err error) bool {
	return errors.Is(plain(err), ErrNotFound) || errors.Is(plain(err), ErrDenied)
}

// stateOf reads a check run's conclusion, or a status's state on either forge.
func stateOf(word string) CheckState {
	switch word {
	case "success", "neutral", "warning":
		return Passed
	case "skipped":
		return Skipped
	case "failure", "error", "cancelled", "timed_out", "startup_failure":
		return Failed
	}
	return Pending
}

func (g *githubHost) checkLog(ctx context.Context, check Check) (string, error) {
	if check.isJob {
		// An Actions job has the id of its check run.
		location, response, err := g.rest.Actions.GetWorkflowJobLogs(ctx, g.owner, g.name, check.runID, 2)
		if err != nil && response != nil {
			err = &refusal{response.StatusCode, err.Error()}
		}
		var log string
		if err == nil {
			log, err = download(ctx, location.String())
		}
		if !withheld(err) {
			return log, err
		}
	}
	if check.runID == 0 {
		return "", nil
	}
	annotations, err := allPages(func(page github.ListOptions) ([]*github.CheckRunAnnotation, *github.Response, error) {
		return g.rest.Checks.ListCheckRunAnnotations(ctx, g.owner, g.name, check.runID, &page)
	})
	lines := convert(annotations, func(a *github.CheckRunAnnotation) string {
		return fmt.Sprintf("%s:%d: %s", a.GetPath(), a.GetStartLine(), a.GetMessage())
	})
	return strings.TrimSpace(check.Summary + "\n" + strings.Join(lines, "\n")), err
}

func (g *githubHost) runEnded(ctx context.Context, runURL string) (bool, error) {
	_, number, _ := strings.Cut(strings.ToLower(runURL), strings.ToLower("/"+g.owner+"/"+g.name+"/actions/runs/"))
	id, _ := strconv.ParseInt(number, 10, 64)
	if id == 0 {
		return false, nil
	}
	run, _, err := g.rest.Actions.GetWorkflowRunByID(ctx, g.owner, g.name, id)
	if withheld(err) {
		return false, nil
	}
	return run.GetStatus() == "completed", err
}
