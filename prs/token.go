package prs

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Need is something that Bloom does with a token.
type Need string

// The needs.
const (
	NeedReadPulls    Need = "read pull requests and reviews"
	NeedOpenPulls    Need = "open pull requests"
	NeedMerge        Need = "merge pull requests"
	NeedIssues       Need = "open issues and comment"
	NeedWriters      Need = "ask who has write permission"
	NeedStatuses     Need = "read commit statuses"
	NeedCheckRuns    Need = "read check runs"
	NeedWorkflowRuns Need = "read workflow runs and their logs"
	NeedDispatch     Need = "start Bloom's workflow"
)

// Trial says what to try a token on.
type Trial struct {
	// Branch is any branch that the forge has.
	Branch string
	// Workflow is the file of a workflow that the token should be able to start, or "".
	Workflow string
}

// Access is the result of trying a token for one need.
type Access struct {
	Need Need
	// Permission is what the forge calls the permission that the need takes.
	Permission string
	// Err is nil if the token is good for the need. It matches [ErrDenied] if the token is not.
	Err error
}

type probe struct {
	need       Need
	permission string
	try        func() error
}

// TryToken tries the token for each thing that Bloom needs of it, and changes nothing. It tries a write
// with a request that cannot be valid: a forge checks the permission first, and only then the request.
func (f *Client) TryToken(ctx context.Context, trial Trial) ([]Access, error) {
	if _, err := f.TokenExpiry(ctx); err != nil {
		return nil, err
	}
	var results []Access
	for _, p := range f.host.probes(ctx, trial) {
		err := p.try()
		if refused(err, http.StatusUnprocessableEntity, "") {
			err = nil
		}
		results = append(results, Access{p.need, p.permission, during(err, "%s", p.need)})
	}
	return results, nil
}

// TokenExpiry reads the repository, and returns when the token expires. The time is zero if the forge does not say.
func (f *Client) TokenExpiry(ctx context.Context) (time.Time, error) {
	err := f.api.send(ctx, http.MethodGet, "", nil)
	f.transport.mu.Lock()
	defer f.transport.mu.Unlock()
	return f.transport.tokenExpiry, during(err, "read the repository")
}

// UsesJobToken reports whether the token is the one that GitHub Actions gives a job, which starts no workflows.
// The action's input job-token settles that. In a job that lacks it, GitHub is asked whom the token stands for.
func (f *Client) UsesJobToken(ctx context.Context) bool {
	f.mu.Lock()
	known := f.jobToken
	f.mu.Unlock()
	g, isGitHub := f.host.(*githubHost)
	if known != nil || !isGitHub {
		return known != nil && *known
	}
	data, err := runGraphQL[struct{ Viewer struct{ Login string } }](ctx, g, `query { viewer { login } }`, fields{})
	if err != nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.jobToken = new(strings.TrimSuffix(data.Viewer.Login, "[bot]") == "github-actions")
	return *f.jobToken
}

func (a api) getter(ctx context.Context, path string) func() error {
	return func() error { return a.send(ctx, http.MethodGet, path, nil) }
}

func (a api) poster(ctx context.Context, path string, invalid fields) func() error {
	return func() error { return a.send(ctx, http.MethodPost, path, invalid) }
}

// noSuchBranch cannot be the name of a branch, since git forbids two dots in a row.
const noSuchBranch = "no..such..branch"

func (g *githubHost) probes(ctx context.Context, trial Trial) []probe {
	commit := "/commits/" + url.PathEscape(trial.Branch)
	probes := []probe{
		{NeedReadPulls, "Pull requests: read", g.getter(ctx, "/pulls?per_page=1")},
		{NeedOpenPulls, "Pull requests: write", g.poster(ctx, "/pulls", fields{"head": noSuchBranch, "base": trial.Branch, "title": ""})},
		{NeedMerge, "Contents: write", g.poster(ctx, "/git/refs", fields{"ref": "refs/heads/" + noSuchBranch, "sha": strings.Repeat("0", 40)})},
		{NeedIssues, "Issues: write", g.poster(ctx, "/issues", fields{"title": ""})},
		{NeedWriters, "Metadata: read", func() error { return askAboutAnybody(ctx, g) }},
		{NeedStatuses, "Commit statuses: read", g.getter(ctx, commit+"/status?per_page=1")},
		{NeedCheckRuns, "Checks: read", g.getter(ctx, commit+"/check-runs?per_page=1")},
		{NeedWorkflowRuns, "Actions: read", g.getter(ctx, "/actions/runs?per_page=1")},
	}
	if trial.Workflow != "" {
		dispatch := g.poster(ctx, "/actions/workflows/"+url.PathEscape(trial.Workflow)+"/dispatches", fields{"ref": noSuchBranch})
		probes = append(probes, probe{NeedDispatch, "Actions: write", dispatch})
	}
	return probes
}

func (g *giteaHost) probes(ctx context.Context, trial Trial) []probe {
	return []probe{
		{NeedReadPulls, "the scope read:repository", g.getter(ctx, "/pulls?limit=1")},
		{NeedOpenPulls, "the scope write:repository", g.poster(ctx, "/pulls", fields{})},
		{NeedMerge, "the scope write:repository and write access", g.poster(ctx, "/branches", fields{})},
		{NeedIssues, "the scope write:issue", g.poster(ctx, "/issues", fields{})},
		{NeedWriters, "admin access to the repository", func() error { return askAboutAnybody(ctx, g) }},
		{NeedStatuses, "the scope read:repository", g.getter(ctx, "/commits/"+url.PathEscape(trial.Branch)+"/status")},
	}
}

// askAboutAnybody asks for the permission of the name that both forges keep for deleted accounts. "No such user" is an answer too.
func askAboutAnybody(ctx context.Context, h host) error {
	_, err := h.permission(ctx, "ghost")
	if errors.Is(plain(err), ErrNotFound) {
		return nil
	}
	return err
}
