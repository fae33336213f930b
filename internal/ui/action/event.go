package action

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/bloom/action/prs"
)

// event is what started the run. It only ever wakes Bloom, which then reads what is true.
type event struct {
	name        string
	Comment     struct{ Body string }
	PullRequest struct {
		Labels     []struct{ Name string }
		Head, Base struct {
			SHA, Ref string
			// Repo is null for a fork that has been deleted.
			Repo struct {
				FullName string `json:"full_name"`
			}
		}
	} `json:"pull_request"`
	Repository struct {
		DefaultBranch string `json:"default_branch"`
	}
}

func readEvent() (event, error) {
	e := event{name: os.Getenv("GITHUB_EVENT_NAME")}
	path := os.Getenv("GITHUB_EVENT_PATH")
	if path == "" {
		return e, nil
	}
	payload, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(payload, &e)
	}
	if err != nil {
		return e, fmt.Errorf("read the event: %w", err)
	}
	return e, nil
}

// onPullRequest reports whether the run may have a pull request's files, and its version of the workflow.
func (e event) onPullRequest() bool { return strings.HasPrefix(e.name, "pull_request") }

// reasonToIgnore is "" for an event that may have changed something. The workflow
// that Bloom writes starts no job for these, but one that a person has written may.
func (e event) reasonToIgnore() string {
	switch {
	case e.onPullRequest() && e.PullRequest.Head.Repo.FullName != e.PullRequest.Base.Repo.FullName:
		return "the pull request comes from a fork"
	case e.name != "issue_comment":
		return ""
	case (prs.Comment{Body: e.Comment.Body}).Marked():
		return "the comment is Bloom's own"
	case !strings.Contains(strings.ToLower(e.Comment.Body), "/bloom"):
		return "the comment has no command"
	}
	return ""
}
