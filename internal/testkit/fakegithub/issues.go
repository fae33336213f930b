package fakegithub

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Issue is an issue or a pull request.
type Issue struct {
	Number              int
	Author, Title, Body string
	Closed              bool
	Comments            []Comment

	// Fork says that Head is to be reported as a branch of another repository.
	Fork                bool
	IsPull, Draft       bool
	Head, Base, HeadSHA string
	// Queued is set while it is in the merge queue.
	Queued bool
	// MergeCommit is set once merged.
	MergeCommit string
}

// Comment is a comment on an issue or a pull request.
type Comment struct {
	ID               int64
	Author, Body     string
	created, updated time.Time
}

type issue struct {
	Issue
	created time.Time
	reviews []Review
	// versions is empty until the text is edited.
	versions []version
	tried    string // the head whose mergeability is known
}

func (s *Server) add(i Issue) *issue {
	i.Number = len(s.issues) + 1
	s.issues = append(s.issues, &issue{Issue: i, created: time.Now()})
	return s.issues[i.Number-1]
}

func (s *Server) numbered(number string) *issue {
	if n, _ := strconv.Atoi(number); n >= 1 && n <= len(s.issues) {
		return s.follow(s.issues[n-1])
	}
	return nil
}

func (s *Server) must(number int) *issue {
	s.t.Helper()
	i := s.numbered(strconv.Itoa(number))
	if i == nil {
		s.t.Fatalf("there is no #%d", number)
	}
	return i
}

func (i *issue) state() string {
	if i.Closed {
		return "closed"
	}
	return "open"
}

func (i *issue) inState(state string) bool {
	return state == "all" || cmp.Or(state, "open") == i.state()
}

func (i *issue) edit(c call) bool {
	in := gjson.ParseBytes(c.body)
	if tooLong(in.Get("body").String()) {
		return false
	}
	if body := in.Get("body"); body.Exists() {
		i.Body = body.String()
	}
	i.Title = cmp.Or(in.Get("title").String(), i.Title)
	i.Closed = cmp.Or(in.Get("state").String(), i.state()) == "closed"
	return true
}

func tooLong(body string) bool { return utf8.RuneCountInString(body) > 65536 }

var bodyTooLong = custom("Body is too long (maximum is 65536 characters)")

func custom(format string, args ...any) answer {
	return invalid(object{"code": "custom", "message": fmt.Sprintf(format, args...)})
}

func invalid(detail object) answer {
	return answer{status: http.StatusUnprocessableEntity, body: object{
		"message": "Validation Failed", "errors": []object{detail}, "documentation_url": "https://docs.github.com/rest",
	}}
}

func (s *Server) withIssue(handler func(call, *issue) answer) func(call) answer {
	return func(c call) answer {
		if i := s.numbered(c.PathValue("issue_number")); i != nil {
			return handler(c, i)
		}
		return notFound
	}
}

// listIssues includes pull requests, as GitHub's does.
func (s *Server) listIssues(c call) answer {
	issues := where(s.issues, func(i *issue) bool { return s.follow(i).inState(c.URL.Query().Get("state")) })
	slices.Reverse(issues)
	return list(s, c, issues, s.issueJSON)
}

func (s *Server) createIssue(c call) answer {
	created := issue{Issue: Issue{Author: Bot}}
	if !created.edit(c) {
		return bodyTooLong
	}
	if created.Title == "" {
		return invalid(object{"field": "title", "code": "missing_field"})
	}
	return answer{status: http.StatusCreated, body: s.issueJSON(s.add(created.Issue))}
}

func (s *Server) editIssue(c call, i *issue) answer {
	if !i.edit(c) {
		return bodyTooLong
	}
	return answer{status: http.StatusOK, body: s.issueJSON(i)}
}

func (s *Server) listIssueEvents(c call, i *issue) answer {
	merges := where([]string{i.MergeCommit}, func(commit string) bool { return commit != "" })
	return list(s, c, merges, func(commit string) object {
		// The description has no schema for this event, and admits it only with the fields of one that it does have.
		return with(s.entity(int64(i.Number), "/issues/events", "commit"),
			object{"event": "merged", "commit_id": commit, "actor": s.userJSON(Owner), "performed_via_github_app": nil, "lock_reason": nil})
	})
}

func (s *Server) listComments(c call, i *issue) answer {
	return list(s, c, i.Comments, func(comment Comment) object { return s.commentJSON(i, comment) })
}

func (s *Server) createComment(c call, i *issue) answer {
	body := gjson.GetBytes(c.body, "body").String()
	if tooLong(body) {
		return bodyTooLong
	}
	return answer{status: http.StatusCreated, body: s.commentJSON(i, s.comment(i, Bot, body))}
}

func (s *Server) comment(i *issue, author, body string) Comment {
	now := time.Now()
	comment := Comment{s.nextID(), author, body, now, now}
	i.Comments = append(i.Comments, comment)
	return comment
}

func (s *Server) getPermission(c call) answer {
	login := c.PathValue("username")
	role := cmp.Or(s.permissions[login], "read")
	if role == "none" {
		return answer{status: http.StatusNotFound, body: login + " is not a user"}
	}
	level := cmp.Or(map[string]string{"maintain": "write", "triage": "read"}[role], role)
	return answer{status: http.StatusOK, body: object{"permission": level, "role_name": role, "user": with(s.userJSON(login), object{"role_name": role})}}
}

// SetRole makes a user admin, maintain, write, triage or read, which is the
// default; none makes the account unknown.
func (s *Server) SetRole(login, role string) {
	defer s.lock()()
	s.permissions[login] = role
}

// Comment comments as the user, and returns the comment's id.
func (s *Server) Comment(number int, login, body string) int64 {
	s.t.Helper()
	defer s.lock()()
	return s.comment(s.must(number), login, body).ID
}

// EditComment changes a comment's text.
func (s *Server) EditComment(number int, id int64, body string) {
	s.t.Helper()
	defer s.lock()()
	comments := s.must(number).Comments
	comment := &comments[slices.IndexFunc(comments, func(c Comment) bool { return c.ID == id })]
	comment.Body, comment.updated = body, time.Now().Add(time.Second)
}

// OpenIssue opens an issue as the user, and returns its number.
func (s *Server) OpenIssue(login, title, body string) int {
	defer s.lock()()
	return s.add(Issue{Author: login, Title: title, Body: body}).Number
}

// Close closes an issue, or a pull request without merging it.
func (s *Server) Close(number int) {
	s.t.Helper()
	defer s.lock()()
	i := s.must(number)
	i.Closed, i.Queued = true, false
}

// Issues returns the issues and pull requests as they are now; number n is at index n-1.
func (s *Server) Issues() []Issue {
	defer s.lock()()
	issues := make([]Issue, len(s.issues))
	for n, i := range s.issues {
		issues[n] = s.follow(i).Issue
		issues[n].Comments = slices.Clone(i.Comments)
	}
	return issues
}
