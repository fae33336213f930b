package worktree_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
	"github.com/bloom/action/internal/work/worktree"
)

const onePlan = "tasks: [{id: a}]"

// newTree checks out main on the branch called task.
func newTree(t *testing.T, c *testclone.Clone) *worktree.Tree {
	t.Helper()
	tree, err := c.Env.Pool.New(t.Context(), c.Home, worktree.Checkout{Branch: "task", Commit: c.Tip("main")})
	scratch.Must(t, err)
	return tree
}

// saved returns how a snapshot of the tree differs from main, as the user's repository sees it.
func saved(t *testing.T, c *testclone.Clone, tree *worktree.Tree) string {
	t.Helper()
	snapshot, err := tree.Snapshot(t.Context(), "Save")
	scratch.Must(t, err)
	return strings.Join(strings.Fields(c.Sh("git diff --name-status --no-renames main "+string(snapshot))), " ")
}

func TestASnapshotHasTheFilesAsTheyAreWhateverTheIndexSays(t *testing.T) {
	c := testclone.New(t, onePlan)
	for _, test := range []struct{ name, script, want string }{
		{"an edit that is staged and then undone", "echo edit >README; git add README; echo readme >README", ""},
		{"an edit that is hidden", "git update-index --skip-worktree README; echo edit >README", "M README"},
		{"a file that becomes a folder", "rm README; mkdir README; touch README/inner", "D README A README/inner"},
		{"an index that is gone", `rm "$(git rev-parse --git-dir)/index"; touch new`, "A new"},
		{"a compressed index", "git update-index --index-version 4; touch new", "A new"},
		{"names that look like options and patterns", "touch ./--all ':!x' '*'", "A * A --all A :!x"},
		{"links inside and outside", "ln -s README inside; ln -s ../README outside", "A inside"},
	} {
		t.Run(test.name, func(t *testing.T) {
			tree := newTree(t, c)
			scratch.Sh(t, tree.Top, test.script)
			if got := saved(t, c, tree); got != test.want {
				t.Errorf("the snapshot has %q, want %q", got, test.want)
			}
		})
	}
}

func TestASnapshotDuringAConflictHoldsNoMarkers(t *testing.T) {
	c := testclone.New(t, onePlan)
	c.Sh("git checkout -qb other; echo theirs >README; git commit -qam Theirs; git checkout -q main; echo ours >README; git commit -qam Ours")
	tree := newTree(t, c)
	scratch.Must(t, tree.StartMerge(t.Context(), c.Tip("other"), "Merge"))
	if got := saved(t, c, tree); got != "" || !tree.Unfinished() {
		t.Errorf("the snapshot has %q, and the merge is open: %v", got, tree.Unfinished())
	}
}

func TestWhatSetupMakesIsWorkOnlyOnceTheAgentChangesIt(t *testing.T) {
	c := testclone.New(t, onePlan)
	tree := newTree(t, c)
	shell, err := c.Env.Pool.NewShell(worktree.Shell{Env: os.Environ(), Tag: c.Env.Self.ID, Log: io.Discard})
	scratch.Must(t, err)
	defer shell.Close(t.Context())
	_, err = tree.Prepare(t.Context(), &plan.Task{Setup: []string{"echo setup >>README; touch made 'made*'"}}, shell)
	scratch.Must(t, err)
	scratch.Sh(t, tree.Top, "echo agent >made; touch made-too; git add -A")
	if got := saved(t, c, tree); got != "A made A made-too" {
		t.Errorf("the snapshot has %q", got)
	}
}

func TestAReusedTreeHasNothingOfTheTaskBefore(t *testing.T) {
	c := testclone.New(t, onePlan)
	first := newTree(t, c)
	folder, err := os.Stat(first.Top)
	scratch.Must(t, err)
	scratch.Sh(t, first.Top, `git update-index --assume-unchanged README; echo edit >README; rm tasks.yaml
		echo '*' >.gitignore; mkdir ignored; touch ignored/file; git branch side`)
	scratch.Must(t, c.Env.Pool.Release(first))

	second := newTree(t, c)
	if now, err := os.Stat(second.Top); err != nil || !os.SameFile(folder, now) {
		t.Fatalf("the tree is not reused (%v)", err)
	}
	got := scratch.Sh(t, second.Top, "ls -A; cat README; git branch --format='%(refname:short)'")
	if want := ".git README tasks.yaml readme main task"; strings.Join(strings.Fields(got), " ") != want {
		t.Errorf("it has %q, want %q", got, want)
	}
}

func TestRefreshBringsTheUsersRefsAndKeepsTheAgentsOwn(t *testing.T) {
	c := testclone.New(t, onePlan)
	c.Sh("git branch deleted")
	tree := newTree(t, c)
	scratch.Sh(t, tree.Top, "git commit -qm Own --allow-empty; git branch mine; git pack-refs --all")
	c.Sh("git branch -qD deleted; git commit -qm Newer --allow-empty; git branch task")
	scratch.Must(t, tree.Refresh(t.Context(), false))
	if got := scratch.Sh(t, tree.Top, "git branch --format='%(refname:short) %(subject)'"); got != "main Newer\nmine Own\ntask Own" {
		t.Errorf("the branches are\n%s", got)
	}
	if changed, err := tree.ChangedRefs(); err != nil || len(changed) != 1 || changed[0].Name != "refs/heads/mine" {
		t.Errorf("the agent is said to have changed %v (%v)", changed, err)
	}
}
