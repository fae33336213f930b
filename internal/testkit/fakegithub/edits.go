package fakegithub

import (
	"net/http"
	"slices"
	"time"
)

// version is an issue's text from some time on.
type version struct {
	title, body string
	at          time.Time
}

// EditIssue changes an issue's title and body. GitHub counts in seconds, so the edit is dated a second after all that came before.
func (s *Server) EditIssue(number int, title, body string) {
	s.t.Helper()
	defer s.lock()()
	i := s.must(number)
	if len(i.versions) == 0 {
		i.versions = []version{{i.Title, i.Body, i.created}}
	}
	i.Title, i.Body = title, body
	i.versions = append(i.versions, version{title, body, time.Now().Add(time.Duration(len(i.versions)) * time.Second)})
}

// historyJSON is the GraphQL node of an issue. Its revisions include the original, and come newest first.
func (i *issue) historyJSON() object {
	node, revisions, renames := object{"title": i.Title, "body": i.Body, "lastEditedAt": nil}, []object{}, []object{}
	for n, v := range i.versions {
		revisions = append(revisions, object{"editedAt": stamp(v.at), "deletedAt": nil, "diff": v.body})
		node["lastEditedAt"] = stamp(v.at)
		if n > 0 && v.title != i.versions[n-1].title {
			renames = append(renames, object{"createdAt": stamp(v.at), "previousTitle": i.versions[n-1].title})
		}
	}
	slices.Reverse(revisions)
	return with(node, object{"userContentEdits": object{"nodes": revisions}, "timelineItems": object{"nodes": renames}})
}

func (s *Server) getIssue(_ call, i *issue) answer {
	return answer{status: http.StatusOK, body: s.issueJSON(i)}
}

// listAllComments includes the conversations of pull requests, as GitHub's does.
func (s *Server) listAllComments(c call) answer {
	since, _ := time.Parse(time.RFC3339, c.URL.Query().Get("since"))
	type placed struct {
		Comment
		on *issue
	}
	var comments []placed
	for _, i := range s.issues {
		for _, comment := range i.Comments {
			if !comment.updated.Before(since) {
				comments = append(comments, placed{comment, i})
			}
		}
	}
	slices.SortFunc(comments, func(a, b placed) int { return int(a.ID - b.ID) })
	return list(s, c, comments, func(p placed) object { return s.commentJSON(p.on, p.Comment) })
}
