//go:build e2e

package kit

import (
	"bufio"
	"cmp"
	_ "embed"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

//go:embed browser.mjs
var browserScript string

// Start leaves bloom running until stop is called or the test ends, and returns its first line.
func (u *User) Start(dir string, args ...string) (line string, stop func()) {
	u.t.Helper()
	cmd := u.Command(dir, "bloom", args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	out, err := cmd.StdoutPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		u.t.Fatal(err)
	}
	stop = func() { _, _ = cmd.Cancel(), cmd.Wait() }
	u.t.Cleanup(stop)
	line, _ = bufio.NewReader(out).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, out) }() // A full pipe would hold it up.
	return line, stop
}

// Browse opens `bloom view` in Chromium, runs a script with the helpers of browser.mjs, and returns what that prints.
func (u *User) Browse(dir, script string) string {
	u.t.Helper()
	line, stop := u.Start(dir, "view", "--port", "0")
	defer stop()
	variables := map[string]string{}
	for _, variable := range u.Env {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	userEnv, envErr := json.Marshal(variables)
	chromium, err := exec.LookPath("chromium")
	if err = cmp.Or(envErr, err); err != nil {
		u.t.Fatal(err)
	}
	u.Write("browser.mjs", browserScript)
	u.Write("page.mjs", script)
	node := u.Command(dir, "node", u.Path("browser.mjs"), u.Path("page.mjs"), chromium, Tool(u.t, "watching/node_modules/playwright-core/index.mjs"))
	node.Env = []string{
		"HOME=" + u.Home, "PATH=/usr/bin:/bin", "SCREENSHOTS=" + os.Getenv("SCREENSHOTS"),
		"USER_DIR=" + dir, "USER_ENV=" + string(userEnv), "VIEW_URL=" + regexp.MustCompile(`http://[\d.:]+/\w+`).FindString(line),
	}
	out, err := node.CombinedOutput()
	if u.t.Logf("%s", out); err != nil {
		u.t.Fatal(err)
	}
	return string(out)
}
