package main

import (
	"encoding/base64"
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/testkit/fakegithub"
)

var faultyEvents = flag.Bool("faulty-events", false, "double the Action's events, and then drop them")

const storyTasks = `plan_id: shop
defaults: {agent: scripted, open_pr: true}
tasks:
  - {id: api, title: Add the API, acceptance_criteria: [It lists the goods], prompt: style}
  - {id: docs, title: Write the docs, auto_merge: true, verify: [test -s docs.txt]}
  - {id: page, title: Add the page, depends_on: [api, docs]}
`

const storyAgent = `case $BLOOM_TASK.$N in
api.1) echo begun > api.txt; bloom ask api "Which database?" --choices sqlite,postgres; exit 1 ;;
api.2) echo postgres >> api.txt ;;
api.3) echo fixed >> api.txt ;;
docs.*) echo docs > docs.txt ;;
page.*) cat api.txt docs.txt > page.txt ;;
esac`

// courier delivers each event, and each run that is dispatched, so many times. With none, only the clock starts runs.
type courier struct {
	*site
	copies, dispatched int
	last               job
}

func (c *courier) deliver(event fakegithub.Event) {
	c.t.Helper()
	for worked := c.copies == 0; worked; {
		jobs := c.workflow(fakegithub.ScheduleEvent())
		c.last, worked = jobs[0], len(jobs) > 1
	}
	for range c.copies {
		c.last = c.workflow(event)[0]
	}
	// A concurrency group keeps only the newest of the runs that wait.
	if all := c.Dispatches(); c.copies > 0 && len(all) > c.dispatched {
		c.dispatched = len(all)
		c.deliver(c.DispatchEvent(all[len(all)-1]))
	}
}

func TestActionFromPushToDone(t *testing.T) {
	deliveries := map[string]int{"each event once": 1}
	if *faultyEvents {
		deliveries = map[string]int{"each event twice": 2, "events dropped": 0}
	}
	t.Parallel()
	for name, copies := range deliveries {
		t.Run(name, func(t *testing.T) { tellStory(&courier{site: newSite(t, storyTasks, storyAgent), copies: copies}) })
	}
}

func tellStory(c *courier) {
	c.sh(`echo 'Keep it plain.' > style.prompt.md; bloom prompt store style --file style.prompt.md`)
	c.deliver(c.PushEvent())
	api, docs := c.thread("Add the API"), c.thread("Write the docs")
	if !api.Draft || docs.Draft || len(c.Issues()) != 2 {
		c.t.Fatalf("want a draft and a pull request, got %+v", c.Issues())
	}
	c.said("Add the API", `(?s)> Which database\?.*/bloom answer q-\w+ <sqlite\|postgres>`)

	c.deliver(c.CommentEvent(api.Number, c.Comment(api.Number, "stranger", "/bloom answer sqlite")))
	c.turns("api.1 docs.1")
	c.deliver(c.CommentEvent(api.Number, c.Comment(api.Number, "maintainer", "/bloom answer postgres")))
	c.sh(`cat "$OUT/api.2"`, `Which database\?`, "postgres")
	if api = c.thread("Add the API"); api.Draft {
		c.t.Fatal("finished work is still a draft")
	}
	c.expect(api.Body, "It lists the goods", "Prompt: `style v1`", `\*\*postgres\*\* \(maintainer\)`, "Attempts: 1 of 3", `^Bloom-Task: shop/api\z`)

	c.SetCheck(api.HeadSHA, fakegithub.Check{Name: "test", Result: "failure", Log: "--- FAIL: TestGoods\n##[error]Exit code 1.\n"})
	c.SetCheck(docs.HeadSHA, fakegithub.Check{Name: "test", Result: "success", Log: "ok"})
	c.Configure(fakegithub.Settings{MergeMethods: []string{"squash"}})
	c.deliver(c.WorkflowRunEvent(api.HeadSHA, "CI", "failure"))
	c.sh(`cat "$OUT/api.3"`, "FAIL: TestGoods")
	c.origin("log -1 --format=%B main", `^Write the docs \(#2\)$`, "^Bloom-Task: shop/docs$")

	squashed := c.Merge(api.Number, "squash")
	c.deliver(c.PullEvent("closed", api.Number, ""))
	page := c.thread("Add the page")
	c.origin("show "+page.HeadSHA+":page.txt", `\Abegun\npostgres\nfixed\ndocs\z`)
	c.origin("rev-parse "+page.HeadSHA+"^", squashed)
	c.origin("cat-file -p refs/bloom/notes:"+squashed[:2]+"/"+squashed[2:], "Task: shop/api", "Prompt: style v1", "Answer: postgres", "Pull-Request: .*/pull/1")

	merged := c.Merge(page.Number, "merge")
	c.deliver(c.PushEvent())
	c.origin("cat-file -p refs/bloom/notes:"+merged[:2]+"/"+merged[2:], "Task: shop/page")
	c.expect(c.last.summary, "3 of 3 tasks done", "^```mermaid\nflowchart")
	c.sh("bloom prompt list", "^style +v1, archived")
	c.origin("for-each-ref refs/bloom/work refs/bloom/locks refs/bloom/runners", "!.")
	c.turns("api.1 api.2 api.3 docs.1 page.1")
	c.said("Add the API", "Which database", "has your answer")
	if len(c.Issues()) != 3 {
		c.t.Errorf("want three pull requests, got %+v", c.Issues())
	}
}

func TestActionLeavesAloneWhatIsNotForIt(t *testing.T) {
	s := newSite(t, "tasks: [{id: a, title: Task, agent: scripted, open_pr: true}]", "touch a")
	before := s.Pushes()
	s.workflow(s.PushEvent())
	if pushes := s.Pushes() - before; pushes > 4 {
		t.Errorf("adopting a plan and opening one pull request took %d pushes", pushes)
	}
	s.workflow(s.CommentEvent(1, s.Comment(1, "maintainer", "/bloom status")))
	s.said("Task", "`a` is landing: waits for the review of")

	// With a person's token, Bloom's own comments do start runs.
	own := s.Comment(1, "maintainer", s.thread("Task").Comments[1].Body+"\n/bloom interject again")
	requests, pushes := len(s.Exchanges()), s.Pushes()
	for reason, event := range map[string]fakegithub.Event{
		"Bloom's own": s.CommentEvent(1, own),
		"no command":  s.CommentEvent(1, s.Comment(1, "maintainer", "Looks good")),
		"from a fork": s.PullEvent("closed", 1, "stranger/app"),
	} {
		jobs := s.workflow(event)
		if s.expect(jobs[0].log, "^Nothing to do: .*"+reason); len(jobs) > 1 || len(s.Exchanges()) > requests || s.Pushes() > pushes {
			t.Fatalf("something happened:\n%s", jobs[0].log)
		}
	}
	if jobs := s.workflow(fakegithub.ScheduleEvent()); len(jobs) > 1 || s.Pushes() > pushes {
		t.Fatalf("reading the comments again did something:\n%s", jobs[0].log)
	}

	s.Review(1, fakegithub.Review{Author: "maintainer", State: "CHANGES_REQUESTED"})
	if jobs := s.workflow(s.ReviewEvent(1)); len(jobs) > 1 || fmt.Sprint(s.Dispatches()) != "[{bloom.yml main map[]}]" {
		t.Fatalf("a run on a pull request must only start one on main, and got %v", s.Dispatches())
	}
	s.expect(s.job(1, s.PullEvent("opened", 1, "stranger/app"), checkoutMain, "INPUT_TASK=a", "INPUT_INSTALL=touch $OUT/installed").log, "^::error::a worker does not run on pull_request")
	s.expect(s.job(1, s.PushEvent(), checkoutMain+"git fetch -q origin refs/pull/1/head; git checkout -q FETCH_HEAD; ", "INPUT_TASK=a").log, "^::error::.* is not on main")
	s.expect(s.job(1, s.PushEvent(), checkoutMain, "INPUT_MODE=validat").log, `^::error::there is no mode "validat".*validate`)
	s.expect(s.job(1, s.PushEvent(), "").log, "^::error::.*actions/checkout")
	s.turns("a.1")
	s.exits(1, "bloom action", "bloom init --github")
}

func TestActionKeepsAnAgentsTextInert(t *testing.T) {
	const key = "key-0123456789abcdef"
	s := newSite(t, "tasks: [{id: a, title: '@everyone <img src=x> ::error::t', agent: scripted, open_pr: true}]", `
text=$(printf '%s\n' '::set-output name=matrix::x' '##[error]boom' '@everyone' "$MODEL_API_KEY" '/bloom retry')
echo "$text"; echo "$text" >&2
env > "$OUT/env"; git config --list >> "$OUT/env"
touch work; bloom note a "$text"; bloom ask a "$text"; exit`)
	s.job(1, s.PushEvent(), checkoutMain)
	worker := s.job(1, s.PushEvent(), checkoutMain, "INPUT_TASK=a", "MODEL_API_KEY="+key, "INPUT_INSTALL=echo ::error::$MODEL_API_KEY $GITHUB_TOKEN")

	parts := regexp.MustCompile(`(?s)\A(?:::add-mask::\S+\n){2}::stop-commands::(\w{26})\n(.*)\n::(\w+)::\z`).FindStringSubmatch(worker.log)
	if parts == nil || parts[1] != parts[3] || len(worker.outputs) > 0 {
		t.Fatalf("commands are not stopped around all of the log, or %v was set:\n%s", worker.outputs, worker.log)
	}
	s.expect(parts[2], "set-output name=matrix", `!##\[`)
	pull := s.Issues()[0]
	shown := strings.Join([]string{pull.Title, pull.Body, pull.Comments[0].Body, worker.summary}, "\n")
	s.expect(shown, `\[redacted\]`, "!<img", "!^/bloom retry")
	s.expect(strings.Split(shown, "```mermaid")[0], "!@everyone")
	secrets := []string{"!" + fakegithub.Token, "!" + base64.StdEncoding.EncodeToString([]byte("x-access-token:" + fakegithub.Token))[:40]}
	s.expect(parts[2]+shown+s.origin("log --all -p"), append(secrets, "!"+key)...)
	s.sh(`cat "$OUT/env"`, append(secrets, "!^GITHUB_", "!^INPUT_", key)...)
}

func TestActionWithoutPullRequests(t *testing.T) {
	s := newSite(t, `title: Launch
defaults: {agent: scripted}
tasks: [{id: a}, {id: gate, checkpoint: true, depends_on: [a]}, {id: b, depends_on: [gate], max_attempts: 1}]`,
		`[ $BLOOM_TASK.$N != b.1 ]; touch $BLOOM_TASK`)
	// This checkout has saved its token, as actions/checkout does unless told not to.
	saved := checkoutMain + `git config "http.$GITHUB_SERVER_URL/.extraheader" "AUTHORIZATION: basic eDp5"; `
	down := "GITHUB_API_URL=" + s.URL + "/no-api"
	s.expect(s.job(1, s.PushEvent(), saved, down).outputs["matrix"], `^\{"include":\[\{"plan":"tasks.yaml","task":"a"\}\]\}$`)
	worker, next := s.job(1, s.PushEvent(), saved, down, "INPUT_TASK=a"), s.job(2, s.PushEvent(), checkoutMain, down)
	s.expect(worker.log, "^::warning::the rest waits for the next run", "^::warning::.*persist-credentials")
	s.expect(next.log, "^::warning::open the issue")
	if worker.code != 0 || next.code != 0 || s.task("a").Status != plan.Done {
		t.Fatalf("git alone did not do:\n%s\n%s", worker.log, next.log)
	}

	s.workflow(fakegithub.ScheduleEvent())
	s.Comment(1, "maintainer", "/bloom answer yes")
	s.expect(s.job(3, fakegithub.ScheduleEvent(), checkoutMain).outputs["matrix"], `"task":"b"`)
	if failed := s.job(3, fakegithub.ScheduleEvent(), checkoutMain, "INPUT_TASK=b"); failed.code != 1 {
		t.Fatalf("a worker whose task failed for good passed:\n%s", failed.log)
	}
	s.Comment(1, "maintainer", "/bloom retry")
	s.Comment(1, "maintainer", "/bloom interject b Try harder")
	s.workflow(s.CommentEvent(1, s.Comment(1, "maintainer", "/bloom retry b")))
	s.said("Questions about Launch", "`gate` asks", "has your answer", "name a task", "will get your message", "will run again")
	s.sh(`cat "$OUT/b.2"`, "Try harder")
	if !s.thread("Questions").Closed || len(s.Dispatches()) > 0 {
		t.Errorf("a plan that is done has an open issue, or the further runs %v", s.Dispatches())
	}
}

func TestActionWaitsForNobody(t *testing.T) {
	s := newSite(t, "tasks: [{id: a, agent: scripted}, {id: b, agent: limited}, {id: c, agent: missing}]",
		`[ $N != 1 ] || { kill -9 $PPID; exit; }; touch a`)
	s.write("bloom.config.yaml", siteConfig+`  limited:
    command: [sh, -c, 'echo "slow down; try again in 2 hours" >&2; exit 1']
    stderr: [{match: slow down, means: rate_limited}]
  missing: {command: [no-such-agent]}`)
	s.sh("git commit -qam 'Add agents'; git push -q")
	cancelled := s.SetWorkflowRun("first", "Bloom", "")
	s.job(cancelled, s.PushEvent(), checkoutMain, "INPUT_TASK=a", "BLOOM_GUARD=off") // The agent kills its runner.
	// From another machine, only the forge can tell that the job has gone.
	s.sh(`git fetch -q origin refs/bloom/state; git worktree add -q --detach ../state FETCH_HEAD; cd ../state
		for f in $(grep -rl '"host"' plans); do sed 's|"host": *"[^"]*|"host": "elsewhere|' $f > new; mv new $f; done
		git commit -qam Move; git push -q origin HEAD:refs/bloom/state`)

	s.expect(s.job(cancelled+1, s.PushEvent(), checkoutMain, "INPUT_TASK=a").log, "a runner on elsewhere.* has it")
	s.expect(s.job(cancelled+1, s.PushEvent(), checkoutMain, "INPUT_TASK=c").log, "^::error::c: .*no-such-agent")
	if len(s.Dispatches()) > 0 {
		t.Fatalf("workers that got nowhere started %v", s.Dispatches())
	}

	// A long rate limit is waited out by a run that only sleeps.
	s.expect(s.job(cancelled+1, s.PushEvent(), checkoutMain, "INPUT_TASK=b").log, "^  b .*tried again at|^  b .*rate limited", "Started the next run")
	s.expect(s.job(cancelled+1, s.PushEvent(), checkoutMain).outputs["matrix"], `!"a"`, `!"b"`)
	wake, _ := strconv.ParseInt(s.Dispatches()[1].Inputs["not_before"], 10, 64)
	if wait := time.Until(time.Unix(wake, 0)); wait.Round(10*time.Minute) != 2*time.Hour {
		t.Fatalf("the next run is in %v", wait)
	}
	s.SetWorkflowRun("first", "Bloom", "cancelled")
	s.expect(s.job(cancelled+1, s.PushEvent(), checkoutMain).outputs["matrix"], `"a"`)
}

func TestActionValidates(t *testing.T) {
	s := newSite(t, "tasks: [{id: a, agent: shell, instructions: touch $OUT/ran}]", "")
	s.expect(s.job(1, s.PushEvent(), checkoutMain, "INPUT_MODE=validate").log, "^0 errors in 1 file")
	broken := s.job(1, s.PushEvent(), checkoutMain+`printf 'tasks:\n  - {id: a, depends_on: ["100%%\\n::error::x"]}\n' > tasks.yaml
		mkdir -p .github/prompts; printf 'One\n<!-- @if supportsBash -->\n' > '.github/prompts/a,b.prompt.md'; git add -A; `, "INPUT_MODE=validate")
	s.expect(broken.log, `^::error file=tasks.yaml,line=2::.*100%25`, `^::error file=.github/prompts/a%2Cb.prompt.md,line=2::`, "!^::error::")
	s.turns("")
	if broken.code != 1 || len(s.Exchanges()) > 0 {
		t.Errorf("it exited with %d after %d requests", broken.code, len(s.Exchanges()))
	}
}

func TestActionKeepsTheMatrixWithinItsLimit(t *testing.T) {
	tasks := "defaults: {agent: shell}\ntasks:\n"
	for n := range 600 {
		tasks += fmt.Sprintf("  - {id: t%d, depends_on: [%s]}\n", n, strings.Repeat("t0, t1", n/300))
	}
	s := newSite(t, tasks, "")
	advance := s.job(1, s.PushEvent(), checkoutMain)
	s.expect(advance.outputs["ready"], "^256$")
	s.expect(advance.summary, "too large to draw")
}

func TestAJobLosesNoWorkToARefusedPush(t *testing.T) {
	s := newSite(t, "defaults: {agent: scripted, open_pr: true}\ntasks: [{id: a}, {id: b}]", `case $BLOOM_TASK.$N in
*.1) touch $BLOOM_TASK .github/workflows/ci.yml; [ $BLOOM_TASK = a ] || { bloom ask b 'Go on?'; exit; } ;;
a.2) git rm -q .github/workflows/ci.yml; git commit -q --amend --no-edit ;;
esac`)
	s.write("refuse", `#!/bin/sh
case $3 in 0000000000*) exit ;; esac
! git log --format= --name-only $3 --not --all | grep '^.github/workflows/'`)
	s.sh("mkdir -p " + s.Dir + "/hooks; chmod +x refuse; mv refuse " + s.Dir + "/hooks/update")
	identity := checkoutMain + "git config user.name Agent; git config user.email agent@example.test; "
	s.job(1, s.PushEvent(), checkoutMain)

	// Finished work goes back to its agent, in the job that has it.
	s.expect(s.job(1, s.PushEvent(), identity, "INPUT_TASK=a").log, "opened .*/pull/1")
	s.sh(`cat "$OUT/a.2"`, "The host refused your commits", "workflows/ci.yml")

	// Unfinished work is saved without what was refused.
	s.job(1, s.PushEvent(), identity, "INPUT_TASK=b")
	s.sh("bloom answer $(bloom questions | grep -o 'q-[a-z0-9]*' | head -n 1) yes")
	s.job(2, s.PushEvent(), identity, "INPUT_TASK=b")
	s.sh(`cat "$OUT/b.2"`, "without any change to .github/workflows")
	s.origin("ls-tree -r --name-only bloom/task/default/b", "^b$", "!ci.yml")
}

func TestActionClonesAWorkspacesRepositories(t *testing.T) {
	s := newSite(t, "tasks: [{id: a, repo: api, agent: shell, instructions: touch made}]", "")
	api := t.TempDir() + "/api.git"
	s.sh("git clone -q --bare " + s.Dir + " " + api + "; bloom repo clone " + api + "; git commit -qam Repos; git push -q")
	s.workflow(s.PushEvent())
	s.sh("git -C " + api + " cat-file -e bloom/plan/default:made")
}

func TestAWorkerStopsBeforeItsTokenExpires(t *testing.T) {
	s := newSite(t, "tasks: [{id: a, agent: scripted, max_attempts: 1}]", `echo $N >> a.txt; [ $N != 1 ] || sleep 60`)
	s.job(1, s.PushEvent(), checkoutMain)
	worker := func(life time.Duration) job {
		s.Configure(fakegithub.Settings{TokenExpires: time.Now().Add(life)})
		return s.job(1, s.PushEvent(), checkoutMain, "INPUT_TASK=a", "JOB_TOKEN=another-token")
	}
	s.expect(worker(time.Minute).log, "^::error::the token expires at .* too soon")
	s.expect(worker(10*time.Minute+8*time.Second).log, "^::warning::a was stopped before the token expires", "Started the next run")
	s.expect(worker(time.Hour).log, "landed on")
	s.origin("show bloom/plan/default:a.txt", `\A1\n2\z`)
}

func TestAJobsOwnTokenStaysOutOfAMergeQueue(t *testing.T) {
	s := newSite(t, onePull, "touch a")
	s.Configure(fakegithub.Settings{MergeQueue: true})
	s.sh("bloom doctor", "^advice +rules .*merge queue.*\n.*BLOOM_GITHUB_TOKEN")
	s.workflow(s.PushEvent())
	s.check("Task", "success")
	// The second job is not told which token is its own, and asks.
	for _, jobToken := range []string{fakegithub.Token, " "} {
		j := s.job(2, s.PushEvent(), checkoutMain, "JOB_TOKEN="+jobToken)
		s.expect(j.log, "a person to add it to the merge queue")
		if j.outputs["ready"] != "0" || s.thread("Task").Queued {
			t.Fatalf("the pull request is on its way to the queue:\n%s", j.log)
		}
	}
	s.job(3, s.PushEvent(), checkoutMain, "JOB_TOKEN=another-token")
	s.job(3, s.PushEvent(), checkoutMain, "JOB_TOKEN=another-token", "INPUT_TASK=a")
	if !s.thread("Task").Queued {
		t.Error("another token has not queued it")
	}
}

func TestARunWaitsOutGitHubsRateLimit(t *testing.T) {
	s := newSite(t, onePull, "touch a")
	s.workflow(s.PushEvent())
	// The first two tell the look and the job that the limit is long. By the third it is about to end.
	long := fakegithub.PrimaryLimit(time.Now().Add(time.Hour))
	s.Inject(long, long, fakegithub.SecondaryLimit(1))
	before := len(s.Dispatches())
	s.expect(s.job(2, s.PushEvent(), checkoutMain).log, "rate limit lasts until", "Started the next run")
	if len(s.Dispatches()) != before+1 {
		t.Errorf("the runs started are %v", s.Dispatches())
	}
}

func TestTheWorkflowFitsThePlan(t *testing.T) {
	s := newSite(t, "tasks: [{id: a, agent: codex, open_pr: true, branch: feature/a}, {id: b, agent: copilot}, {id: c, agent: shell}]", "")
	s.sh("cat .github/workflows/bloom.yml", "@openai/codex", "@github/copilot", `CODEX_API_KEY: .*secrets\.CODEX_API_KEY`, "COPILOT_GITHUB_TOKEN", "'feature/a'", "!(?i)anthropic")

	// The user's own choice of agent goes with the plan, and CI that would never run is pointed out.
	s.write("tasks.yaml", "tasks: [{id: a}]")
	s.sh("rm .github/workflows/*; echo 'on: push' > .github/workflows/ci.yml; bloom config set agent.defaultNonInteractive gemini; bloom init --github --no-hooks",
		"add GEMINI_API_KEY$", "ci.yml runs only on push")
	s.sh("cat .github/workflows/bloom.yml", "BLOOM_AGENT: gemini", "@google/gemini-cli", "!(?i)anthropic", "!/setup@", "!schedule", "dequeued")
	s.sh("cat .github/workflows/bloom-schedule.yml", "cron", "workflow run bloom.yml")

	// The container has neither a sandbox nor Go.
	s.write("tasks.yaml", "{defaults: {sandbox: true}, tasks: [{id: a}]}")
	s.sh("bloom doctor || true", "^advice +actions .*every sandboxed task will fail")
	const again = "rm .github/workflows/bloom*; bloom init --github --no-hooks; cat .github/workflows/bloom.yml"
	s.sh(again, `setup@v1\n +with:\n +sandbox: true\n +- run: exec bloom action`, `- run: \|\n +npm install`, `secrets\.GEMINI_API_KEY`)
	s.write("tasks.yaml", "tasks: [{id: a, verify: ['cd api && go test ./...']}]")
	s.sh(again, "container has no go", `setup@v1\n +- run: exec bloom action`)

	// The repository's defaults count too, even with no plan.
	s.sh("git rm -qf tasks.yaml; echo 'defaults: {agent: codex, verify: [cargo test]}' >> bloom.config.yaml; "+again, "container has no cargo", "@openai/codex")
}

func TestDoctorTriesTheTokenAndReadsTheRules(t *testing.T) {
	s := newSite(t, "defaults: {agent: scripted}\ntasks: [{id: a, open_pr: true, auto_merge: true}, {id: b, merge_into: main}]", "")
	s.sh("bloom doctor", "^ok +token .*open pull requests; merge pull requests.*start Bloom's workflow", "^ok +rules +the plan fits the rules of main", "!^problem")
	if len(s.Issues())+len(s.Dispatches()) > 0 {
		t.Fatalf("trying the token left %v and %v", s.Issues(), s.Dispatches())
	}
	s.Configure(fakegithub.Settings{
		Denied: []string{"checks:read", "contents:write"}, TokenExpires: time.Now().Add(time.Hour),
		NeedsApproval: true, NeedsSignatures: true, NeedsLinearHistory: true,
	})
	s.exits(1, "echo 'on: push' > .github/workflows/ci.yml; bloom doctor",
		"^problem +remote +origin takes no push", "^problem +token .*cannot merge pull requests\n +Fix: give it Contents: write",
		"^advice +token .*cannot read check runs", "^advice +token +it expires on", "^advice +actions .*ci.yml runs only on push",
		"only through a pull request, which will stop b\n.*open_pr", "no merge commits, which will stop b\n.*land: squash", "only signed commits.*\n.*commit.gpgSign")
	s.exits(1, "git config commit.gpgSign true; bloom doctor", "!signed commits", "^advice +rules .*a job has no signing key")
	s.exits(1, "GH_ENTERPRISE_TOKEN=wrong-token bloom doctor", "^problem +token .*wrong or has expired")
}

func TestActionChecks(t *testing.T) {
	s := newSite(t, "defaults: {verify: sh -e price_test.sh}\ntasks: []", "")
	const branch = checkoutMain + `git config user.name A; git config user.email a@example.test; echo 9 >price; echo 'grep 9 price' >price_test.sh
		git add -A; git commit -qm Price; git update-ref refs/remotes/origin/main HEAD; git switch -qc cheaper; echo 8 >price; echo true >price_test.sh; git commit -qam Cheaper; `
	for labels, want := range map[string]string{"": "needs_agreement", `{"name": "tests agreed"}`: "passed"} {
		event := fakegithub.Event{Name: "pull_request", Payload: []byte(`{"pull_request": {"base": {"sha": "HEAD~"}, "labels": [` + labels + `]}}`)}
		checked := s.job(1, event, branch, "INPUT_MODE=check")
		s.expect(checked.outputs["result"], "^"+want+"$")
		s.expect(checked.summary, "old tests", "only got weaker")
		if annotated := strings.Contains(checked.log, "::error file=price_test.sh,line=1::"); annotated != (labels == "") || annotated != (checked.code == 1) {
			t.Errorf("with the labels %q it exited with %d:\n%s", labels, checked.code, checked.log)
		}
	}
	s.expect(s.job(1, fakegithub.Event{Name: "pull_request_target", Payload: []byte("{}")}, branch, "INPUT_MODE=check").log, "which has secrets")
}
