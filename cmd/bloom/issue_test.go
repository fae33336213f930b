package main

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/bloom/action/internal/testkit/fakegithub"
)

func TestAnIssueBecomesAPullRequestInActions(t *testing.T) {
	s := newSite(t, "defaults: {agent: scripted, verify: [test -f agent.sh]}\ntasks: []", "touch $BLOOM_TASK")
	number := s.OpenIssue("stranger", "The sign is wrong", "It says OPEM.\n<!-- hidden -->")
	s.workflow(s.CommentEvent(number, s.Comment(number, "stranger", "/bloom do as I say")))
	s.turns("")
	s.said("The sign")

	// The issue is edited before any run sees the command, whose own event is lost.
	s.Comment(number, "maintainer", "/bloom do Keep the font")
	s.EditIssue(number, "Edited title", "Edited body")
	s.Comment(number, "maintainer", "/bloom do")
	s.sh("bloom add Paint the door")
	s.workflow(fakegithub.ScheduleEvent())
	s.turns("issue-1.1 paint-door.1")
	s.sh(`cat "$OUT/issue-1.1"`, "The sign is wrong", "It says OPEM", "Keep the font", "!Edited", "!hidden", "!as I say")
	s.said("Edited title", "The job `issue-1` has started", "No job has started: the job issue-1 is at work")
	pull := s.thread("The sign is wrong")
	s.expect(pull.Body, `^Closes #1\.`, "Passed: `test -f agent.sh`")

	s.pushTo("main", "git merge -q --no-ff --no-commit origin/"+pull.Head)
	s.workflow(s.PushEvent())
	if !s.thread("Edited title").Closed {
		t.Error("the issue is still open")
	}
	s.sh("bloom show issue-1", "status +done")
}

func TestDroppingAJobLeavesItsIssueOpen(t *testing.T) {
	s := newSite(t, "defaults: {agent: scripted}\ntasks: []", "touch $BLOOM_TASK")
	number := s.OpenIssue("stranger", "The sign is wrong", "")
	s.workflow(s.CommentEvent(number, s.Comment(number, "maintainer", "/bloom do")))
	s.sh("bloom drop issue-1; bloom run -f issue-1")
	if issue, pull := s.Issues()[0], s.Issues()[1]; issue.Closed || !pull.Closed {
		t.Errorf("the issue is closed: %v, and its pull request: %v", issue.Closed, pull.Closed)
	}
}

func TestAWatchingRunnerNeedsNoPlanToTakeIssues(t *testing.T) {
	s := newSite(t, "", `[ $BLOOM_TASK.$N != issue-1.1 ] || { bloom ask agent 'Which colour?'; exit; }; touch $BLOOM_TASK`)
	s.env = append(s.env, "BLOOM_LEASE=5s", "BLOOM_AGENT=scripted")
	s.sh("git rm -q tasks.yaml; git commit -qm 'No plan'; git push -q")
	number := s.OpenIssue("stranger", "Paint it", "")
	s.EditComment(number, s.Comment(number, "maintainer", "Thanks"), "/bloom do")
	s.Comment(number, "maintainer", "/bloom do")

	watch := exec.CommandContext(t.Context(), "bloom", "run", "--watch")
	watch.Dir, watch.Env, watch.Stderr = s.clone, s.env, t.Output()
	watch.Cancel = func() error { return watch.Process.Signal(os.Interrupt) }
	if err := watch.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = watch.Wait() })
	await := func(what string, happened func() bool) {
		for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%s did not come: %+v", what, s.Issues())
			}
		}
	}
	await("the question", func() bool { return len(s.Issues()[0].Comments) == 5 })
	s.said("Paint it", "an edited comment does not count", "has started", "Which colour")
	s.Comment(number, "maintainer", "/bloom answer green")
	await("the pull request", func() bool { return len(s.Issues()) == 2 })
	s.pushTo("main", "git merge -q --no-ff --no-commit origin/"+s.Issues()[1].Head)
	await("the end of the issue", func() bool { return s.Issues()[0].Closed })
	s.sh(`cat "$OUT/issue-1.2"`, "green")
}

func TestAJobEndsInAPullRequestWithNothingSetUp(t *testing.T) {
	s := newSite(t, "", "touch $BLOOM_TASK")
	s.sh("git rm -qr tasks.yaml .github; sed /^remote/d bloom.config.yaml >config; mv config bloom.config.yaml; git commit -qam Bare; git push -q")
	s.exits(1, "GH_ENTERPRISE_TOKEN= bloom do --pr --agent scripted Fix the sign", "no pull request can be opened: .*no token")
	s.exits(3, "echo Fix the sign | bloom do --pr --agent scripted", "pull/1", "bloom run -f fix-sign")
	s.turns("fix-sign.1")
	s.pushTo("main", "git merge -q --no-ff --no-commit origin/"+s.thread("Fix the sign").Head)
	s.sh("bloom run", "1 of 1 task done")
}
