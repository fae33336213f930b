//go:build e2e

package forges_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bloom/action/internal/testkit/forgetest"
)

// clone is a repository with a plan, pushed to Gitea.
type clone struct {
	*gitea
	dir string
}

func (g *gitea) publish(remote, tasks string) clone {
	c := clone{g, g.Repo("app", map[string]string{"bloom.config.yaml": "remote: origin\nforge: {kind: gitea}\n", "tasks.yaml": tasks})}
	g.Run(c.dir, "git", "remote", "add", "origin", remote)
	g.Run(c.dir, "git", "push", "-q", "origin", "main")
	return c
}

// runUntil runs the plan until it says something. Gitea takes in a push in the background, so a run may be too early for it.
func (c clone) runUntil(pattern string) {
	c.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(500 * time.Millisecond) {
		out, _ := c.Command(c.dir, "bloom", "run").CombinedOutput()
		if c.t.Logf("%s", out); regexp.MustCompile(pattern).Match(out) {
			return
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("no run said %s; the last said:\n%s", pattern, out)
		}
	}
}

func (c clone) head() string {
	head, _, _ := strings.Cut(c.Run(c.dir, "git", "ls-remote", "origin", "refs/heads/bloom/task/default/a"), "\t")
	return head
}

func TestAutoMergeUnderGiteasRules(t *testing.T) {
	g, remote, token := withRepository(t)
	g.Env = append(g.Env, "GITEA_TOKEN="+token)
	site := g.site(remote, token)
	c := g.publish(remote, "tasks: [{id: a, agent: shell, open_pr: true, auto_merge: true, instructions: touch a, verify: [echo >> ~/verified]}]")
	c.runUntil("opened")
	g.Run(c.dir, "sh", "-ec", "touch other; git add other; git commit -qm Other; git push -q origin main")
	site.Protect()
	site.SetStatus(c.head(), "test", "success", "")
	c.runUntil("waits for 1 approval")
	c.runUntil("waits for 1 approval")
	if runs := g.Run(g.Home, "wc", "-l", "verified"); runs != "1 verified" {
		t.Errorf("while nothing could be merged, verify ran again: %s", runs)
	}
	site.Review(1, forgetest.Writer, true, "", "")
	c.runUntil("brought up to date")
	site.SetStatus(c.head(), "test", "success", "")
	c.runUntil("landed on main")
}

func TestAWritersTokenOnGitea(t *testing.T) {
	g, remote, token := withRepository(t)
	site := g.site(remote, token)
	writers := g.api(forgetest.Writer, "POST /users/"+forgetest.Writer+"/tokens", `{"name":"bloom","scopes":["write:repository","write:issue"]}`)
	g.Env = append(g.Env, "GITEA_TOKEN="+writers.Get("sha1").String())
	c := g.publish(remote, "tasks: [{id: a, agent: shell, open_pr: true, instructions: echo more >> a}]")
	c.runUntil("opened")

	// It may not ask whether a commenter can write. That must not hide a failed check, or a review that Gitea vouches for.
	site.Comment(1, forgetest.Stranger, "/bloom status")
	site.SetStatus(c.head(), "test", "failure", "")
	c.runUntil("its pull request failed test")
	site.Review(1, forgetest.OtherWriter, false, "", "Not yet.")
	c.runUntil(forgetest.OtherWriter + " requested changes")
}
