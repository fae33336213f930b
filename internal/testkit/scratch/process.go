package scratch

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// overrides are the starts of the variables that would lead git or Bloom to something of the developer's.
var overrides = []string{"BLOOM_", "GIT_", "GITHUB_", "GH_", "XDG_", "EMAIL"}

// Enter gives this process the variables of [Env] until the test ends. It is for tests that call Bloom's packages, and not its binary.
func Enter(t testing.TB) {
	t.Helper()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if slices.ContainsFunc(overrides, func(start string) bool { return strings.HasPrefix(name, start) }) {
			t.Setenv(name, "") // This puts the value back afterwards.
			Must(t, os.Unsetenv(name))
		}
	}
	for _, variable := range Env(t, Tools(t)) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// Sh runs a script in dir, and returns what it has printed without the space around it. Call [Enter] first.
func Sh(t testing.TB, dir, script string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Stderr = dir, &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s\n%v: %s%s", script, err, out, &complaints)
	}
	return strings.TrimSpace(string(out))
}

// Must ends the test if a step that it builds on has failed.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Says reports whether err has a text in its message or, if the text is empty, whether it is nil. It suits a table with a column of refusals.
func Says(err error, text string) bool {
	if err == nil || text == "" {
		return err == nil && text == ""
	}
	return strings.Contains(err.Error(), text)
}
