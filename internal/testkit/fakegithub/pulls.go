package fakegithub

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Review is a review of a pull request.
type Review struct {
	Author string
	// State is APPROVED, CHANGES_REQUESTED, COMMENTED or DISMISSED.
	State    string
	Body     string
	Comments []ReviewComment

	id        int64
	commit    string
	submitted time.Time
}

// ReviewComment is a remark on a line.
type ReviewComment struct {
	Path string
	Line int
	Body string
}

// follow catches up with pushes, as GitHub does after each.
func (s *Server) follow(p *issue) *issue {
	if !p.IsPull || p.Closed {
		return p
	}
	head := s.tip(p.Head)
	if head != "" && head != p.HeadSHA {
		p.HeadSHA, p.Queued = head, false
		s.mustGit("update-ref", fmt.Sprintf("refs/pull/%d/head", p.Number), head)
	}
	if base := s.tip(p.Base); base != "" && s.contains(base, p.HeadSHA) {
		p.Closed, p.MergeCommit = true, base
	} else if head == "" || base == "" {
		p.Closed = true
	}
	return p
}

func (s *Server) withPull(handler func(call, *issue) answer) func(call) answer {
	return func(c call) answer {
		if p := s.numbered(c.PathValue("pull_number")); p != nil && p.IsPull {
			return handler(c, p)
		}
		return notFound
	}
}

func (s *Server) listPulls(c call) answer {
	query := c.URL.Query()
	// GitHub ignores a head that does not name its owner.
	_, head, byHead := strings.Cut(query.Get("head"), ":")
	pulls := where(s.issues, func(p *issue) bool {
		return p.IsPull && (!byHead || p.Head == head) && cmp.Or(query.Get("base"), p.Base) == p.Base && s.follow(p).inState(query.Get("state"))
	})
	slices.Reverse(pulls)
	return list(s, c, pulls, s.pullJSON)
}

func (s *Server) createPull(c call) answer {
	in := gjson.ParseBytes(c.body)
	p := Issue{
		IsPull: true, Author: Bot, Title: in.Get("title").String(), Body: in.Get("body").String(), Draft: in.Get("draft").Bool(),
		Head: strings.TrimPrefix(in.Get("head").String(), Owner+":"), Base: in.Get("base").String(),
	}
	head, base := s.tip(p.Head), s.tip(p.Base)
	switch {
	case s.settings.NoPulls:
		return answer{status: http.StatusForbidden, body: "GitHub Actions is not permitted to create or approve pull requests."}
	case head == "":
		return invalid(object{"field": "head", "code": "invalid"})
	case base == "":
		return invalid(object{"field": "base", "code": "invalid"})
	case tooLong(p.Body):
		return bodyTooLong
	case slices.ContainsFunc(s.issues, func(o *issue) bool { return o.Head == p.Head && o.Base == p.Base && !s.follow(o).Closed }):
		return custom("A pull request already exists for %s:%s.", Owner, p.Head)
	case s.contains(base, head):
		return custom("No commits between %s and %s", p.Base, p.Head)
	case p.Draft && s.settings.NoDrafts:
		return custom("Draft pull requests are not supported in this repository.")
	}
	return answer{status: http.StatusCreated, body: s.fullPullJSON(s.follow(s.add(p)), nil)}
}

func (s *Server) getPull(_ call, p *issue) answer {
	// GitHub works this out in the background, once asked.
	var mergeable *bool
	if p.tried == p.HeadSHA && !p.Closed {
		_, err := s.git("merge-tree", "--write-tree", s.tip(p.Base), p.HeadSHA)
		mergeable = new(err == nil)
	}
	p.tried = p.HeadSHA
	return answer{status: http.StatusOK, body: s.fullPullJSON(p, mergeable)}
}

func (s *Server) editPull(c call, p *issue) answer {
	if base := gjson.GetBytes(c.body, "base").String(); base != "" {
		switch {
		case p.Closed:
			return custom("Cannot change the base branch of a closed pull request.")
		case s.tip(base) == "":
			return invalid(object{"field": "base", "code": "invalid"})
		}
		p.Base, p.Queued, p.tried = base, false, ""
	}
	if !p.edit(c) {
		return bodyTooLong
	}
	return answer{status: http.StatusOK, body: s.fullPullJSON(p, nil)}
}

func (s *Server) mergePull(c call, p *issue) answer {
	in := gjson.ParseBytes(c.body)
	method := cmp.Or(in.Get("merge_method").String(), "merge")
	decline := func(why string) answer { return answer{status: http.StatusMethodNotAllowed, body: why} }
	switch {
	case p.Closed:
		return decline("Pull Request is not mergeable")
	case p.Draft:
		return decline("Pull Request is still a draft")
	case s.settings.MergeQueue:
		return decline("Repository rule violations found\n\nChanges must be made through the merge queue\n\n")
	case s.violation(p) != "":
		return decline(s.violation(p))
	case s.settings.NeedsLinearHistory && method == "merge":
		return decline("Repository rule violations found\n\nThis branch must not contain merge commits.\n\n")
	case s.behind(p):
		return decline("The head branch is not up to date with the base branch.")
	case cmp.Or(in.Get("sha").String(), p.HeadSHA) != p.HeadSHA:
		return answer{status: http.StatusConflict, body: "Head branch was modified. Review and try the merge again."}
	case !s.allows(method):
		return decline(map[string]string{"merge": "Merge commits", "squash": "Squash merges", "rebase": "Rebase merges"}[method] +
			" are not allowed on this repository.")
	case s.merge(p, method, in.Get("commit_title").String(), in.Get("commit_message").String()) != nil:
		return decline("Pull Request is not mergeable")
	}
	return answer{status: http.StatusOK, body: object{"sha": p.MergeCommit, "merged": true, "message": "Pull Request successfully merged"}}
}

// MakeDraft converts a pull request to a draft.
func (s *Server) MakeDraft(number int) {
	defer s.lock()()
	s.must(number).Draft = true
}

func (s *Server) merge(p *issue, method, title, message string) error {
	commit, err := s.land(p, method, cmp.Or(title, fmt.Sprintf("%s (#%d)", p.Title, p.Number))+"\n\n"+message)
	if err == nil {
		p.Closed, p.MergeCommit = true, commit
	}
	return err
}

func (s *Server) listReviews(c call, p *issue) answer {
	return list(s, c, p.reviews, func(r Review) object { return s.reviewJSON(p, r) })
}

func (s *Server) listReviewComments(c call, p *issue) answer {
	var all []object
	for _, review := range p.reviews {
		for i, comment := range review.Comments {
			all = append(all, s.reviewCommentJSON(p, review, review.id*1000+int64(i), comment))
		}
	}
	return list(s, c, all, func(o object) object { return o })
}

// Review adds a review of the pull request's present head.
func (s *Server) Review(number int, review Review) {
	s.t.Helper()
	defer s.lock()()
	p := s.must(number)
	review.id, review.commit, review.submitted = s.nextID(), p.HeadSHA, time.Now()
	p.reviews = append(p.reviews, review)
}

// Merge presses the button for merge, squash or rebase, and returns the base's new commit.
func (s *Server) Merge(number int, method string) string {
	s.t.Helper()
	if err := s.TryMerge(number, method); err != nil {
		s.t.Fatal(err)
	}
	return s.Issues()[number-1].MergeCommit
}

// TryMerge presses the button, and fails if there is none or the branches conflict.
func (s *Server) TryMerge(number int, method string) error {
	s.t.Helper()
	defer s.lock()()
	p := s.must(number)
	if !p.IsPull || p.Closed || p.Draft {
		return fmt.Errorf("#%d has no merge button: %+v", number, p.Issue)
	}
	return s.merge(p, method, "", "")
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
