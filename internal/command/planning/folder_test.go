package planning_test

import (
	"slices"
	"testing"

	"github.com/bloom/action/internal/command/planning"
	"github.com/bloom/action/internal/command/workspace"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

func TestCreatingAProjectFillsInTemplatesAndOverwritesNothing(t *testing.T) {
	c := testclone.New(t, "tasks: []")
	c.Write("shop/PRD.md", "mine")
	c.Write(workspace.TemplatesDir+"/plan.md", "The plan of {{PROJECT_NAME}}")
	folder, written, err := planning.Create(c.Workspace, "shop/")
	scratch.Must(t, err)
	if got := c.Sh("cat shop/PRD.md; echo; cat shop/plan.md"); got != "mine\nThe plan of shop" || slices.Contains(written, "PRD.md") {
		t.Errorf("it has written %v, and the documents are %q", written, got)
	}
	if folder.Planned() {
		t.Error("the template counts as a plan")
	}
	if c.Write("shop/plan.md", "First the cart."); !folder.Planned() {
		t.Error("a plan that is written does not count")
	}
	for _, name := range []string{"", "..", ".git", "a/b", "repos"} {
		if _, _, err := planning.Create(c.Workspace, name); !scratch.Says(err, "cannot be a project's name") {
			t.Errorf("%q gives %v", name, err)
		}
	}
}

func TestAFolderWithOnlyAPRDIsNoProjectBesideAPlanAtTheRoot(t *testing.T) {
	c := testclone.New(t, "tasks: []")
	for _, step := range []struct{ added, want, refusal string }{
		{added: "docs/PRD.md", want: "tasks.yaml"},
		{added: "shop/PRD.md", want: "tasks.yaml"},
		{added: "shop/plan.md", want: "shop/tasks.yaml"},
		{added: "docs/tasks.yml", refusal: "several projects"},
		{added: "plan.md", want: "tasks.yaml"},
	} {
		c.Write(step.added, "text")
		if folder, err := planning.Find(c.Project, false); folder.Tasks != step.want || !scratch.Says(err, step.refusal) {
			t.Errorf("once there is %s it finds %q (%v)", step.added, folder.Tasks, err)
		}
	}
}
