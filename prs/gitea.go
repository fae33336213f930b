package prs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

// giteaHost speaks the API of Gitea and Forgejo. It borrows go-github's client
// to send JSON, but the paths and shapes are Gitea's own.
type giteaHost struct{ api }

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
	User               giteaUser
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

// fields is the body of a request.
type fields map[string]string

// MarshalJSON escapes every character outside ASCII. Gitea reads a body in pieces of a few kilobytes,
// and replaces a character whose bytes fall into two pieces with U+FFFD.
func (f fields) MarshalJSON() ([]byte, error) {
	plain, err := json.Marshal(map[string]string(f))
	var escaped []byte
	for _, unit := range utf16.Encode([]rune(string(plain))) {
		if unit < utf8.RuneSelf {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped, err
}

// giteaList reads every page of a list.
func giteaList[T any](ctx context.Context, g *giteaHost, path string, query url.Values) ([]T, error) {
	query.Set("limit", "50")
	return list[T](ctx, g.api, path, query)
}

func (p giteaPull) convert() PullRequest {
	pull := PullRequest{
		Number: p.Number, URL: p.URL, Title: p.Title, Body: p.Body, State: PullState(p.State), Author: p.User.Login,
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
	pull, _, err := call[giteaPull](ctx, g.api, http.MethodGet, fmt.Sprint("/pulls/", number), nil)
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
	ahead, _, err := call[struct {
		Commits int `json:"total_commits"`
	}](ctx, g.api, http.MethodGet, "/compare/"+span+"?files=false&verification=false", nil)
	if err == nil && ahead.Commits == 0 {
		return PullRequest{}, ErrNoCommits
	}
	pull, _, err := call[giteaPull](ctx, g.api, http.MethodPost, "/pulls",
		fields{"head": p.Head, "base": p.Base, "title": giteaTitle(p.Title, p.Draft), "body": p.Body})
	return pull.convert(), err
}

func (g *giteaHost) editPull(ctx context.Context, pull PullRequest) error {
	return g.send(ctx, http.MethodPatch, fmt.Sprint("/pulls/", pull.Number), fields{"title": giteaTitle(pull.Title, pull.Draft), "body": pull.Body})
}

func (*giteaHost) closesWithBase() bool { return false }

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

func (g *giteaHost) checks(ctx context.Context, sha string) (CheckList, error) {
	type status struct {
		ID                           int64
		Context, Status, Description string
		URL                          string `json:"target_url"`
	}
	history, err := giteaList[status](ctx, g, "/statuses/"+url.PathEscape(sha), url.Values{"sort": {"highestindex"}})
	slices.SortFunc(history, func(a, b status) int { return cmp.Or(cmp.Compare(a.Context, b.Context), cmp.Compare(b.ID, a.ID)) })
	latest := slices.CompactFunc(history, func(a, b status) bool { return a.Context == b.Context })
	checks := convert(latest, func(s status) Check {
		if strings.HasPrefix(s.URL, "/") {
			s.URL = g.rest.BaseURL.Scheme + "://" + g.rest.BaseURL.Host + s.URL
		}
		return Check{Name: s.Context, State: stateOf(s.Status), URL: s.URL, Summary: s.Description, sha: sha}
	})
	return CheckList{Checks: checks}, err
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
	runs, _, err := call[listing](ctx, g.api, http.MethodGet, "/actions/runs?limit=50&head_sha="+url.QueryEscape(sha), nil)
	runPage, _, _ := strings.Cut(page, "/jobs/")
	run := slices.IndexFunc(runs.Runs, func(e entry) bool { return strings.HasSuffix(e.URL, runPage) })
	if run < 0 {
		return "", err
	}
	jobs, _, err := call[listing](ctx, g.api, http.MethodGet, fmt.Sprintf("/actions/runs/%d/jobs?limit=50", runs.Runs[run].ID), nil)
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

func (g *giteaHost) reviews(ctx context.Context, number int) ([]review, error) {
	type listed struct {
		giteaPost
		State               string
		Dismissed, Official bool
		Commit              string    `json:"commit_id"`
		Submitted           time.Time `json:"submitted_at"`
		Remarks             int       `json:"comments_count"`
	}
	all, err := giteaList[listed](ctx, g, fmt.Sprintf("/pulls/%d/reviews", number), url.Values{})
	var reviews []review
	for _, r := range all {
		verdict, submitted := map[string]verdict{"APPROVED": approves, "REQUEST_CHANGES": objects, "COMMENT": remarks}[r.State]
		if !submitted {
			continue
		}
		if r.Dismissed && verdict != remarks {
			verdict = dismissed
		}
		body := r.comment()
		body.Created, body.Edited = r.Submitted, false
		reviews = append(reviews, review{Comment: body, verdict: verdict, commit: r.Commit, byWriter: r.Official, hasLines: r.Remarks > 0})
	}
	return reviews, err
}

func (g *giteaHost) lineComments(ctx context.Context, number int, reviews []review) (all []Comment, err error) {
	for _, r := range reviews {
		if !r.hasLines {
			continue
		}
		posts, _, err := call[[]giteaPost](ctx, g.api, http.MethodGet, fmt.Sprintf("/pulls/%d/reviews/%d/comments", number, r.ID), nil)
		if err != nil {
			return nil, err
		}
		all = append(all, convert(posts, giteaPost.comment)...)
	}
	return all, nil
}

func (g *giteaHost) reviewComments(ctx context.Context, number int, review int64) ([]ReviewComment, error) {
	type remark struct {
		Path, Body string
		Line       int    `json:"position"`
		OldLine    int    `json:"original_position"`
		DiffHunk   string `json:"diff_hunk"`
	}
	remarks, _, err := call[[]remark](ctx, g.api, http.MethodGet, fmt.Sprintf("/pulls/%d/reviews/%d/comments", number, review), nil)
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
	posts, _, err := call[[]giteaPost](ctx, g.api, http.MethodGet, fmt.Sprintf("/issues/%d/comments", number), nil)
	return convert(posts, giteaPost.comment), err
}

func (g *giteaHost) createComment(ctx context.Context, number int, body string) (Comment, error) {
	post, _, err := call[giteaPost](ctx, g.api, http.MethodPost, fmt.Sprintf("/issues/%d/comments", number), fields{"body": body})
	return post.comment(), err
}

func (g *giteaHost) openIssues(ctx context.Context) ([]issue, error) {
	posts, err := giteaList[giteaPost](ctx, g, "/issues", url.Values{"state": {"open"}, "type": {"issues"}})
	return convert(posts, func(p giteaPost) issue { return issue{Issue{p.Number, p.URL}, p.comment()} }), err
}

func (g *giteaHost) createIssue(ctx context.Context, title, body string) (Issue, error) {
	post, _, err := call[giteaPost](ctx, g.api, http.MethodPost, "/issues", fields{"title": title, "body": body})
	return Issue{post.Number, post.URL}, err
}

func (g *giteaHost) closeIssue(ctx context.Context, number int) error {
	return g.send(ctx, http.MethodPatch, fmt.Sprint("/issues/", number), fields{"state": "closed"})
}

func (g *giteaHost) permission(ctx context.Context, login string) (string, error) {
	answer, _, err := call[struct{ Permission string }](ctx, g.api, http.MethodGet, "/collaborators/"+login+"/permission", nil)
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
