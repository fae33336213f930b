package prs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-github/v62/github"
)

const actionsApp = "github-actions"

// checks reads three lists, each of which takes a permission of its own.
func (g *githubHost) checks(ctx context.Context, sha string) (CheckList, error) {
	var list CheckList
	// Workflows first: one that finishes meanwhile then shows as pending, not as missing.
	workflows, workflowsErr := g.workflowRuns(ctx, sha)
	list.KnowsWorkflows = workflowsErr == nil
	counted, irrelevant := countedRuns(workflows)
	for _, run := range counted {
		file, _, _ := strings.Cut(run.Path, "@")
		list.Workflows = append(list.Workflows, file)
	}
	runs, runsErr := g.checkRuns(ctx, sha)
	if withheld(runsErr) && workflowsErr == nil {
		// A fine-grained token can never read check runs, but it can read those of Actions as jobs.
		list.Unread = append(list.Unread, "the check runs of apps other than Actions")
		runs, runsErr = g.jobs(ctx, counted)
	}
	statuses, statusesErr := g.statuses(ctx, sha)
	for _, err := range []error{workflowsErr, runsErr, statusesErr} {
		if err != nil && !withheld(err) {
			return CheckList{}, err
		}
	}
	switch {
	case runsErr != nil && statusesErr != nil:
		return CheckList{}, runsErr
	case runsErr != nil:
		list.Unread = []string{"check runs"}
	case statusesErr != nil:
		list.Unread = append(list.Unread, "commit statuses")
	}
	// A job that a review started must not wait for itself.
	irrelevant = append(irrelevant, cmp.Or(os.Getenv("GITHUB_RUN_ID"), "none"))
	list.Checks = slices.DeleteFunc(slices.Concat(latestRuns(runs), unsettled(counted), statuses), func(check Check) bool {
		return slices.ContainsFunc(irrelevant, func(run string) bool { return strings.Contains(check.URL+"/", "/actions/runs/"+run+"/") })
	})
	return list, nil
}

func (g *githubHost) checkRuns(ctx context.Context, sha string) ([]*github.CheckRun, error) {
	return allPages(func(page github.ListOptions) ([]*github.CheckRun, *github.Response, error) {
		list, response, err := g.rest.Checks.ListCheckRunsForRef(ctx, g.owner, g.name, sha, &github.ListCheckRunsOptions{ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return list.CheckRuns, response, nil
	})
}

// jobs returns the jobs of workflow runs in the form of their check runs.
func (g *githubHost) jobs(ctx context.Context, runs []workflowRun) (checks []*github.CheckRun, err error) {
	for _, run := range runs {
		jobs, err := allPages(func(page github.ListOptions) ([]*github.WorkflowJob, *github.Response, error) {
			list, response, err := g.rest.Actions.ListWorkflowJobs(ctx, g.owner, g.name, run.GetID(), &github.ListWorkflowJobsOptions{ListOptions: page})
			if err != nil {
				return nil, nil, err
			}
			return list.Jobs, response, nil
		})
		if err != nil {
			return nil, err
		}
		for _, job := range jobs {
			checks = append(checks, &github.CheckRun{
				ID: job.ID, Name: job.Name, Conclusion: job.Conclusion, HTMLURL: job.HTMLURL, App: &github.App{Slug: new(actionsApp)},
			})
		}
	}
	return checks, nil
}

// statuses ignores the combined state, which says "pending" when there are no statuses.
func (g *githubHost) statuses(ctx context.Context, sha string) ([]Check, error) {
	statuses, err := allPages(func(page github.ListOptions) ([]*github.RepoStatus, *github.Response, error) {
		combined, response, err := g.rest.Repositories.GetCombinedStatus(ctx, g.owner, g.name, sha, &page)
		if err != nil {
			return nil, nil, err
		}
		return combined.Statuses, response, nil
	})
	return convert(statuses, func(s *github.RepoStatus) Check {
		return Check{Name: s.GetContext(), State: stateOf(s.GetState()), URL: s.GetTargetURL(), Summary: s.GetDescription()}
	}), err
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
			runID:   run.GetID(), isJob: run.GetApp().GetSlug() == actionsApp,
		})
	}
	return checks
}

// workflowRun adds the field that go-github lacks.
type workflowRun struct {
	github.WorkflowRun
	Path string `json:"path"`
}

func (g *githubHost) workflowRuns(ctx context.Context, sha string) ([]workflowRun, error) {
	return allPages(func(page github.ListOptions) ([]workflowRun, *github.Response, error) {
		query := fmt.Sprintf("?head_sha=%s&per_page=%d&page=%d", url.QueryEscape(sha), page.PerPage, max(1, page.Page))
		list, response, err := call[struct {
			Runs []workflowRun `json:"workflow_runs"`
		}](ctx, g.api, http.MethodGet, "/actions/runs"+query, nil)
		return list.Runs, response, err
	})
}

// countedRuns separates the runs that say something about a commit from the ids of those that do not:
// the runs of Bloom's own workflow, and those that have been run again.
func countedRuns(runs []workflowRun) (counted []workflowRun, irrelevant []string) {
	for _, run := range runs {
		superseded := slices.ContainsFunc(runs, func(other workflowRun) bool {
			same := other.GetWorkflowID() == run.GetWorkflowID() && other.GetName() == run.GetName() && other.GetEvent() == run.GetEvent()
			return same && other.GetID() > run.GetID() && other.GetConclusion() != "skipped"
		})
		if superseded || run.GetName() == Workflow {
			irrelevant = append(irrelevant, strconv.FormatInt(run.GetID(), 10))
		} else {
			counted = append(counted, run)
		}
	}
	return counted, irrelevant
}

// unsettled finds what check runs cannot show: jobs that are yet to be
// created, a run that waits for approval, and one that could not start.
func unsettled(runs []workflowRun) (checks []Check) {
	for _, run := range runs {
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
	return checks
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
	if withheld(err) {
		return check.Summary, nil
	}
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
