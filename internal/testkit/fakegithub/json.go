package fakegithub

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
)

// object is a JSON object. Replies carry every field that GitHub promises,
// most of which nothing here reads.
type object map[string]any

const longAgo = "2020-01-01T00:00:00Z"

func with(base object, more ...object) object {
	for _, o := range more {
		maps.Copy(base, o)
	}
	return base
}

// each gives every one of the space-separated keys the same value.
func each(keys string, value any) object {
	o := object{}
	for key := range strings.FieldsSeq(keys) {
		o[key] = value
	}
	return o
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// links makes url, and a NAME_url for each space-separated name.
func (s *Server) links(path, names string) object {
	base := s.APIURL + "/repos/" + Repository + path
	o := object{"url": base}
	for name := range strings.FieldsSeq(names) {
		o[name+"_url"] = base + "/" + name
	}
	return o
}

func (s *Server) entity(id int64, path, names string) object {
	return with(s.links(path, names), each("created_at updated_at", longAgo),
		object{"id": id, "node_id": fmt.Sprint("N_", id), "html_url": s.URL + "/" + Repository + path})
}

func (s *Server) userJSON(login string) object {
	kind := "User"
	if strings.HasSuffix(login, "[bot]") {
		kind = "Bot"
	}
	return with(s.links("/users", "avatar events followers following gists html organizations received_events repos starred subscriptions"),
		object{"id": 1, "node_id": "U_" + login, "login": login, "type": kind, "site_admin": false, "gravatar_id": ""})
}

func (s *Server) repoJSON() object {
	return with(s.entity(1, "", `archive assignees blobs branches collaborators comments commits compare contents contributors
		deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels languages
		merges milestones notifications pulls releases ssh stargazers statuses subscribers subscription svn tags teams trees`),
		each("description homepage language license mirror_url", nil),
		each("archived disabled fork private has_downloads has_pages has_projects has_wiki", false),
		each("forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count", 0),
		object{
			"name": Name, "full_name": Repository, "owner": s.userJSON(Owner), "clone_url": s.CloneURL,
			"default_branch": "main", "has_issues": true, "pushed_at": longAgo,
		})
}

func (s *Server) threadJSON(i *issue, path, names string) object {
	o := with(s.entity(int64(i.Number), fmt.Sprint(path, i.Number), names), each("assignee milestone closed_at", nil), object{
		"number": i.Number, "title": i.Title, "body": orNull(i.Body), "state": i.state(), "user": s.userJSON(i.Author),
		"labels": []object{}, "locked": false, "author_association": "NONE", "created_at": stamp(i.created),
	})
	if i.Closed {
		o["closed_at"] = stamp(i.created)
	}
	return o
}

func (s *Server) issueJSON(i *issue) object {
	o := with(s.threadJSON(i, "/issues/", "comments events labels repository"), object{"comments": len(i.Comments)})
	if i.IsPull {
		o["pull_request"] = s.links(fmt.Sprint("/pulls/", i.Number), "diff html patch")
	}
	return o
}

func (s *Server) pullJSON(p *issue) object {
	branch := func(name, sha string) object {
		return object{"label": Owner + ":" + name, "ref": name, "sha": sha, "repo": s.repoJSON(), "user": s.userJSON(Owner)}
	}
	o := with(s.threadJSON(p, "/pull/", "comments commits diff issue patch review_comment review_comments statuses"), object{
		"node_id": fmt.Sprint("PR_", p.Number), "draft": p.Draft, "head": branch(p.Head, p.HeadSHA), "base": branch(p.Base, s.tip(p.Base)),
		"auto_merge": nil, "merged_at": nil,
		// Until the merge, GitHub names a trial merge here.
		"merge_commit_sha": cmp.Or(p.MergeCommit, strings.Repeat("f", 40)),
		"_links":           each("comments commits statuses html issue review_comments review_comment self", object{"href": s.URL}),
	})
	if p.Fork {
		with(o["head"].(object)["repo"].(object), object{"id": 2, "fork": true})
	}
	if s.settings.NoMergeCommitSHA {
		o["merge_commit_sha"] = nil
	}
	if p.MergeCommit != "" {
		o["merged_at"] = stamp(p.created)
	}
	return o
}

func (s *Server) fullPullJSON(p *issue, mergeable *bool) object {
	state := "clean"
	switch {
	case s.violation(p) != "":
		state = "blocked"
	case s.behind(p):
		state = "behind"
	case mergeable == nil:
		state = "unknown"
	case !*mergeable:
		state = "dirty"
	case p.Draft:
		state = "draft"
	case s.unstable(p):
		state = "unstable"
	}
	return with(s.pullJSON(p), each("additions changed_files commits deletions review_comments", 0), object{
		"comments": len(p.Comments), "mergeable": mergeable, "mergeable_state": state,
		"merged": p.MergeCommit != "", "merged_by": nil, "maintainer_can_modify": false,
	})
}

func (s *Server) commentJSON(i *issue, c Comment) object {
	page := "issues"
	if i.IsPull {
		page = "pull"
	}
	return with(s.entity(c.ID, fmt.Sprint("/issues/comments/", c.ID), ""), object{
		"html_url":  fmt.Sprintf("%s/%s/%s/%d#issuecomment-%d", s.URL, Repository, page, i.Number, c.ID),
		"issue_url": fmt.Sprintf("%s/repos/%s/issues/%d", s.APIURL, Repository, i.Number),
		"user":      s.userJSON(c.Author), "body": c.Body, "created_at": stamp(c.created), "updated_at": stamp(c.updated),
	})
}

func (s *Server) reviewJSON(p *issue, r Review) object {
	return with(s.entity(r.id, fmt.Sprintf("/pull/%d/reviews/%d", p.Number, r.id), "pull_request"), object{
		"user": s.userJSON(r.Author), "body": r.Body, "state": r.State, "commit_id": r.commit, "submitted_at": stamp(r.submitted), "author_association": "NONE",
		"_links": each("html pull_request self", object{"href": s.URL}),
	})
}

func (s *Server) reviewCommentJSON(p *issue, r Review, id int64, c ReviewComment) object {
	o := with(s.reviewJSON(p, r), object{
		"id": id, "pull_request_review_id": r.id, "original_commit_id": r.commit, "created_at": stamp(r.submitted), "updated_at": stamp(r.submitted),
		"path": c.Path, "line": c.Line, "body": c.Body, "diff_hunk": fmt.Sprintf("@@ -0,0 +%d @@", c.Line),
	})
	delete(o, "state")
	return o
}

func progress(conclusion string) object {
	if conclusion == "" {
		return object{"status": "in_progress", "conclusion": nil}
	}
	return object{"status": "completed", "conclusion": conclusion}
}

func (s *Server) checkRunJSON(c *Check) object {
	app, path := "other-ci", fmt.Sprint("/runs/", c.id)
	if c.Log != "" || c.Run != 0 {
		app, path = "github-actions", fmt.Sprintf("/actions/runs/%d/job/%d", c.Run, c.id)
	}
	return with(s.entity(c.id, path, "details"), progress(c.Result), each("started_at completed_at external_id check_suite", nil), object{
		"name": c.Name, "head_sha": c.sha, "pull_requests": []object{},
		"output": object{"title": nil, "summary": orNull(c.Summary), "text": nil, "annotations_count": min(1, len(c.Annotation)), "annotations_url": s.URL},
		"app": with(s.entity(1, "/apps/"+app, "external"), object{
			"slug": app, "name": app, "description": nil, "owner": s.userJSON(Owner), "permissions": object{}, "events": []string{},
		}),
	})
}

func (s *Server) jobJSON(c *Check) object {
	return with(s.entity(c.id, fmt.Sprintf("/actions/runs/%d/job/%d", c.Run, c.id), "run check_run"), progress(c.Result),
		each("workflow_name head_branch completed_at runner_id runner_name runner_group_id runner_group_name", nil),
		object{"run_id": c.Run, "name": c.Name, "head_sha": c.sha, "started_at": longAgo, "labels": []string{}})
}

func (s *Server) annotationJSON(message string) object {
	return with(each("start_column end_column title raw_details", nil), object{
		"path": "README.md", "start_line": 1, "end_line": 1, "annotation_level": "failure", "message": message, "blob_href": s.URL,
	})
}

func (s *Server) statusJSON(c *Check) object {
	return with(s.entity(c.id, "/statuses/"+c.sha, "avatar target"),
		object{"context": c.Name, "state": cmp.Or(c.Result, "pending"), "description": orNull(c.Summary)})
}

func (s *Server) workflowRunJSON(r workflowRun) object {
	return with(s.entity(r.id, fmt.Sprint("/actions/runs/", r.id), "artifacts cancel check_suite jobs logs rerun workflow"),
		progress(r.conclusion), each("head_branch head_commit pull_requests", nil), each("repository head_repository", s.repoJSON()), object{
			"name": r.name, "display_title": r.name, "path": ".github/workflows/" + r.name + ".yml",
			"head_sha": r.sha, "event": "pull_request", "run_number": 1, "workflow_id": 1,
		})
}
