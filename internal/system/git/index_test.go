package git_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/system/git"
)

func runScript(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
}

// indexAfter returns the index of a new repository in which a script has run.
func indexAfter(t *testing.T, script string) []byte {
	t.Helper()
	dir := t.TempDir()
	runScript(t, dir, "git init -q; "+script)
	index, err := os.ReadFile(filepath.Join(dir, ".git/index"))
	if err != nil {
		t.Fatal(err)
	}
	return index
}

func TestParseIndex(t *testing.T) {
	var want []git.IndexEntry
	script := ""
	for length := 1; length <= 9; length++ { // These take every amount of padding.
		name := strings.Repeat("a", length)
		want = append(want, git.IndexEntry{Path: name, SkipWorktree: length%3 == 0, AssumeUnchanged: length == 2})
		script += "touch " + name + "; "
	}
	want = append(want, git.IndexEntry{Path: "lib/sub", Submodule: true})
	index := indexAfter(t, script+`git add -A; git update-index --add --cacheinfo 160000,`+strings.Repeat("1", 40)+`,lib/sub; git write-tree
		git update-index --assume-unchanged aa; git update-index --skip-worktree aaa aaaaaa aaaaaaaaa`)
	if got, err := git.ParseIndex(index); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for size := range index {
		if got, err := git.ParseIndex(index[:size]); err == nil && !slices.Equal(got, want) {
			t.Errorf("the first %d bytes read as %v", size, got)
		}
	}
}

func TestParseIndexRefusesOtherFormats(t *testing.T) {
	for _, option := range []string{"--split-index", "--index-version=4"} {
		if _, err := git.ParseIndex(indexAfter(t, "touch a; git add a; git update-index "+option)); !errors.Is(err, git.ErrIndexFormat) {
			t.Errorf("after %s: got %v", option, err)
		}
	}
}
