package teamtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/internal/testkit/forgetest"
	"github.com/bloom/action/prs"
)

// stackShapes have, for each task, the tasks that it depends on: a diamond with a tail, and a chain.
var stackShapes = []map[string]string{
	{"a": "", "b": "a", "c": "a", "d": "bc", "e": "d"},
	{"a": "", "b": "a", "c": "b", "d": "c", "e": "d", "f": "e"},
}

// Each task but c rewrites the line that those below it wrote. After a squash, git then finds a conflict where there is none.
const stackAgent = `N=1; until mkdir "$OUT/turn-$BLOOM_TASK-$N" 2>/dev/null; do N=$((N+1)); done
if [ $N = 1 ]; then
	[ $BLOOM_TASK = c ] || echo $BLOOM_TASK > top
	echo key > key-$BLOOM_TASK-1
fi
echo work > work-$BLOOM_TASK-$N
`

// morning is a team that reviews a stack.
type morning struct {
	*team
	needs map[string]string
	// turns is how many each task's agent may have taken, given what people have asked of it.
	turns map[string]int
	// folded has, for each task, those whose pull requests people have merged into its branch.
	folded map[string]string
	// dropped are the files that people have force-pushed away.
	dropped []string
}

// RunStack has one run open a stack, which people then review in so many random rounds, and finish. They act in the middle of runs too. It checks that
//
//   - each pull request shows only its own change, and is a draft while it is stacked;
//   - main has the work of just the tasks that are done, and a merge brings no other task's;
//   - an agent takes a turn only when a person has asked for one.
func RunStack(t *testing.T, setting Setting, seed uint64, rounds int) {
	m := &morning{team: newTeam(t, setting, seed), needs: stackShapes[seed%2], turns: map[string]int{}, folded: map[string]string{}}
	plan := fmt.Sprintf("git: {auto_cleanup_merged: %t}\ndefaults: {agent: scripted, open_pr: true, stack: true, verify: [test -e top, sh ./pause.sh]}\ntasks:\n", seed%4 > 1)
	for _, id := range m.ids() {
		plan += fmt.Sprintf("- {id: %s, depends_on: [%s]}\n", id, strings.Join(strings.Split(m.needs[id], ""), ", "))
		m.turns[id] = 1
	}
	m.publish(plan, stackAgent)
	if m.runAndCheck(); len(m.pulls(prs.PullOpen)) != len(m.needs) {
		t.Fatal("one run has not opened every pull request")
	}
	for range rounds {
		for range 1 + m.random.IntN(3) {
			m.act()
		}
		if m.random.IntN(2) == 0 {
			m.runBloom(m.act)
		}
		m.runAndCheck()
	}
	m.tell("people finish up")
	for range 3 * len(m.needs) {
		for _, pull := range m.pulls(prs.PullOpen) {
			if !pull.Draft && pull.Base == "main" {
				m.merge(pull)
			}
		}
		m.retry()
		if m.runAndCheck() {
			return
		}
	}
	t.Error("the plan is not finished")
}

func (m *morning) ids() []string { return slices.Sorted(maps.Keys(m.needs)) }

func taskOf(pull prs.PullRequest) string { return pull.Head[len(pull.Head)-1:] }

func (m *morning) act() {
	m.sh("person", "git fetch -q --prune")
	open := m.pulls(prs.PullOpen)
	ready := slices.DeleteFunc(slices.Clone(open), func(pull prs.PullRequest) bool { return pull.Draft })
	switch choice := m.random.IntN(10); {
	case choice == 0 || len(open) == 0:
		m.retry()
	case choice < 4 && len(ready) > 0:
		m.merge(pick(m.team, ready...))
	default:
		pick(m.team, m.mergeEarly, m.mergeEarly, m.requestChanges, m.forcePush, m.forcePush, m.push, m.updateFromBase, m.close, m.reject)(pick(m.team, open...))
	}
	m.Site.AfterPushes()
}

// merge merges by any method, and then keeps the branch, or deletes it by the button or by a push.
func (m *morning) merge(pull prs.PullRequest) {
	before, method := m.filesOf("origin/main"), pick(m.team, "merge", "squash", "rebase")
	err := m.Site.Merge(pull.Number, method)
	m.tell("#%d of %s is merged into %s by %s: %v", pull.Number, taskOf(pull), pull.Base, method, err)
	if m.merged[pull.Number] = err == nil; err != nil {
		return
	}
	if into, isTask := strings.CutPrefix(pull.Base, "bloom/task/default/"); isTask {
		m.folded[into] += taskOf(pull) + m.folded[taskOf(pull)]
	}
	m.Site.AfterPushes()
	for _, file := range m.filesOf("origin/main") {
		if !slices.Contains(before, file) && !m.owns(taskOf(pull), file) {
			m.t.Fatalf("#%d has brought %s to main", pull.Number, file)
		}
	}
	switch m.random.IntN(3) {
	case 0:
		m.tell("and its branch is deleted by the button")
		m.Site.DeleteBranch(pull.Number)
	case 1:
		m.tell("and its branch is deleted by a push")
		m.sh("person", "git push -q origin :"+pull.Head)
	}
	m.Site.AfterPushes()
}

// mergeEarly merges a pull request into the one below it, although it is a draft.
func (m *morning) mergeEarly(pull prs.PullRequest) {
	if pull.Base == "main" {
		return
	}
	if err := m.Site.Forge.MarkReady(m.t.Context(), pull.Number); err != nil {
		m.t.Fatal(err)
	}
	m.merge(pull)
}

func (m *morning) requestChanges(pull prs.PullRequest) {
	m.object(pull)
	m.turns[taskOf(pull)]++
}

// lostBase reports whether a pull request's base has been deleted, and it has yet to be restacked.
// A person who rewrote it then would make copies of the work below it, which is a conflict of their own making.
func (m *morning) lostBase(pull prs.PullRequest) bool {
	return pull.Draft && pull.Base == "main" || m.sh("person", "git branch -r --list origin/"+pull.Base) == ""
}

func (m *morning) updateFromBase(pull prs.PullRequest) {
	if !m.lostBase(pull) {
		m.update(pull)
	}
}

// forcePush squashes a branch, and takes its task's key out.
func (m *morning) forcePush(pull prs.PullRequest) {
	key := "key-" + taskOf(pull) + "-1"
	if m.lostBase(pull) {
		return
	}
	m.tell("%s is force-pushed out of #%d", key, pull.Number)
	m.sh("person", fmt.Sprintf(`git checkout -q --detach origin/%s; git reset -q --soft %s
		git rm -qf --ignore-unmatch %s; git commit -q --allow-empty -m Tidy; git push -qf origin HEAD:%[1]s`, pull.Head, m.forkOf(pull), key))
	m.dropped = append(m.dropped, key)
}

// forkOf returns the commit from which a pull request's own commits begin, even if its base has been rewritten since.
func (m *morning) forkOf(pull prs.PullRequest) string {
	return m.sh("person", fmt.Sprintf("git merge-base origin/%s origin/%s $(git log -g --format=%%H origin/%[2]s)", pull.Head, pull.Base))
}

func (m *morning) reject(pull prs.PullRequest) {
	m.tell("%s is rejected", taskOf(pull))
	m.Site.Comment(pull.Number, forgetest.Writer, "/bloom reject Not like this.")
	reached := taskOf(pull)
	for _, id := range m.ids() {
		if strings.ContainsAny(id+m.needs[id], reached) {
			m.turns[id]++
			reached += id
		}
	}
}

// retry reopens the closed pull requests that block their tasks, or else asks for new ones.
func (m *morning) retry() {
	for _, pull := range m.pulls(prs.PullClosed) {
		task := gjson.Parse(m.sh("laptop", "bloom show --json "+taskOf(pull)+" 2>/dev/null"))
		if !strings.HasPrefix(task.Get("reason").String(), pull.URL+" was closed") {
			continue
		}
		if m.random.IntN(2) == 0 && m.Site.Reopen(pull.Number) == nil {
			m.tell("#%d is reopened", pull.Number)
			continue
		}
		m.tell("#%d is retried", pull.Number)
		m.Site.Comment(pull.Number, forgetest.Writer, "/bloom retry")
		m.turns[taskOf(pull)]++
	}
}

// filesOf returns the tasks' files that a revision has, or that differ in a range.
func (m *morning) filesOf(revisions string) []string {
	if !strings.Contains(revisions, "...") {
		revisions = "$(git rev-list --max-parents=0 origin/main) " + revisions
	}
	return strings.Fields(m.sh("person", "git fetch -q --prune; git diff --no-renames --name-only "+revisions+" -- 'work-*' 'key-*'"))
}

func (m *morning) owns(task, file string) bool {
	return strings.Contains(task+m.folded[task], strings.Split(file, "-")[1])
}

// runAndCheck reports whether every task is done.
func (m *morning) runAndCheck() (finished bool) {
	m.runBloom(nil)
	tasks := gjson.Parse(m.sh("laptop", "bloom status --json 2>/dev/null")).Get("tasks")
	main := m.filesOf("origin/main")
	finished = true
	for _, id := range m.ids() {
		done := tasks.Get(`#(id=="`+id+`").state`).String() == "done"
		if finished = finished && done; done != slices.Contains(main, "work-"+id+"-1") {
			m.t.Fatalf("%s is done: %v, and main has %v", id, done, main)
		}
		if turns := len(strings.Fields(m.sh(".", "ls -d turn-"+id+"-*"))); turns > m.turns[id] {
			m.t.Fatalf("%s has taken %d turns, and people have asked for %d", id, turns, m.turns[id])
		}
	}
	if i := slices.IndexFunc(m.dropped, func(file string) bool { return slices.Contains(main, file) }); i >= 0 && len(m.folded) == 0 {
		m.t.Fatalf("%s was removed, and is on main", m.dropped[i])
	}
	for _, pull := range m.pulls(prs.PullOpen) {
		detail := tasks.Get(`#(id=="` + taskOf(pull) + `").detail`).String()
		stacked := strings.HasPrefix(detail, pull.URL+" is a draft")
		if !stacked && detail != "waits for the review of "+pull.URL {
			continue // Something below holds it.
		}
		files := m.filesOf("origin/" + pull.Base + "...origin/" + pull.Head)
		if len(files) == 0 || slices.ContainsFunc(files, func(file string) bool { return !m.owns(taskOf(pull), file) }) {
			m.t.Fatalf("#%d shows %v", pull.Number, files)
		}
		if stacked == (pull.Base == "main") || !stacked && pull.Draft {
			m.t.Fatalf("#%d goes to %s, is a draft: %v, and says %q", pull.Number, pull.Base, pull.Draft, detail)
		}
	}
	return finished
}
