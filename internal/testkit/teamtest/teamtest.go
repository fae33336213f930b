// Package teamtest plays a team that does random things to a plan's pull requests, between Bloom's runs and in
// the middle of them. It runs the bloom binary on any forge, and checks three things whatever the team does:
//
//   - What a person has removed never comes back to a ref of the remote.
//   - Bloom merges nothing against a standing review or without a passed check.
//   - In the end every task is done, or says what to type.
package teamtest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/internal/testkit/forgetest"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/prs"
)

// Each turn of the agent makes two commits, so that people can remove one. The agent and verify
// both stop at a pause if one has been asked for, which is when people act in the middle of a run.
const (
	config = `remote: origin
agents:
  scripted:
    command: [sh, -ec, 'cat >/dev/null; . ./agent.sh; bloom done "$BLOOM_TASK"']
`
	plan = `defaults: {agent: scripted, open_pr: true, auto_merge: true, max_attempts: 30, verify: [sh ./pause.sh]}
tasks: [{id: a}, {id: b, depends_on: [a]}, {id: c, auto_merge: false}]
`
	agent = `N=1; until mkdir "$OUT/turn-$BLOOM_TASK-$N" 2>/dev/null; do N=$((N+1)); done
for file in work-$BLOOM_TASK-$N key-$BLOOM_TASK-$N; do echo $file > $file; git add -A; git commit -qm "Add $file"; done
sh ./pause.sh
`
	pause = `mv "$OUT/pause-wanted" "$OUT/paused" 2>/dev/null || exit 0
while [ -e "$OUT/paused" ]; do sleep 0.05; done
`
)

// Setting is where the team works.
type Setting struct {
	// Site is an empty repository.
	Site forgetest.Site
	Kind prs.Kind
	// Env has bloom and git on its PATH, a git identity, and the forge's token.
	Env []string
	// Protect, if it is set, is called once main has the plan.
	Protect func()
}

type team struct {
	Setting
	t      *testing.T
	random *rand.Rand
	dir    string
	story  strings.Builder

	// removed has, for each file that a person has taken out, the refs that may still hold it.
	removed map[string][]string
	keys    int
	// objected has the pull requests with a standing request for changes, and statuses each commit's check.
	objected map[int]bool
	statuses map[string]string
	// merged has the pull requests whose merge has been accounted for.
	merged map[int]bool
}

// Run plays so many rounds. The seed decides what people do.
func Run(t *testing.T, setting Setting, seed uint64, rounds int) {
	m := newTeam(t, setting, seed)
	m.publish(plan, agent)
	m.runBloom(nil)
	for range rounds {
		for range 1 + m.random.IntN(2) {
			m.act()
		}
		m.runBloom(pick(m, m.act, nil))
	}
	m.finish()
}

func newTeam(t *testing.T, setting Setting, seed uint64) *team {
	m := &team{
		Setting: setting, t: t, random: rand.New(rand.NewPCG(seed, 0)), dir: t.TempDir(),
		removed: map[string][]string{}, objected: map[int]bool{}, statuses: map[string]string{}, merged: map[int]bool{},
	}
	m.Env = slices.Concat(m.Env, scratch.Markers(m.dir), []string{"ORIGIN=" + m.Site.PushURL})
	t.Cleanup(func() {
		if t.Failed() || testing.Verbose() {
			t.Log(m.story.String())
		}
	})
	return m
}

func (m *team) publish(plan, agent string) {
	m.sh(".", "git init -q person")
	for name, content := range map[string]string{
		"bloom.config.yaml": config + "forge: {kind: " + string(m.Kind) + "}\n", "tasks.yaml": plan, "agent.sh": agent, "pause.sh": pause,
	} {
		m.write("person/"+name, content)
	}
	m.sh("person", `git remote add origin "$ORIGIN"; git add -A; git commit -qm Start; git push -q origin HEAD:main
		echo soon > unreleased; git add -A; git commit -qm Unreleased; git push -q origin HEAD:refs/heads/next`)
	m.Site.AfterPushes()
	if m.Protect != nil {
		m.Protect()
	}
	m.sh(".", `git clone -q "$ORIGIN" laptop; git clone -q "$ORIGIN" server; git init -q --bare audit`)
}

func (m *team) write(name, content string) {
	if err := os.WriteFile(filepath.Join(m.dir, name), []byte(content), 0o644); err != nil {
		m.t.Fatal(err)
	}
}

func (m *team) command(dir, script string) *exec.Cmd {
	cmd := exec.CommandContext(m.t.Context(), "/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.WaitDelay = filepath.Join(m.dir, dir), m.Env, time.Second
	return cmd
}

func (m *team) sh(dir, script string) string {
	m.t.Helper()
	out, err := m.command(dir, script).CombinedOutput()
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (m *team) tell(format string, args ...any) { fmt.Fprintf(&m.story, "== "+format+"\n", args...) }

// runBloom runs the plan in one of the two clones. With interrupt, people do that while the first agent or verify is at work.
func (m *team) runBloom(interrupt func()) {
	clone := pick(m, "laptop", "server")
	m.tell("bloom runs on the %s", clone)
	if interrupt != nil {
		m.write("pause-wanted", "")
	}
	var log bytes.Buffer
	run := m.command(clone, "exec bloom run --jobs 1")
	run.Stdout, run.Stderr = &log, &log
	if err := run.Start(); err != nil {
		m.t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = run.Wait() // Any exit code can be right.
		close(ended)
	}()
	deadline := time.After(2 * time.Minute)
	for running := true; running; {
		select {
		case <-ended:
			running = false
		case <-deadline:
			_ = run.Process.Kill()
			<-ended
			m.t.Fatalf("the run does not end:\n%s", &log)
		case <-time.After(20 * time.Millisecond):
			if _, err := os.Stat(filepath.Join(m.dir, "paused")); err == nil {
				m.tell("meanwhile:")
				interrupt()
				m.sh(".", "rm paused")
			}
		}
	}
	m.sh(".", "rm -f pause-wanted")
	m.story.Write(log.Bytes())
	m.Site.AfterPushes()
	m.check()
}

// finish has people approve, pass and merge whatever is open, until nothing is.
func (m *team) finish() {
	m.tell("people finish up")
	for range 8 {
		for _, pull := range m.pulls(prs.PullOpen) {
			if m.objected[pull.Number] {
				m.approve(pull)
			}
			m.setStatus(pull, "success")
			if strings.HasSuffix(pull.Head, "/c") || pull.Base != "main" {
				m.merge(pull)
			}
		}
		m.noteHolders()
		m.runBloom(nil)
		if len(m.pulls(prs.PullOpen)) == 0 {
			break
		}
	}
	m.runBloom(nil)
	statuses := map[string]string{}
	for _, id := range []string{"a", "b", "c"} {
		task := gjson.Parse(m.sh("laptop", "bloom show --json "+id+" 2>/dev/null"))
		status, reason := task.Get("status").String(), task.Get("reason").String()
		statuses[id] = status
		waitsForA := id == "b" && statuses["a"] != "done"
		if status != "done" && !waitsForA && !strings.Contains(reason, "bloom ") {
			m.t.Errorf("%s is %s, and does not say what to type: %q", id, status, reason)
		}
	}
	m.tell("in the end: %v", statuses)
}

func (m *team) pulls(state prs.PullState) (pulls []prs.PullRequest) {
	for number := 1; ; number++ {
		pull, err := m.Site.Forge.Pull(m.t.Context(), number)
		if err != nil {
			return pulls
		}
		if pull.State == state {
			pulls = append(pulls, pull)
		}
	}
}

func pick[T any](m *team, options ...T) T { return options[m.random.IntN(len(options))] }
