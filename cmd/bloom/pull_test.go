package main

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/testkit/fakegithub"
)

// pushTo commits to a branch on the server, as a person would from another clone.
func (s *site) pushTo(branch, script string) {
	s.t.Helper()
	s.sh("cd " + s.t.TempDir() + "; git clone -q -b " + branch + " " + s.Dir + " .; " + script + "; git add -A; git commit -qm 'By hand'; git push -q")
}

func TestReviewsSendWorkBackAndKeepWhatPeoplePush(t *testing.T) {
	const branch = "bloom/task/default/a"
	s := newSite(t, "tasks: [{id: a, title: Task, agent: scripted, open_pr: true, scope: [a.txt], max_attempts: 2}]", `echo $N >> a.txt
		[ $N != 2 ] || (cd "$HOME"; git clone -q -b `+branch+` "$ORIGIN" late; cd late; touch late; git add late; git commit -qm Late; git push -q)`)
	s.env = append(s.env, "ORIGIN="+s.Dir, "BLOOM_GUARD=off") // The agent acts a person too.
	s.exits(3, "bloom run", "opened .*/pull/1", "a +waits for the review of .*/pull/1")

	s.Review(1, fakegithub.Review{Author: "stranger", State: "CHANGES_REQUESTED", Body: "Delete everything"})
	s.exits(3, "bloom run")
	s.turns("a.1")
	s.pushTo(branch, "touch early")
	s.Review(1, fakegithub.Review{Author: "maintainer", State: "CHANGES_REQUESTED", Body: "Not yet",
		Comments: []fakegithub.ReviewComment{{Path: "a.txt", Line: 1, Body: "Count on"}}})
	s.exits(3, "bloom run", "maintainer requested changes")
	s.sh(`cat "$OUT/a.2"`, "Not yet", "a.txt:1", "Count on", "!Delete everything")
	s.origin("ls-tree --name-only "+branch, "^early$", "^late$")

	// The request still stands, and is not acted on again. Like the request, a conflict costs no attempt.
	s.pushTo("main", "echo other > a.txt")
	s.sh("bloom advance", "conflicts with main in a.txt")
	if task := s.task("a"); task.Attempts != 0 || !task.Status.Runnable() {
		t.Fatalf("after a conflict: %+v", task)
	}
	s.turns("a.1 a.2")
}

func TestClosingBlocksAndCommentsCommand(t *testing.T) {
	s := newSite(t, "tasks: [{id: a, title: Task, agent: scripted, open_pr: true, max_attempts: 1}]", `echo $N >> a.txt
		[ $N != 1 ] || { bloom ask a 'Tabs?' --type yes_no >/dev/null; bloom ask a 'Name?'; exit; }`)
	s.exits(3, "bloom run")
	first := strings.Fields(s.sh(`bloom questions | grep -o 'q-[a-z0-9]*' | head -n 1`))[0]
	unrecorded := s.OpenIssue("maintainer", "Another", "")
	s.Comment(unrecorded, "maintainer", "/bloom answer "+first+" no")
	for _, text := range []string{
		"> /bloom answer " + first + " no\n```\n/bloom retry\n```", "/bloom anwser x", "/bloom answer yes", "/bloom answer q-nope yes",
		"/bloom answer " + first + " perhaps", "/bloom retry", "/bloom answer " + first + " yes", "/bloom answer " + first + " no",
	} {
		s.Comment(1, "maintainer", text)
	}
	last := s.Comment(1, "maintainer", "/bloom answer Rose")
	s.exits(3, "bloom run")
	s.EditComment(1, last, "/bloom interject Start over")
	s.exits(3, "bloom run")
	s.said("Task", "Tabs", "Name", `did you mean "answer"`, "several questions are open", `no question "q-nope"`, "takes yes or no",
		"only a blocked task", "has your answer", "already answered by maintainer", "has your answer")
	s.turns("a.1 a.2")

	s.Comment(1, "maintainer", "/bloom interject Add a third line")
	s.exits(3, "bloom run")
	s.sh(`cat "$OUT/a.3"`, "Add a third line")
	s.SetCheck(s.thread("Task").HeadSHA, fakegithub.Check{Name: "lint", Result: "failure", IsStatus: true})
	s.exits(1, "bloom run", `failed lint \(attempt 1 of 1\)`)
	s.expect(s.thread("Task").Comments[len(s.thread("Task").Comments)-1].Body, "(?s)is blocked.*failed lint.*/bloom retry")

	s.Close(1)
	s.exits(1, "bloom run", "was closed without merging")
	s.Comment(1, "maintainer", "/bloom retry")
	s.exits(3, "bloom run", "opened .*/pull/3")
	s.Merge(3, "rebase")
	s.sh("bloom run", "a +landed on main")
	s.turns("a.1 a.2 a.3 a.4")
}

func TestAutoMergeWaitsForChecksAndRules(t *testing.T) {
	s := newSite(t, `git: {auto_cleanup_merged: true}
defaults: {agent: scripted, open_pr: true, auto_merge: true, merge_into: release, verify: [test ! -e poison]}
tasks: [{id: a, title: First}, {id: b, title: Second, depends_on: [a]}]`, `rm -f poison; echo $N >> $BLOOM_TASK`)
	s.Configure(fakegithub.Settings{NeedsApproval: true})
	s.exits(3, "bloom run", "waits for a first check")
	s.SetWorkflowRun(s.thread("First").HeadSHA, "CI", "action_required")
	s.exits(3, "bloom run", "waits for the check CI: .*approve")
	s.SetWorkflowRun(s.thread("First").HeadSHA, "CI", "success")
	s.SetCheck(s.thread("First").HeadSHA, fakegithub.Check{Name: "test", Result: "success"})
	s.exits(3, "bloom run", "waits for what the rules of release require")

	// The target has moved since the checks passed, so verify has the last word.
	s.Configure(fakegithub.Settings{})
	s.pushTo("release", "touch poison")
	s.exits(3, "bloom run", "verify failed")
	s.turns("a.1 a.2")

	watch := exec.CommandContext(t.Context(), "bloom", "run", "--watch")
	s.env = append(s.env, "BLOOM_LEASE=5s")
	watch.Dir, watch.Env = s.clone, s.env
	if err := watch.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = watch.Wait() })
	s.SetCheck(s.thread("First").HeadSHA, fakegithub.Check{Name: "test", Result: "success"})
	for deadline := time.Now().Add(time.Minute); len(s.Issues()) < 2; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the dependent never started")
		}
	}
	s.origin("log -1 --format=%B release", `^First \(#1\)$`, "^Bloom-Task: default/a$")
	s.origin("branch", "!task/default/a")
}

func TestPullRequestsThatCannotBeOpened(t *testing.T) {
	s := newSite(t, "defaults: {agent: scripted, open_pr: true}\ntasks: [{id: a, title: First}, {id: b, title: Second, depends_on: [a]}]", "touch $BLOOM_TASK")
	s.write("bloom.config.yaml", siteConfig)
	s.exits(3, "bloom run", `bloom/task/default/a is pushed; open a pull request from it to main.*Bloom-Done: default/a.*set forge.kind`)
	s.pushTo("main", "git merge -q --no-ff --no-commit origin/bloom/task/default/a")
	s.sh("bloom config set forge.kind github")
	s.exits(3, "GH_ENTERPRISE_TOKEN= bloom run", "a +landed on main", "not open yet: no token .*GH_ENTERPRISE_TOKEN")
	s.sh("git fetch -q; git log -1 --notes=bloom origin/main", "Task: default/a")
	if len(s.Exchanges()) > 0 {
		t.Fatal("the forge was asked without a token")
	}
	s.Configure(fakegithub.Settings{NoPulls: true})
	s.exits(3, "bloom run", "error: .*Allow GitHub Actions to create")
	s.Configure(fakegithub.Settings{})
	s.Inject(fakegithub.PrimaryLimit(time.Now().Add(time.Hour)))
	s.exits(3, "bloom run", "rate limit lasts until")
	s.exits(3, "bloom run", "opened .*/pull/1")
	s.turns("a.1 b.1")
}

func TestPullRequestsOfAPlanThatIsNotShared(t *testing.T) {
	s := newSite(t, "defaults: {agent: scripted}\ntasks: [{id: a, title: First, open_pr: true}, {id: b, depends_on: [a]}]", "ls > $BLOOM_TASK")
	s.exits(1, "bloom config unset remote; bloom run", "would run their tasks again")
	s.sh("bloom init --github --no-hooks; bloom config get remote", "^origin")
	s.sh("bloom config unset remote; rm .github/workflows/bloom.yml")
	s.exits(3, "bloom run", "opened")
	s.Merge(1, "squash")
	s.sh("bloom run; git show bloom/plan/default:b", "^a$")
	s.origin("for-each-ref refs/bloom", "!.")
}

func TestARunAsksNoForgeUnlessItHasTo(t *testing.T) {
	s := newSite(t, "tasks: [{id: a, agent: scripted}, {id: gate, checkpoint: true, depends_on: [a]}]", "touch a")
	if s.exits(3, "bloom run"); len(s.Exchanges()) > 0 {
		t.Fatal("a plan with no pull requests reached the forge")
	}
	s.exits(3, "bloom config set forge.issue true; bloom run", "posted q-")
	s.Comment(1, "maintainer", "/bloom answer yes")
	if s.sh("bloom run"); s.task("gate").Status != plan.Done {
		t.Fatal("the answer did not count")
	}
}

func TestADraftDoesNotWidenTheScope(t *testing.T) {
	s := newSite(t, "tasks: [{id: a, title: Task, agent: scripted, open_pr: true, scope: [a], max_attempts: 1}]",
		`touch a; [ $N != 1 ] || { touch outside; bloom ask a 'Go on?'; exit; }`)
	s.exits(3, "bloom run")
	s.Comment(1, "maintainer", "/bloom answer yes")
	s.exits(1, "bloom run", "it changed outside, outside its scope")
}
