package main

import (
	"testing"

	"github.com/bloom/action/internal/testkit/fakegithub"
)

const shippingPlan = `title: Launch
ship: pr
defaults: {agent: scripted, verify: ["test ! -e b.txt || test -e a.txt"]}
tasks: [{id: a, title: "Add a, for @everyone"}, {id: b, depends_on: [a]}]`

func TestPlanIsOfferedRejectedInACommentAndMerged(t *testing.T) {
	s := newSite(t, shippingPlan, `echo $N >> $BLOOM_TASK.txt`)
	s.sh("bloom run", "Offered 2 tasks to main in .*/pull/1")
	s.expect(s.thread("Launch").Body, "### Add a, for", "!for @everyone")
	s.sh("bloom status", "/pull/1", "!bloom ship")

	s.Comment(1, "stranger", "/bloom reject a No")
	s.Comment(1, "maintainer", "/bloom reject c No")
	s.Comment(1, "maintainer", "/bloom reject a Count on")
	s.sh("bloom run", "a: taken off bloom/plan/default", "Offered 2 tasks to main in .*/pull/1")
	s.said("Launch", `no task "c"`, "`a` will go back", "(?s)request by maintainer has been answered.*`a` has changed its work")
	s.turns("a.1 a.2 b.1 b.2")
	s.sh(`cat "$OUT/a.2"`, "maintainer wrote: Count on")

	s.Merge(1, "squash")
	s.Comment(1, "maintainer", "/bloom status")
	s.sh("bloom run", "!Offered")
	s.said("Launch", "", "", "", "this pull request is merged")
	s.sh("bloom status", "main has all of its work")
	s.sh("git pull -q origin main; bloom why a.txt:2", "a: Add a")

	// This clone's old copies of a branch that the forge has deleted do not become the start of the next task.
	s.origin("branch -D bloom/plan/default")
	s.sh(`touch later; echo 'tasks: [{id: c, agent: shell, instructions: test -e later}]' >tasks.yaml
		git add -A; git commit -qm Next; git push -q origin main; bloom run`, "Round 2 begins", "1 of 1 task done")
}

func TestActionShipsAndRejects(t *testing.T) {
	s := newSite(t, shippingPlan, `echo $N >> $BLOOM_TASK.txt`)
	untilIdle := func(event fakegithub.Event) {
		t.Helper()
		for seen := len(s.Dispatches()); seen < 10; seen++ {
			s.workflow(event)
			if len(s.Dispatches()) == seen {
				return
			}
			event = s.DispatchEvent(s.Dispatches()[seen])
		}
		t.Fatal("the workflow keeps starting itself")
	}
	untilIdle(s.PushEvent())
	s.origin("show "+s.thread("Launch").HeadSHA+":b.txt", "^1$")

	untilIdle(s.CommentEvent(1, s.Comment(1, "maintainer", "/bloom reject --keep b Count on")))
	s.turns("a.1 b.1 b.2")
	s.origin("show bloom/plan/default:b.txt", "^2$")
	s.said("Launch", "`b` will go back", "`b` has changed its work")

	// A pull request that people close stays closed.
	s.Close(1)
	s.expect(s.workflow(fakegithub.ScheduleEvent())[0].outputs["ready"], "^0$")
}
