package main

import (
	"testing"

	"github.com/bloom/action/internal/testkit/fakegithub"
)

func TestCommentsAsPeopleTypeThem(t *testing.T) {
	s := newSite(t, onePull, `echo $N >> a; [ $N -gt 2 ] || { bloom ask a "Which database?" --choices sqlite,postgres; exit; }`)
	s.exits(3, "bloom run")
	s.Comment(1, "maintainer", "Could you /bloom answer sqlite for me?")
	s.Comment(1, "stranger", "Please /bloom retry")
	s.Comment(1, "maintainer", "@ada `/bloom answer: Postgres.`")
	s.exits(3, "bloom run")
	s.Review(1, fakegithub.Review{Author: "maintainer", State: "COMMENTED", Body: "/bloom answer sqlite, since it needs no server"})
	s.exits(3, "bloom run")
	s.sh(`cat "$OUT/a.3"`, "since it needs no server")
	if answers := s.task("a").Answers; len(answers) != 2 || answers[0].Answer != "postgres" || answers[1].Answer != "sqlite" {
		t.Errorf("the answers are %+v", answers)
	}
	s.Review(1, fakegithub.Review{Author: "maintainer", State: "COMMENTED", Comments: []fakegithub.ReviewComment{{Path: "a", Line: 1, Body: "/bloom interject Rename this"}}})
	s.exits(3, "bloom run")
	s.sh(`cat "$OUT/a.4"`, "Rename this")
	s.said("Task", "Which database", "looks like a command", "has your answer", "Which database", "has your answer", "will get your message", "answered the message")
}

func TestAReviewerHearsWhenTheAgentHasAnswered(t *testing.T) {
	s := newSite(t, onePull, `[ $N = 3 ] || echo $N >> a; bloom done a --summary "Count to $N"; exit`)
	s.exits(3, "bloom run")
	for range 2 {
		s.Review(1, fakegithub.Review{Author: "maintainer", State: "CHANGES_REQUESTED", Body: "Count on"})
		s.exits(3, "bloom run")
		s.exits(3, "bloom run")
	}
	s.said("Count to 1", "(?s)review by maintainer.*has changed `a`.*Count to 2", "(?s)review by maintainer.*changed nothing")
}

func TestAMessageReachesWorkOnAHostWithNoAPI(t *testing.T) {
	s := newSite(t, onePull, "echo $N >> a")
	s.write("bloom.config.yaml", siteConfig)
	s.exits(3, "bloom run", "open a pull request from it")
	s.exits(3, "bloom interject send a 'Add more'; bloom run")
	s.sh(`cat "$OUT/a.2"`, "Add more")
	s.origin("show "+taskBranch+":a", `\A1\n2\z`)
}

func TestWhoeverRejectsHearsOfTheNewWork(t *testing.T) {
	s := newSite(t, onePull, `echo $N >> a; bloom done a --summary "Count to $N"; exit`)
	s.exits(3, "bloom run")
	s.Comment(1, "maintainer", "/bloom reject Count on")
	s.exits(3, "bloom run")
	s.exits(3, "bloom run")
	said := []string{"`a` will go back", "answered the rejection by maintainer.*has changed `a`. It says:\n\n> Count to 2"}
	s.said("Count to 1", said...)

	// A command in a request for changes is answered once, together with that review.
	s.Review(1, fakegithub.Review{Author: "maintainer", State: "CHANGES_REQUESTED", Body: "/bloom interject More"})
	s.exits(3, "bloom run")
	s.said("Count to 1", append(said, "will get your message", "answered the review")...)
}

func TestARejectionThatFailsLaterSaysSoOnTheTasksPullRequest(t *testing.T) {
	s := newSite(t, onePull, "echo $N >> a")
	s.exits(3, "bloom run")
	s.Merge(1, "squash")
	s.exits(3, "bloom run; bloom reject --keep a More; bloom run", "opened .*/pull/2")
	s.Comment(2, "maintainer", "/bloom reject Count on")
	s.exits(3, "bloom run", "a was not rejected")
	s.said("", "`a` will go back", "a was not rejected: a was merged by pull request")
}

func TestAReplyThatTheForgeRefusesIsPostedLater(t *testing.T) {
	s := newSite(t, onePull, "echo $N >> $BLOOM_TASK")
	refusal := fakegithub.Fault{Method: "POST", Status: 422, Message: "Not now"}
	s.exits(3, "bloom run")
	s.Comment(1, "maintainer", "/bloom status")
	s.Inject(refusal)
	s.shell(s.clone, s.env, "bloom advance")
	s.said("")
	s.exits(3, "bloom run")
	s.said("", "0 of 1 task done")

	s.Merge(1, "squash")
	s.sh("bloom run")
	s.Comment(1, "maintainer", "/bloom retry")
	s.Inject(refusal)
	s.sh("bloom run", "Not now")
	s.sh("bloom run; bloom run")
	s.said("", "0 of 1 task done", "this pull request is merged")
}

func TestACommandThatWasRefusedIsNotObeyedAfterwards(t *testing.T) {
	s := newSite(t, onePull, "echo $N >> a")
	s.exits(3, "bloom run")
	s.Merge(1, "squash")
	s.workflow(s.CommentEvent(1, s.Comment(1, "maintainer", "/bloom reject --keep Count on")))
	s.said("", "That did nothing: this pull request is merged")
	s.sh("bloom run", "1 of 1 task done")
	s.turns("a.1")
}
