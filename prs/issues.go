package prs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"
)

// ErrTextUnknown says that an issue may have been edited since some moment, and that the forge does not tell how it read then.
var ErrTextUnknown = errors.New("its text at that time is not known")

// IssueComment is a comment with the number of the issue or pull request that it is on.
type IssueComment struct {
	Comment
	Issue  int
	OnPull bool
}

// IssueText is what an issue said at some moment, and how it stands now.
type IssueText struct {
	Title, Body string
	Open        bool
	// Pull says that it is a pull request, and Marked that it bears the mark of [Client.EnsureIssue].
	Pull, Marked bool
}

// restIssue is an issue as both forges describe it.
type restIssue struct {
	NodeID             string `json:"node_id"`
	Title, Body, State string
	Updated            time.Time `json:"updated_at"`
	PullRequest        *struct{} `json:"pull_request"`
}

// restComment is a comment as both forges describe it in the list for a whole repository.
type restComment struct {
	giteaPost
	User struct {
		giteaUser
		Type string
	}
	// IssueURL ends with the issue's number. Gitea gives PullURL in its place for a pull request.
	IssueURL string `json:"issue_url"`
	PullURL  string `json:"pull_request_url"`
}

// IssueComments returns the comments on all of the repository's issues and pull requests that were written or edited since a time, oldest first.
func (f *Client) IssueComments(ctx context.Context, since time.Time) ([]IssueComment, error) {
	query := url.Values{"since": {since.UTC().Format(time.RFC3339)}, f.host.pageSizeKey(): {"100"}}
	posts, err := list[restComment](ctx, f.api, "/issues/comments", query)
	var comments []IssueComment
	for _, post := range posts {
		number, err := strconv.Atoi(path.Base(cmp.Or(post.IssueURL, post.PullURL)))
		if err != nil {
			continue
		}
		post.giteaPost.User = post.User.giteaUser
		comment := post.comment()
		comment.Bot = comment.Bot || post.User.Type == "Bot"
		comments = append(comments, IssueComment{comment, number, post.PullURL != "" || path.Base(path.Dir(post.URL)) == "pull"})
	}
	return comments, during(err, "read the comments on issues")
}

// IssueAt returns an issue with the title and body that it had at a moment, such as that of a comment. Forges count
// in seconds, so an edit in the same second may be a later one. If the text cannot be told for certain, the error
// is [ErrTextUnknown]. The text of a pull request is always the present one.
func (f *Client) IssueAt(ctx context.Context, number int, moment time.Time) (IssueText, error) {
	now, _, err := call[restIssue](ctx, f.api, http.MethodGet, fmt.Sprint("/issues/", number), nil)
	text := IssueText{Title: now.Title, Body: now.Body, Open: now.State == "open", Pull: now.PullRequest != nil}
	if err == nil && !text.Pull {
		text.Title, text.Body, err = f.host.issueTextAt(ctx, number, now, moment)
	}
	text.Marked = strings.HasPrefix(text.Body, markPrefix)
	return text, during(err, "read issue #%d", number)
}
