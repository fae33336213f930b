//go:build e2e

package watching_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bloom/action/e2e/kit"
)

// A terminal is a tmux server of the test's own, with one window of 80×24.
type terminal struct {
	t    *testing.T
	user *kit.User
	dir  string
}

// openTerminal runs bloom, and then prints its exit code and whether the terminal's modes are as they were.
func openTerminal(t *testing.T, user *kit.User, dir, arguments string) terminal {
	t.Helper()
	return openWindow(t, user, dir, "sh", "-c",
		`modes=$(stty -g); sh -c 'echo $$ >~/pid; exec bloom `+arguments+`'; code=$?; [ "$modes" = "$(stty -g)" ] && echo "restored, exit $code"; read -r _`)
}

func openWindow(t *testing.T, user *kit.User, dir string, command ...string) terminal {
	t.Helper()
	user.Env = append(user.Env, "LANG=C.UTF-8")
	term := terminal{t, user, dir}
	term.tmux(append([]string{"new-session", "-d", "-x", "80", "-y", "24"}, command...)...)
	t.Cleanup(func() {
		_ = exec.Command("tmux", "-S", user.Path("tmux"), "kill-server").Run()
		awaitExits(user)
	})
	return term
}

// awaitExits waits for the user's processes to end. They write on their way out, which would fail the removal of their home.
func awaitExits(user *kit.User) {
	isUsers := func(environ string) bool {
		variables, _ := os.ReadFile(environ) // It may have just ended.
		return bytes.Contains(variables, []byte("HOME="+user.Home+"\x00"))
	}
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if all, _ := filepath.Glob("/proc/[0-9]*/environ"); !slices.ContainsFunc(all, isUsers) {
			return
		}
	}
}

func (term terminal) tmux(args ...string) string {
	term.t.Helper()
	return term.user.Run(term.dir, "tmux", append([]string{"-S", term.user.Path("tmux")}, args...)...)
}

func (term terminal) press(keys ...string) {
	term.t.Helper()
	term.tmux(append([]string{"send-keys"}, keys...)...)
}

func (term terminal) await(pattern string) {
	term.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		screen := term.tmux("capture-pane", "-p")
		if regexp.MustCompile(pattern).MatchString(screen) {
			return
		} else if time.Now().After(deadline) || strings.Contains(screen, "restored, exit") {
			term.t.Fatalf("the screen never matched %s:\n%s", pattern, screen)
		}
	}
}

func (term terminal) awaitExit(code string) {
	term.t.Helper()
	term.await("restored, exit " + code)
	if got := term.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{==:#{pane_title},hacked}"); got != "0 1 0" {
		term.t.Errorf("alternate screen, cursor and changed title are %s", got)
	}
}

func (term terminal) pid() int {
	pid, err := strconv.Atoi(term.user.Run(term.user.Home, "cat", "pid"))
	if err != nil {
		term.t.Fatal(err)
	}
	return pid
}

func TestRunIsWatchedAndSteered(t *testing.T) {
	t.Parallel()
	user, dir := scene(t, plan, "tmux", "stty")
	term := openTerminal(t, user, dir, "run")
	term.await(`(?s)Checkout +0/4 done · \$0.00 of \$5.00 · 0:\d\d.*<script>.*✗ Fail at first.*│ 200 .*<img src=x.*cpu \d+% · \d+ MB`)

	term.press("Home")
	term.await(`(?s)│ 1 .*paused`)
	term.press("End", "?")
	term.await(`Keys`)
	term.press("Space")
	term.tmux("resize-window", "-x", "20", "-y", "5")
	term.await(`q quit`)
	term.tmux("resize-window", "-x", "120", "-y", "30")
	term.await(`(?m)^╰─{42}╯╰.{74}╯$`)

	term.press("i", "Use the cache", "Enter")
	term.await(`Sent to build`)
	term.press("s", "y")
	term.await(`(?s)waiting for you.*stopped by a person`)
	user.Write("build", "")
	term.press("r")
	term.await(`(?s)waiting for you.*✓ <script>.*review asks`)
	term.press("q")
	term.awaitExit("1")

	if got := user.Run(dir, "bloom", "interject", "list", "--all"); !strings.Contains(got, "Use the cache") {
		t.Errorf("the interjections are: %s", got)
	}
}

func TestQuestionIsAnsweredInPlace(t *testing.T) {
	t.Parallel()
	user, dir := scene(t, plan, "tmux", "stty")
	user.Write("build", "")
	term := openTerminal(t, user, dir, "run")
	term.await(`(?s)✗ Fail at first.*\? review asks: Ship it\?`)

	user.Write("flaky", "")
	term.press("Up", "Up", "Up", "Down", "r")
	term.await(`✓ Fail at first`)
	term.press("a", "perhaps", "Enter")
	term.await(`(?s)› perhaps.*takes yes or no`)
	term.press("C-u", "yes", "Enter")
	term.awaitExit("0")
	if got := user.Run(dir, "git", "show", "bloom/plan/default:shipped.txt"); got != "shipped" {
		t.Errorf("shipped.txt holds %q", got)
	}
}

func TestEveryWayOutRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(terminal){
		"q":       func(term terminal) { term.press("q"); term.await("Quit, with"); term.press("y") },
		"ctrl+c":  func(term terminal) { term.press("C-c") },
		"SIGTERM": func(term terminal) { _ = syscall.Kill(term.pid(), syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			user, dir := scene(t, plan, "tmux", "stty")
			term := openTerminal(t, user, dir, "run")
			term.await(`│ 200 `)
			leave(term)
			term.awaitExit("130")
			if got := user.Run(dir, "bloom", "show", "build", "--json"); !strings.Contains(got, `"outcome": "stopped"`) {
				t.Errorf("the task is left as: %s", got)
			}
		})
	}
}

func TestDashboardShowsARunElsewhere(t *testing.T) {
	t.Parallel()
	user, dir := scene(t, plan, "tmux", "stty")
	term := openTerminal(t, user, dir, "dashboard")
	term.await(`○ Fail at first`)
	run := user.Command(dir, "bloom", "run")
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	term.await(`(?s)│ 200 .*cpu \d+%`)
	user.Write("build", "")
	term.await(`review asks`)
	_ = run.Wait() // It ends with a task blocked.
	term.press("q")
	term.awaitExit("0")
}

func TestFloodStaysOutOfMemory(t *testing.T) {
	t.Parallel()
	const flood = 400 << 20
	user, dir := scene(t, `tasks: [{id: flood, agent: shell, instructions: "yes $(seq -s, 40) | head -c `+strconv.Itoa(flood)+`; echo; echo over; sleep 60"}]`, "tmux", "stty", "yes")
	term := openTerminal(t, user, dir, "run")
	term.await(`│ over`)
	status, err := os.ReadFile("/proc/" + strconv.Itoa(term.pid()) + "/status")
	if err != nil {
		t.Fatal(err)
	}
	peak, _ := strconv.Atoi(regexp.MustCompile(`VmHWM:\s+(\d+) kB`).FindStringSubmatch(string(status))[1])
	if t.Logf("at most %d MB were resident", peak>>10); peak<<10 > flood/4 {
		t.Error("that is too much")
	}
	term.press("C-c")
	term.awaitExit("130")
}

func TestVerifyHasAPaneAndATimerAndIsNotQuitUnasked(t *testing.T) {
	t.Parallel()
	user, dir := scene(t, `
defaults: {agent: shell}
tasks:
  - {id: idle, checkpoint: true, depends_on: [slow]}
  - {id: slow, instructions: echo a >a, verify: ["printf 'Testing ..'; sleep 60"]}
`, "tmux", "stty")
	term := openTerminal(t, user, dir, "run")
	term.await(`Tasks`)
	term.press("Up")
	term.await(`(?s)─ · idle .*needs slow.*Testing \.\..*verifying · 0:0[2-9]`)
	term.press("q")
	term.await(`Quit, with 1 task under way`)
	term.press("y")
	term.awaitExit("130")
}

func TestWaitingAgentIsNotQuitUnasked(t *testing.T) {
	t.Parallel()
	user, dir := scene(t, `
tasks:
  - id: choose
    agent: shell
    instructions: printf 'Thinking ..'; bloom wait-answer $(bloom ask me "$(seq -f 'Line %g' 60)" --choices north,south)
`, "tmux", "stty")
	term := openTerminal(t, user, dir, "run")
	term.await(`(?s)│ Thinking \.\..*choose asks`)
	term.press("q")
	term.await(`Quit, with 1 task under way`)

	// A long question scrolls above its choices.
	term.press("n", "a")
	term.await(`(?s)│ Line 1 .*1  north.*2  south.*of 60`)
	term.press("PgDn", "PgDn", "PgDn", "PgDn", "PgDn")
	term.await(`(?s)│ Line 60 .*1  north.*2  south`)
	term.press("2", "Enter")
	term.awaitExit("0")
}

func TestRunInTheBackgroundPrintsLines(t *testing.T) {
	t.Parallel()
	user, dir := scene(t, "tasks: [{id: a, agent: shell, instructions: echo a >a}]", "tmux")
	term := openWindow(t, user, dir, "bash", "--norc", "-i")
	term.press("bloom run &", "Enter")
	term.await(`(?s)a started with shell.*Landed`)
}

func TestLongListIsPagedAndSearched(t *testing.T) {
	t.Parallel()
	tasks := "tasks:\n"
	for i := range 200 {
		tasks += fmt.Sprintf("  - {id: migrate-the-table-of-the-customers-in-region-%03d}\n", i+1)
	}
	user, dir := scene(t, tasks, "tmux", "stty")
	term := openTerminal(t, user, dir, "dashboard")
	term.await(`(?s)○ migrate.*….*-001 .*○ migrate.*….*-002 .* 1 of 200`)
	term.press("Right", "Right", "Left")
	term.await(` 20 of 200`)
	term.press("/", "region-17", "Enter")
	term.await(` 170 of 200`)
	term.press("n")
	term.await(` 171 of 200`)
	term.press("/", "nowhere", "Enter")
	term.await(`No task matches nowhere`)
}

func TestReviewInTheTerminal(t *testing.T) {
	t.Parallel()
	user, dir := morning(t, "tmux", "stty")
	term := openTerminal(t, user, dir, "dashboard")
	term.await(`review asks`)
	term.press("/", "refunds", "Enter", "v")
	term.await(`(?s)Changes of refunds.*diff --git a/internal/orders/order.go.*\+    Refunded int`)
	term.press("G")
	term.await(`\+    o.Refunded \+= cents`)
	term.press("q")
	term.await(`Tasks`)
	term.press("x")
	term.await(`(?s)Reject refunds\?.*refunds: would be taken off bloom/plan/default.*endpoint: would be taken off`)
	term.press("Refunds need a ledger", "Enter")
	term.await(`(?s)○ Refund part.*Rejected refunds`)
}

func TestDiffGoesThroughGitsPager(t *testing.T) {
	t.Parallel()
	user, dir := morning(t, "tmux", "stty")
	user.Run(dir, "git", "config", "core.pager", "sed 's/^/paged /'")
	openTerminal(t, user, dir, "diff endpoint").await(`paged \+\s+mux.HandleFunc\("POST`)
}

func TestApproveAndRejectInTheTerminal(t *testing.T) {
	t.Parallel()
	user, dir := inReview(t, "tmux", "stty")
	term := openTerminal(t, user, dir, "dashboard")
	term.await(`Poor work`)
	term.press("y")
	term.await(`Approved good`)
	term.press("/", "poor", "Enter", "x")
	term.await(`Reject poor\?`)
	term.press("Not like that", "Enter")
	term.await(`Rejected poor`)
	checkVerdicts(t, user, dir)
}

func TestDashboardTurnsToOtherPlansAndRefusesUnreadWork(t *testing.T) {
	t.Parallel()
	user, dir := acted(t, "", map[string]string{"api": "echo api >api.txt", "page": "echo more >>page.txt"}, "tmux", "stty")
	user.Write("shop/backend/tasks.yaml", "tasks: [{id: api, title: Serve orders, agent: actor}]")
	user.Write("shop/frontend/tasks.yaml", "tasks: [{id: page, title: Draw orders, agent: actor, review: human}]")
	user.Run(dir, "sh", "-c", "rm tasks.yaml; git add -A; git commit -qm Plans; bloom run --all; test $? = 3")
	term := openTerminal(t, user, dir, "dashboard")
	term.await(`(?s)and 1 other plan.*Draw orders`)
	term.press("v")
	term.await(`Evidence: unchecked`)
	user.Run(dir, "sh", "-c", "bloom reject page More; bloom run --all; test $? = 3")
	term.press("y")
	term.await(`page has newer work`)
	term.press("p")
	term.await(`(?s)1 thing needs you in other plans.*Serve orders`)
}
