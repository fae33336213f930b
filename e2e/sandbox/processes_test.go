//go:build e2e

package sandbox_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/bloom/action/e2e/kit"
)

// running reports whether any process has the word on its command line.
func running(word string) bool {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range commands {
		if command, _ := os.ReadFile(path); bytes.Contains(command, []byte(word)) {
			return true
		}
	}
	return false
}

// withOutbox gives the user a folder, $OUT, that the tests' plans make writable.
func withOutbox(u *kit.User) *kit.User {
	u.Write("out/.keep", "")
	u.Env = append(u.Env, "OUT="+u.Path("out"))
	return u
}

func TestServicesOfSetupAreReachedInsideAndEndWithTheAttempt(t *testing.T) {
	t.Parallel()
	u := withOutbox(newUser(t, "curl", "setsid"))
	u.Write("sdk/version", "7")
	repo := u.Repo("app", map[string]string{"tasks.yaml": `
defaults: {agent: shell, max_attempts: 1, sandbox: {read: [~/sdk], write: [~/out], env: [OUT]}}
tasks:
  - id: serve
    setup:
      - node -e 'http.createServer((_, r) => r.end("served")).listen(process.env.BLOOM_PORT)' "$OUT" &
      - until curl -fs localhost:$BLOOM_PORT; do sleep 0.05; done
      - "! bloom note serve 'setup is no agent'"
    instructions: |
      curl -fsS localhost:$BLOOM_PORT > answer
      cat ~/sdk/version >> answer
      if touch ~/sdk/written; then exit 1; fi
      env -i setsid sh -c 'while sleep 1; do :; done' "$OUT" > /dev/null 2>&1 &
      kill -KILL 1; kill -TERM 1
    verify: curl -fsS localhost:$BLOOM_PORT | grep served
    teardown: curl -fsS localhost:$BLOOM_PORT >> $OUT/teardown
`})
	run(t, u, repo, "serve")

	teardown, _ := os.ReadFile(u.Path("out/teardown"))
	if answer := u.Run(repo, "git", "show", "bloom/plan/default:answer"); answer != "served7" || string(teardown) != "servedserved" {
		t.Errorf("the task got %q, and the two teardowns %q", answer, teardown)
	}
	if running(u.Path("out")) {
		t.Error("a process has outlived the run")
	}
}

func TestAnAgentIsStoppedInGoodOrderAndDiesWithItsRunner(t *testing.T) {
	t.Parallel()
	u := withOutbox(newUser(t))
	u.Write(".bloom/config.yaml", fmt.Sprintf(`
agents:
  waits:
    stop_with_sigint: true
    command: [sh, -c, 'trap "touch $OUT/interrupted; exit" INT; touch $OUT/started; while :; do sleep 0.05; done', %s]
`, u.Path("out/waits")))
	repo := u.Repo("app", map[string]string{"tasks.yaml": `
tasks:
  - {id: wait, agent: waits, sandbox: {write: [~/out], env: [OUT]}, teardown: echo "sandbox=$BLOOM_SANDBOX" >> $OUT/teardown}
`})
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		u.Run(u.Home, "rm", "-f", "out/started")
		runner := u.Command(repo, "bloom", "run")
		if err := runner.Start(); err != nil {
			t.Fatal(err)
		}
		eventually(t, "the agent starts", func() bool { return exists(u.Path("out/started")) })
		_ = runner.Process.Signal(signal)
		_ = runner.Wait()
		eventually(t, "the agent has gone", func() bool { return !running(u.Path("out/waits")) })
	}
	u.Run(repo, "bloom", "block", "wait")
	try(u, repo, "run")

	if teardown, _ := os.ReadFile(u.Path("out/teardown")); !exists(u.Path("out/interrupted")) || string(teardown) != "sandbox=1\nsandbox=1\n" {
		t.Errorf("the agent got SIGINT: %v; the teardowns after the stop and the crash wrote %q", exists(u.Path("out/interrupted")), teardown)
	}
}

func TestTheSandboxCommand(t *testing.T) {
	t.Parallel()
	u := newUser(t, "curl")
	repo := u.Repo("app", map[string]string{".gitignore": ".env\n", ".env": "copied", "tasks.yaml": `
defaults: {agent: shell, sandbox: true, copy: [.env], max_attempts: 1}
tasks:
  - {id: stuck, instructions: echo half > work; exit 9}
`})
	out, code := try(u, repo, "sandbox", "--", "sh", "-c", "cat .env; curl -s https://example.test/; exit 7")
	if wantIn(t, out, "copied", "`sandbox: {hosts: [example.test]}`"); code != 7 {
		t.Errorf("exit code 7 came out as %d", code)
	}
	if _, code := try(u, repo, "sandbox", "--", "sh", "-c", "kill -USR1 $$"); code != 128+int(syscall.SIGUSR1) {
		t.Errorf("death by a signal came out as %d", code)
	}
	out, _ = try(u, repo, "sandbox", "--", "no-such-program")
	wantIn(t, out, "cannot start no-such-program")
	out, _ = try(u, repo, "run")
	wantIn(t, out, "exit status 9")
	wantIn(t, u.Run(repo, "bloom", "sandbox", "--task", "stuck", "--", "cat", "work"), "half")

	shell := u.Command(repo, "bloom", "sandbox")
	terminal, err := pty.Start(shell)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	fmt.Fprint(terminal, "case $- in *m*) echo job-control-$BLOOM_SANDBOX;; esac; exit\n")
	screen, _ := io.ReadAll(terminal) // It fails when the shell has gone.
	if wantIn(t, string(screen), "job-control-1"); shell.Wait() != nil {
		t.Errorf("the shell ended with %v", shell.ProcessState)
	}
}

func TestAPlanDoesNotRunWithoutItsSandbox(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	wantIn(t, u.Run(u.Repo("new", nil), "bloom", "init"), "`sandbox: true`")
	repo := u.Repo("app", map[string]string{"tasks.yaml": "defaults: {agent: shell, sandbox: true}\ntasks:\n  - {id: a, instructions: touch a}\n"})
	wantIn(t, u.Run(repo, "bloom", "doctor"), "a program in it could not get out")

	bwrap, err := os.Readlink(u.Path("bin/bwrap"))
	if err != nil {
		t.Fatal(err)
	}
	for script, want := range map[string]string{
		"echo 'bwrap: Unknown option --disable-userns' >&2; exit 1": "install bubblewrap 0.8 or later",
		`shift; exec ` + bwrap + ` --unshare-pid "$@"`:              "the sandbox does not hold: a program in it could reach a server of this machine, reach a unix socket",
	} {
		u.Run(u.Home, "rm", "bin/bwrap")
		u.Write("bin/bwrap", "#!/bin/sh\n"+script+"\n")
		u.Run(u.Home, "chmod", "+x", "bin/bwrap")
		for _, command := range []string{"run", "doctor"} {
			if out, code := try(u, repo, command); code != 1 || !strings.Contains(out, want) {
				t.Errorf("%s exited with %d, and should have said %q:\n%s", command, code, want, out)
			}
		}
	}
	wantIn(t, u.Run(repo, "bloom", "show", "a", "--json"), `"attempts": 0`)
}

func TestABrowserReachesWhatIsTriedInTheSandbox(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	repo := u.Repo("app", map[string]string{"tasks.yaml": "defaults: {agent: shell, sandbox: true}\ntasks: [{id: a, instructions: echo made > page}]"})
	run(t, u, repo, "a")
	port, _ := u.Start(repo, "try", "--", "node", "-e", `
const page = require("fs").readFileSync("page") + process.env.BLOOM_SANDBOX, port = process.env.BLOOM_PORT
require("http").createServer((_, reply) => reply.end(page)).listen(port, "127.0.0.1", () => console.log(port))`)

	reply, err := http.Get("http://localhost:" + strings.TrimSpace(port))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if page, _ := io.ReadAll(reply.Body); string(page) != "made\n1" {
		t.Errorf("the page says %q", page)
	}
}
