package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// landed measures a plan's tasks as they land, and then the commands of a working day on what they have left.
func landed(b *bench) {
	const tasks, window = 2000, 100
	const instructions = `echo $BLOOM_TASK >file$((${BLOOM_TASK#t} % 10))` // The files stay few, since `large` measures what more of them cost.
	write(b.dir, "packing.gitconfig", identity)
	repo := func(size int) string { return b.repo(chainOf(size, "'"+instructions+"'"), 0) }
	runSome := func(dir string, from, to int) figure {
		argv := []string{"env", "GIT_CONFIG_GLOBAL=" + b.dir + "/packing.gitconfig", b.bloom, "run"}
		for i := from; i < to; i++ {
			argv = append(argv, fmt.Sprint("--task=t", i))
		}
		used := b.cpu(dir, argv...)
		return figure{used.value / float64(to-from), used.unit}
	}
	few, young, old := repo(10), repo(tasks), repo(tasks)
	runSome(few, 0, 10)
	runSome(old, 0, tasks-window)
	const rounds = 5
	step := window / rounds
	m := race(rounds,
		func(n int) figure { return runSome(young, n*step, (n+1)*step) },
		func(n int) figure { return runSome(old, tasks-window+n*step, tasks-window+(n+1)*step) })
	compare("a task late in a plan of 2,000", m[1], "an early one", m[0], 1.15)
	for _, command := range []string{"status", "dashboard --json", "list", "show t5", "diff t5", "next", "questions"} {
		in := func(dir string) func(int) figure {
			return func(int) figure { return b.cpu(dir, append([]string{b.bloom}, strings.Fields(command)...)...) }
		}
		m := race(11, in(few), in(old))
		compare("`"+command+"` after 2,000 landed tasks", m[1], "after 10", m[0], max(3, math.Round(10*100/m[0].value)/10))
	}
}

// jobs measures `bloom do` in a repository that has had a thousand, none of them shipped or collected.
func jobs(b *bench) {
	const earlier = 1000
	write(b.dir, "packing.gitconfig", identity)
	do := func(dir string, n int) figure {
		return b.cpu(dir, "env", "GIT_CONFIG_GLOBAL="+b.dir+"/packing.gitconfig", b.bloom, "do", fmt.Sprintf("Job %d\nRun: touch $BLOOM_TASK", n))
	}
	const plan = "defaults: {agent: bench, verify: []}\ntasks: []"
	fresh, used := b.repo(plan, 0), b.repo(plan, 0)
	for n := range earlier {
		do(used, n)
	}
	m := race(11, func(n int) figure { return do(fresh, n) }, func(n int) figure { return do(used, earlier+n) })
	compare("the 1,000th `bloom do`", m[1], "the first", m[0], 1.2)
}

// checks counts the runs of verify and setup, which are where a user's minutes go.
func checks(b *bench) {
	const tasks = 5
	write(b.dir, ".bloom/config.yaml", benchAgent+"  judge: {command: [sh, -c, 'cat >/dev/null; bloom approve $BLOOM_TASK Fine']}\n")
	const counted = "agent: bench, setup: ['echo >> ~/.cache/setups'], verify: ['echo >> ~/.cache/verified']"
	dir := b.repo(strings.Replace(chainOf(tasks, `"Run: touch $BLOOM_TASK"`), "agent: shell", counted+", review: judge", 1), 0)
	b.output(dir, "sh", "-ec", `"$0" run; "$0" ship`, b.bloom)
	bound("a chain of 5 reviewed tasks, and its `ship`", b.lines("verified", "runs of verify"), tasks)
	b.lines("setups", "")

	const changeTest = "touch $BLOOM_TASK.go; echo more >>${BLOOM_TASK}_test.go"
	withTests := func(plan string) string {
		dir := b.repo(plan, 0)
		b.output(dir, "sh", "-ec", `for n in $(seq 0 11); do echo old >t${n}_test.go; done; git add -A; git commit -qm Test`)
		return dir
	}
	b.output(withTests(strings.Replace(independent(1, "Run: "+changeTest), "agent: shell", counted, 1)), b.bloom, "run")
	bound("a task that changes a test", b.lines("setups", "runs of setup"), 2)

	const verify = 5 * time.Second
	staggered := independent(12, "Run: sleep $((2 * ${BLOOM_TASK#t})); "+changeTest+"; touch ~/.cache/finished")
	dir = withTests(strings.Replace(staggered, "agent: shell", "agent: bench, verify: [sleep 5]", 1))
	b.output(dir, b.bloom, "run", "--jobs", "12")
	finished, err := os.Stat(filepath.Join(b.dir, ".cache", "finished"))
	check(err)
	bound("the last of 12 tasks that change tests, 2 s apart, lands after", figure{float64(time.Since(finished.ModTime())) / float64(verify), "runs of verify"}, 3)
}

// notes measures the prompt of a task that has had very many.
func notes(b *bench) {
	dir := b.repo(withAgent(independent(1, "Work.")), 0)
	b.output(dir, "sh", "-c", `{ echo '    ai_notes:'; seq -f '      - Note %g, of about the length that agents write.' 10000; } >>tasks.yaml`)
	bound("the prompt of a task that has 10,000 notes", figure{float64(len(b.output(dir, b.bloom, "prompt", "compile", "bench", "--task", "t0"))) / 1000, "KB"}, 32)
}
