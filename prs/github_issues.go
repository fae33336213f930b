package prs

import (
	"context"
	"slices"
	"time"
)

// maxHistory is how many revisions and renames are read. GitHub keeps no more revisions than that, so a full list may have a gap.
const maxHistory = 100

const issueHistoryQuery = `query($id: ID!) { node(id: $id) { ... on Issue { title body lastEditedAt
	userContentEdits(first: 100) { nodes { editedAt deletedAt diff } }
	timelineItems(itemTypes: [RENAMED_TITLE_EVENT], first: 100) { nodes { ... on RenamedTitleEvent { createdAt previousTitle } } } } } }`

// issueHistory is an issue's text with its earlier versions.
type issueHistory struct {
	Title, Body      string
	LastEditedAt     *time.Time
	UserContentEdits struct{ Nodes []revision }
	TimelineItems    struct{ Nodes []rename }
}

// revision is one version of a body. Despite its name, Diff is the whole text.
type revision struct {
	EditedAt  time.Time
	DeletedAt *time.Time
	Diff      *string
}

type rename struct {
	CreatedAt     time.Time
	PreviousTitle string
}

func (*githubHost) pageSizeKey() string { return "per_page" }

// issueTextAt uses GraphQL, as REST does not say when an issue's text was edited.
func (g *githubHost) issueTextAt(ctx context.Context, _ int, now restIssue, moment time.Time) (title, body string, err error) {
	data, err := runGraphQL[struct{ Node *issueHistory }](ctx, g, issueHistoryQuery, fields{"id": now.NodeID})
	if err != nil {
		return "", "", err
	}
	history := data.Node
	if history == nil || len(history.TimelineItems.Nodes) >= maxHistory {
		return "", "", ErrTextUnknown
	}
	body, err = history.bodyAt(moment)
	return titleAt(history.Title, history.TimelineItems.Nodes, moment), body, err
}

func (h *issueHistory) bodyAt(moment time.Time) (string, error) {
	if h.LastEditedAt == nil || h.LastEditedAt.Before(moment) {
		return h.Body, nil
	}
	revisions := h.UserContentEdits.Nodes
	earlier := slices.DeleteFunc(slices.Clone(revisions), func(r revision) bool { return r.EditedAt.After(moment) })
	if len(earlier) == 0 || len(revisions) >= maxHistory {
		return "", ErrTextUnknown
	}
	slices.SortFunc(earlier, func(a, b revision) int { return b.EditedAt.Compare(a.EditedAt) })
	then := earlier[0]
	// Only the original is certain to precede a comment of the same second.
	uncertain := then.EditedAt.Equal(*h.LastEditedAt) || len(earlier) > 1 && (then.EditedAt.Equal(moment) || then.EditedAt.Equal(earlier[1].EditedAt))
	if uncertain || then.DeletedAt != nil || then.Diff == nil {
		return "", ErrTextUnknown
	}
	return *then.Diff, nil
}

// titleAt undoes the renames, given oldest first, that may have come after a moment.
func titleAt(title string, renames []rename, moment time.Time) string {
	if i := slices.IndexFunc(renames, func(r rename) bool { return !r.CreatedAt.Before(moment) }); i >= 0 {
		return renames[i].PreviousTitle
	}
	return title
}
