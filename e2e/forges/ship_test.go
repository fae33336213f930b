//go:build e2e

package forges_test

import (
	"regexp"
	"strings"
	"testing"
	"time"
)

// Two weeks of one plan's file: eight tasks, a rejection, a pull request that is squashed, and the next plan.
func TestShippingOnGitea(t *testing.T) {
	g, remote, token := withRepository(t)
	g.Env = append(g.Env, "GITEA_TOKEN="+token)
	dir := g.Repo("app", map[string]string{
		"bloom.config.yaml": `remote: origin
forge: {kind: gitea}
agents:
  scripted:
    command: [sh, -ec, 'cat >/dev/null; ls >$OUT/saw; echo >>$OUT/$BLOOM_TASK; wc -l <$OUT/$BLOOM_TASK >>$BLOOM_TASK.txt; bloom done $BLOOM_TASK --summary "Add $BLOOM_TASK"']`,
		"tasks.yaml": `title: Orders
defaults: {agent: scripted, verify: [test -f tasks.yaml]}
tasks: [{id: model}, {id: cart}, {id: checkout, depends_on: [cart]}, {id: search}, {id: mail}, {id: admin}, {id: docs}, {id: tests, instructions: Test orders}]`,
	})
	says := func(script, pattern string) {
		t.Helper()
		if out := g.Run(dir, "sh", "-ec", "exec 2>&1; "+script); !regexp.MustCompile(pattern).MatchString(out) {
			t.Fatalf("%s does not say %s:\n%s", script, pattern, out)
		}
	}
	g.Run(dir, "git", "remote", "add", "origin", remote)
	says("git push -q -u origin main; bloom run", "8 of 8 tasks done")
	says("echo 1 >theirs.txt; git add -A; git commit -qm Theirs; git push -q; bloom status", "1 commit behind main")
	says("bloom reject cart Again; bloom run", "(?s)checkout: taken off.*8 of 8 tasks done")

	// Gitea takes in a push in the background, so the first try may be too early for it.
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(500 * time.Millisecond) {
		out, err := g.Command(dir, "bloom", "ship", "--pr").CombinedOutput()
		if err == nil && g.api("acme", "GET "+repo+"/pulls/1", "").Get("mergeable").Bool() {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("no pull request came that can be merged: %v\n%s", err, out)
		}
	}
	if body := g.api("acme", "GET "+repo+"/pulls/1", "").Get("body").String(); !strings.Contains(body, "### Add checkout") {
		t.Errorf("the pull request says:\n%s", body)
	}
	g.api("acme", "POST "+repo+"/pulls/1/merge", `{"Do":"squash","delete_branch_after_merge":true}`)
	says("git pull -q; git rev-list --count HEAD; cat cart.txt", "^3\n1\n2$")
	says("bloom why cart.txt:2", "(?s)cart.*Add cart.*Again")

	g.Write("app/tasks.yaml", "defaults: {agent: scripted}\ntasks: [{id: refunds}, {id: tests, instructions: Test refunds, depends_on: [refunds]}]")
	says("echo 1 >library.txt; git add -A; git commit -qm Next; git push -q; bloom run", "(?s)Round 2 begins.*2 of 2 tasks done")
	says("cat $OUT/saw; bloom diff tests", `(?s)library.txt.*refunds.txt.* 1\n\+2`)
	says("bloom gc", "kept 0")
}
