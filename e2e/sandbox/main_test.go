//go:build e2e

// Package sandbox_test runs plans in the real sandbox. Whatever they try to reach is a file or a loopback server of the test's own.
package sandbox_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/bloom/action/e2e/kit"
)

func TestMain(m *testing.M) { kit.MainAsUser(m) }

// newUser returns a user who has bubblewrap, and the other programs named.
func newUser(t *testing.T, programs ...string) *kit.User {
	t.Helper()
	u := kit.NewUser(t)
	for _, name := range append(programs, "bwrap") {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Fatal(err)
		}
		u.Install(path)
	}
	return u
}

// try runs bloom, and returns all that it has printed, and its exit code.
func try(u *kit.User, dir string, args ...string) (string, int) {
	cmd := u.Command(dir, "bloom", args...)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

// run runs a plan that must finish. If it does not, the test shows the tasks' logs.
func run(t *testing.T, u *kit.User, repo string, tasks ...string) string {
	t.Helper()
	out, code := try(u, repo, "run")
	if code == 0 {
		return out
	}
	for _, task := range tasks {
		log, _ := try(u, repo, "logs", task)
		out += log
	}
	t.Fatalf("bloom run exited with %d:\n%s", code, out)
	return ""
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
