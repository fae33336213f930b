package fakegithub

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Check is a check run or a commit status.
type Check struct {
	Name string
	// Result is a conclusion, such as success or failure; "" means still running.
	Result  string
	Summary string
	// Log makes the check an Actions job; without one it is another app's.
	Log string
	// Annotation, if set, is a message about the first line of README.md.
	Annotation string
	// IsStatus makes it a commit status.
	IsStatus bool
	// Run is the id of the workflow run that a job belongs to.
	Run int64

	id  int64
	sha string
}

type workflowRun struct {
	id                    int64
	sha, name, conclusion string
}

// Dispatch is a request to start a workflow.
type Dispatch struct {
	Workflow, Ref string
	Inputs        map[string]string
}

// SetCheck sets a commit's check of that name and workflow run.
func (s *Server) SetCheck(sha string, check Check) {
	defer s.lock()()
	check.id, check.sha = s.nextID(), sha
	s.checks = append(where(s.checks, func(c *Check) bool { return c.sha != sha || c.Name != check.Name || c.Run != check.Run }), &check)
}

// SetWorkflowRun sets a commit's workflow run of that name, and returns its id.
// The conclusion is "" while it runs, and action_required while it waits for approval.
func (s *Server) SetWorkflowRun(sha, name, conclusion string) int64 {
	defer s.lock()()
	i := slices.IndexFunc(s.workflows, func(r workflowRun) bool { return r.sha == sha && r.name == name })
	if i < 0 {
		i, s.workflows = len(s.workflows), append(s.workflows, workflowRun{id: s.nextID(), sha: sha, name: name})
	}
	s.workflows[i].conclusion = conclusion
	return s.workflows[i].id
}

// AddWorkflowRun adds a run beside a commit's earlier ones of that name, as a second event does, and returns its id.
func (s *Server) AddWorkflowRun(sha, name, conclusion string) int64 {
	defer s.lock()()
	s.workflows = append(s.workflows, workflowRun{s.nextID(), sha, name, conclusion})
	return s.workflows[len(s.workflows)-1].id
}

// Dispatches returns the workflows asked for so far.
func (s *Server) Dispatches() []Dispatch {
	defer s.lock()()
	return slices.Clone(s.dispatches)
}

func (s *Server) checksOf(c call, statuses bool) []*Check {
	return where(s.checks, func(check *Check) bool { return check.sha == c.PathValue("ref") && check.IsStatus == statuses })
}

func (s *Server) checkByID(id string) *Check {
	for _, check := range s.checks {
		if strconv.FormatInt(check.id, 10) == id {
			return check
		}
	}
	return nil
}

func (s *Server) listCheckRuns(c call) answer {
	runs := s.checksOf(c, false)
	rendered, header := page(s, c, runs, s.checkRunJSON)
	return answer{http.StatusOK, object{"total_count": len(runs), "check_runs": rendered}, header}
}

func (s *Server) getStatus(c call) answer {
	statuses := s.checksOf(c, true)
	state := "success"
	if slices.ContainsFunc(statuses, func(c *Check) bool { return c.Result == "failure" || c.Result == "error" }) {
		state = "failure"
	} else if len(statuses) == 0 || slices.ContainsFunc(statuses, func(c *Check) bool { return c.Result == "" }) {
		state = "pending"
	}
	rendered, header := page(s, c, statuses, s.statusJSON)
	return answer{http.StatusOK, with(s.links("/commits/"+c.PathValue("ref"), "commit"), object{
		"state": state, "sha": c.PathValue("ref"), "total_count": len(statuses), "statuses": rendered, "repository": s.repoJSON(),
	}), header}
}

func (s *Server) listAnnotations(c call) answer {
	check := s.checkByID(c.PathValue("check_run_id"))
	if check == nil {
		return notFound
	}
	return list(s, c, where([]string{check.Annotation}, func(message string) bool { return message != "" }), s.annotationJSON)
}

func (s *Server) listWorkflowRuns(c call) answer {
	runs := where(s.workflows, func(r workflowRun) bool { return r.sha == c.URL.Query().Get("head_sha") })
	rendered, header := page(s, c, runs, s.workflowRunJSON)
	return answer{http.StatusOK, object{"total_count": len(runs), "workflow_runs": rendered}, header}
}

func (s *Server) getWorkflowRun(c call) answer {
	for _, run := range s.workflows {
		if strconv.FormatInt(run.id, 10) == c.PathValue("run_id") {
			return answer{status: http.StatusOK, body: s.workflowRunJSON(run)}
		}
	}
	return notFound
}

func (s *Server) listJobs(c call) answer {
	jobs := where(s.checks, func(check *Check) bool { return strconv.FormatInt(check.Run, 10) == c.PathValue("run_id") })
	rendered, header := page(s, c, jobs, s.jobJSON)
	return answer{http.StatusOK, object{"total_count": len(jobs), "jobs": rendered}, header}
}

func (s *Server) getLog(c call) answer {
	check := s.checkByID(c.PathValue("job_id"))
	if check == nil || check.Log == "" {
		return notFound
	}
	return answer{status: http.StatusFound, header: http.Header{"Location": {fmt.Sprintf("%s/%d?sig=x", s.storage, check.id)}}}
}

func (s *Server) serveLog(w http.ResponseWriter, r *http.Request) {
	defer s.lock()()
	if r.Header.Get("Authorization") != "" {
		s.t.Error("the token was sent to the log's host")
	}
	check := s.checkByID(r.URL.Path[1:])
	if check == nil {
		http.NotFound(w, r)
		return
	}
	for line := range strings.Lines(check.Log) {
		fmt.Fprint(w, "2030-01-02T03:04:05.0000000Z ", line)
	}
}

func (s *Server) dispatch(c call) answer {
	d := Dispatch{c.PathValue("workflow_id"), gjson.GetBytes(c.body, "ref").String(), map[string]string{}}
	if _, err := s.git("cat-file", "-e", "HEAD:.github/workflows/"+d.Workflow); err != nil {
		return notFound
	}
	if _, err := s.git("rev-parse", "--verify", "--end-of-options", d.Ref); err != nil {
		return answer{status: http.StatusUnprocessableEntity, body: "No ref found for: " + d.Ref}
	}
	workflow := s.mustGit("show", "HEAD:.github/workflows/"+d.Workflow)
	for name, value := range gjson.GetBytes(c.body, "inputs").Map() {
		if !strings.Contains(workflow, name+":") {
			return answer{status: http.StatusUnprocessableEntity, body: fmt.Sprintf("Unexpected inputs provided: [%q]", name)}
		}
		d.Inputs[name] = value.String()
	}
	s.dispatches = append(s.dispatches, d)
	return answer{status: http.StatusNoContent}
}
