// Package scratch gives tests a HOME and a PATH of their own, so that nothing
// of the developer's is read, changed or started.
package scratch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const programs = "git sh bash env cat cp mv rm ln ls mkdir rmdir touch chmod sleep head tail wc tr cut sort uniq sed grep awk " +
	"find xargs cmp diff seq yes tee test true false echo printf basename dirname readlink mktemp date mkfifo uname cksum kill nohup dd"

// Tools returns a folder with links to git and the POSIX basics, and to no agent.
func Tools(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name := range strings.FieldsSeq(programs) {
		if path, err := exec.LookPath(name); err == nil {
			if err := os.Symlink(path, filepath.Join(dir, name)); err != nil {
				t.Fatal(err)
			}
		}
	}
	return dir
}

// Env returns a whole environment with a new HOME, in which git has an identity and calls its first branch main.
func Env(t testing.TB, path ...string) []string {
	t.Helper()
	home := t.TempDir()
	// Git's own template has a dozen sample hooks, which it would copy into every repository.
	template := t.TempDir()
	Must(t, errors.Join(os.Mkdir(template+"/hooks", 0o755), os.Mkdir(template+"/info", 0o755), os.WriteFile(template+"/info/exclude", nil, 0o644)))
	config := "[user]\nname = Test\nemail = test@example.test\n[init]\ndefaultBranch = main\ntemplateDir = " + template +
		"\n[advice]\ndetachedHead = false\n[receive]\nautogc = false\n"
	if err := os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o644); err != nil {
		t.Fatal(err)
	}
	return []string{
		"HOME=" + home, "USER=tester", "GIT_CONFIG_NOSYSTEM=1", "PATH=" + strings.Join(path, string(os.PathListSeparator)),
		"GOGC=400",                              // Most commands in a test end before their memory matters.
		"GOCOVERDIR=" + os.Getenv("GOCOVERDIR"), // so that `go test -cover` sees into the binary
	}
}

// Markers returns the variables that name a folder as $OUT, and let agents leave files there although they are guarded.
func Markers(dir string) []string {
	return []string{"OUT=" + dir, fmt.Sprintf("BLOOM_GUARD={write: [%q]}", dir)}
}
