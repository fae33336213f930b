//go:build e2e

package forges_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/testkit/fakegithub"
	"github.com/bloom/action/internal/testkit/forgetest"
	"github.com/bloom/action/prs"
)

func TestEventsAsGitHubHasSentThem(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile(kit.Tool(t, "openapi/node_modules/@octokit/webhooks-examples/api.github.com/index.json"))
	if err != nil {
		t.Fatal(err)
	}
	examples := func(name string) []gjson.Result {
		found := gjson.GetBytes(data, `#(name=="`+name+`").examples`).Array()
		if len(found) == 0 {
			t.Fatal("there is no example of ", name)
		}
		return found
	}
	hub, u := fakegithub.Start(t), kit.NewUser(t)
	dir := u.Repo("app", map[string]string{".github/workflows/bloom.yml": ""})
	u.Run(dir, "git", "commit", "-q", "--allow-empty", "-m", "Change")
	u.Run(dir, "git", "push", "-q", hub.Dir, "main~:refs/heads/main", "main:refs/heads/master")
	if _, err := forgetest.Open(t, hub).EnsurePull(t.Context(), prs.Proposal{Head: "master", Base: "main"}); err != nil {
		t.Fatal(err)
	}
	hub.Review(1, fakegithub.Review{Author: "acme", State: "APPROVED"})

	// The fake's events have every part that all the real ones have, and no other that none has.
	for _, event := range []fakegithub.Event{
		hub.PushEvent(), hub.CommentEvent(1, hub.Comment(1, "acme", "Hello")), hub.PullEvent("closed", 1, ""), hub.ReviewEvent(1),
		hub.WorkflowRunEvent("0", "CI", "success"), hub.DispatchEvent(fakegithub.Dispatch{Inputs: map[string]string{}}),
	} {
		fake, sent := gjson.ParseBytes(event.Payload), examples(event.Name)
		for key := range sent[0].Map() {
			if !slices.ContainsFunc(sent, func(e gjson.Result) bool { return !e.Get(key).Exists() }) && !fake.Get(key).Exists() && key != "organization" {
				t.Errorf("the fake's %s lacks %s", event.Name, key)
			}
		}
		for key, value := range fake.Map() {
			if !slices.ContainsFunc(sent, func(e gjson.Result) bool { return e.Get(key).Exists() && e.Get(key).Type == value.Type }) {
				t.Errorf("no real %s has such a %s", event.Name, key)
			}
		}
	}

	for name, outcome := range map[string]string{"issue_comment": "has no command", "pull_request": "Started the next run", "pull_request_review": "Started the next run"} {
		for _, example := range examples(name) {
			u.Write("event.json", example.Raw)
			out := u.Run(dir, "env", slices.Concat(hub.Env(), []string{
				"GITHUB_ACTIONS=true", "GITHUB_EVENT_NAME=" + name, "GITHUB_EVENT_PATH=" + u.Path("event.json"), "bloom", "action",
			})...)
			fork := example.Get("pull_request.head.repo.id").Int() != example.Get("pull_request.base.repo.id").Int()
			if !fork && !strings.Contains(out, outcome) || fork != strings.Contains(out, "from a fork") {
				t.Errorf("on %s %s:\n%s", name, example.Get("action"), out)
			}
		}
	}
}
