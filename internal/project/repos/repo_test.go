package repos_test

import (
	"path/filepath"
	"testing"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

func TestTheDefaultBranchIsTheRemotesOrTheCheckoutsButNeverBlooms(t *testing.T) {
	c := testclone.New(t, "tasks: []")
	for _, step := range []struct{ script, branch, round string }{
		{"git branch earlier; git checkout -qb feature", "feature", "earlier"},
		{"git checkout -q main", "main", "earlier"},
		{"git branch -D earlier; git checkout -qb bloom/plan/default", "main", "main"},
		{"git checkout -q --detach; git branch -m main trunk", "trunk", "trunk"},
		{"git branch earlier; git update-ref refs/remotes/origin/develop HEAD; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/develop", "develop", "develop"},
	} {
		c.Sh(step.script)
		repo := testclone.Open(t, project.Options{Dir: c.Root}).Home
		if branch, round := repo.DefaultBranch(t.Context()), repo.DefaultFor(t.Context(), &ledger.Adoption{DefaultBranches: ledger.DefaultBranches{Home: "earlier"}}); branch != step.branch || round != step.round {
			t.Errorf("after %q the default branch is %s and the round's %s", step.script, branch, round)
		}
	}
}

func TestANewBranchMayNotBeAboveOrBelowAnother(t *testing.T) {
	c := testclone.New(t, "tasks: []")
	c.Sh("git branch bloom; git branch team/a/b")
	for name, refusal := range map[string]string{"bloom/task/p/a": "called bloom;", "team": "called team/a/b;", "team/a/c": "", "bloom": "", "tea": ""} {
		if err := c.Home.CheckNewBranch(name); !scratch.Says(err, refusal) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestEveryTaskHasAFolderOfItsOwnAmongTheWorktrees(t *testing.T) {
	repo := testclone.New(t, "tasks: []").Home
	owners := map[string]string{}
	for _, id := range []string{"a/b", "a-b", "a b", "..", ".", "../../x", "/", ".git-dirs"} {
		dir := repo.WorktreeDir(ledger.Key{Plan: "p", Task: id})
		if filepath.Dir(dir) != filepath.Join(repo.WorktreesDir(), "p") || !repos.InWorktreesHome(dir) || owners[dir] != "" {
			t.Errorf("%q gets %s, whose owner so far is %q", id, dir, owners[dir])
		}
		owners[dir] = id
	}
	if beside := repos.WorktreesHomes()[0] + "-mine/x"; repos.InWorktreesHome(beside) {
		t.Errorf("%s is taken for Bloom's", beside)
	}
}
