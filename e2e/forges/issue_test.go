//go:build e2e

package forges_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bloom/action/internal/testkit/forgetest"
)

func TestAnIssueBecomesAPullRequestOnGitea(t *testing.T) {
	g, remote, token := withRepository(t)
	g.Env = append(g.Env, "GITEA_TOKEN="+token, "BLOOM_LEASE=5s")
	dir := g.Repo("app", map[string]string{
		"bloom.config.yaml": `remote: origin
forge: {kind: gitea}
agents:
  scripted:
    command: [sh, -ec, 'cat >$OUT/$BLOOM_TASK; touch $BLOOM_TASK; bloom done $BLOOM_TASK']`,
		"tasks.yaml": "defaults: {agent: scripted}\ntasks: []",
	})
	g.Run(dir, "git", "remote", "add", "origin", remote)
	g.Run(dir, "git", "push", "-q", "origin", "main")
	comment := func(login string, issue int, body string) {
		g.api(login, fmt.Sprintf("POST %s/issues/%d/comments", repo, issue), `{"body":%q}`, body)
	}
	get := func(path, field string) string { return g.api("acme", "GET "+repo+path, "").Get(field).String() }
	await := func(path, field, part string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); !strings.Contains(get(path, field), part); time.Sleep(200 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%s of %s lacks %q: %s", field, path, part, get(path, field))
			}
		}
	}
	watch := func() (stop func()) {
		run := g.Command(dir, "bloom", "run", "--watch")
		run.Stderr = t.Output()
		if err := run.Start(); err != nil {
			t.Fatal(err)
		}
		stop = func() { _, _ = run.Process.Signal(os.Interrupt), run.Wait() }
		t.Cleanup(stop)
		return stop
	}

	for _, title := range []string{"Wanted", "Edited", "Unasked"} {
		g.api(forgetest.Stranger, "POST "+repo+"/issues", `{"title":%q,"body":"As it was"}`, title)
	}
	comment(forgetest.Stranger, 3, "/bloom do")
	comment(forgetest.Writer, 2, "/bloom do")
	g.api(forgetest.Stranger, "PATCH "+repo+"/issues/2", `{"body":"Something else"}`)
	comment(forgetest.Writer, 1, "/bloom do")
	time.Sleep(time.Second) // Gitea counts in seconds.
	g.api(forgetest.Stranger, "PATCH "+repo+"/issues/1", `{"title":"Renamed"}`)
	comment(forgetest.Stranger, 1, "Thank you")

	stop := watch()
	await("/pulls", "#.title", "Wanted")
	await("/issues/2/comments", "#.body", "repeat the command")
	g.api(forgetest.Stranger, "PATCH "+repo+"/issues/1", `{"body":"Something else"}`)
	await("/pulls/4", "mergeable", "true")
	g.api("acme", "POST "+repo+"/pulls/4/merge", `{"Do":"squash"}`)
	await("/issues/1", "state", "closed")
	stop()
	if prompt := g.Run(g.Home, "cat", "out/issue-1"); !strings.Contains(prompt, "As it was") || strings.Contains(prompt, "Renamed") {
		t.Errorf("the agent was told:\n%s", prompt)
	}
	if pulls, replies := get("/pulls?state=all", "#"), get("/issues/3/comments", "#"); pulls != "1" || replies != "1" {
		t.Errorf("there are %s pull requests, and %s comments on the issue that only a stranger asked for", pulls, replies)
	}

	// In a private repository, only the time of the issue's last change is known. Here the Action takes the commands.
	g.api("acme", "PATCH "+repo, `{"private":true}`)
	comment(forgetest.Writer, 2, "/bloom do")
	time.Sleep(time.Second)
	g.api(forgetest.Writer, "PATCH "+repo+"/issues/2", `{"body":"A third text"}`)
	comment(forgetest.Writer, 3, "/bloom do")
	step := func(inputs ...string) {
		t.Helper()
		action := g.Command(dir, "bloom", "action")
		action.Env = slices.Concat(action.Env, inputs, []string{
			"GITHUB_ACTIONS=true", "GITHUB_EVENT_NAME=schedule", "GITHUB_SERVER_URL=http://" + g.host, "GITHUB_API_URL=http://" + g.host + "/api/v1",
			"GITHUB_REPOSITORY=acme/app", "GITHUB_RUN_ID=1", "GITHUB_OUTPUT=" + g.Home + "/output", "GITHUB_STEP_SUMMARY=" + g.Home + "/summary", "INPUT_GITHUB-TOKEN=" + token,
		})
		if out, err := action.CombinedOutput(); err != nil {
			t.Fatalf("the step has failed: %v\n%s", err, out)
		}
	}
	step()
	await("/issues/2/comments", "3.body", "repeat the command")
	if output := g.Run(g.Home, "cat", "output"); !strings.Contains(output, `{"plan":"job:issue-3","task":"issue-3"}`) {
		t.Fatalf("the matrix lacks the job:\n%s", output)
	}
	step("INPUT_PLAN=job:issue-3", "INPUT_TASK=issue-3")
	await("/pulls", "#.title", "Unasked")
}
