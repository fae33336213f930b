package git_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bloom/action/internal/system/git"
)

func TestPackIfDue(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	ctx, dir := t.Context(), t.TempDir()
	runScript(t, dir, "git init -q")
	repo, err := git.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	// Nothing refers to these objects, so `git gc` would let them go.
	add := func(from, to int) {
		var stream strings.Builder
		for i := from; i < to; i++ {
			fmt.Fprintf(&stream, "blob\ndata 5\n%05d\n", i)
		}
		if _, err := repo.Exec(ctx, git.Call{Args: []string{"-c", "fastimport.unpackLimit=9999", "fast-import", "--quiet"}, Stdin: strings.NewReader(stream.String())}); err != nil {
			t.Fatal(err)
		}
	}
	wantLoose := func(when string, want int) {
		t.Helper()
		err := repo.PackIfDue(ctx)
		if loose, _ := filepath.Glob(filepath.Join(dir, ".git/objects/??/*")); err != nil && !errors.Is(err, git.ErrPackingOff) || len(loose) != want {
			t.Fatalf("%s: %d objects are loose, want %d; error: %v", when, len(loose), want, err)
		}
	}
	add(0, 100)
	wantLoose("with few", 100)
	add(100, 1500)
	for _, setting := range []string{"gc.auto 0", "gc.auto 5k", "maintenance.auto off"} {
		runScript(t, dir, "git config "+setting)
		wantLoose("with "+setting, 1500)
		runScript(t, dir, "git config --unset "+strings.Fields(setting)[0])
	}
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "gc.auto")
	t.Setenv("GIT_CONFIG_VALUE_0", "0")
	wantLoose("with gc.auto 0 in the environment", 1500)
	t.Setenv("GIT_CONFIG_COUNT", "0")
	runScript(t, dir, "mkdir -p .git/objects/ab; echo cut >.git/objects/ab/"+strings.Repeat("c", 38))
	if err := repo.PackIfDue(ctx); err == nil || !strings.Contains(repo.PackFailure(), "abcccc") {
		t.Fatalf("with a corrupt object, packing gives %v, and is remembered as %q", err, repo.PackFailure())
	}
	runScript(t, dir, "rm .git/objects/ab/"+strings.Repeat("c", 38))
	wantLoose("with many", 0)
	if failure := repo.PackFailure(); failure != "" {
		t.Errorf("after packing has worked, its failure is still %q", failure)
	}
	runScript(t, dir, `test $(git cat-file --batch-all-objects --batch-check | wc -l) -eq 1500`)

	// Small packs are joined, but for one that git was told to keep, and the refs are packed.
	runScript(t, dir, `cd .git/objects/pack; kept=$(ls *.pack); touch ${kept%pack}keep; cd ../../..
		for i in 1 2 3 4 5 6 7; do echo $i | git hash-object -w --stdin | git pack-objects -q .git/objects/pack/pack; done
		git prune-packed; git tag seven $(echo 7 | git hash-object --stdin)`)
	add(1500, 3000)
	wantLoose("with many packs", 0)
	runScript(t, dir, `test $(ls .git/objects/pack/*.pack | wc -l) -eq 2; for keep in .git/objects/pack/*.keep; do test -e ${keep%keep}pack; done
		test $(git cat-file --batch-all-objects --batch-check | wc -l) -eq 3007; grep -q seven .git/packed-refs; git fsck --no-dangling`)
}
