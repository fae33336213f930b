package project_test

import (
	"slices"
	"testing"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
	"github.com/bloom/action/internal/work/worktree"
)

const onePlan = "tasks: [{id: a}]"

func TestThePlanIsTheNearestAboveOrElseTheOnlyOne(t *testing.T) {
	c := testclone.New(t, onePlan)
	c.Sh("mkdir -p api/deep/er web docs; mv tasks.yaml api; cp api/tasks.yaml web/tasks.yml")
	for _, test := range []struct{ dir, file, want, refusal string }{
		{dir: "api/deep/er", want: "api/tasks.yaml"},
		{dir: "api", file: "../web", want: "web/tasks.yml"},
		{dir: "docs", file: "new/plan.yaml", want: "docs/new/plan.yaml"},
		{dir: "docs", refusal: "several plans"},
	} {
		file, err := testclone.Open(t, project.Options{Dir: c.Path(test.dir), File: test.file}).File()
		if !scratch.Says(err, test.refusal) || err == nil && file != test.want {
			t.Errorf("%+v gives %q, %v", test, file, err)
		}
	}
	c.Sh("rm web/tasks.yml")
	if file, err := testclone.Open(t, project.Options{Dir: c.Path("docs")}).File(); file != "api/tasks.yaml" || err != nil {
		t.Errorf("the only plan is said to be %q (%v)", file, err)
	}
}

func TestInATasksTreeThePlanIsTheUsersAndNotTheAgentsCopy(t *testing.T) {
	c := testclone.New(t, onePlan)
	tree, err := c.Env.Pool.New(t.Context(), c.Home, worktree.Checkout{Commit: c.Tip("main")})
	scratch.Must(t, err)
	scratch.Sh(t, tree.Top, "echo 'tasks: [{id: changed}]' >tasks.yaml")
	inside := testclone.Open(t, project.Options{Dir: tree.Top})
	if id := inside.Adopted().TaskID(0); inside.Root != c.Root || id != "a" {
		t.Errorf("it finds the task %s in %s", id, inside.Root)
	}
}

// With two stores, a repository would have two sets of merge locks.
func TestARepositoryIsOpenedOnceHoweverItIsSpelled(t *testing.T) {
	c := testclone.New(t, onePlan)
	c.Sh("git init -q --template= other; ln -s other link")
	other, err := c.Repo(t.Context(), "other")
	scratch.Must(t, err)
	for _, name := range []string{"./other/", "link", c.Path("other")} {
		if repo, err := c.Repo(t.Context(), name); repo != other || err != nil {
			t.Errorf("%s is another repository (%v)", name, err)
		}
	}
	if repo, err := c.Repo(t.Context(), "other/.."); repo != c.Home || err != nil {
		t.Errorf("other/.. is not the plan's own repository (%v)", err)
	}
}

func TestAJobWhoseFileIsMissingTakesTheDefaultsOfTheRoot(t *testing.T) {
	c := testclone.New(t, onePlan)
	c.Write("api/tasks.yaml", "tasks: []")
	for from, want := range map[string]string{"api/tasks.yaml": "tasks: []", "missing.yaml": onePlan} {
		if got, err := project.ReadDefaults(t.Context(), c.ReadFile, from); string(got) != want || err != nil {
			t.Errorf("%s gives %q (%v)", from, got, err)
		}
	}
}

func TestAFlagOrAVariableNeverTurnsAScriptIntoAPrompt(t *testing.T) {
	w := &project.Workspace{}
	w.User.Agent.DefaultNonInteractive = "preferred"
	for _, test := range []struct{ written, flag, variable, want string }{
		{"shell", "flag", "variable", "shell"},
		{"written", "flag", "variable", "flag"},
		{"written", "", "variable", "variable"},
		{"written", "", " ", "written"},
		{"", "", "", "preferred"},
	} {
		t.Setenv("BLOOM_AGENT", test.variable)
		if got := w.AgentFor(test.written, test.flag); got != test.want {
			t.Errorf("%+v gives %s", test, got)
		}
	}
}

func TestTheSearchForPlansPassesOverClonesAndDeepFolders(t *testing.T) {
	c := testclone.New(t, onePlan)
	for _, dir := range []string{"a/b", "a/b/c", "known/b/c", "repos/clone"} {
		c.Write(dir+"/tasks.yaml", onePlan)
	}
	got := project.PlansUnder(c.Root, []string{"known/b/c/tasks.yaml", "gone/tasks.yaml", "tasks.yaml"})
	if want := []string{"known/b/c/tasks.yaml", "tasks.yaml", "a/b/tasks.yaml"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
