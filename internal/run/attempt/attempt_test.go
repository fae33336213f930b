package attempt_test

import (
	"strings"
	"testing"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/run/attempt"
	"github.com/bloom/action/internal/testkit/testclone"
)

// run makes an attempt at the plan's first task, which is the script a.
func run(t *testing.T, c *testclone.Clone) attempt.Result {
	holder := c.Claim("a")
	return attempt.Run(t.Context(), c.Env, attempt.Spec{Board: c.Adopted(), Holder: holder, Agent: "shell"})
}

func TestFailedWorkOutlivesItsTreeAndIsSealedAsOneCommit(t *testing.T) {
	c := testclone.New(t, `tasks: [{id: a, title: Both, agent: shell, instructions: 'if test -e first; then touch second; else touch first; exit 1; fi'}]`)
	if result, p := run(t, c), c.Progress("a"); result.Sealed || p.Attempts != 1 || p.Claim != nil {
		t.Fatalf("the first attempt gives %+v, and leaves %+v", result, p)
	}
	c.Sh("rm -r ~/bloom-work/worktrees")
	result, p := run(t, c), c.Progress("a")
	if !result.Sealed || p.Status != plan.PendingMerge {
		t.Fatalf("the second attempt gives %+v, and leaves %+v", result, p)
	}
	if got := c.Sh("git log --format=%s --name-only main.." + string(p.Commit)); got != "Both\n\nfirst\nsecond" {
		t.Errorf("the sealed work is\n%s", got)
	}
}

func TestAScriptsRefsReachTheRepositoryExceptThoseThatMatterToARun(t *testing.T) {
	c := testclone.New(t, `tasks:
  - id: a
    agent: shell
    instructions: git commit -qm Own --allow-empty; git tag v1; for name in free main release bloom/mine; do git branch -f $name; done
  - {id: b, merge_into: release}`)
	start := c.Tip("main")
	if result := run(t, c); !result.Sealed {
		t.Fatalf("the attempt gives %+v: %s", result, c.Progress("a").Reason)
	}
	if refs := c.Sh("git for-each-ref --format='%(refname:short)' refs/heads refs/tags"); refs != "bloom/task/default/a\nfree\nmain\nv1" || c.Tip("main") != start {
		t.Errorf("main has gone from %s to %s, and the refs are\n%s", start.Short(), c.Tip("main").Short(), refs)
	}
	warnings := strings.Join(c.Progress("a").WarningTexts(), "\n")
	for _, why := range []string{"it is the default branch", "it is the target of b", "it is one of Bloom's own"} {
		if !strings.Contains(warnings, why) {
			t.Errorf("no warning says %q:\n%s", why, warnings)
		}
	}
}
