//go:build e2e

// Package watching_test drives the terminal view in tmux and the web view in Chromium.
package watching_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/bloom/action/e2e/kit"
)

// The tasks of this plan wait for files in the home folder, so that a test decides when each moves on.
const plan = `
title: Checkout
budget: {usd: 5}
defaults: {agent: shell}
tasks:
  - id: build
    title: <script>window.hacked = 1</script>
    instructions: |
      seq 200
      printf '\033]2;hacked\007<img src=x onerror="window.hacked = 1">\n'
      until [ -e ~/build ]; do sleep 0.05; done
      echo built >built.txt
  - id: flaky
    title: Fail at first
    max_attempts: 1
    instructions: test -e ~/flaky
  - {id: review, title: "Ship it?", checkpoint: true, depends_on: [build]}
  - {id: ship, title: Ship, depends_on: [review], instructions: echo shipped >shipped.txt}
`

// scene returns a user who has the given programs too, and a repository with a plan.
func scene(t testing.TB, plan string, programs ...string) (*kit.User, string) {
	t.Helper()
	user := kit.NewUser(t)
	for _, name := range append(programs, "seq") {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Fatal(err)
		}
		user.Install(path)
	}
	return user, user.Repo("shop", map[string]string{"tasks.yaml": plan})
}

// share is a script that gives the repository a remote, and shares the plan there.
const share = `echo 'remote: origin' >bloom.config.yaml; git add -A; git commit -qm Share
	git init -q --bare ~/remote.git; git remote add origin ~/remote.git; git push -qu origin main`

// acted is [scene] with an agent called actor, which runs the script for its task's id, and one called absent, which is not installed.
func acted(t *testing.T, plan string, scripts map[string]string, programs ...string) (*kit.User, string) {
	t.Helper()
	user, dir := scene(t, plan, programs...)
	user.Write(".bloom/config.yaml", `agents:
  actor: {command: [sh, -ec, 'cat >/dev/null; . ~/acts/$BLOOM_TASK; bloom done $BLOOM_TASK']}
  absent: {command: [no-such-program]}`)
	for task, script := range scripts {
		user.Write("acts/"+task, script+"\n")
	}
	return user, dir
}

// morning returns a user and the repository of testdata/shop.txtar, after its plan has run up to the checkpoint.
func morning(t testing.TB, programs ...string) (*kit.User, string) {
	t.Helper()
	user, dir := scene(t, "", programs...)
	archive, err := txtar.ParseFile("testdata/shop.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		user.Write(file.Name, string(file.Data))
	}
	user.Run(dir, "sh", "-c", "git add -A && git commit -qm Shop && bloom run; test $? = 3")
	return user, dir
}

// inReview returns a user and a repository with two tasks whose work waits for a person's verdict.
func inReview(t *testing.T, programs ...string) (*kit.User, string) {
	t.Helper()
	user, dir := scene(t, `
defaults: {agent: shell}
tasks:
  - {id: good, title: Good work, review: human, instructions: echo a >a}
  - {id: poor, title: Poor work, review: human, instructions: echo b >b}
`, programs...)
	user.Run(dir, "sh", "-c", "bloom run; test $? = 3")
	return user, dir
}

// checkVerdicts checks that the first task of [inReview] lands, and that the second has gone back with the reason.
func checkVerdicts(t *testing.T, user *kit.User, dir string) {
	t.Helper()
	user.Run(dir, "bloom", "advance")
	if files := user.Run(dir, "git", "ls-tree", "--name-only", "bloom/plan/default", "a", "b"); files != "a" {
		t.Errorf("the plan's branch has %q", files)
	}
	if shown := user.Run(dir, "bloom", "show", "poor"); !strings.Contains(shown, "Not like that") {
		t.Errorf("the rejection is missing from:\n%s", shown)
	}
}
