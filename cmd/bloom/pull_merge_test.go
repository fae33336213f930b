package main

import (
	"errors"
	"net/http"
	"os"
	"testing"

	"github.com/bloom/action/internal/testkit/fakegithub"
)

// verifiedPull has a verify that counts its runs, and pauses the second as the agent's pausing does.
const verifiedPull = `tasks:
  - id: a
    title: Task
    agent: scripted
    open_pr: true
    auto_merge: true
    max_attempts: 1
    verify: ['echo >> "$HOME/.cache/verified"; N=$(wc -l < "$HOME/.cache/verified" | tr -d " "); [ -e "$HOME/quick" ] || ` + pausing + `']
`

func TestAutoMergeLooksAgainAfterVerify(t *testing.T) {
	t.Parallel()
	for name, act := range map[string]func(*site){
		"a request for changes": func(s *site) { s.Review(1, fakegithub.Review{Author: "maintainer", State: "CHANGES_REQUESTED"}) },
		"a failed check":        func(s *site) { s.check("Task", "failure") },
		"a message":             func(s *site) { s.Comment(1, "maintainer", "/bloom interject Wait") },
		"a rejection":           func(s *site) { s.Comment(1, "maintainer", "/bloom reject Wait") },
		"another base": func(s *site) {
			s.ForcePush("next", "main")
			s.Retarget(1, "next")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, verifiedPull, "echo $N >> a")
			s.exits(3, "bloom run")
			s.pushTo("main", "touch other")
			s.check("Task", "success")
			if log := s.during(func() { act(s) }); s.thread("Task").MergeCommit != "" {
				t.Fatalf("it was merged:\n%s", log)
			}
		})
	}
}

func TestOnePairOfCommitsIsVerifiedOnce(t *testing.T) {
	s := newSite(t, verifiedPull, "touch a")
	s.exits(3, `touch "$HOME/quick"; bloom run`)
	s.pushTo("main", "touch other")
	s.check("Task", "success")
	for range 2 { // A rule that the token cannot read shows only when the merge is refused.
		s.Inject(fakegithub.Fault{Method: http.MethodPut, Status: http.StatusMethodNotAllowed, Message: "All comments must be resolved."})
		s.exits(3, "bloom run", "All comments must be resolved")
	}
	s.sh("bloom run", "landed on main")
	s.sh(`wc -l < "$HOME/.cache/verified"`, "^2$")
}

func TestAutoMergeFollowsTheRulesAndThePlansStyle(t *testing.T) {
	s := newSite(t, "tasks: [{id: a, title: Task, agent: scripted, open_pr: true, auto_merge: true, land: rebase}]", "touch a")
	s.Configure(fakegithub.Settings{NeedsChecks: []string{"test", "deploy"}})
	s.exits(3, "bloom run")
	s.check("Task", "success")
	s.exits(3, "bloom run", "waits for the check deploy")
	s.Configure(fakegithub.Settings{})
	s.sh("bloom run", "landed on main")
	s.origin("log --merges main", "!.")
}

func TestAutoMergeThroughAMergeQueue(t *testing.T) {
	s := newSite(t, onePull, "echo $N >> a")
	s.Configure(fakegithub.Settings{MergeQueue: true})
	queued := func(want bool) {
		t.Helper()
		if s.thread("Task").Queued != want {
			t.Fatalf("queued: %v", !want)
		}
	}
	s.exits(3, "bloom run")
	s.check("Task", "success")
	s.exits(3, "bloom run", "in the merge queue")
	queued(true)

	// A review takes it out of the queue.
	s.Review(1, fakegithub.Review{Author: "maintainer", State: "CHANGES_REQUESTED"})
	s.sh("bloom advance")
	queued(false)
	s.exits(3, "bloom run")
	s.Review(1, fakegithub.Review{Author: "maintainer", State: "APPROVED"})
	s.check("Task", "success")
	s.exits(3, "bloom run", "in the merge queue")

	// What the queue has dropped is not put back for ever.
	s.RunQueue(false)
	s.exits(3, "bloom run", "has left the merge queue.*/bloom retry")
	queued(false)
	s.Comment(1, "maintainer", "/bloom retry")
	s.exits(3, "bloom run", "in the merge queue")
	s.RunQueue(true)
	s.sh("bloom run", "landed on main")
	s.turns("a.1 a.2")
}

func TestWorkThatIsSentBackLeavesTheQueueThatAPersonPutItIn(t *testing.T) {
	s := newSite(t, onePull, "echo $N >> a")
	s.Configure(fakegithub.Settings{MergeQueue: true})
	s.exits(3, "bloom run")
	s.Enqueue(1)
	s.Review(1, fakegithub.Review{Author: "maintainer", State: "CHANGES_REQUESTED"})
	s.sh("bloom advance")
	if s.thread("Task").Queued {
		t.Fatal("it is still in the queue")
	}

	// Queued again while its agent mends it, its branch takes no push.
	s.Enqueue(1)
	const refuseOnce = `#!/bin/sh
case $1 in refs/heads/bloom/task/*) rm "$0"; echo 'GH006: Protected branch update failed. Branches that are queued for merging cannot be updated.'; exit 1; esac`
	if err := errors.Join(os.MkdirAll(s.Dir+"/hooks", 0o755), os.WriteFile(s.Dir+"/hooks/update", []byte(refuseOnce), 0o755)); err != nil {
		t.Fatal(err)
	}
	s.exits(3, "bloom run", "!open_pr")
	s.origin("show bloom/task/default/a:a", `\A1\n2\z`)
	if s.thread("Task").Queued {
		t.Error("it is in the queue with work that nobody has seen")
	}
}

func TestATokenThatCannotReadCheckRuns(t *testing.T) {
	s := newSite(t, onePull, "echo $N >> a")
	s.Configure(fakegithub.Settings{Denied: []string{"checks:read", "administration:read"}})
	job := func(result string) {
		head := s.thread("Task").HeadSHA
		s.SetCheck(head, fakegithub.Check{Name: "test", Result: result, Log: "3 tests failed", Run: s.SetWorkflowRun(head, "CI", result)})
	}
	s.exits(3, "bloom run")
	job("failure")
	s.exits(3, "bloom run", "failed test")
	s.sh(`cat "$OUT/a.2"`, "3 tests failed")

	// Another app's check cannot be read, but GitHub still says that something is wrong.
	job("success")
	s.SetCheck(s.thread("Task").HeadSHA, fakegithub.Check{Name: "scan", Result: "failure"})
	s.exits(3, "bloom run", "may not read")
	s.SetCheck(s.thread("Task").HeadSHA, fakegithub.Check{Name: "scan", Result: "success"})
	s.sh("bloom run", "landed on main")
}

func TestWhatCannotBeReadStopsOnlyTheMerge(t *testing.T) {
	s := newSite(t, onePull, "echo $N >> a")
	s.exits(3, "bloom run")
	s.Configure(fakegithub.Settings{Denied: []string{"issues:read"}})
	s.check("Task", "failure")
	s.exits(3, "bloom run", "read the comments of #1", "failed test")
	s.turns("a.1 a.2")
	s.check("Task", "success")
	s.exits(3, "bloom run", "waits for .*could not")
}

func TestAutoMergeWaitsForCIThatRunsOnlyOnPush(t *testing.T) {
	s := newSite(t, onePull, "touch a")
	s.pushTo("main", "echo 'on: push' > .github/workflows/ci.yml")
	s.exits(3, "bloom run")
	s.SetCheck(s.thread("Task").HeadSHA, fakegithub.Check{Name: "some app", Result: "success"})
	s.exits(3, "bloom run", "waits for .github/workflows/ci.yml, which runs only on push")
	s.SetWorkflowRun(s.thread("Task").HeadSHA, "ci", "success")
	s.sh("bloom run", "landed on main")
}
