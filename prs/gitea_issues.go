package prs

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

func (*giteaHost) pageSizeKey() string { return "limit" }

// issueTextAt cannot recover an earlier body, since Gitea's API has no revisions. It can only tell that the body is unchanged.
func (g *giteaHost) issueTextAt(ctx context.Context, number int, now restIssue, moment time.Time) (title, body string, err error) {
	lastEdit, known := g.lastEdit(ctx, number)
	if known && !lastEdit.Before(moment) || !known && now.Updated.After(moment) {
		return "", "", ErrTextUnknown
	}
	type event struct {
		Type     string
		Created  time.Time `json:"created_at"`
		OldTitle string    `json:"old_title"`
	}
	// This list is whole if no page is asked for.
	query := url.Values{"since": {moment.UTC().Format(time.RFC3339)}}
	events, _, err := call[[]event](ctx, g.api, http.MethodGet, fmt.Sprintf("/issues/%d/timeline?%s", number, query.Encode()), nil)
	var renames []rename
	for _, e := range events {
		if e.Type == "change_title" {
			renames = append(renames, rename{e.Created, e.OldTitle})
		}
	}
	return titleAt(now.Title, renames, moment), now.Body, err
}

// revisionTime finds the time in an item of the "edited" menu. The name of its author comes before it, and is escaped.
var revisionTime = regexp.MustCompile(`<relative-time [^>]*datetime="([^"]+)"`)

// lastEdit returns when an issue's body was last edited, or the zero time if it never was. It reads the "edited" menu of
// the issue's page, which takes no token and so is known only in a public repository.
func (g *giteaHost) lastEdit(ctx context.Context, number int) (last time.Time, known bool) {
	page := fmt.Sprintf("../../%s/issues/%d/content-history/list?comment_id=0", strings.TrimPrefix(g.repo, "repos/"), number)
	request, err := g.rest.NewRequest(http.MethodGet, page, nil)
	if err != nil {
		return last, false
	}
	var menu struct{ Results json.RawMessage } // It is null if there has been no edit, which must not be taken for missing.
	var items []struct{ Name string }
	if _, err := g.rest.Do(ctx, request, &menu); err != nil || json.Unmarshal(menu.Results, &items) != nil {
		return last, false
	}
	for _, item := range items {
		match := revisionTime.FindStringSubmatch(item.Name)
		if match == nil {
			return last, false
		}
		edited, err := time.Parse(time.RFC3339, match[1])
		if err != nil {
			return last, false
		}
		if edited.After(last) {
			last = edited
		}
	}
	return last, true
}
