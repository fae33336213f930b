package fakegithub

import (
	"encoding/json"
	"slices"
	"strings"
)

// Event is what starts a workflow's run.
type Event struct {
	Name    string
	Payload []byte
}

func (s *Server) event(name, sender string, payload object) Event {
	data, err := json.Marshal(with(payload, object{"repository": s.repoJSON(), "sender": s.userJSON(sender)}))
	if err != nil {
		s.t.Error(err)
	}
	return Event{name, data}
}

// PushEvent tells of the tip of main.
func (s *Server) PushEvent() Event {
	return s.event("push", Owner, with(each("created deleted forced", false), object{
		"ref": "refs/heads/main", "before": strings.Repeat("0", 40), "after": s.tip("main"), "base_ref": nil, "compare": s.URL,
		"commits": []object{}, "head_commit": object{"id": s.tip("main")}, "pusher": object{"name": Owner},
	}))
}

// DispatchEvent is a run that the API was asked for.
func (s *Server) DispatchEvent(d Dispatch) Event {
	return s.event("workflow_dispatch", Bot, object{"ref": "refs/heads/" + d.Ref, "inputs": d.Inputs, "workflow": ".github/workflows/" + d.Workflow})
}

// ScheduleEvent is a run that the clock started.
func ScheduleEvent() Event { return Event{"schedule", []byte(`{"schedule": "17 */6 * * *"}`)} }

// CommentEvent tells of a new comment.
func (s *Server) CommentEvent(number int, id int64) Event {
	s.t.Helper()
	defer s.lock()()
	i := s.must(number)
	comment := i.Comments[slices.IndexFunc(i.Comments, func(c Comment) bool { return c.ID == id })]
	return s.event("issue_comment", comment.Author, object{"action": "created", "issue": s.issueJSON(i), "comment": s.commentJSON(i, comment)})
}

// PullEvent tells of a pull request as it is now. With a fork's name, its head is said to be there.
func (s *Server) PullEvent(action string, number int, fork string) Event {
	s.t.Helper()
	defer s.lock()()
	pull := s.fullPullJSON(s.must(number), nil)
	if fork != "" {
		with(pull["head"].(object)["repo"].(object), object{"id": 2, "full_name": fork, "fork": true})
	}
	return s.event("pull_request", Owner, object{"action": action, "number": number, "pull_request": pull})
}

// ReviewEvent tells of a pull request's newest review.
func (s *Server) ReviewEvent(number int) Event {
	s.t.Helper()
	defer s.lock()()
	p := s.must(number)
	review := p.reviews[len(p.reviews)-1]
	return s.event("pull_request_review", review.Author, object{"action": "submitted", "pull_request": s.pullJSON(p), "review": s.reviewJSON(p, review)})
}

// WorkflowRunEvent tells that a workflow has ended on a commit.
func (s *Server) WorkflowRunEvent(sha, name, conclusion string) Event {
	run := s.workflowRunJSON(workflowRun{s.SetWorkflowRun(sha, name, conclusion), sha, name, conclusion})
	return s.event("workflow_run", Bot, object{"action": "completed", "workflow_run": run, "workflow": object{"id": 1, "name": name}})
}
