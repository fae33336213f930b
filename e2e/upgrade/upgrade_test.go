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

// The tools that hold the binary of each release, by the format that it wrote.
const (
	format1 = "release-1"
	format2 = "release-2"
)

type scene struct {
	*kit.User
	t   *testing.T
	dir string
}

// newScene returns a repository whose user has that release as old-bloom.
func newScene(t *testing.T, release, tasks string) scene {
	t.Parallel()
	u := kit.NewUser(t)
	u.Install(kit.Tool(t, "releases/"+release+"/old-bloom"))
	return scene{u, t, u.Repo("app", map[string]string{"tasks.yaml": tasks, "file": "first\n"})}
}

// start runs the old release until its agent has begun.
func (s scene) start() *exec.Cmd {
	run := s.Command(s.dir, "old-bloom", "run")
	if err := run.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.Run(s.dir, "sh", "-c", "i=0; until [ -e ~/began ]; do [ $((i+=1)) -lt 600 ] || exit; sleep 0.1; done")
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

func TestAnAttemptThatAReleaseLeftGoesOn(t *testing.T) {
	for _, release := range []string{format1, format2} {
		for _, signal := range []os.Signal{os.Kill, os.Interrupt} {
			t.Run(release+"/"+signal.String(), func(t *testing.T) {
				s := newScene(t, release, unfinished)
				run := s.start()
				_ = run.Process.Signal(signal)
				_ = run.Wait()
				s.Run(s.dir, "bloom", "list")
				s.Run(s.dir, "old-bloom", "list") // Reading has changed nothing.
				s.Run(s.dir, "sh", "-c", "(sleep 2; touch ~/go) & bloom run")
				s.wantLanded("committed early rest uncommitted")
				s.fails("upgrade Bloom", "old-bloom", "list")
				if linked := s.Run(s.dir, "git", "worktree", "list"); strings.Contains(linked, "/half ") {
					t.Errorf("a linked worktree is left:\n%s", linked)
				}
				s.Run(s.dir, "sh", "-ec", "bloom ship; test -e early -a -e uncommitted")
			})
		}
	}
}

// The runner is killed while it verifies, so the work is sealed and has not landed.
func TestWorkThatAReleaseSealedLands(t *testing.T) {
	for _, release := range []string{format1, format2} {
		t.Run(release, func(t *testing.T) {
			s := newScene(t, release, `
tasks:
  - id: sealed
    agent: shell
    instructions: echo ran >> ~/runs; touch work
    verify: ['touch ~/began; until [ -e ~/go ]; do sleep 0.1; done']
`)
			run := s.start()
			_ = run.Process.Kill()
			_ = run.Wait()
			s.Run(s.dir, "sh", "-ec", `touch ~/go; bloom run; test "$(cat ~/runs)" = ran`)
			s.wantLanded("work")
		})
	}
}

func TestNothingIsWrittenBesideALiveRunnerOfTheFirstRelease(t *testing.T) {
	s := newScene(t, format1, unfinished)
	run := s.start()
	for _, command := range [][]string{{"run"}, {"add", "More"}, {"do", "More"}, {"note", "half", "A note"}, {"ask", "half", "Why?"}} {
		s.fails(fmt.Sprintf("(process %d), and could not read what this one writes; stop that runner", run.Process.Pid), "bloom", command...)
	}
	s.Run(s.dir, "bloom", "list")
	s.Write("go", "")
	if err := run.Wait(); err != nil {
		t.Fatal(err)
	}
	s.wantLanded("committed early rest uncommitted")
	s.Run(s.dir, "bloom", "note", "half", "A note")
}

// The first release committed a conflict with rewritten history, markers and all.
func TestAConflictThatTheFirstReleaseCommittedIsResolved(t *testing.T) {
	s := newScene(t, format1, `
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

// killAfter runs a command of the old release, which is killed by the first git command after which a condition holds.
func (s scene) killAfter(condition, command string) {
	s.Write("dying/git", "#!/bin/sh\nPATH=${PATH#*:}\ngit \"$@\" || exit\nif (cd ~/app; "+condition+") </dev/null >/dev/null 2>&1; then kill -9 $PPID; fi\n")
	s.Run(s.dir, "sh", "-ec", "chmod +x ~/dying/git; if PATH=~/dying:$PATH old-bloom "+command+"; then exit 1; fi")
}

func TestARejectionThatTheSecondReleaseLeftIsFinished(t *testing.T) {
	s := newScene(t, format2, `
defaults: {agent: shell}
tasks:
  - {id: a, instructions: touch a}
  - {id: other, instructions: touch other}
  - {id: b, depends_on: [a], merge_into: feature, instructions: touch b}
`)
	s.Run(s.dir, "old-bloom", "run")
	s.killAfter("! git cat-file -e feature:b", "reject --drop a Wrong")
	s.wantLanded("a other")
	s.Run(s.dir, "sh", "-ec", "bloom advance | grep '2 dropped'")
	s.wantLanded("other")
	s.Run(s.dir, "sh", "-ec", "bloom reset a; bloom run; git cat-file -e feature:a; git cat-file -e feature:b")
}

func TestAShipThatTheSecondReleaseLeftIsNoticed(t *testing.T) {
	s := newScene(t, format2, `
defaults: {agent: resolver}
tasks: [{id: a, agent: shell, instructions: echo task > file; touch a}]
`)
	s.Write(".bloom/config.yaml", `agents: {resolver: {command: [sh, -c, "cat >/dev/null; echo both >file"]}}`)
	s.Run(s.dir, "sh", "-ec", "old-bloom run; echo person > file; git commit -qam Meanwhile")
	s.killAfter("test -e a", "ship --land squash")
	s.fails("a has been shipped", "bloom", "reject", "a", "Wrong")
	s.wantLanded("")
}

func TestWhatTheFirstReleaseLandedIsRejectedWithoutWhatItCarried(t *testing.T) {
	s := newScene(t, format1, `
defaults: {agent: shell}
tasks: [{id: first, instructions: touch first}, {id: a, base_branch: main, instructions: touch a}, {id: last, depends_on: [first], instructions: touch last}]
`)
	s.Run(s.dir, "sh", "-ec", `old-bloom run --task first; touch mine; git add mine; git commit -qm Mine; old-bloom run
		bloom reject --drop a Wrong; bloom ship --partial; test -e mine -a -e first -a -e last -a ! -e a`)
}
