package change

import (
	"os"
	"os/exec"
	"reflect"
	"testing"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/system/git"
)

func TestFilesAndPatches(t *testing.T) {
	script := exec.Command("sh", "-ec", `
		git init -q; git config user.name Test; git config user.email test@example.com
		printf '1\n2\n3\n4\n5\n6\n7\n8\n9\n' >old; echo a >':odd é'; echo x >run; echo f >place; git add -A; git commit -qm One
		sed s/9/nine/ old >'new name'; rm old place; mkdir place; echo below >place/file
		printf b >':odd é'; printf '\0' >image; chmod +x run; yes 0123456789 | head -300000 >huge; git add -A; git commit -qm Two`)
	script.Dir = t.TempDir()
	script.Env = append(os.Environ(), "HOME="+script.Dir, "GIT_CONFIG_NOSYSTEM=1")
	if out, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	repo, err := git.Open(script.Dir)
	if err != nil {
		t.Fatal(err)
	}
	c := Change{Repo: &repos.Repo{Repo: repo}, Base: "HEAD^", Tip: "HEAD"}
	want := []struct {
		file  git.FileChange
		lines []Line
	}{
		{git.FileChange{Path: ":odd é", Status: "modified", Added: 1, Removed: 1}, []Line{{Old: 1, Text: "a"}, {New: 1, Text: "b", NoNewline: true}}},
		{git.FileChange{Path: "huge", Status: "added", Added: 300000}, nil},
		{git.FileChange{Path: "image", Status: "added", Binary: true}, nil},
		{git.FileChange{Path: "new name", OldPath: "old", Status: "renamed", Added: 1, Removed: 1}, []Line{{Old: 8, New: 8, Text: "8"}, {Old: 9, Text: "9"}, {New: 9, Text: "nine"}}},
		{git.FileChange{Path: "place", Status: "deleted", Removed: 1}, []Line{{Old: 1, Text: "f"}}},
		{git.FileChange{Path: "place/file", Status: "added", Added: 1}, []Line{{New: 1, Text: "below"}}},
		{git.FileChange{Path: "run", Status: "modified", OldMode: "100644", Mode: "100755"}, nil},
	}
	files, err := repo.FileChanges(t.Context(), c.Base, c.Tip)
	if err != nil || len(files) != len(want) {
		t.Fatalf("the files are %+v: %v", files, err)
	}
	for i, file := range files {
		patch, err := PatchOf(t.Context(), c, file, 1)
		var lines []Line
		for _, hunk := range patch.Hunks {
			lines = append(lines, hunk.Lines...)
		}
		if err != nil || file != want[i].file || !reflect.DeepEqual(lines, want[i].lines) || patch.TooLarge != (file.Path == "huge") {
			t.Errorf("got %+v with %+v (%v), want %+v", file, patch, err, want[i])
		}
	}
}
