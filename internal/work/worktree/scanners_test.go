package worktree_test

import (
	"strings"
	"testing"

	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
	"github.com/bloom/action/internal/work/worktree"
)

// An agent's MCP server lasts for a whole turn, so it must learn of a refusal that comes after its first note.
func TestWhatAHookQuotesIsMaskedFromThenOn(t *testing.T) {
	const value = "made-4-heron-1"
	c := testclone.New(t, "tasks: [{id: a}]")
	c.Write(".git/hooks/pre-commit", "#!/bin/sh\necho found "+value+" >&2; exit 3\n")
	c.Sh("chmod +x .git/hooks/pre-commit")
	task := c.Work("a")
	tree, err := c.Env.Pool.New(t.Context(), c.Home, worktree.Checkout{Branch: task.Branch, Commit: c.Tip("main")})
	scratch.Must(t, err)
	name, files, _ := strings.Cut(tree.Hooks.Refusals(task.Key), "=")
	t.Setenv(name, files)
	if got := c.Env.Redact(value); got != value {
		t.Errorf("before the refusal, it becomes %q", got)
	}
	if said := scratch.Sh(t, tree.Top, "git hook run pre-commit 2>&1 || echo $?"); said != "found "+value+"\n3" {
		t.Errorf("the agent is shown %q", said)
	}
	if got := c.Env.Redact(value); got == value {
		t.Error("after the refusal, it is not masked")
	}
}

func TestAHookMayLeaveAProcessRunning(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}]")
	// The process reads a named pipe that is written only once the hook has returned.
	c.Write(".git/hooks/pre-commit", "#!/bin/sh\ncat go-on &\necho started\n")
	c.Sh("chmod +x .git/hooks/pre-commit")
	tree, err := c.Env.Pool.New(t.Context(), c.Home, worktree.Checkout{Branch: c.Work("a").Branch, Commit: c.Tip("main")})
	scratch.Must(t, err)
	if said := scratch.Sh(t, tree.Top, "mkfifo go-on; git hook run pre-commit 2>&1; echo >go-on"); said != "started" {
		t.Errorf("the agent is shown %q", said)
	}
}
