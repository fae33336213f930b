//go:build e2e

package forges_test

import (
	"cmp"
	"strings"
	"testing"
)

// Gitea calls such a pull request merged, and names its commits as the head of the lower one that was merged before.
func TestWorkMergedIntoAMergedBranchIsOfferedAgain(t *testing.T) {
	g, remote, token := withRepository(t)
	g.Env = append(g.Env, "GITEA_TOKEN="+token)
	dir := g.Repo("app", map[string]string{
		"bloom.config.yaml": "remote: origin\nforge: {kind: gitea}",
		"tasks.yaml": `defaults: {agent: shell, open_pr: true, stack: true, instructions: echo $BLOOM_TASK > top}
tasks: [{id: a}, {id: b, depends_on: [a]}]`,
	})
	g.Run(dir, "git", "remote", "add", "origin", remote)
	g.Run(dir, "git", "push", "-q", "origin", "main")
	site := g.site(remote, token)
	run := func(want string) {
		t.Helper()
		site.AfterPushes()
		if out, _ := g.Command(dir, "bloom", "run").CombinedOutput(); !strings.Contains(string(out), want) {
			t.Fatalf("want %q in:\n%s", want, out)
		}
	}
	merge := func(number int, method string) {
		t.Helper()
		if err := cmp.Or(site.Forge.MarkReady(t.Context(), number), site.Merge(number, method)); err != nil {
			t.Fatal(err)
		}
	}
	run("pulls/2 is a draft")
	merge(1, "squash")
	merge(2, "merge")
	run("1 of 2 tasks done")
	merge(3, "squash")
	run("2 of 2 tasks done")
	g.Run(dir, "git", "pull", "-q", "origin", "main")
	if top := g.Run(dir, "cat", "top"); strings.TrimSpace(top) != "b" {
		t.Errorf("main has %q", top)
	}
}
