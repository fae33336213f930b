package prs

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-github/v62/github"
)

// giteaHost speaks the API of Gitea and Forgejo. It borrows go-github's client
// to send JSON, but the paths and shapes are Gitea's own.
type giteaHost struct {
	rest *github.Client
	repo string // "repos/owner/name"
}

// A pull request is a draft while its title starts so.
const draftPrefix = "WIP: "

type giteaUser struct {
	ID    int64
	Login string
}

type giteaBranch struct {
	// Label keeps the branch's name once the branch is deleted; ref does not.
	Label, SHA string
	RepoID     int64 `json:"repo_id"`
}

type giteaPull struct {
	Number             int
	Title, Body, State string
	URL                string `json:"html_url"`
	Merged             bool
	MergeCommit        string `json:"merge_commit_sha"`
	Head, Base         giteaBranch
}

// giteaPost is a comment or an issue.
type giteaPost struct {
	ID      int64
	Number  int
	User    giteaUser
	Body    string
	URL     string    `json:"html_url"`
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
}

type fields map[string]string

func giteaCall[Reply any](ctx context.Context, g *giteaHost, method, path string, body any) (reply Reply, response *github.Response, err error) {
	request, err := g.rest.NewRequest(method, g.repo+path, body)
	if err != nil {
		return reply, nil, err
	}
	response, err = g.rest.Do(ctx, request, &reply)
	return reply, response, err
}

func (g *giteaHost) send(ctx context.Context, method, path string, body any) error {
	_, _, err := giteaCall[struct{}](ctx, g, method, path, body)
	return err
}

// giteaList reads every page. Not all of Gitea's lists have a Link header, but
// all give their length; the server may choose smaller pages than asked for.
func giteaList[T any](ctx context.Context, g *giteaHost, path string, query url.Values) ([]T, error) {
	var all []T
	query.Set("limit", "50")
	for page := 1; ; page++ {
		query.Set("page", strconv.Itoa(page))
		items, response, err := giteaCall[[]T](ctx, g, http.MethodGet, path+"?"+query.Encode(), nil)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		total, _ := strconv.Atoi(response.Header.Get("X-Total-Count"))
		if len(items) == 0 || len(all) >= total && response.NextPage == 0 {
			return all, nil
		}
	}
}

func (p giteaPull) convert() PullRequest {
	pull := PullRequest{
		Number: p.Number, URL: p.URL, Title: p.Title, Body: p.Body, State: PullState(p.State),
		Head: p.Head.Label, Base: p.Base.Label, HeadSHA: p.Head.SHA, Fork: p.Head.RepoID != p.Base.RepoID,
	}
	for _, prefix := range []string{"WIP:", "[WIP]"} {
		if len(p.Title) >= len(prefix) && strings.EqualFold(p.Title[:len(prefix)], prefix) {
			pull.Draft, pull.Title = true, strings.TrimSpace(p.Title[len(prefix):])
		}
	}
	if p.Merged {
		pull.State, pull.MergeCommit = PullMerged, p.MergeCommit
	}
	return pull
}

func (g *giteaHost) pulls(ctx context.Context, _, base string, openOnly bool) ([]PullRequest, error) {
	query := url.Values{"state": {"all"}, "base_branch": {base}}
	if openOnly {
		query.Set("state", "open")
	}
	pulls, err := giteaList[giteaPull](ctx, g, "/pulls", query)
	slices.SortFunc(pulls, func(a, b giteaPull) int { return b.Number - a.Number })
	return convert(pulls, giteaPull.convert), err
}

func (g *giteaHost) pull(ctx context.Context, number int) (PullRequest, error) {
	pull, _, err := giteaCall[giteaPull](ctx, g, http.MethodGet, fmt.Sprint("/pulls/", number), nil)
	return pull.convert(), err
}

func giteaTitle(title string, draft bool) string {
	if draft {
		return draftPrefix + title
	}
	return title
}

func (g *giteaHost) createPull(ctx context.Context, p Proposal) (PullRequest, error) {
	// Gitea would open an empty one.
	span := url.PathEscape(p.Base) + "..." + url.PathEscape(p.Head)
	ahead, _, err := giteaCall[struct {
		Commits int `json:"total_commits"`
	}](ctx, g, http.MethodGet, "/compare/"+span+"?files=false&verification=false", nil)
	if err == nil && ahead.Commits == 0 {
		return PullRequest{}, ErrNoCommits
	}
	pull, _, err := giteaCall[giteaPull](ctx, g, http.MethodPost, "/pulls",
		fields{"head": p.Head, "base": p.Base, "title": giteaTitle(p.Title, p.Draft), "body": p.Body})
	return pull.convert(), err
}

func (g *giteaHost) editPull(ctx context.Context, pull PullRequest) error {
	return g.send(ctx, http.MethodPatch, fmt.Sprint("/pulls/", pull.Number), fields{"title": giteaTitle(pull.Title, pull.Draft), "body": pull.Body})
}

func (g *giteaHost) markReady(ctx context.Context, pull PullRequest) error {
	return g.send(ctx, http.MethodPatch, fmt.Sprint("/pulls/", pull.Number), fields{"title": pull.Title})
}

func (g *giteaHost) merge(ctx context.Context, number int, headSHA string, options MergeOptions) (string, error) {
	err := g.send(ctx, http.MethodPost, fmt.Sprintf("/pulls/%d/merge", number), fields{
		"Do": string(options.Method), "head_commit_id": headSHA, "MergeTitleField": options.Title, "MergeMessageField": options.Message,
	})
	if err != nil {
		return "", err
	}
	pull, err := g.pull(ctx, number)
	if err == nil && pull.State != PullMerged {
		err = ErrNotMergeable
	}
	return pull.MergeCommit, err
}

func (g *giteaHost) checks(ctx context.Context, sha string) ([]Check, error) {
	type status struct {
		ID                           int64
		Context, Status, Description string
		URL                          string `json:"target_url"`
	}
	history, err := giteaList[status](ctx, g, "/statuses/"+url.PathEscape(sha), url.Values{"sort": {"highestindex"}})
	slices.SortFunc(history, func(a, b status) int { return cmp.Or(cmp.Compare(a.Context, b.Context), cmp.Compare(b.ID, a.ID)) })
	latest := slices.CompactFunc(history, func(a, b status) bool { return a.Context == b.Context })
	return convert(latest, func(s status) Check {
		if strings.HasPrefix(s.URL, "/") {
			s.URL = g.rest.BaseURL.Scheme + "://" + g.rest.BaseURL.Host + s.URL
		}
		return Check{Name: s.Context, State: stateOf(s.Status), URL: s.URL, Summary: s.Description, sha: sha}
	}), err
}

// checkLog finds the Actions job whose page the status links to. Servers
// before Gitea 1.25 have no such calls, and give the status's description alone.
func (g *giteaHost) checkLog(ctx context.Context, check Check) (string, error) {
	_, page, isJob := strings.Cut(check.URL, "/actions/runs/")
	if !isJob {
		return "", nil
	}
	log, err := g.jobLog(ctx, check.sha, "/actions/runs/"+page)
	if withheld(err) {
		return "", nil
	}
	return log, err
}

func (g *giteaHost) jobLog(ctx context.Context, sha, page string) (string, error) {
	type entry struct {
		ID  int64
		URL string `json:"html_url"`
	}
	type listing struct {
		Runs []entry `json:"workflow_runs"`
		Jobs []entry
	}
	runs, _, err := giteaCall[listing](ctx, g, http.MethodGet, "/actions/runs?limit=50&head_sha="+url.QueryEscape(sha), nil)
	runPage, _, _ := strings.Cut(page, "/jobs/")
	run := slices.IndexFunc(runs.Runs, func(e entry) bool { return strings.HasSuffix(e.URL, runPage) })
	if run < 0 {
		return "", err
	}
	jobs, _, err := giteaCall[listing](ctx, g, http.MethodGet, fmt.Sprintf("/actions/runs/%d/jobs?limit=50", runs.Runs[run].ID), nil)
	job := slices.IndexFunc(jobs.Jobs, func(e entry) bool { return strings.HasSuffix(e.URL, page) })
	if job < 0 {
		return "", err
	}
	request, err := g.rest.NewRequest(http.MethodGet, fmt.Sprintf("%s/actions/jobs/%d/logs", g.repo, jobs.Jobs[job].ID), nil)
	if err != nil {
		return "", err
	}
	var log tail
	_, err = g.rest.Do(ctx, request, &log)
	return string(log), err
}

func (g *giteaHost) verdicts(ctx context.Context, number int) ([]verdict, error) {
	type review struct {
		giteaPost
		State     string
		Dismissed bool
		Commit    string `json:"commit_id"`
	}
	reviews, err := giteaList[review](ctx, g, fmt.Sprintf("/pulls/%d/reviews", number), url.Values{})
	var verdicts []verdict
	for _, r := range reviews {
		if r.State == "APPROVED" || r.State == "REQUEST_CHANGES" {
			review := Review{ID: r.ID, Author: r.User.Login, Body: r.Body, URL: r.URL, Commit: r.Commit}
			verdicts = append(verdicts, verdict{review, r.State == "REQUEST_CHANGES" && !r.Dismissed})
		}
	}
	return verdicts, err
}

func (g *giteaHost) reviewComments(ctx context.Context, number int, review int64) ([]ReviewComment, error) {
	type remark struct {
		Path, Body string
		Line       int    `json:"position"`
		OldLine    int    `json:"original_position"`
		DiffHunk   string `json:"diff_hunk"`
	}
	remarks, _, err := giteaCall[[]remark](ctx, g, http.MethodGet, fmt.Sprintf("/pulls/%d/reviews/%d/comments", number, review), nil)
	return convert(remarks, func(r remark) ReviewComment {
		return ReviewComment{r.Path, cmp.Or(r.Line, r.OldLine), r.DiffHunk, r.Body}
	}), err
}

func (p giteaPost) comment() Comment {
	const actionsUser = -2
	return Comment{
		ID: p.ID, Author: p.User.Login, Bot: p.User.ID == actionsUser, Body: p.Body, URL: p.URL,
		Created: p.Created, Edited: p.Updated.After(p.Created),
	}
}

// comments are the one list that Gitea does not page.
func (g *giteaHost) comments(ctx context.Context, number int) ([]Comment, error) {
	posts, _, err := giteaCall[[]giteaPost](ctx, g, http.MethodGet, fmt.Sprintf("/issues/%d/comments", number), nil)
	return convert(posts, giteaPost.comment), err
}

func (g *giteaHost) createComment(ctx context.Context, number int, body string) (Comment, error) {
	post, _, err := giteaCall[giteaPost](ctx, g, http.MethodPost, fmt.Sprintf("/issues/%d/comments", number), fields{"body": body})
	return post.comment(), err
}

func (g *giteaHost) openIssues(ctx context.Context) ([]issue, error) {
	posts, err := giteaList[giteaPost](ctx, g, "/issues", url.Values{"state": {"open"}, "type": {"issues"}})
	return convert(posts, func(p giteaPost) issue { return issue{Issue{p.Number, p.URL}, p.comment()} }), err
}

func (g *giteaHost) createIssue(ctx context.Context, title, body string) (Issue, error) {
	post, _, err := giteaCall[giteaPost](ctx, g, http.MethodPost, "/issues", fields{"title": title, "body": body})
	return Issue{post.Number, post.URL}, err
}

func (g *giteaHost) closeIssue(ctx context.Context, number int) error {
	return g.send(ctx, http.MethodPatch, fmt.Sprint("/issues/", number), fields{"state": "closed"})
}

func (g *giteaHost) permission(ctx context.Context, login string) (string, error) {
	answer, _, err := giteaCall[struct{ Permission string }](ctx, g, http.MethodGet, "/collaborators/"+login+"/permission", nil)
	if !refused(err, http.StatusForbidden, "") {
		return answer.Permission, err
	}
	return "", fmt.Errorf("%w: Gitea tells only an admin of the repository who may write to it", ErrDenied)
}

func (g *giteaHost) dispatch(ctx context.Context, workflow, ref string, inputs map[string]string) error {
	return g.send(ctx, http.MethodPost, "/actions/workflows/"+workflow+"/dispatches", struct {
		Ref    string `json:"ref"`
		Inputs fields `json:"inputs,omitempty"`
	}{ref, inputs})
}

func (*giteaHost) runEnded(context.Context, string) (bool, error) { return false, nil }
