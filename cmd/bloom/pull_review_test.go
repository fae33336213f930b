package main

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/bloom/action/internal/testkit/fakegithub"
)

func TestReviewingIsLikeWorkingWithAColleague(t *testing.T) {
	s := newSite(t, "tasks: [{id: a, agent: scripted, open_pr: true, max_attempts: 1, verify: [test -e a]}]",
		`echo $N >> a; [ $N != 2 ] || bloom note a 'The name should stay'; bloom done a --summary "Add a, take $N"`)
	s.write(".github/pull_request_template.md", "## Checklist\n- [ ] Docs\n\n## How it was tested\n")
	s.sh("git add -A; git commit -qm Template; git push -q")
	s.exits(3, "bloom run")
	s.expect(s.thread("Add a").Body, "\\AAdd a, take 1\n\n## Checklist\n- \\[ \\] Docs\n\n## How it was tested\n\nPassed: `test -e a`\n\n## From Bloom")
	s.EditIssue(1, "Add a, take 1", "Thanks, @ann\n"+s.thread("Add a").Body)

	line := func(text string) []fakegithub.ReviewComment {
		return []fakegithub.ReviewComment{{Path: "a", Line: 1, Body: text}}
	}
	for n, review := range []fakegithub.Review{
		{Author: "maintainer", State: "CHANGES_REQUESTED", Body: "Remark 2"},
		{Author: fakegithub.Bot, State: "COMMENTED", Comments: line("Remark 3")},
		{Author: "maintainer", State: "COMMENTED", Body: "/bloom interject See below", Comments: line("Remark 4")},
	} {
		s.Review(1, review)
		s.exits(3, "bloom run")
		s.sh(fmt.Sprintf(`cat "$OUT/a.%d"`, n+2), fmt.Sprint("Remark ", n+2))
	}
	s.Review(1, fakegithub.Review{Author: "maintainer", State: "COMMENTED", Comments: line("Nice")})
	s.exits(3, "bloom run")
	s.turns("a.1 a.2 a.3 a.4")
	s.expect(s.thread("Add a, take 1").Body, `\AThanks, @ann\nAdd a, take 4\n`, "!take 1")

	s.Merge(1, "squash")
	s.sh("bloom run; git pull -q; bloom why a:1", "!no task", "take 4")
	s.Comment(1, "maintainer", "/bloom interject One more")
	s.sh("bloom run; bloom run")
	s.said("Add a", "(?s)It has changed `a`.*> The name should stay", "answered the review", "will get your message",
		"(?s)answered the message from maintainer.*It has changed `a`.*take 4", "That did nothing: this pull request is merged")
	s.sh("cd "+t.TempDir()+"; git clone -q $(git -C "+s.clone+" remote get-url origin) .; bloom logs a", `not in this clone; it ran on \S`)
}

func TestThePlansPullRequestIsFollowed(t *testing.T) {
	s := newSite(t, "ship: pr\ntitle: Shop\ngoal: Sell things\ndefaults: {agent: scripted, verify: [test -e agent.sh]}\ntasks: [{id: a}, {id: b}]",
		`[ $BLOOM_TASK = pull-1-2 ] || echo $N >> $BLOOM_TASK.txt; bloom done $BLOOM_TASK --summary "Add $BLOOM_TASK"`)
	s.write(".github/pull_request_template.md", "## Summary\n## Testing\n")
	s.sh("git add -A; git commit -qm Template; git push -q")
	s.sh("bloom run", "Next: review .*/pull/1$", "!bloom ship")
	s.expect(s.thread("Shop").Body, "\\A## Summary\n\nSell things\n\n## Testing\n\nPassed: `test -e agent.sh`\n\n## From Bloom", "### Add a\n\nThe task `a` is tested\n- Passed: `test -e agent.sh`", "/bloom reject <task>")

	s.Review(1, fakegithub.Review{Author: "maintainer", State: "CHANGES_REQUESTED", Body: "Not yet", Comments: []fakegithub.ReviewComment{
		{Path: "b.txt", Line: 1, Body: "Count on"}, {Path: "agent.sh", Line: 1, Body: "Tidy this"},
	}})
	s.SetCheck(s.thread("Shop").HeadSHA, fakegithub.Check{Name: "lint", Result: "failure", Log: "b.txt:1: unused"})
	s.exits(3, "bloom run", "requested changes, the check lint failed on #1, which goes to pull-1-1.* b", "waits for the approval of maintainer")
	s.sh(`cat "$OUT/b.2"`, "Not yet", "Count on", "unused", "!Tidy this")
	s.sh(`cat "$OUT/pull-1-1.1"`, "Tidy this", "!Count on")
	s.expect(s.thread("Shop").Body, "### Add pull-1-1")
	s.Review(1, fakegithub.Review{Author: "maintainer", State: "APPROVED"})

	s.SetCheck(s.thread("Shop").HeadSHA, fakegithub.Check{Name: "test", Result: "failure", Log: "./a.txt:1: wrong"})
	s.sh("bloom run")
	s.sh(`cat "$OUT/a.2"`, "a.txt:1: wrong")
	s.SetCheck(s.thread("Shop").HeadSHA, fakegithub.Check{Name: "test", Result: "failure", Log: "out of disk"})
	s.exits(3, "bloom run", "has a failed check that agents have not mended")
	s.exits(3, "bloom run")
	s.turns("a.1 a.2 b.1 b.2 pull-1-1.1 pull-1-2.1")
	s.said("Shop", "(?s)has been answered.*`b` has changed its work", "have not mended")
}

func TestAJobWorksOnAPersonsPullRequest(t *testing.T) {
	s := newSite(t, "defaults: {agent: scripted, verify: [test -e feature]}\ntasks: []", `touch $BLOOM_TASK; bloom done $BLOOM_TASK --summary "Mend it"`)
	s.pushTo("main", "git checkout -q -b feature; git config push.default current; touch feature")
	theirs := s.origin("rev-parse feature")
	own, fork := s.OpenPull("maintainer", "Feature", "feature", false), s.OpenPull("stranger", "Forked", "feature", true)
	s.SetCheck(theirs, fakegithub.Check{Name: "test", Result: "failure", Log: "2 of 9 tests"})
	s.Review(own, fakegithub.Review{Author: "maintainer", State: "COMMENTED", Comments: []fakegithub.ReviewComment{{Path: "feature", Line: 1, Body: "Fill it"}}})
	s.Review(own, fakegithub.Review{Author: "stranger", State: "COMMENTED", Comments: []fakegithub.ReviewComment{{Path: "feature", Line: 1, Body: "Leak it"}}})
	s.Comment(own, "maintainer", "/bloom status")
	s.Comment(fork, "maintainer", "/bloom do")
	s.workflow(s.CommentEvent(own, s.Comment(own, "maintainer", "/bloom do Be brief")))
	s.workflow(fakegithub.ScheduleEvent())
	s.sh(`cat "$OUT/pull-1.1"`, "Be brief", "2 of 9 tests", "Fill it", "!Leak it")
	s.origin("log --format=%s%n%P -1 feature", `\AMend it\n`+theirs+`\z`)
	s.said("Feature", "no job is at work here", "`pull-1` has started", "(?s)has added its work.*Mend it")
	s.said("Forked", "comes from a fork")
	if s.thread("Feature").Closed {
		t.Error("the pull request was closed")
	}

	s.exits(1, "bloom do --on main Tidy", "main is the default branch")
	s.exits(1, "bloom do --on missing Tidy", "there is no branch missing")
	s.sh("bloom do --on feature Tidy", "landed on feature", "!bloom ship")
	s.sh("bloom config unset remote; git branch -qD feature; bloom do --on feature Polish")
	s.origin("ls-tree --name-only feature", "^pull-1$", "^tidy$", "^polish$")
	s.origin("ls-tree --name-only main", "!tidy")
}

func TestEachReviewerOfAPlanHearsOfTheirOwnRemarks(t *testing.T) {
	s := newSite(t, "ship: pr\ntitle: Shop\ndefaults: {agent: scripted}\ntasks: [{id: a}, {id: b}]", `echo $N >> $BLOOM_TASK.txt`)
	s.sh("bloom run")
	s.Review(1, fakegithub.Review{Author: "maintainer", State: "CHANGES_REQUESTED", Comments: []fakegithub.ReviewComment{{Path: "a.txt", Line: 1, Body: "More"}}})
	s.Review(1, fakegithub.Review{Author: fakegithub.Bot, State: "COMMENTED", Comments: []fakegithub.ReviewComment{{Path: "b.txt", Line: 1, Body: "More"}}})
	s.exits(3, "bloom run")
	s.exits(3, "bloom run")
	s.said("Shop", "\\A[^`]*review by maintainer[^`]*`a` has changed[^`]*\\z", "\\A[^`]*review by "+regexp.QuoteMeta(fakegithub.Bot)+"[^`]*`b` has changed[^`]*\\z")
}

func TestACommandOnAReplacedPullRequestGetsAReply(t *testing.T) {
	s := newSite(t, onePull, `echo $N >> a; bloom done a --summary "Take $N"; exit`)
	s.exits(3, "bloom run")
	s.Close(1)
	s.Comment(1, "maintainer", "/bloom retry")
	s.exits(3, "bloom run", "opened .*/pull/2")
	s.Comment(1, "maintainer", "/bloom interject More")
	s.Comment(2, "maintainer", "/bloom retry")
	s.exits(3, "bloom run")
	s.said("Take 1", "will run again", "That did nothing: this pull request is closed, and Bloom no longer follows it")
	s.said("Take 2", "a is not blocked")
	s.turns("a.1 a.2")
}
