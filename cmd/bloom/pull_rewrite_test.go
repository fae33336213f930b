package main

import (
	"testing"

	"github.com/bloom/action/internal/testkit/fakegithub"
)

const taskBranch = "bloom/task/default/a"

// keyAgent commits its work and then a key, and in later turns adds to the work.
const keyAgent = `echo $N >> a.txt; [ $N != 1 ] || { git add -A; git commit -qm Work; echo secret > key; git add -A; git commit -qm Key; }
`

// pausing makes the agent's second turn wait for during.
const pausing = `[ $N != 2 ] || { touch "$HOME/.cache/paused"; until [ -e "$HOME/resumed" ]; do sleep 0.1; done; }`

// asPerson runs a script in a new clone of the server's repository, where no rule holds.
func (s *site) asPerson(branch, script string) {
	s.t.Helper()
	s.sh("cd " + s.t.TempDir() + "; git clone -q -b " + branch + " " + s.Dir + " .; " + script)
}

// during runs the plan, and has people act while its agent or verify waits as in pausing. It returns the run's output.
func (s *site) during(act func()) string {
	s.t.Helper()
	s.sh(`(bloom run > "$HOME/run" 2>&1 || true; touch "$HOME/ended") >/dev/null 2>&1 &
		until [ -e "$HOME/.cache/paused" ]; do [ ! -e "$HOME/ended" ] || { cat "$HOME/run"; exit 1; }; sleep 0.1; done`)
	act()
	return s.sh(`touch "$HOME/resumed"; until [ -e "$HOME/ended" ]; do sleep 0.1; done; cat "$HOME/run"`)
}

// nowhere checks that no branch of the server, and none of Bloom's refs there, has a file in its history.
func (s *site) nowhere(file string) {
	s.t.Helper()
	s.origin("log --full-history --source --oneline --branches '--glob=refs/bloom/*' -- "+file, "!.")
}

func TestACommitDroppedWhileTheAgentWorksStaysOut(t *testing.T) {
	s := newSite(t, onePull, keyAgent+pausing)
	s.exits(3, "bloom run")
	s.sh("bloom interject send a 'Add more'")
	s.during(func() { s.ForcePush(taskBranch, taskBranch+"~") })
	s.origin("show "+taskBranch+":a.txt", `\A1\n2\z`)
	s.nowhere("key")
}

func TestAPurgedCommitIsUploadedByNoClone(t *testing.T) {
	s := newSite(t, onePull, keyAgent)
	s.exits(3, "bloom run")
	s.ForcePush(taskBranch, taskBranch+"~")
	s.exits(3, `git clone -q $(git remote get-url origin) "$HOME/other"; cd "$HOME/other"; bloom interject send a More; bloom run`)
	s.nowhere("key")
	s.exits(3, "bloom interject send a 'Once more'; bloom run")
	s.turns("a.1 a.2 a.3")
	s.nowhere("key")
}

func TestAConflictDoesNotBringBackWhatWasTakenOffTheTarget(t *testing.T) {
	s := newSite(t, onePull, "echo agent > README")
	s.pushTo("main", "echo secret > key")
	s.exits(3, "bloom run")
	s.asPerson("main", "git reset -q --hard HEAD~; echo theirs > README; git add -A; git commit -qm Edit; git push -qf")
	s.exits(3, "bloom run")
	s.check("Task", "success")
	s.sh("bloom run", "landed on main")
	s.nowhere("key")
}

func TestWhatIsTakenOffTheTargetLeavesAnOpenPullRequestToo(t *testing.T) {
	s := newSite(t, "tasks: [{id: a, title: Task, agent: scripted, open_pr: true}]", "touch a")
	s.pushTo("main", "echo secret > key")
	s.exits(3, "bloom run")
	s.ForcePush("main", "main~")
	s.exits(3, "bloom run")
	s.nowhere("key")
	s.turns("a.1")
}

func TestABranchUpdatedByRebaseLeavesNoWorkBehind(t *testing.T) {
	s := newSite(t, onePull, "touch a")
	s.exits(3, "bloom run")
	s.pushTo("main", "touch other")
	if err := s.UpdateBranch(1, "rebase"); err != nil {
		t.Fatal(err)
	}
	s.Merge(1, "rebase")
	s.sh("bloom run", "landed on main", "!without some")
	s.origin("for-each-ref refs/bloom/work", "!.")
}

func TestAReopenedPullRequestGoesOn(t *testing.T) {
	s := newSite(t, onePull, "touch a")
	s.exits(3, "bloom run")
	s.Close(1)
	s.exits(1, "bloom run", "closed without merging")
	if err := s.Reopen(1); err != nil {
		t.Fatal(err)
	}
	s.check("Task", "success")
	s.sh("bloom run", "landed on main")
	s.turns("a.1")
}

func TestADependentCarriesOnlyTheWorkOfARetargetedTask(t *testing.T) {
	s := newSite(t, "defaults: {agent: scripted, open_pr: true}\ntasks: [{id: a, title: First}, {id: b, title: Second, depends_on: [a], auto_merge: true}]", "touch $BLOOM_TASK")
	s.asPerson("main", "touch unreleased; git add -A; git commit -qm Unreleased; git push -q origin HEAD:next")
	s.exits(3, "bloom run")
	s.Retarget(1, "next")
	if err := s.UpdateBranch(1, "merge"); err != nil {
		t.Fatal(err)
	}
	s.Merge(1, "squash")
	s.exits(3, "bloom run", "a +landed on next")
	s.exits(3, "bloom interject send b Again; bloom run", "!no longer on next")
	s.check("Second", "success")
	s.sh("bloom run")
	s.origin("log --format= --name-only main", "^a$", "^b$", "!unreleased")
}

func TestAMergeThatWasRewordedStillCounts(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"merge", "squash", "rebase"} {
		t.Run(method, func(t *testing.T) {
			s := newSite(t, "defaults: {agent: scripted}\ntasks: [{id: a, open_pr: true}, {id: b, depends_on: [a]}]", "ls > $BLOOM_TASK")
			s.Configure(fakegithub.Settings{NoMergeCommitSHA: method == "rebase"})
			s.exits(3, "bloom run")
			s.Merge(1, method)
			s.asPerson("main", "git commit -q --amend -m 'A better message'; git push -qf")
			s.sh("bloom run", "a +landed on main")
			s.origin("show bloom/plan/default:b", "^a$")
			s.sh("git fetch -q; git log -1 --notes=bloom origin/main", "Task: default/a")
		})
	}
}

func TestAMergeThatWasTakenOutAgainSaysWhatToType(t *testing.T) {
	s := newSite(t, onePull, "touch a")
	s.exits(3, "bloom run")
	s.Merge(1, "squash")
	s.ForcePush("main", "main~")
	s.exits(1, "bloom run", "was merged, but main no longer has its changes.*bloom reset a")
	s.exits(3, "bloom reset a; bloom run", "opened .*/pull/2")
}

func TestAWorkflowChangedOnTheTargetStrandsNoTask(t *testing.T) {
	s := newSite(t, onePull, `touch a; [ $N != 1 ] || (cd "$HOME"; git clone -q "$ORIGIN" person; cd person; echo '# newer' >> .github/workflows/bloom.yml
		git -c user.name=P -c user.email=p@example.com commit -qam 'Update CI'; git push -q)`)
	s.Configure(fakegithub.Settings{Denied: []string{"workflows:write"}})
	s.job(1, s.PushEvent(), checkoutMain)
	s.expect(s.job(1, s.PushEvent(), checkoutMain, "INPUT_TASK=a", "ORIGIN="+s.Dir, "BLOOM_GUARD=off").log, "opened .*/pull/1") // The agent acts the person too.
	s.turns("a.1")
}

func TestARetargetedPullRequestCarriesOnlyItsOwnWork(t *testing.T) {
	s := newSite(t, onePull, "echo $N >> a")
	s.ForcePush("release", "main")
	s.pushTo("main", "touch unreleased")
	s.exits(3, "bloom run")
	s.Retarget(1, "release")
	s.exits(3, "bloom run", "now goes to release")
	s.origin("log --format= --name-only "+taskBranch, "^a$", "!unreleased")
	s.check("Task", "success")
	s.exits(3, "bloom run", "waits for a person to merge it")
	s.turns("a.1")
}

func TestAPlanThatIsNotSharedBringsNothingBackToTheRemotesTarget(t *testing.T) {
	s := newSite(t, onePull, "touch a")
	s.sh("bloom config unset remote; git rm -qr .github; git commit -qam Alone; touch key; git add key; git commit -qm Leak; git push -q")
	s.exits(3, "bloom run")
	s.ForcePush("main", "main~")
	s.check("Task", "success")
	s.exits(3, "bloom run", `would bring back the commit "Leak"`)
	s.origin("log --format= --name-only main", "!key")
}
