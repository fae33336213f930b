package prs

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-github/v62/github"
)

const pageSize = 100

type githubHost struct {
	api
	owner, name string
}

// allPages follows a list's Link header to its end.
func allPages[T any](page func(github.ListOptions) ([]T, *github.Response, error)) ([]T, error) {
	var all []T
	for options := (github.ListOptions{PerPage: pageSize}); ; {
		items, response, err := page(options)
		if err != nil {
			return nil, err
		}
		if all = append(all, items...); response.NextPage <= options.Page {
			return all, nil
		}
		options.Page = response.NextPage
	}
}

func convert[From, To any](items []From, f func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = f(item)
	}
	return converted
}

func githubPull(p *github.PullRequest) PullRequest {
	pull := PullRequest{
		Number: p.GetNumber(), URL: p.GetHTMLURL(), Title: p.GetTitle(), Body: p.GetBody(),
		State: PullState(p.GetState()), Draft: p.GetDraft(), Author: p.GetUser().GetLogin(),
		Head: p.GetHead().GetRef(), Base: p.GetBase().GetRef(), HeadSHA: p.GetHead().GetSHA(),
		Fork:      p.GetHead().GetRepo().GetID() != p.GetBase().GetRepo().GetID(),
		Conflicts: p.Mergeable != nil && !*p.Mergeable,
		Protected: p.GetMergeableState() == "blocked", Behind: p.GetMergeableState() == "behind",
		Clean: p.GetMergeableState() == "clean" || p.GetMergeableState() == "has_hooks",
	}
	// Before the merge, merge_commit_sha names a trial merge.
	if p.MergedAt != nil {
		pull.State, pull.MergeCommit, pull.Conflicts = PullMerged, p.GetMergeCommitSHA(), false
	}
	return pull
}

func (g *githubHost) pulls(ctx context.Context, head, base string, openOnly bool) ([]PullRequest, error) {
	options := github.PullRequestListOptions{State: "all", Head: g.owner + ":" + head, Base: base}
	if openOnly {
		options.State = "open"
	}
	pulls, err := allPages(func(page github.ListOptions) ([]*github.PullRequest, *github.Response, error) {
		options.ListOptions = page
		return g.rest.PullRequests.List(ctx, g.owner, g.name, &options)
	})
	return convert(pulls, githubPull), err
}

func (g *githubHost) pull(ctx context.Context, number int) (PullRequest, error) {
	read, _, err := g.rest.PullRequests.Get(ctx, g.owner, g.name, number)
	if err != nil {
		return PullRequest{}, err
	}
	pull := githubPull(read)
	if pull.State == PullMerged && pull.MergeCommit == "" {
		pull.MergeCommit, err = g.mergeCommit(ctx, number)
	}
	return pull, err
}

// mergeCommit reads the issue's events, since newer versions of the API leave the commit out of the pull request.
func (g *githubHost) mergeCommit(ctx context.Context, number int) (string, error) {
	events, err := allPages(func(page github.ListOptions) ([]*github.IssueEvent, *github.Response, error) {
		return g.rest.Issues.ListIssueEvents(ctx, g.owner, g.name, number, &page)
	})
	for _, event := range events {
		if event.GetEvent() == "merged" {
			return event.GetCommitID(), nil
		}
	}
	if withheld(err) {
		return "", nil
	}
	return "", err
}

func (g *githubHost) createPull(ctx context.Context, p Proposal) (PullRequest, error) {
	pull, _, err := g.rest.PullRequests.Create(ctx, g.owner, g.name,
		&github.NewPullRequest{Head: &p.Head, Base: &p.Base, Title: &p.Title, Body: &p.Body, Draft: &p.Draft})
	switch {
	case p.Draft && refused(err, http.StatusUnprocessableEntity, "draft"):
		p.Draft = false
		return g.createPull(ctx, p)
	case refused(err, http.StatusUnprocessableEntity, "no commits between"):
		return PullRequest{}, ErrNoCommits
	case err != nil:
		return PullRequest{}, err
	}
	return githubPull(pull), nil
}

func (g *githubHost) editPull(ctx context.Context, pull PullRequest) error {
	_, _, err := g.rest.PullRequests.Edit(ctx, g.owner, g.name, pull.Number, &github.PullRequest{Title: &pull.Title, Body: &pull.Body})
	return err
}

func (*githubHost) closesWithBase() bool { return true }

// markReady uses GraphQL, as REST has no call for it.
func (g *githubHost) markReady(ctx context.Context, pull PullRequest) error {
	_, err := graphQL[struct{}](ctx, g, pull.Number,
		`mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } } }`, fields{})
	return err
}

// graphQL runs a query whose variable $id is a pull request.
func graphQL[Data any](ctx context.Context, g *githubHost, number int, query string, variables fields) (data Data, err error) {
	pull, _, err := g.rest.PullRequests.Get(ctx, g.owner, g.name, number)
	if err != nil {
		return data, err
	}
	variables["id"] = pull.GetNodeID()
	return runGraphQL[Data](ctx, g, query, variables)
}

func runGraphQL[Data any](ctx context.Context, g *githubHost, query string, variables fields) (data Data, err error) {
	endpoint := "graphql"
	if strings.HasSuffix(g.rest.BaseURL.Path, "/api/v3/") {
		endpoint = "../graphql"
	}
	request, err := g.rest.NewRequest(http.MethodPost, endpoint, struct {
		Query     string `json:"query"`
		Variables fields `json:"variables"`
	}{query, variables})
	if err != nil {
		return data, err
	}
	var answer struct {
		Data   Data
		Errors []graphQLError
	}
	if _, err := g.rest.Do(ctx, request, &answer); err != nil || len(answer.Errors) == 0 {
		return answer.Data, err
	}
	return data, &answer.Errors[0]
}

// graphQLError is a refusal that GraphQL reports with the status 200.
type graphQLError struct{ Message string }

func (e *graphQLError) Error() string { return e.Message }

func (g *githubHost) merge(ctx context.Context, number int, headSHA string, options MergeOptions) (string, error) {
	result, _, err := g.rest.PullRequests.Merge(ctx, g.owner, g.name, number, options.Message,
		&github.PullRequestOptions{SHA: headSHA, MergeMethod: string(options.Method), CommitTitle: options.Title})
	if err == nil && !result.GetMerged() {
		err = fmt.Errorf("%w: %s", ErrNotMergeable, result.GetMessage())
	}
	return result.GetSHA(), err
}

func (g *githubHost) reviews(ctx context.Context, number int) ([]review, error) {
	all, err := allPages(func(page github.ListOptions) ([]*github.PullRequestReview, *github.Response, error) {
		return g.rest.PullRequests.ListReviews(ctx, g.owner, g.name, number, &page)
	})
	var reviews []review
	for _, r := range all {
		verdict, submitted := map[string]verdict{"APPROVED": approves, "CHANGES_REQUESTED": objects, "COMMENTED": remarks, "DISMISSED": dismissed}[r.GetState()]
		if submitted {
			body := githubComment(&github.IssueComment{ID: r.ID, User: r.User, Body: r.Body, HTMLURL: r.HTMLURL, CreatedAt: r.SubmittedAt})
			reviews = append(reviews, review{Comment: body, verdict: verdict, commit: r.GetCommitID(), hasLines: true})
		}
	}
	return reviews, err
}

// allLineComments reads the pull request's list, since a review's own gives no line numbers.
func (g *githubHost) allLineComments(ctx context.Context, number int) ([]*github.PullRequestComment, error) {
	return allPages(func(page github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
		return g.rest.PullRequests.ListComments(ctx, g.owner, g.name, number, &github.PullRequestListCommentsOptions{ListOptions: page})
	})
}

func (g *githubHost) reviewComments(ctx context.Context, number int, review int64) ([]ReviewComment, error) {
	all, err := g.allLineComments(ctx, number)
	var comments []ReviewComment
	for _, c := range all {
		if c.GetPullRequestReviewID() == review {
			comments = append(comments, ReviewComment{c.GetPath(), cmp.Or(c.GetLine(), c.GetOriginalLine()), c.GetDiffHunk(), c.GetBody()})
		}
	}
	return comments, err
}

func (g *githubHost) lineComments(ctx context.Context, number int, _ []review) ([]Comment, error) {
	all, err := g.allLineComments(ctx, number)
	return convert(all, func(c *github.PullRequestComment) Comment {
		return githubComment(&github.IssueComment{ID: c.ID, User: c.User, Body: c.Body, HTMLURL: c.HTMLURL, CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt})
	}), err
}

func githubComment(c *github.IssueComment) Comment {
	return Comment{
		ID: c.GetID(), Author: c.GetUser().GetLogin(), Bot: c.GetUser().GetType() == "Bot", Body: c.GetBody(), URL: c.GetHTMLURL(),
		Created: c.GetCreatedAt().Time, Edited: c.GetUpdatedAt().After(c.GetCreatedAt().Time),
	}
}

func (g *githubHost) comments(ctx context.Context, number int) ([]Comment, error) {
	comments, err := allPages(func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return g.rest.Issues.ListComments(ctx, g.owner, g.name, number, &github.IssueListCommentsOptions{ListOptions: page})
	})
	return convert(comments, githubComment), err
}

func (g *githubHost) createComment(ctx context.Context, number int, body string) (Comment, error) {
	comment, _, err := g.rest.Issues.CreateComment(ctx, g.owner, g.name, number, &github.IssueComment{Body: &body})
	return githubComment(comment), err
}

func (g *githubHost) openIssues(ctx context.Context) ([]issue, error) {
	all, err := allPages(func(page github.ListOptions) ([]*github.Issue, *github.Response, error) {
		return g.rest.Issues.ListByRepo(ctx, g.owner, g.name, &github.IssueListByRepoOptions{State: "open", ListOptions: page})
	})
	var issues []issue
	for _, i := range all {
		if !i.IsPullRequest() {
			issues = append(issues, issue{Issue{i.GetNumber(), i.GetHTMLURL()}, githubComment(&github.IssueComment{User: i.User, Body: i.Body})})
		}
	}
	return issues, err
}

func (g *githubHost) createIssue(ctx context.Context, title, body string) (Issue, error) {
	created, _, err := g.rest.Issues.Create(ctx, g.owner, g.name, &github.IssueRequest{Title: &title, Body: &body})
	return Issue{created.GetNumber(), created.GetHTMLURL()}, err
}

func (g *githubHost) closeIssue(ctx context.Context, number int) error {
	_, _, err := g.rest.Issues.Edit(ctx, g.owner, g.name, number, &github.IssueRequest{State: new("closed")})
	return err
}

func (g *githubHost) permission(ctx context.Context, login string) (string, error) {
	level, _, err := g.rest.Repositories.GetPermissionLevel(ctx, g.owner, g.name, login)
	return level.GetPermission(), err
}

func (g *githubHost) dispatch(ctx context.Context, workflow, ref string, inputs map[string]string) error {
	event := github.CreateWorkflowDispatchEventRequest{Ref: ref, Inputs: map[string]any{}}
	for name, value := range inputs {
		event.Inputs[name] = value
	}
	_, err := g.rest.Actions.CreateWorkflowDispatchEventByFileName(ctx, g.owner, g.name, workflow, event)
	return err
}
