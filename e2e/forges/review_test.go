//go:build e2e

package forges_test

import (
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/bloom/action/internal/testkit/forgetest"
)

// withAgent publishes a plan to a main that needs an approval. Its agent adds a line to its task's file, and leaves its prompt in $OUT/TASK.
func withAgent(t *testing.T, tasks string) (clone, forgetest.Site) {
	g, remote, token := withRepository(t)
	g.Env = append(g.Env, "GITEA_TOKEN="+token)
	c := clone{g, g.Repo("app", map[string]string{
		"bloom.config.yaml": `remote: origin
forge: {kind: gitea}
agents:
  scripted:
    command: [sh, -ec, 'cat >$OUT/$BLOOM_TASK; echo more >>$BLOOM_TASK.txt; bloom done $BLOOM_TASK --summary "Add $BLOOM_TASK, größer ✓"']`,
		".gitea/pull_request_template.md": "## What does it change?\n<!-- Be brief. -->\n\n## How was it tested?\n\n## Checklist\n- [ ] Docs\n",
		"tasks.yaml":                      tasks,
	})}
	g.Run(c.dir, "git", "remote", "add", "origin", remote)
	g.Run(c.dir, "git", "push", "-q", "origin", "main")
	g.requireApproval()
	return c, g.site(remote, token)
}

func (c clone) get(path, field string) string {
	return c.api("acme", "GET "+repo+path, "").Get(field).String()
}

func (c clone) expect(text, pattern string) {
	c.t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		c.t.Fatalf("want %s in:\n%s", pattern, text)
	}
}

func (c clone) tip(branch string) string {
	return c.Run(c.dir, "sh", "-ec", "git ls-remote origin refs/heads/"+branch+" | cut -f1")
}

func TestAStackMergesItselfOnGitea(t *testing.T) {
	c, site := withAgent(t, `defaults: {agent: scripted, open_pr: true, stack: true, auto_merge: true, land: squash, verify: [test -e a.txt]}
tasks: [{id: a, instructions: Write a.}, {id: b, depends_on: [a]}, {id: c, depends_on: [b]}]`)
	c.runUntil("pulls/3 is a draft")
	c.expect(c.get("/pulls/1", "body"), "change\\?\n\nAdd a, größer ✓\n\n## How was it tested\\?\n\nPassed: `test -e a.txt`\n\n## Checklist")
	c.expect(c.Run(c.dir, "sh", "-c", "bloom drop c Not needed 2>&1"), "c: closed .*/pulls/3")
	c.expect(c.get("/pulls/3", "state")+c.get("/issues/3/comments", "#.body"), "closed.*`c` was dropped")

	// The upper one is approved and green first, which must merge nothing.
	site.Review(2, forgetest.Writer, true, "", "")
	site.SetStatus(c.tip("bloom/task/default/b"), "test", "success", "")
	site.Review(1, forgetest.Writer, false, "a.txt", "Say more.")
	c.runUntil("requested changes")
	site.SetStatus(c.tip("bloom/task/default/a"), "test", "success", "")
	c.runUntil("(?s)waits for the approval of.*0 of 2 tasks done")
	c.expect(c.get("/issues/1/comments", "#.body"), "It has changed `a.txt`")
	site.Review(1, forgetest.Writer, true, "", "")
	c.runUntil("pulls/2 waits for a first check")
	site.SetStatus(c.tip("bloom/task/default/b"), "test", "success", "")
	c.runUntil("2 of 2 tasks done")
	c.expect(c.Run(c.dir, "sh", "-ec", "git pull -q origin main; git log --format=%s -2; cat *.txt"), `\AAdd b, größer ✓ \(#2\)\nAdd a, größer ✓ \(#1\)\nmore\nmore\nmore\z`)
}

func TestThePlansPullRequestIsFollowedOnGitea(t *testing.T) {
	c, site := withAgent(t, "ship: pr\ntitle: Shop\ngoal: Sell things\ndefaults: {agent: scripted, verify: [test -e tasks.yaml]}\ntasks: [{id: a}, {id: b}]")
	c.runUntil("pulls/1")
	site.Review(1, forgetest.Writer, false, "b.txt", "Count on.")
	site.SetStatus(c.tip("bloom/plan/default"), "test", "failure", "a.txt:1: wrong")
	c.runUntil("waits for the approval of " + forgetest.Writer)
	c.expect(c.Run(c.Home, "cat", "out/a"), "a.txt:1: wrong")
	c.expect(c.Run(c.Home, "cat", "out/b"), "Count on")
	c.expect(c.get("/issues/1/comments", "#.body"), "`b` has changed its work")
	site.Review(1, forgetest.Writer, true, "", "")
	if err := site.Merge(1, "squash"); err != nil {
		t.Fatal(err)
	}
	c.expect(c.Run(c.dir, "sh", "-ec", "bloom run; git pull -q origin main; cat a.txt b.txt"), `(more\n){3}more\z`)
}

func TestAJobWorksOnAPersonsPullRequestOnGitea(t *testing.T) {
	c, site := withAgent(t, "defaults: {agent: scripted, verify: [test -e feature]}\ntasks: []")
	c.Env = append(c.Env, "BLOOM_LEASE=5s")
	c.Run(c.dir, "sh", "-ec", "git switch -qc feature; echo 1 >feature; git add -A; git commit -qm Feature; git push -q origin feature; git switch -q main")
	theirs := c.tip("feature")
	site.AfterPushes()
	c.api(forgetest.Writer, "POST "+repo+"/pulls", `{"title":"Feature","body":"Mine","head":"feature","base":"main"}`)
	site.SetStatus(theirs, "test", "failure", "2 of 9 tests")
	site.Review(1, forgetest.OtherWriter, false, "feature", "Fill it.")
	site.Comment(1, forgetest.Writer, "/bloom do Be brief")

	run := c.Command(c.dir, "bloom", "run", "--watch")
	run.Stderr = t.Output()
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = run.Process.Signal(os.Interrupt), run.Wait() }()
	for deadline := time.Now().Add(time.Minute); c.get("/issues/1/comments", "#") != "3" && time.Now().Before(deadline); {
		time.Sleep(200 * time.Millisecond)
	}
	c.expect(c.get("/issues/1/comments", "#.body"), "`pull-1` has started.*has added its work")
	for _, told := range []string{"Be brief", "2 of 9 tests", "Fill it"} {
		c.expect(c.Run(c.Home, "cat", "out/pull-1"), told)
	}
	c.expect(c.Run(c.dir, "sh", "-ec", "git fetch -q; git log -1 --format='%s %P' origin/feature"), `\AAdd pull-1, größer ✓ `+theirs+`\z`)
	c.expect(c.get("/pulls/1", "state")+" "+c.get("/pulls/1", "body"), `\Aopen Mine\z`)
}
