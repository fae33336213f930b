package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"
)

// plainScript is what somebody would write by hand, with no record kept and no crash survived.
const plainScript = `set -e
git branch target
work() {
	git worktree add -q -b "task$1" "$PWD.trees/$1" target
}
finish() {
	(cd "$PWD.trees/$1" && sh -c "$2" && git add -A && git commit -qm "Task $1")
}
land() {
	tree=$(git merge-tree --write-tree target "task$1")
	git update-ref refs/heads/target "$(git commit-tree -p target -p "task$1" -m "Merge $1" "$tree")"
	git worktree remove "$PWD.trees/$1"
}
`

func (b *bench) contest(work string, rounds int, plan, script string, jobs int, limit float64) {
	plan = withAgent(plan)
	m := race(rounds,
		func(int) figure { return b.once(b.repo(plan, 500), "sh", "-c", plainScript+script) },
		func(int) figure { return b.once(b.repo(plan, 500), b.bloom, "run", "--jobs", fmt.Sprint(jobs)) })
	compare(work, m[1], "a plain script", m[0], limit)
}

func chain(b *bench) {
	b.contest("`run`: a chain of 20 instant tasks, 500 files", 7, chainOf(20, `"Run: touch $BLOOM_TASK"`),
		`for i in $(seq 20); do work $i; finish $i "touch t$i"; land $i; done`, 4, 1.3)
}

func independent(tasks int, instructions string) string {
	var plan strings.Builder
	fmt.Fprintf(&plan, "defaults: {agent: shell, instructions: %q}\ntasks:\n", instructions)
	for i := range tasks {
		fmt.Fprintf(&plan, "  - id: t%d\n", i)
	}
	return plan.String()
}

func parallel(b *bench) {
	b.contest("`run --jobs 50`: 50 tasks that sleep 5 s, 500 files", 3, independent(50, "Run: sleep 5; touch $BLOOM_TASK"),
		`for i in $(seq 50); do work $i; finish $i "sleep 5; touch t$i" & done; wait; for i in $(seq 50); do land $i; done`, 50, 1)
}

func memory(b *bench) {
	dir := b.applied(manyTasks)
	for _, name := range []string{"next", "list", "list --json"} {
		bound("`"+name+"` at 10,000 tasks, memory", b.peak(dir, append([]string{b.bloom}, strings.Fields(name)...)...), 50)
	}
	dir = b.repo(independent(20, "yes 'A line of about the length that a compiler or a test runner prints.' | head -c 50000000"), 0)
	bound("`run`: 20 agents print 1 GB, memory", b.peak(dir, b.bloom, "run", "--jobs", "20"), 100)
}

// idle counts the start-up too, and every git process.
func idle(b *bench) {
	const watch = 30 * time.Second
	dir := b.repo(strings.Replace(chainOf(1000, "true"), "  - id: t0\n", "  - id: t0\n    checkpoint: true\n", 1), 0)
	b.output(dir, b.bloom, "apply")
	b.output(dir, "sh", "-c", `git clone -q --bare . "$PWD.git" && git remote add origin "$PWD.git"`)
	for _, remote := range []string{"", "origin"} {
		cmd := b.command(dir, "env", "BLOOM_REMOTE="+remote, b.bloom, "run", "--watch")
		check(cmd.Start())
		time.Sleep(watch)
		check(cmd.Process.Signal(os.Interrupt))
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
			panic(fmt.Sprint("the runner did not stay: ", err))
		}
		used := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		bound("an idle `run --watch` at 1,000 tasks, remote: "+cmp.Or(remote, "none"), figure{100 * used.Seconds() / watch.Seconds(), "% of a core"}, 1)
	}
}

// sandbox needs bubblewrap.
func sandbox(b *bench) { b.confinement("sandbox", 100, 100) }

func guard(b *bench) { b.confinement("guard", 10, 30) }

// confinement measures what a key adds to a run with no guard. A turn's cost is what 20 more steps add to a task, and a task's includes its checkout.
func (b *bench) confinement(key string, turnLimit, taskLimit float64) {
	const more = 20
	write(b.dir, ".bloom/config.yaml", benchAgent+steppingAgent)
	stepped := func(steps int) string {
		return "defaults: {agent: steps}\ntasks:\n  - id: t\n    steps:\n" + strings.Repeat("      - instruction: Go on.\n", steps)
	}
	chained := func(tasks int) string {
		return strings.Replace(chainOf(tasks, "Go on."), "agent: shell", "agent: bench", 1)
	}
	for _, unit := range []struct {
		name  string
		plan  func(int) string
		limit float64
	}{{"a turn", stepped, turnLimit}, {"a task of one turn", chained, taskLimit}} {
		run := func(size int, confined bool) func(int) figure {
			setting := "guard: false"
			if confined {
				setting = key + ": true"
			}
			plan := strings.Replace(unit.plan(size), "defaults: {", "defaults: {"+setting+", ", 1)
			return func(int) figure { return b.once(b.repo(plan, 500), b.bloom, "run") }
		}
		m := race(3, run(1+more, true), run(1, true), run(1+more, false), run(1, false))
		bound("what the "+key+" adds to "+unit.name+", 500 files", figure{(m[0].value - m[1].value - m[2].value + m[3].value) / more, "ms"}, unit.limit)
	}
}

// steppingAgent adds a line in each turn, and reports the step of that number.
const steppingAgent = `  steps:
    command: [sh, -ec, 'echo turn >> turns; bloom step done t.$(grep -c . turns)']
`
