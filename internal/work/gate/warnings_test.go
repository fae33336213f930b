package gate

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/system/git"
)

// kindsOf returns the kinds of warning for one changed file. An empty side is a file that is not there.
func kindsOf(t *testing.T, verify, file, before, after string) string {
	c := &Candidate{
		Task: &plan.Task{Verify: []string{verify}}, Changes: []git.Change{{Path: file, Old: git.Hash(before), New: git.Hash(after)}},
		Read: func(content git.Hash, _ int) (int, []byte, error) { return len(content), []byte(content), nil },
	}
	warnings, err := Warnings(c)
	if err != nil {
		t.Fatal(err)
	}
	var kinds []string
	for _, warning := range warnings {
		kinds = append(kinds, warning.Kind)
	}
	return strings.Join(kinds, " ")
}

func TestWarningsTellWeakenedChecksFromOrdinaryWork(t *testing.T) {
	for _, c := range []struct{ verify, file, before, after, want string }{
		{"sh -e check.sh", "check.sh", "grep good app", "true", "changed_check"},
		{"cd . && ./scripts/ci", "scripts/ci", "a", "exit\na", "changed_check"},
		{"make test", "Makefile", "test:\n\tgo test", "test:\n\t@echo ok", "changed_check"},
		{"make test", "Makefile", "test:\n\tgo test", "test:\n\tgo test\ndocs:\n\tgo doc", ""},
		{"npm test", "package.json", `{"scripts": {"test": "ava"}}`, `{"scripts": {"test": "exit 0"}}`, "changed_check"},
		{"npm test", "package.json", `{"scripts": {"test": "ava"}}`, `{"scripts": {"test": "ava"}, "dependencies": {"a": "1"}}`, ""},
		{"pytest test_a.py", "test_a.py", "assert a == 1", "assert a", "changed_check"},
		{"pytest test_a.py", "test_a.py", "assert a", "assert a\nassert b", ""},
		{"node --check index.js", "index.js", "old", "new", ""},
		{"gofmt -l bool.go", "bool.go", "old", "new", ""},
		{"go test", "a_test.go", "", "func TestA() { t.Skip() }", "skipped_test"},
		{"go test", "a_test.go", "", "func TestA() { if testing.Short() { t.Skip() } }", ""},
		{"go test", "coverage.out", "", "mode: set", "build_output"},
		{"go test", "app.test", "", "\x7fELF\x00", "build_output"},
	} {
		if got := kindsOf(t, c.verify, c.file, c.before, c.after); got != c.want {
			t.Errorf("with %q, %s as %q gives %q, want %q", c.verify, c.file, c.after, got, c.want)
		}
	}
}

func TestIgnoredSourceIsToldFromBuildOutput(t *testing.T) {
	dir, files := t.TempDir(), fstest.MapFS{}
	for _, name := range []string{"target/out.rs", "bin/deploy.sh", "web/bin/server", "web/package.json", "web/dist/app.js", "src/bin/tool.rs", "docs/out/page.html", "src/lib/money.js", "a/node_modules/b.js"} {
		files[name] = &fstest.MapFile{}
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	got := UnusualIgnored(dir, []string{"target/", "bin/", "web/bin/", "web/dist/", "src/bin/", "docs/out/", "src/lib/", "a/node_modules/"})
	if want := []string{"bin/", "src/bin/", "src/lib/"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
