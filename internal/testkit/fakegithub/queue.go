package fakegithub

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

func asyncResult(code int, status string, details object) answer {
	return answer{status: code, body: object{"status": status, "details": details}}
}

// mergeAsync takes requests for the merge queue. As on GitHub, the rules are applied later, when the result is asked for.
func (s *Server) mergeAsync(c call, p *issue) answer {
	switch {
	case s.settings.Enterprise:
		return notFound
	case p.MergeCommit != "":
		return asyncResult(http.StatusOK, "merged", object{"message": "Pull request is merged.", "sha": p.MergeCommit})
	case p.Queued:
		return asyncResult(http.StatusOK, "enqueued", object{"message": "Pull request is in the merge queue."})
	case p.Closed || p.Draft:
		return asyncResult(http.StatusBadRequest, "failed", object{"message": "Pull request is closed or a draft."})
	}
	head, uuid := cmp.Or(gjson.GetBytes(c.body, "sha").String(), p.HeadSHA), fmt.Sprint("merge-", s.nextID())
	s.asyncMerges[uuid] = head
	return asyncResult(http.StatusAccepted, "pending",
		object{"message": "Merge request enqueued.", "uuid": uuid, "merge_method": "default", "merge_action": "merge_queue", "expected_head_sha": head})
}

func (s *Server) getAsyncMerge(c call, p *issue) answer {
	head, found := s.asyncMerges[c.PathValue("uuid")]
	if !found {
		return notFound
	}
	if why := s.enqueue(p, head); why != "" {
		return asyncResult(http.StatusOK, "failed", object{"message": why})
	}
	return asyncResult(http.StatusOK, "enqueued", object{"message": "Pull request is in the merge queue."})
}

// enqueue returns why the pull request was not queued, or "".
func (s *Server) enqueue(p *issue, head string) string {
	switch {
	case !s.settings.MergeQueue:
		return "The base branch has no merge queue."
	case head != p.HeadSHA:
		return "Head branch was modified."
	case p.Closed || p.Draft:
		return "Pull request is closed or a draft."
	}
	why := s.violation(p)
	p.Queued = why == ""
	return why
}

// RunQueue empties the merge queue. If its checks pass, each pull request is squashed onto its base; otherwise it is dropped and stays open.
func (s *Server) RunQueue(pass bool) {
	defer s.lock()()
	for _, p := range s.issues {
		if s.follow(p).Queued && pass {
			_ = s.merge(p, "squash", "", p.Body) // One that conflicts is dropped.
		}
		p.Queued = false
	}
}

// graphQL knows just the operations that REST has no call for. No schema is at hand to check them against.
func (s *Server) graphQL(c call) answer {
	in := gjson.ParseBytes(c.body)
	asks := func(operation string) bool { return strings.Contains(in.Get("query").String(), operation) }
	failure := func(message string) answer {
		return answer{status: http.StatusOK, body: object{"errors": []object{{"message": message}}}}
	}
	data := object{}
	p := s.numbered(strings.TrimLeft(in.Get("variables.id").String(), "PRN_"))
	switch {
	case asks("viewer { login }"):
		data["viewer"] = object{"login": Bot}
	case p == nil:
		return failure("Could not resolve to a node")
	case asks("markPullRequestReadyForReview(input: {pullRequestId: $id})"):
		p.Draft = false
	case asks("enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head})"):
		if why := s.enqueue(p, in.Get("variables.head").String()); why != "" {
			return failure(why)
		}
	case asks("dequeuePullRequest(input: {id: $id})"):
		p.Queued = false
	case asks("... on PullRequest { isInMergeQueue }"):
		data["node"] = object{"isInMergeQueue": p.Queued}
	case asks("... on Issue { title body lastEditedAt"):
		data["node"] = p.historyJSON()
	default:
		return failure("Parse error")
	}
	return answer{status: http.StatusOK, body: object{"data": data}}
}

// Enqueue puts a pull request in the merge queue, as a person would.
func (s *Server) Enqueue(number int) {
	defer s.lock()()
	s.follow(s.numbered(fmt.Sprint(number))).Queued = true
}
