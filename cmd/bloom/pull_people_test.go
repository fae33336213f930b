package main

import (
	"testing"

	"github.com/bloom/action/internal/testkit/fakegithub"
)

const onePull = "tasks: [{id: a, title: Task, agent: scripted, open_pr: true, auto_merge: true}]"

func (s *site) check(title, result string) {
	s.SetCheck(s.thread(title).HeadSHA, fakegithub.Check{Name: "test", Result: result})
}

func TestAMergeOfAnOlderHeadKeepsTheLaterWork(t *testing.T) {
	// The person merges while the agent mends what they asked for.
	s := newSite(t, onePull, `touch turn$N; [ $N != 2 ] || { touch "$HOME/.cache/mending"; until [ -e "$HOME/merged" ]; do sleep 0.1; done; }`)
	s.exits(3, "bloom run")
	s.Review(1, fakegithub.Review{Author: "maintainer", State: "CHANGES_REQUESTED", Body: "First point"})
	s.Review(1, fakegithub.Review{Author: "maintainer", State: "CHANGES_REQUESTED", Body: "Second point"})
	s.sh(`(bloom run > "$HOME/run" 2>&1 || true; touch "$HOME/ended") >/dev/null 2>&1 & until [ -e "$HOME/.cache/mending" ]; do sleep 0.1; done`)
	s.Merge(1, "squash")
	s.sh(`touch "$HOME/merged"; until [ -e "$HOME/ended" ]; do sleep 0.1; done; bloom run 2>&1; cat "$HOME/run"`, "merged without some of its agent's commits")
	s.sh(`cat "$OUT/a.2"`, "First point", "Second point")
	s.sh("bloom gc >&2; git log --all --oneline -- turn2", "Task")
}

func TestAFailedCheckIsGivenToTheAgentOnce(t *testing.T) {
	s := newSite(t, onePull, "touch a")
	s.exits(3, "bloom run")
	s.check("Task", "cancelled")
	s.exits(3, "bloom run")
	s.exits(3, "bloom run", "its agent changed nothing")
	s.turns("a.1 a.2")
	s.said("Task", "Run the check again")
	s.SetCheck(s.thread("Task").HeadSHA, fakegithub.Check{Name: "lint", Result: "failure"})
	s.exits(3, "bloom run")
	s.turns("a.1 a.2 a.3")
	s.SetCheck(s.thread("Task").HeadSHA, fakegithub.Check{Name: "lint", Result: "skipped"})
	s.check("Task", "skipped")
	s.exits(3, "bloom run", "waits for a first check")
	s.check("Task", "success")
	s.sh("bloom run", "landed on main")
}

func TestPeopleCanHoldAndRewriteAPullRequest(t *testing.T) {
	const branch = "bloom/task/default/a"
	s := newSite(t, onePull, "echo $N >> a.txt; [ $N != 1 ] || touch secret")
	s.exits(3, "bloom run")
	s.MakeDraft(1)
	s.sh("cd " + t.TempDir() + "; git clone -q -b " + branch + " " + s.Dir + " .; git rm -q secret; git commit -q --amend -m Clean; git push -qf")
	s.check("Task", "success")
	s.exits(3, "bloom interject send a 'One more line'; bloom run")
	s.sh(`cat "$OUT/a.2"`, "One more line")
	s.origin("log --format= --name-only "+branch, "a.txt", "!secret")
	s.check("Task", "success")
	s.exits(3, "bloom run", "waits for someone to mark it ready")

	// Without open_pr, it lands as any other task.
	s.write("tasks.yaml", "tasks: [{id: a, title: Task, agent: scripted}]")
	s.sh("git commit -qam Direct; git push -q; bloom run", "landed on bloom/plan/default")
}

func TestAutoMergeBringsABranchUpToDate(t *testing.T) {
	s := newSite(t, onePull, "touch a")
	s.Configure(fakegithub.Settings{NeedsUpToDate: true})
	s.exits(3, "bloom run")
	s.pushTo("main", "touch other")
	s.check("Task", "success")
	s.exits(3, "bloom run", "brought up to date")
	s.check("Task", "success")
	s.sh("bloom run", "landed on main")
	s.turns("a.1")
}

func TestAQuestionIsNotPutInAClosedIssue(t *testing.T) {
	s := newSite(t, "tasks: [{id: one, checkpoint: true}, {id: two, checkpoint: true, depends_on: [one]}]", "")
	s.workflow(s.PushEvent())
	s.Comment(1, "maintainer", "/bloom answer yes")
	s.Close(1)
	s.workflow(fakegithub.ScheduleEvent())
	s.said("Questions", "`two` asks")
}

func TestAForcePushIsNeverUndone(t *testing.T) {
	t.Parallel()
	const branch = "bloom/task/default/a"
	for name, goOn := range map[string]func(*site){
		"by a reset": func(s *site) {
			s.exits(3, "bloom reset a; bloom run")
			s.Merge(1, "merge")
		},
		"by a failed verify": func(s *site) {
			s.pushTo("main", "touch poison")
			s.check("Task", "success")
			s.exits(3, "bloom run", "verify failed")
			s.Merge(1, "merge")
		},
		"by landing without the pull request": func(s *site) {
			s.write("tasks.yaml", "tasks: [{id: a, title: Task, agent: scripted, merge_into: main}]")
			s.sh("git commit -qam Direct; git push -q; bloom run")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "tasks: [{id: a, title: Task, agent: scripted, open_pr: true, auto_merge: true, verify: [test ! -e poison]}]",
				"rm -f poison; touch work; [ $N != 1 ] || touch secret")
			s.exits(3, "bloom run")
			s.sh("cd " + t.TempDir() + "; git clone -q -b " + branch + " " + s.Dir + " .; git mv secret mine; git commit -q --amend -m Clean; git push -qf")
			goOn(s)
			s.origin("log --format= --name-only main", "^work$", "^mine$", "!secret")
		})
	}
}

func TestAForcePushDoesNotHideWhatTheTargetHasGained(t *testing.T) {
	s := newSite(t, "tasks: [{id: a, title: Task, agent: scripted, open_pr: true, auto_merge: true, verify: [test ! -e poison]}]",
		"rm -f poison; touch work; [ $N != 1 ] || touch secret")
	s.exits(3, "bloom run")
	s.pushTo("main", "touch poison")
	s.check("Task", "success")
	s.sh("bloom advance 2>&1 || true", "verify failed")
	s.sh("cd " + t.TempDir() + "; git clone -q -b bloom/task/default/a " + s.Dir + " .; git rm -q secret; git commit -q --amend -m Clean; git push -qf")
	s.exits(3, "bloom run", "force-pushed")
	s.turns("a.1 a.2")
}

func TestAutoMergeOfWorkOnCommitsThatAreNotPushedYet(t *testing.T) {
	s := newSite(t, onePull, "touch a")
	s.sh("bloom config unset remote; git rm -qr .github; git commit -qam Alone")
	s.exits(3, "bloom run")
	s.check("Task", "success")
	s.sh("bloom run", "landed on main")
}
