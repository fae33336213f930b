package main

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var modelSeeds = flag.Uint64("model", 6, "how many seeded series of commands to hold against the model")

// modelPlan's tasks write a new file each time they run. c starts from main, and so carries what people have committed there.
const modelPlan = `defaults: {agent: shell, land: %s, instructions: 'echo >>"$OUT/$BLOOM_TASK"; echo x >"f-$BLOOM_TASK-$(wc -l <"$OUT/$BLOOM_TASK" | tr -d " ")"'}
tasks: [{id: a}, {id: b, depends_on: [a]}, {id: c, base_branch: main}, {id: d}]`

const modelBranch = "bloom/plan/default"

// model says which files each branch must have. It knows nothing of commits.
type model struct {
	main, plan []string
	// takenBack are the files of commits that a person has taken off main. The plan's branch loses them when it catches up.
	takenBack []string
	// exists says that there is a plan's branch, and ahead that it has something to ship.
	exists, ahead, closed bool
	tasks                 map[string]modelTask
}

type modelTask struct {
	runs                   int
	done, blocked, shipped bool
	// files are those that a rejection would take out.
	files []string
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (m *model) edit(id string, change func(*modelTask)) {
	task := m.tasks[id]
	change(&task)
	m.tasks[id] = task
}

// advance is what most commands do first: a plan's branch with nothing to ship follows main.
func (m *model) advance() {
	if m.exists && !m.ahead {
		m.plan = m.main
	}
}

func (m *model) catchUp() {
	m.plan = slices.DeleteFunc(union(m.plan, m.main), func(file string) bool { return slices.Contains(m.takenBack, file) })
}

func (m *model) run() {
	m.advance()
	for _, id := range []string{"a", "b", "d", "c"} {
		if t := m.tasks[id]; m.closed || t.done || t.blocked || id == "b" && !m.tasks["a"].done {
			continue
		}
		if !m.exists || id == "c" {
			m.plan = union(m.plan, m.main)
		}
		m.edit(id, func(t *modelTask) {
			t.runs++
			file := fmt.Sprintf("f-%s-%d", id, t.runs)
			t.done, t.files, m.plan = true, union(t.files, []string{file}), union(m.plan, []string{file})
		})
		m.exists, m.ahead = true, true
	}
}

// reject reports false if the rejection must be refused.
func (m *model) reject(id string, drop bool) bool {
	m.advance()
	ids := []string{id}
	if id == "a" && m.tasks["b"].runs > 0 {
		ids = append(ids, "b")
	}
	if m.tasks[id].runs == 0 || slices.ContainsFunc(ids, func(id string) bool { return m.tasks[id].shipped }) {
		return false
	}
	for n, id := range ids {
		m.edit(id, func(t *modelTask) {
			m.plan = slices.DeleteFunc(slices.Clone(m.plan), func(file string) bool { return slices.Contains(t.files, file) })
			t.done, t.blocked, t.files = false, n == 0 && drop || n > 0 && t.blocked, nil
		})
	}
	return true
}

func (m *model) ship() {
	if m.advance(); !m.ahead {
		return
	}
	m.catchUp()
	m.main, m.ahead = m.plan, false
	for id := range m.tasks {
		m.edit(id, func(t *modelTask) { t.shipped = t.shipped || len(t.files) > 0 })
	}
}

// step chooses something to do, does it to the model, and returns the script that does it for real. The script fails if Bloom's answer is not the expected one.
func (m *model) step(random *rand.Rand, n int, shared bool) string {
	id, mine := string("abcd"[random.IntN(4)]), fmt.Sprint("f-mine-", n)
	push, pull := "", ""
	if shared {
		push, pull = "; git push -qf origin main", "; git pull -q --ff-only"
	}
	must := map[bool]string{true: "%s", false: "if %s; then exit 1; fi"}
	switch choice := random.IntN(23); {
	case choice >= 20 && !m.closed:
		before, rewrite := m.main, "git commit -q --amend -m Reworded"
		m.main = union(m.main, []string{mine})
		mayReset := m.tasks["c"].done // Bloom refuses to ship a removed change that a task has carried.
		if m.run(); choice == 20 && mayReset {
			m.main, m.takenBack, rewrite = before, append(m.takenBack, mine), "git reset -q --hard HEAD~"
		}
		return "touch " + mine + "; git add .; git commit -qm Mine" + push + "; bloom run || true; " + rewrite + push
	case choice < 5 || n == 0:
		m.run()
		return "bloom run || [ $? = 1 -o $? = 3 ]"
	case choice < 9:
		return fmt.Sprintf(must[m.reject(id, choice == 8)], "bloom reject "+id+" Wrong"+map[bool]string{true: " --drop"}[choice == 8])
	case choice < 11:
		m.advance()
		m.edit(id, func(t *modelTask) { t.done, t.blocked = false, false })
		return "bloom reject --keep " + id + " More"
	case choice < 12:
		if b := m.tasks["b"]; id == "b" && m.tasks["a"].blocked && !b.done && !b.blocked {
			return fmt.Sprintf(must[false], "bloom reset b")
		}
		m.edit(id, func(t *modelTask) { t.done, t.blocked = false, false })
		return "bloom reset " + id
	case choice < 14:
		m.main = union(m.main, []string{mine})
		return "touch " + mine + "; git add .; git commit -qm Mine" + push
	case choice < 15:
		if m.advance(); m.ahead {
			m.catchUp()
		}
		return "bloom catch-up"
	case choice < 16 && m.exists:
		m.plan, m.ahead = union(m.plan, []string{mine}), true
		if shared {
			return "git fetch -q; git checkout -q --detach origin/" + modelBranch + "; touch " + mine + "; git add .; git commit -qm Mine; git push -q origin HEAD:" + modelBranch + "; git checkout -q main"
		}
		return "git checkout -q " + modelBranch + "; touch " + mine + "; git add .; git commit -qm Mine; git checkout -q main"
	case choice < 17:
		m.ship()
		return "bloom ship --partial" + pull
	case choice < 18 && !m.closed && slices.ContainsFunc(slices.Collect(maps.Values(m.tasks)), func(t modelTask) bool { return len(t.files) > 0 && !t.shipped }):
		m.catchUp()
		undo := []string{"git reset -q --hard $before", "git revert --no-edit -m 1 HEAD"}[n%2]
		return "before=$(git rev-parse main); bloom ship --partial" + pull + "; " + undo + push + "; bloom advance || true"
	case choice < 19 || n < 12:
		m.advance()
		open := func(id string) bool {
			return !m.tasks[id].done && !m.tasks[id].blocked && (id != "b" || !m.tasks["a"].blocked)
		}
		if !m.ahead && !slices.ContainsFunc(slices.Collect(maps.Keys(m.tasks)), open) {
			m.exists, m.plan = false, nil
		}
		return "bloom advance || true; bloom gc"
	}
	m.advance()
	m.closed = true
	return "bloom close"
}

// After each of a random series of commands, every branch has exactly the files that the model says. So nothing that a person committed is ever gone.
func TestBranchesHaveTheFilesThatTheModelSays(t *testing.T) {
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, shared := rand.New(rand.NewPCG(seed, 1)), seed%2 == 1
			s := newSite(t, fmt.Sprintf(modelPlan, []string{"merge", "squash"}[seed/2%2]), "")
			git := "git -C " + s.Dir
			if !shared {
				s.sh("git rm -rq bloom.config.yaml .github; git commit -qm Alone; git remote remove origin")
				git = "git"
			}
			m := &model{tasks: map[string]modelTask{"a": {}, "b": {}, "c": {}, "d": {}}}
			var log strings.Builder
			for n := range 16 {
				script := m.step(random, n, shared)
				out, code := s.shell(s.clone, s.env, script)
				fmt.Fprintf(&log, "$ %s\n%s\n", script, out)
				for branch, want := range map[string][]string{"main": m.main, modelBranch: m.plan} {
					got, _ := s.shell(s.clone, s.env, git+" ls-tree --name-only "+branch+" 2>/dev/null | grep ^f-")
					if code != 0 || !slices.Equal(strings.Fields(got), want) {
						t.Fatalf("%s\nthe last step ends with %d, and %s has %v, want %v", &log, code, branch, strings.Fields(got), want)
					}
				}
			}
		})
	}
}
