//go:build e2e

package forges_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/bloom/action/e2e/kit"
)

var chaosTasks = flag.Int("chaos-tasks", 80, "how many tasks the chaos test runs")

var chaosOnGitea = flag.Bool("chaos-on-gitea", false, "share through Gitea, which takes several times as long, in place of git http-backend")

const (
	chaosClones = 8
	// A task's runner may die only so often in a row before the task is blocked, so faults are bounded.
	chaosFaults = 24
)

// chaosLease is short, so that takeovers happen, and yet several pushes long. Gitea runs programs for every ref that is pushed.
func chaosLease() time.Duration {
	if *chaosOnGitea {
		return time.Minute
	}
	return 10 * time.Second
}

// TestChaos has real runners share a plan over HTTP while they are killed and frozen at random.
func TestChaos(t *testing.T) {
	u := kit.NewUser(t)
	remote := serveRemote(t, u)
	var plan strings.Builder
	plan.WriteString("defaults: {agent: shell, instructions: 'echo $BLOOM_ATTEMPT > $BLOOM_TASK'}\ntasks:\n")
	for i := range *chaosTasks {
		if fmt.Fprintf(&plan, "  - id: t%d\n", i); i >= 50 && i%3 == 0 {
			fmt.Fprintf(&plan, "    depends_on: [t%d]\n", i-50)
		}
	}
	seed := u.Repo("seed", map[string]string{"tasks.yaml": plan.String(), "bloom.config.yaml": fmt.Sprintf("remote: origin\nlease: %v\n", chaosLease())})
	u.Run(seed, "git", "remote", "add", "origin", remote)
	u.Run(seed, "git", "push", "-q", "origin", "main")

	var faults struct{ left, kills, stops atomic.Int32 }
	faults.left.Store(chaosFaults)
	var runners sync.WaitGroup
	for n := range chaosClones {
		dir := u.Path(fmt.Sprint("clone", n))
		u.Run(u.Home, "git", "clone", "-q", remote, dir)
		random := rand.New(rand.NewPCG(1, uint64(n)))
		runners.Go(func() {
			for {
				out, err := disturb(u.Command(dir, "bloom", "run", "--jobs", "4"), random, func(signal syscall.Signal) bool {
					if faults.left.Add(-1) < 0 {
						return false
					}
					map[syscall.Signal]*atomic.Int32{syscall.SIGKILL: &faults.kills, syscall.SIGSTOP: &faults.stops}[signal].Add(1)
					return true
				})
				if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.Exited() {
					if err != nil {
						t.Errorf("clone %d: %v\n%s", n, err, out)
					}
					return
				}
			}
		})
	}
	runners.Wait()
	t.Logf("%d kills and %d stops", faults.kills.Load(), faults.stops.Load())
	if faults.kills.Load() == 0 || faults.stops.Load() == 0 {
		t.Error("the plan finished before both kinds of fault had happened")
	}

	u.Run(seed, "git", "fetch", "-q")
	landings := u.Run(seed, "git", "log", "--format=%(trailers:key=Bloom-Task,valueonly)", "origin/bloom/plan/default") + "\n"
	files := u.Run(seed, "git", "ls-tree", "--name-only", "origin/bloom/plan/default") + "\n"
	for i := range *chaosTasks {
		if n := strings.Count(landings, fmt.Sprintf("default/t%d\n", i)); n != 1 || !strings.Contains(files, fmt.Sprintf("\nt%d\n", i)) {
			t.Errorf("t%d landed %d times", i, n)
		}
	}
	if done := strings.Count(u.Run(seed, "bloom", "list", "done", "--json"), `"status": "done"`); done != *chaosTasks {
		t.Errorf("%d tasks are done", done)
	}
}

// disturb runs a command, and every few seconds kills it or freezes it, for longer than a lease at times, while allowed to.
func disturb(cmd *exec.Cmd, random *rand.Rand, allowed func(syscall.Signal) bool) (string, error) {
	var out strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &out, time.Second
	if err := cmd.Start(); err != nil {
		return "", err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case err := <-exited:
			return out.String(), err
		case <-time.After(time.Second + time.Duration(random.Int64N(int64(15*time.Second)))):
		}
		if signal := []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP}[random.IntN(2)]; allowed(signal) {
			_ = cmd.Process.Signal(signal) // It may have just ended.
			if signal == syscall.SIGSTOP {
				time.Sleep(time.Duration(random.Int64N(int64(2 * chaosLease()))))
				_ = cmd.Process.Signal(syscall.SIGCONT)
			}
		}
	}
}

// serveRemote returns the URL of an empty repository.
func serveRemote(t *testing.T, u *kit.User) string {
	if *chaosOnGitea {
		g := startGitea(t)
		g.api("acme", "POST /user/repos", `{"name":"app","default_branch":"main"}`)
		return "http://acme:" + password + "@" + g.host + "/acme/app.git"
	}
	u.Run(u.Home, "git", "init", "-q", "--bare", "remote.git")
	u.Run(u.Path("remote.git"), "git", "config", "http.receivepack", "true")
	server := httptest.NewServer(&cgi.Handler{
		Path: u.Path("bin/git"), Args: []string{"http-backend"}, Stderr: os.Stderr,
		Env: append([]string{"GIT_PROJECT_ROOT=" + u.Home, "GIT_HTTP_EXPORT_ALL=1"}, u.Env...),
	})
	t.Cleanup(server.Close)
	return server.URL + "/remote.git"
}
