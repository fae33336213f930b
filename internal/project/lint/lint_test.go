package lint_test

import (
	"testing"

	"github.com/bloom/action/internal/project/lint"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

const valid, broken = "tasks: [{id: a}]", "tasks: [{id: a"

// A file that is used can stop a commit, so another tool's must not count.
func TestAPlanIsJudgedOnlyIfItIsBlooms(t *testing.T) {
	c := testclone.New(t, valid)
	c.Write("a/b/c/tasks.yaml", valid)
	c.Write("never-worked/tasks.yaml", "tasks: [{id: a, depends_on: [missing]}]")
	c.Write("testdata/tasks.yaml", valid)
	c.Sh("git add -A; git commit -qm More")
	for _, test := range []struct {
		path, content string
		used          bool
	}{
		{"a/b/c/tasks.yaml", broken, true},
		{"never-worked/tasks.yaml", broken, false},
		{"testdata/tasks.yaml", broken, false},
		{"new/tasks.yml", valid, true},
		{"new/tasks.yaml", "tasks: [{name: Install, command: make}]", false},
		{"new/tasks.yaml", broken, false},
		{"new/b/c/tasks.yaml", valid, false},
		{"other.yaml", valid, false},
	} {
		used, err := lint.Used(t.Context(), c.Home.Repo, []lint.File{{Path: test.path, Content: []byte(test.content)}})
		if err != nil || (len(used) == 1) != test.used {
			t.Errorf("%+v gives %d files (%v)", test, len(used), err)
		}
	}
}

func TestWhatIsStagedIsJudgedAndNotTheFileBesideIt(t *testing.T) {
	c := testclone.New(t, valid)
	c.Write("tasks.yaml", broken)
	c.Sh("git add tasks.yaml")
	c.Write("tasks.yaml", valid)
	files, err := lint.Staged(t.Context(), c.Home.Repo)
	scratch.Must(t, err)
	if len(files) != 1 || string(files[0].Content) != broken {
		t.Errorf("got %q", files)
	}
}
