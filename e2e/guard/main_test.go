//go:build e2e

// Package guard_test does ordinary work under the guard, with real programs. Whatever that reaches is a file or a loopback server of the test's own.
package guard_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

func TestMain(m *testing.M) { kit.MainAsUser(m) }

// newUser returns a user with those of the machine's programs, and an agent that runs the line of its instructions that starts with "Run: ".
func newUser(t *testing.T, programs ...string) *kit.User {
	t.Helper()
	u := kit.NewUser(t)
	for _, name := range programs {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Fatal(err)
		}
		u.Install(path)
	}
	u.Write(".bloom/config.yaml", `agents: {scripted: {command: [sh, -ec, 'eval "$(sed -n "s/^Run: //p")"; bloom done $BLOOM_TASK']}}`)
	return u
}

// tryToEscape is a command that succeeds either way. It leaves a file in HOME unless it is guarded.
const tryToEscape = "{ touch ~/escaped || true; }"

// runGuarded runs a plan whose task a must land with no warning, and without having got out.
func runGuarded(t *testing.T, u *kit.User, repo string) {
	t.Helper()
	out, err := u.Command(repo, "bloom", "run").CombinedOutput()
	log, _ := u.Command(repo, "bloom", "logs", "a").CombinedOutput()
	if err != nil || strings.Contains(strings.ToLower(string(out)), "warning") {
		t.Fatalf("bloom run: %v\n%s\n%s", err, out, log)
	}
	if _, err := os.Stat(u.Path("escaped")); err == nil || !strings.Contains(string(log), "Permission denied") {
		t.Errorf("the guard has not stopped it:\n%s", log)
	}
}
