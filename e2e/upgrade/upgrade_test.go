//go:build e2e

package upgrade

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

// unfinished leaves a committed and an uncommitted file, and hangs until it is told to go on.
const unfinished = `
tasks:
  - {id: early, agent: shell, instructions: touch early}
  - id: half
    agent: shell
    depends_on: [early]
    instructions: |
      if [ ! -e ~/began ]; then
        touch committed; git add committed; git commit -qm Half; touch uncommitted ~/began
      fi
      until [ -e ~/go ]; do sleep 0.1; done
      touch rest
`

type scene struct {
	*kit.User
	t   *testing.T
	dir string
}

func newScene(t *testing.T, tasks string) scene {
	t.Parallel()
	u := kit.NewUser(t)
	u.Install(kit.Tool(t, "first-release/first-bloom"))
	return scene{u, t, u.Repo("app", map[string]string{"tasks.yaml": tasks, "file": "first\n"})}
}

// start runs the first release until its agent has begun.
func (s scene) start() *exec.Cmd {
	run := s.Command(s.dir, "first-bloom", "run")
	if err := run.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.Run(s.dir, "sh", "-c", "for i in 1 2 3 4 5 6; do for j in 1 2 3 4 5 6 7 8 9 0; do [ -e ~/began ] && exit; sleep 1; done; done; false")
	return run
}

func (s scene) fails(want, program string, args ...string) {
	s.t.Helper()
	if out, err := s.Command(s.dir, program, args...).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
		s.t.Fatalf("%s %v: %v, and no %q in:\n%s", program, args, err, want, out)
	}
}

func (s scene) wantLanded(files string) {
	s.t.Helper()
	if got := strings.Join(strings.Fields(s.Run(s.dir, "git", "diff", "--name-only", "main", "bloom/plan/default")), " "); got != files {
		s.t.Fatalf("%q landed, want %q", got, files)
	}
}

func TestAnAttemptThatTheFirstReleaseLeftGoesOn(t *testing.T) {
	for _, signal := range []os.Signal{os.Kill, os.Interrupt} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newScene(t, unfinished)
			run := s.start()
			_ = run.Process.Signal(signal)
			_ = run.Wait()
			s.Run(s.dir, "bloom", "list")
			s.Run(s.dir, "first-bloom", "list") // Reading has changed nothing.
			s.Run(s.dir, "sh", "-c", "(sleep 2; touch ~/go) & bloom run")
			s.wantLanded("committed early rest uncommitted")
			s.fails("upgrade Bloom", "first-bloom", "list")
			if linked := s.Run(s.dir, "git", "worktree", "list"); strings.Contains(linked, "/half ") {
				t.Errorf("a linked worktree is left:\n%s", linked)
			}
		})
	}
}

func TestALiveRunnerOfTheFirstReleaseKeepsItsFormat(t *testing.T) {
	s := newScene(t, unfinished)
	run := s.start()
	s.fails(fmt.Sprint("process ", run.Process.Pid), "bloom", "run")
	s.fails("would not understand this", "bloom", "add", "More")
	s.fails("would not understand this", "bloom", "do", "More")
	s.Run(s.dir, "bloom", "note", "half", "Written by the new binary")
	s.Write("go", "")
	if err := run.Wait(); err != nil {
		t.Fatal(err)
	}
	s.wantLanded("committed early rest uncommitted")
	if shown := s.Run(s.dir, "first-bloom", "show", "half"); !strings.Contains(shown, "Written by the new binary") {
		t.Errorf("the note is lost:\n%s", shown)
	}
}

// The first release committed a conflict with rewritten history, markers and all.
func TestAConflictThatTheFirstReleaseCommittedIsResolved(t *testing.T) {
	s := newScene(t, `
tasks:
  - id: edit
    agent: shell
    merge_into: main
    max_attempts: 1
    instructions: |
      touch ~/began; until [ -e ~/go ]; do sleep 0.1; done
      if [ -e ~/resolve ]; then echo resolved > file; git add file; elif [ -z "$BLOOM_CONFLICTS" ]; then echo mine >> file; touch other; fi
`)
	s.Run(s.dir, "sh", "-ec", "echo password >> file; git commit -qam Oops")
	run := s.start()
	s.Run(s.dir, "sh", "-ec", "git reset -q --hard HEAD~; touch ~/go")
	if run.Wait() == nil {
		t.Fatal("the first release has landed the conflict")
	}
	s.Run(s.dir, "sh", "-ec", "touch ~/resolve; bloom reset edit; bloom run; test -e other; grep -x resolved file")
	if history := s.Run(s.dir, "git", "log", "-p", "main", "--", "file"); strings.Contains(history, "password") || strings.Contains(history, "<<<<<<<") {
		t.Errorf("main has:\n%s", history)
	}
}
