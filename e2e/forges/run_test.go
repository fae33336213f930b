//go:build e2e

package forges_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bloom/action/internal/testkit/forgetest"
)

func TestARunOnGitea(t *testing.T) {
	g, remote, token := withRepository(t)
	g.Env = append(g.Env, "GITEA_TOKEN="+token)
	dir := g.Repo("app", map[string]string{
		"bloom.config.yaml": `remote: origin
forge: {kind: gitea}
agents:
  scripted:
    command: [sh, -ec, 'echo >> $OUT/$BLOOM_TASK; N=$(wc -l < $OUT/$BLOOM_TASK); cat > $OUT/prompt; . ./agent.sh; bloom done $BLOOM_TASK']`,
		"agent.sh": `echo $N >> $BLOOM_TASK.txt; [ $BLOOM_TASK.$N != api.1 ] || { bloom ask api 'Which database?'; exit; }`,
		"tasks.yaml": `defaults: {agent: scripted, open_pr: true}
tasks: [{id: api, title: Add the API}, {id: page, title: Add the page, depends_on: [api], auto_merge: true}]`,
	})
	g.Run(dir, "git", "remote", "add", "origin", remote)
	g.Run(dir, "git", "push", "-q", "origin", "main")
	// Gitea takes in a push in the background, so a run may be too early for it.
	runUntil := func(code int, pattern string) {
		t.Helper()
		for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(500 * time.Millisecond) {
			run := g.Command(dir, "bloom", "run")
			out, _ := run.CombinedOutput()
			if t.Logf("%s", out); run.ProcessState.ExitCode() == code && regexp.MustCompile(pattern).Match(out) {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("no run exited with %d and said %s", code, pattern)
			}
		}
	}
	want := func(text string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Fatalf("want %q in:\n%s", part, text)
			}
		}
	}
	pull := func(number, field string) string {
		return g.api("acme", "GET "+repo+"/pulls/"+number, "").Get(field).String()
	}
	setStatus := func(branch, state string) {
		head, _, _ := strings.Cut(g.Run(dir, "git", "ls-remote", "origin", "refs/heads/bloom/task/default/"+branch), "\t")
		g.api("acme", "POST "+repo+"/statuses/"+head, `{"context":"test","state":%q,"description":"2 of 9 tests"}`, state)
	}

	runUntil(3, "posted q-.*/pulls/1")
	want(pull("1", "draft"), "true")
	g.api(forgetest.Stranger, "POST "+repo+"/issues/1/comments", `{"body":"/bloom answer sqlite"}`)
	g.api(forgetest.Writer, "POST "+repo+"/issues/1/comments", `{"body":"/bloom answer postgres"}`)
	runUntil(3, "waits for the review")
	want(pull("1", "draft")+pull("1", "title")+pull("1", "body"), "falseAdd the API", "**postgres**")

	setStatus("api", "failure")
	runUntil(3, "its pull request failed test")
	want(g.Run(g.Home, "cat", "out/prompt"), "2 of 9 tests")

	for pull("1", "mergeable") != "true" {
		time.Sleep(200 * time.Millisecond)
	}
	g.api("acme", "POST "+repo+"/pulls/1/merge", `{"Do":"squash"}`)
	runUntil(3, "pulls/2 waits for a first check")
	g.api(forgetest.Writer, "POST "+repo+"/pulls/2/reviews", `{"event":"REQUEST_CHANGES","body":"Add a heading"}`)
	runUntil(3, "requested changes")
	want(g.Run(g.Home, "cat", "out/prompt"), "Add a heading")
	setStatus("page", "success")
	runUntil(3, "waits for the approval of "+forgetest.Writer)
	g.api(forgetest.Writer, "POST "+repo+"/pulls/2/reviews", `{"event":"APPROVED"}`)
	runUntil(0, "2 of 2 tasks done")

	g.Run(dir, "git", "pull", "-q", "origin", "main")
	want(g.Run(dir, "cat", "api.txt", "page.txt"), "1\n2\n3\n1\n2")
	want(g.Run(dir, "git", "log", "--first-parent", "--notes=bloom"), "Bloom-Task: default/page", " Task: default/page", " Task: default/api")
}
