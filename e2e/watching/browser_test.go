//go:build e2e

package watching_test

import (
	_ "embed"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

func TestPageTypeChecks(t *testing.T) {
	t.Parallel()
	if out, err := exec.Command(kit.Tool(t, "watching/node_modules/.bin/tsc"), "-p", "../../internal/ui/web").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

//go:embed page.mjs
var scenarios string

// browse plays a scenario of page.mjs against the repository's web view, and returns what that prints.
func browse(t testing.TB, user *kit.User, dir, scenario string) string {
	t.Helper()
	return user.Browse(dir, scenarios+"await scenarios."+scenario+"();")
}

func TestPageFollowsAndSteersARun(t *testing.T) {
	t.Parallel()
	user, dir := scene(t, plan)
	user.Run(dir, "sh", "-c", `echo 'Be <b>brief</b>.' | bloom prompt store tone --file - &&
		printf -- '---\nexpires_after: 2999-01-01\n---\nBe kind.\n' | bloom prompt store tone --file - --changes Softer`)
	user.Start(dir, "run", "--watch", "--json")
	browse(t, user, dir, "run")
	if got := user.Run(dir, "git", "show", "bloom/plan/default:shipped.txt"); got != "shipped" {
		t.Errorf("shipped.txt holds %q", got)
	}
	user.Run(dir, "test", "-f", ".github/prompts/fix-bug.prompt.md")
}

func TestPageWithAChainOfAThousandTasks(t *testing.T) {
	t.Parallel()
	var tasks strings.Builder
	for i := 999; i > 0; i-- {
		fmt.Fprintf(&tasks, "  - {id: t%d, depends_on: [t%d]}\n", i, i-1)
	}
	user, dir := scene(t, "tasks:\n"+tasks.String()+"  - {id: t0}\n")
	browse(t, user, dir, "laidOut")
	browse(t, user, dir, "placeInALargePlan")
}

func TestPageWithAThousandTasks(t *testing.T) {
	t.Parallel()
	var tasks strings.Builder
	for i := range 1000 {
		var needs []string
		for _, back := range []int{25, 26 + i*7%5, 25 + i*i%400} {
			if back <= i && i < 950 && (len(needs) < 2 || i%5 == 0) {
				needs = append(needs, fmt.Sprint("t", i-back))
			}
		}
		fmt.Fprintf(&tasks, "  - {id: t%d, title: Task number %d, depends_on: [%s]}\n", i, i, strings.Join(needs, ", "))
	}
	user, dir := scene(t, "tasks:\n"+tasks.String())
	browse(t, user, dir, "large")
}

func TestPageOfAPlanAtRest(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{"questions", "messages", "manyTabs", "narrow", "prompts", "reconnects", "unknownPlan"} {
		t.Run(scenario, func(t *testing.T) {
			user, dir := scene(t, strings.Replace(plan, "usd: 5", "time: 2h", 1))
			user.Run(dir, "bloom", "apply")
			browse(t, user, dir, scenario)
		})
	}
}

func TestPageWithoutItsRemote(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{"offline", "lostAnswer"} {
		t.Run(scenario, func(t *testing.T) {
			user, dir := scene(t, plan)
			user.Run(dir, "sh", "-ec", share+"; bloom apply")
			browse(t, user, dir, scenario)
		})
	}
}

func TestPageShowsAttemptsAndTheirLogs(t *testing.T) {
	t.Parallel()
	user, dir := scene(t, `
tasks:
  - id: build
    agent: shell
    instructions: |
      echo >>~/attempts; echo "attempt $(wc -l <~/attempts)"
      until [ -e ~/flood ]; do sleep 0.05; done
      until [ -e ~/build ]; do seq -f "$(date +%N) %g" 200; sleep 0.1; done
`)
	user.Start(dir, "run", "--watch", "--json")
	browse(t, user, dir, "attempts")
}

// With SCREENSHOTS set to a folder, this also takes the pictures for the manual.
func TestReviewInThePage(t *testing.T) {
	t.Parallel()
	user, dir := morning(t)
	browse(t, user, dir, "review")
}

func TestRejectAndShipInThePage(t *testing.T) {
	t.Parallel()
	user, dir := morning(t)
	browse(t, user, dir, "verdicts")
}

func TestApproveAndRejectInThePage(t *testing.T) {
	t.Parallel()
	user, dir := inReview(t)
	browse(t, user, dir, "approval")
	checkVerdicts(t, user, dir)
}

func TestPageShowsEveryPlanAndJob(t *testing.T) {
	t.Parallel()
	user, dir := acted(t, "", map[string]string{
		"api": "echo api >api.txt", "page": "echo page >page.txt", "broken": "false",
		"one": "echo 1 >1", "two": "echo 2 >2", "three": "echo 3 >3", "paint": "bloom ask me 'Which colour?'; exit",
	})
	user.Write("shop/backend/tasks.yaml", "tasks: [{id: api, agent: actor}]")
	user.Write("shop/frontend/tasks.yaml", `
defaults: {agent: actor, max_attempts: 1}
tasks: [{id: page, review: human}, {id: broken}, {id: look, title: "Does it look right?", checkpoint: true}]`)
	user.Run(dir, "sh", "-c", `rm tasks.yaml; git add -A; git commit -qm Plans; bloom run --all
		for job in one two three paint; do bloom do --agent actor $job; done; true`)
	browse(t, user, dir, "repository")
	browse(t, user, dir+"/backend", "besideOtherPlans")
}

func TestDraftsFollowTheirLinesAndOutlastTheServer(t *testing.T) {
	t.Parallel()
	user, dir := acted(t, "tasks: [{id: first, agent: actor}, {id: second, agent: actor, depends_on: [first]}]", map[string]string{
		"first":  "sed -i 's/^20$/twenty/; s/^21$/twenty-one/' list.txt",
		"second": `sed -i '1i a\nb\nc' list.txt; sed -i s/twenty-one/XXI/ list.txt`,
	})
	user.Run(dir, "sh", "-c", "seq 50 >list.txt; git add -A; git commit -qm List; bloom run --task first; true")
	browse(t, user, dir, "drafts")
	browse(t, user, dir, "draftsAfterARestart")
}

func TestADraftIsOutdatedOnlyIfItsLineHasChanged(t *testing.T) {
	t.Parallel()
	user, dir := acted(t, "tasks: [{id: landed, agent: actor}, {id: sealed, agent: actor, review: human}]", map[string]string{
		"landed": "seq 2 >landed.txt", "sealed": "echo unseen >sealed.txt",
	})
	user.Run(dir, "sh", "-c", "bloom run; true")
	browse(t, user, dir, "draftsOfWorkThatIsNotOnShow")
}

func TestPageApprovesOnlyWhatWasRead(t *testing.T) {
	t.Parallel()
	user, dir := acted(t, `
defaults: {agent: actor}
tasks:
  - {id: price, title: Raise the price, review: human, verify: [sh tests/price.sh]}
  - {id: gate, title: "Announce it?", checkpoint: true}
  - {id: slow}`, map[string]string{
		"price": "echo 6 >price; sed -i s/5/6/ tests/price.sh",
		"slow":  "echo early >early.txt; git add -A; git commit -qm Early; until [ -e ~/slow ]; do sleep 0.1; done",
	})
	user.Write("shop/tests/price.sh", "grep 5 price\n")
	user.Run(dir, "sh", "-c", "echo 5 >price; git add -A; git commit -qm Price; bloom run --task price; bloom run --task gate; true")
	browse(t, user, dir, "approvalOfWhatWasRead")
}

func TestDialogsSayWhatWillHappen(t *testing.T) {
	t.Parallel()
	user, dir := acted(t, `
defaults: {agent: actor, land: squash}
tasks: [{id: rename}, {id: last, review: human, max_attempts: 1}, {id: after, depends_on: [last]}]`, map[string]string{
		"rename": "echo ours >name", "last": "echo last >last",
		"catch-up": "until [ -e ~/catch-up ]; do sleep 0.1; done; echo both >name",
	})
	user.Run(dir, "sh", "-c", share+"; bloom run; echo theirs >name; git add -A; git commit -qm Theirs; git push -q")
	browse(t, user, dir, "dialogs")
}

func TestPageIsNeverStaleInSilence(t *testing.T) {
	t.Parallel()
	user, dir := acted(t, `
tasks:
  - {id: absent, agent: absent}
  - id: build
    agent: shell
    instructions: n=100; seq -f 'line %g' $n; until [ -e ~/build ]; do echo line $((n += 1)); sleep 0.1; done; echo built >built.txt`, nil)
	user.Start(dir, "run", "--watch", "--json")
	browse(t, user, dir, "neverStale")
}

func TestPageIsEasyToReadAndMoveAboutIn(t *testing.T) {
	t.Parallel()
	user, dir := scene(t, `
title: A plan whose title is much too long for a phone
defaults: {agent: shell}
tasks:
  - id: many
    title: Rewrite the many files of the shop
    instructions: printf 'one\r\n' >ends.txt; for n in $(seq 10 77); do seq -f "file $n line %g" 40 | sed '0~8s/$/ changed/' >f$n.txt; done
  - {id: later, title: Tidy the rest, instructions: echo Tidied; echo later >later.txt}`)
	user.Run(dir, "sh", "-ec", `echo one >ends.txt; for n in $(seq 10 77); do seq -f "file $n line %g" 40 >f$n.txt; done
		git add -A; git commit -qm Files; bloom run`)
	browse(t, user, dir, "reading")
}

// e2e/run ./e2e/watching -run '^$' -bench Keystroke -benchtime 1x
func BenchmarkKeystrokeInACommentOnALongFile(b *testing.B) {
	user, dir := morning(b)
	for b.Loop() {
		var median, slow float64
		if _, err := fmt.Sscanf(browse(b, user, dir, "keystrokes"), "keystroke %g %g", &median, &slow); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(median, "median-ms/key")
		b.ReportMetric(slow, "p95-ms/key")
	}
}
