package proc

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The test binary doubles as a daemon: it starts a sleeper in a new session,
// prints its pid, and exits or stays as told.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "daemon" {
		cmd := exec.Command("sleep", "60")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		cmd.Stdout = os.Stdout
		if os.Args[2] == "bare" {
			cmd.Env = []string{}
		}
		if err := cmd.Start(); err != nil {
			panic(err)
		}
		fmt.Println(cmd.Process.Pid)
		if os.Args[3] == "stay" {
			time.Sleep(time.Minute)
		}
		return
	}
	grace = 200 * time.Millisecond
	os.Exit(m.Run())
}

func sh(script string) []string { return []string{"sh", "-c", script} }

func readPID(t *testing.T, from io.Reader) int {
	t.Helper()
	line, _ := bufio.NewReader(from).ReadString('\n')
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func alive(pid int) bool { return !ID{Host: Self().Host, PID: pid}.Dead() }

func TestStreamsAndExitCodes(t *testing.T) {
	input := strings.Repeat("x", 1<<20)
	var out bytes.Buffer
	code, err := Run(t.Context(), Spec{Argv: sh("cat; echo e >&2; exit 7"), Stdin: strings.NewReader(input), Stdout: &out, Stderr: &out})
	if code != 7 || err != nil || out.String() != input+"e\n" {
		t.Errorf("exit %d, %v, %d bytes", code, err, out.Len())
	}
	if code, err := Run(t.Context(), Spec{Argv: sh("kill -9 $$"), Stdin: strings.NewReader(input)}); code != 137 || err != nil {
		t.Errorf("killed: exit %d, %v", code, err)
	}
	if _, err := Run(t.Context(), Spec{Argv: []string{"sh"}, Env: []string{"PATH=" + t.TempDir()}}); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("missing program: %v", err)
	}
}

func TestLeftoversEndAfterANormalExit(t *testing.T) {
	for name, argv := range map[string][]string{
		"background":     sh("sleep 60 & echo $!"),
		"no environment": sh("env -i sleep 60 & echo $!"),
		"deaf":           sh("trap '' TERM; sleep 60 & echo $!"),
		"own session":    {os.Args[0], "daemon", "marked", "exit"},
	} {
		t.Run(name, func(t *testing.T) {
			var out bytes.Buffer
			if code, err := Run(t.Context(), Spec{Argv: argv, Stdout: &out}); code != 0 || err != nil {
				t.Fatalf("exit %d, %v", code, err)
			}
			if pid := readPID(t, &out); alive(pid) {
				t.Errorf("process %d is still running", pid)
			}
		})
	}
}

func TestCancelEndsAnUnmarkedDescendantInItsOwnSession(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r, w := io.Pipe()
	tag, done := fmt.Sprint(t.Name(), os.Getpid()), make(chan error)
	go func() {
		_, err := Run(ctx, Spec{Argv: []string{os.Args[0], "daemon", "bare", "stay"}, Stdout: w, Tag: tag})
		done <- err
	}()
	pid := readPID(t, r)
	if load, err := Measure(tag); err != nil || load.Processes != 2 || load.Memory == 0 {
		t.Errorf("load %+v, %v", load, err)
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) || alive(pid) {
		t.Errorf("error %v, alive %v", err, alive(pid))
	}
}

func TestEndTaggedEndsOnlyItsOwn(t *testing.T) {
	orphan := func(tag string) int {
		cmd := exec.Command("sleep", "60")
		cmd.Env = []string{marker(tag)}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
		for len(environment(cmd.Process.Pid)) == 0 {
			time.Sleep(time.Millisecond)
		}
		return cmd.Process.Pid
	}
	tag := t.TempDir()
	ours, theirs := orphan(tag), orphan(tag+"2")
	if err := EndTagged(tag); err != nil {
		t.Fatal(err)
	}
	// Nobody has waited for ours, so it is a zombie, which counts as dead.
	if alive(ours) || !alive(theirs) {
		t.Errorf("ours alive: %v, theirs alive: %v", alive(ours), alive(theirs))
	}
}

func TestDeadOnlyWhenCertain(t *testing.T) {
	me := Self()
	if me.Dead() {
		t.Error("this process is dead")
	}
	earlier := ID{Host: me.Host, PID: me.PID, Started: me.Started - 1}
	if !earlier.Dead() {
		t.Error("an earlier owner of this pid is alive")
	}
	earlier.Host = me.Hostname() + "/another-boot"
	if earlier.Dead() {
		t.Error("a process out of sight is taken for dead")
	}
}

func BenchmarkRun(b *testing.B) {
	for b.Loop() {
		_, _ = Run(b.Context(), Spec{Argv: []string{"true"}, Stdout: io.Discard})
	}
}

func BenchmarkPlainExec(b *testing.B) {
	for b.Loop() {
		_, _ = exec.Command("true").Output()
	}
}
