//go:build e2e

package watching_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

func TestPageTypeChecks(t *testing.T) {
	t.Parallel()
	if out, err := exec.Command(kit.Tool(t, "watching/node_modules/.bin/tsc"), "-p", "../../internal/ui/web").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// start leaves bloom running until the test ends, and returns its first line.
func start(t *testing.T, user *kit.User, dir string, args ...string) string {
	t.Helper()
	cmd := user.Command(dir, "bloom", args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	line, _ := bufio.NewReader(out).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, out) }() // A full pipe would hold it up.
	return line
}

// browse plays a scenario of page.mjs against the repository's web view.
func browse(t *testing.T, user *kit.User, dir, scenario string) {
	t.Helper()
	url := regexp.MustCompile(`http://[\d.:]+/\w+`).FindString(start(t, user, dir, "view", "--port", "0"))
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	node := exec.CommandContext(t.Context(), "node", "page.mjs", scenario, url, chromium, kit.Tool(t, "watching/node_modules/playwright-core/index.mjs"))
	variables := map[string]string{}
	for _, variable := range user.Env {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	userEnv, err := json.Marshal(variables)
	if err != nil {
		t.Fatal(err)
	}
	node.Env = []string{"HOME=" + user.Home, "PATH=/usr/bin:/bin", "USER_ENV=" + string(userEnv), "SCREENSHOTS=" + os.Getenv("SCREENSHOTS")}
	out, err := node.CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Fatal(err)
	}
}

func TestPageFollowsAndSteersARun(t *testing.T) {
	t.Parallel()
	user, dir := scene(t, plan)
	user.Run(dir, "sh", "-c", `echo 'Be <b>brief</b>.' | bloom prompt store tone --file - &&
		printf -- '---\nexpires_after: 2999-01-01\n---\nBe kind.\n' | bloom prompt store tone --file - --changes Softer`)
	start(t, user, dir, "run", "--watch", "--json")
	browse(t, user, dir, "run")
	if got := user.Run(dir, "git", "show", "bloom/plan/default:shipped.txt"); got != "shipped" {
		t.Errorf("shipped.txt holds %q", got)
	}
	user.Run(dir, "test", "-f", ".github/prompts/fix-bug.prompt.md")
}

func TestPageWithAChainOfAThousandTasks(t *testing.T) {
	t.Parallel()
	var tasks strings.Builder
	for i := 999; i > 0; i-- {
		fmt.Fprintf(&tasks, "  - {id: t%d, depends_on: [t%d]}\n", i, i-1)
	}
	user, dir := scene(t, "tasks:\n"+tasks.String()+"  - {id: t0}\n")
	browse(t, user, dir, "laidOut")
	browse(t, user, dir, "placeInALargePlan")
}

func TestPageWithAThousandTasks(t *testing.T) {
	t.Parallel()
	var tasks strings.Builder
	for i := range 1000 {
		var needs []string
		for _, back := range []int{25, 26 + i*7%5, 25 + i*i%400} {
			if back <= i && i < 950 && (len(needs) < 2 || i%5 == 0) {
				needs = append(needs, fmt.Sprint("t", i-back))
			}
		}
		fmt.Fprintf(&tasks, "  - {id: t%d, title: Task number %d, depends_on: [%s]}\n", i, i, strings.Join(needs, ", "))
	}
	user, dir := scene(t, "tasks:\n"+tasks.String())
	browse(t, user, dir, "large")
}

func TestPageOfAPlanAtRest(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{"questions", "messages", "manyTabs", "narrow", "prompts"} {
		t.Run(scenario, func(t *testing.T) {
			user, dir := scene(t, strings.Replace(plan, "usd: 5", "time: 2h", 1))
			user.Run(dir, "bloom", "apply")
			browse(t, user, dir, scenario)
		})
	}
}

func TestPageWithoutItsRemote(t *testing.T) {
	t.Parallel()
	user, dir := scene(t, plan)
	user.Run(dir, "sh", "-ec", `echo 'remote: origin' >bloom.config.yaml; git add -A; git commit -qm Share
		git init -q --bare ~/remote.git; git remote add origin ~/remote.git; git push -q origin main; bloom apply`)
	browse(t, user, dir, "offline")
}

func TestPageShowsAttemptsAndTheirLogs(t *testing.T) {
	t.Parallel()
	user, dir := scene(t, `
tasks:
  - id: build
    agent: shell
    instructions: |
      echo >>~/attempts; echo "attempt $(wc -l <~/attempts)"
      until [ -e ~/flood ]; do sleep 0.05; done
      until [ -e ~/build ]; do seq -f "$(date +%N) %g" 200; sleep 0.1; done
`)
	start(t, user, dir, "run", "--watch", "--json")
	browse(t, user, dir, "attempts")
}

// With SCREENSHOTS set to a folder, this also takes the pictures for the manual.
func TestReviewInThePage(t *testing.T) {
	t.Parallel()
	user, dir := morning(t)
	browse(t, user, dir, "review")
}

func TestRejectAndShipInThePage(t *testing.T) {
	t.Parallel()
	user, dir := morning(t)
	browse(t, user, dir, "verdicts")
}

func TestApproveAndRejectInThePage(t *testing.T) {
	t.Parallel()
	user, dir := inReview(t)
	browse(t, user, dir, "approval")
	checkVerdicts(t, user, dir)
}
