package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/testkit/fakegithub"
)

const (
	stackOfThree = `tasks: [{id: a, title: A}, {id: b, title: B, depends_on: [a]}, {id: c, title: C, depends_on: [b]}]`
	// Each task rewrites the line of the one below it, so that git finds a conflict after a squash.
	rewriteTop = `echo $BLOOM_TASK > top; echo $N >> $BLOOM_TASK`
)

// bases checks each open pull request, as TITLE>BASE with a ? after a draft.
func (s *site) bases(want string) {
	s.t.Helper()
	var got []string
	for _, pull := range s.Issues() {
		if pull.IsPull && !pull.Closed {
			got = append(got, pull.Title+">"+strings.NewReplacer("bloom/task/default/", "", "bloom/base/default/", "base-").Replace(pull.Base)+map[bool]string{true: "?"}[pull.Draft])
		}
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		s.t.Fatalf("the pull requests are %q, want %q", got, want)
	}
}

func TestAStackOpensInOneRunAndFollowsItsBottom(t *testing.T) {
	for _, shared := range []bool{true, false} {
		t.Run(fmt.Sprint("shared=", shared), func(t *testing.T) {
			s := newSite(t, "git: {auto_cleanup_merged: true}\ndefaults: {agent: scripted, open_pr: true, stack: true}\n"+stackOfThree, rewriteTop)
			if !shared {
				s.env = append(s.env, "BLOOM_REMOTE=")
			}
			s.exits(3, "bloom run", "b +.*/pull/2 is a draft, stacked on a")
			s.bases("A>main B>a? C>b?")
			s.sh("bloom status", `\ANeeds you\n  a: #1 waits for your review\n    → .*/pull/1\n\n`, "^  #1 a ← review this next: .*/pull/1\n    #2 b, on a\n      #3 c, on b")
			s.expect(s.thread("B").Body, "### Stack\n\n- `a`, #1, .*\n- \\*\\*`b` is this.*\n- `c` builds on it", "!Also brings")

			// A change to the bottom flows up, and a person cannot move a draft past it.
			s.Review(1, fakegithub.Review{Author: "maintainer", State: "CHANGES_REQUESTED", Body: "More"})
			s.exits(3, "bloom run")
			s.origin("show bloom/task/default/c:a", `\A1\n2\z`)
			s.Retarget(2, "main")
			s.exits(3, "bloom run")
			s.said("B", "put it back")

			s.Close(1)
			s.exits(1, "bloom run", "b +it is held by a below it")
			if err := s.Reopen(1); err != nil {
				t.Fatal(err)
			}
			s.Merge(1, "squash")
			s.exits(3, "bloom run", "pull/2 now goes to main")
			s.bases("B>main C>b?")
			s.origin("diff --name-only main...bloom/task/default/b", `\Ab\ntop\z`)
			s.origin("branch", "!default/a")
			s.expect(s.thread("B").Body, "!#1", "!It is a draft")
			s.turns("a.1 a.2 b.1 c.1")
		})
	}
}

func TestAStackMergesItselfInActions(t *testing.T) {
	s := newSite(t, "defaults: {agent: scripted, open_pr: true, stack: true, auto_merge: true, land: squash, verify: [test -e top]}\n"+stackOfThree, rewriteTop)
	// Each run of the workflow has to ask for the next.
	settle := func() {
		for asked := -1; asked < len(s.Dispatches()); {
			asked = len(s.Dispatches())
			s.workflow(fakegithub.ScheduleEvent())
		}
	}
	settle()
	s.bases("A>main B>a? C>b?")
	s.sh("bloom status", "review this next", "!Needs you")
	for _, step := range [][2]string{{"C", "A>main B>a? C>b?"}, {"A", "B>main C>b?"}, {"B", "C>main"}, {"C", ""}} {
		s.check(step[0], "success")
		settle()
		s.bases(step[1])
	}
	s.origin("log --format=%s main", `\AC \(#3\)\nB \(#2\)\nA \(#1\)\nStart\z`)
	s.turns("a.1 b.1 c.1")
}

func TestAJoinHasABaseOfItsOwnAndATaskWithNoChangeHasNoPullRequest(t *testing.T) {
	s := newSite(t, `defaults: {agent: scripted, open_pr: true, stack: true}
tasks: [{id: a, title: A}, {id: b, title: B}, {id: none, depends_on: [a]}, {id: c, title: C, depends_on: [none, b]}]`, `[ $BLOOM_TASK = none ] || touch $BLOOM_TASK`)
	s.exits(3, "bloom run", "none +it changes nothing, and is done after a")
	s.bases("A>main B>main C>base-c?")
	s.origin("ls-tree --name-only main", "!^a$")
	for _, lower := range []string{"A", "B"} {
		s.origin("diff --name-only "+s.thread("C").Base+"...bloom/task/default/c", `\Ac\z`)
		s.Merge(s.thread(lower).Number, "rebase")
		s.exits(3, "bloom run")
	}
	s.bases("C>main")
	s.origin("branch", "!bloom/base")
	s.sh("bloom show none", "status +done")
	s.turns("a.1 b.1 c.1 none.1")
}

func TestDroppingATaskClosesItsPullRequestAndThoseAboveIt(t *testing.T) {
	s := newSite(t, `defaults: {agent: scripted, open_pr: true, stack: true}
tasks: [{id: a, title: A}, {id: b, title: B}, {id: c, title: C, depends_on: [a, b]}]`, `echo $N >> $BLOOM_TASK`)
	s.exits(3, "bloom run")
	s.sh("bloom status", "as the first of 2 pull requests that are ready")
	s.sh("bloom drop a Not needed", "a: closed .*/pull/", "c: closed .*/pull/3")
	s.bases("B>main")
	s.origin("branch", "!bloom/base")
	s.exits(3, "bloom run", "2 dropped")
	s.said("A", "(?s)since `a` was dropped.*> Not needed.*`bloom reset a`")
	s.said("C", "it builds on `a`, which was dropped")

	s.sh("bloom reset a")
	s.exits(3, "bloom run")
	s.bases("A>main B>main C>base-c?")

	// What the command cannot close, the next run does. A person may open it again.
	s.sh("env -u GH_TOKEN -u GITHUB_TOKEN -u GH_ENTERPRISE_TOKEN bloom drop b", "the next run closes")
	s.exits(3, "bloom run", "2 dropped")
	s.bases("A>main")
	if err := s.Reopen(s.thread("B").Number); err != nil {
		t.Fatal(err)
	}
	s.exits(3, "bloom run", "2 dropped")
	s.bases("A>main B>main")
}

func TestAnUpperPullRequestThatIsMergedEarly(t *testing.T) {
	start := func(t *testing.T) *site {
		s := newSite(t, "defaults: {agent: scripted, open_pr: true, stack: true, auto_merge: true}\n"+stackOfThree, rewriteTop)
		s.exits(3, "bloom run")
		s.MarkReady(2)
		return s
	}
	t.Run("into an open one", func(t *testing.T) {
		s := start(t)
		s.Merge(2, "squash")
		s.check("A", "success")
		s.exits(3, "bloom run", "a +.*waits for a person to merge it, since #2 was merged into it", "b +.*was merged into the stack")
		s.exits(1, "bloom reject b No", "was merged into bloom/task/default/a")
		s.said("A", "now has the work of `b` too")
		s.Merge(1, "squash")
		s.exits(3, "bloom run", "2 of 3 tasks done")
		s.bases("C>main")
	})
	t.Run("into a merged one", func(t *testing.T) {
		s := start(t)
		s.Merge(1, "squash")
		s.Merge(2, "merge")
		s.exits(3, "bloom run", "1 of 3 tasks done", "offered again")
		s.bases("B>main C>b?")
		s.turns("a.1 b.1 c.1")
	})
	t.Run("into the target", func(t *testing.T) {
		s := start(t)
		s.Retarget(2, "main")
		s.Merge(2, "squash")
		s.exits(3, "bloom run", "2 of 3 tasks done")
		s.bases("C>main")
		s.said("A", "merged as a part of #2")
	})
}

func TestAConflictInAStackNamesTheTaskBelow(t *testing.T) {
	s := newSite(t, "defaults: {agent: scripted, open_pr: true, stack: true}\ntasks: [{id: a}, {id: b, depends_on: [a]}]",
		`echo $BLOOM_TASK$N > top; git add top; bloom done $BLOOM_TASK --summary "Write $BLOOM_TASK$N"; exit`)
	s.exits(3, "bloom run")
	s.Review(1, fakegithub.Review{Author: "maintainer", State: "CHANGES_REQUESTED", Body: "More"})
	s.exits(3, "bloom run", "b conflicts with a in top")
	s.sh(`cat "$OUT/b.2"`, "these tasks have changed them:\n\n- a: Write a2")
}

func TestUpperPullRequestsSayWhatHoldsThem(t *testing.T) {
	s := newSite(t, `defaults: {agent: scripted, open_pr: true, stack: true}
tasks: [{id: c, title: C, depends_on: [b]}, {id: b, title: B, depends_on: [a]}, {id: a, title: A}]`, rewriteTop)
	s.exits(3, "bloom run")
	before := s.thread("B").Body
	s.Close(1)
	for range 2 {
		s.exits(1, "bloom run")
		for _, upper := range []string{"B", "C"} {
			s.expect(s.thread(upper).Body, "\\A> \\*\\*Held:\\*\\* `a`, #1, below it is closed", "!(?s)Held.*Held")
		}
	}
	s.bases("B>a? C>b?")
	if err := s.Reopen(1); err != nil {
		t.Fatal(err)
	}
	if s.exits(3, "bloom run"); s.thread("B").Body != before {
		t.Errorf("after the lower one was reopened, the description is:\n%s", s.thread("B").Body)
	}

	s.Close(1)
	s.exits(1, "bloom run")
	s.exits(3, "bloom reset a; bloom run", "opened .*/pull/4")
	s.expect(s.thread("B").Body+s.thread("C").Body, "!Held", "`a`, #4")
}
