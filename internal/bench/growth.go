package main

import (
	"fmt"
	"strconv"
	"strings"
)

// cpu is the processor time of one process and all that it waits for.
func (b *bench) cpu(dir string, argv ...string) figure {
	cmd := b.command(dir, argv...)
	if err := cmd.Run(); err != nil {
		panic(fmt.Sprintf("%v in %s: %v", argv, dir, err))
	}
	return figure{float64((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Microseconds()) / 1000, "ms of CPU"}
}

// disk measures what tasks add to .git, with git's housekeeping on as it is by default.
func disk(b *bench) {
	const tasks = 200
	added := func(gitconfig string) figure {
		dir := b.repo(withAgent(independent(tasks, "Run: echo $BLOOM_TASK > $BLOOM_TASK")), 0)
		size := func() float64 {
			kibibytes, err := strconv.ParseFloat(strings.Fields(b.output(dir, "du", "-sk", ".git"))[0], 64)
			check(err)
			return kibibytes * 1.024
		}
		before := size()
		write(dir+".home", "gitconfig", gitconfig)
		b.output(dir, "env", "GIT_CONFIG_GLOBAL="+dir+".home/gitconfig", b.bloom, "run")
		return figure{(size() - before) / tasks, "KB a task"}
	}
	bound(fmt.Sprintf(".git after 200 one-line tasks; with gc.auto=0 it is %v", added(identity+noHousekeeping)), added(identity), 50)
}

// large counts a chain both with and without the first checkout and its removal, which a run pays for once.
func large(b *bench) {
	const tasks = 10
	dir := b.repo("", 50_000)
	b.output(dir, "git", "gc", "-q")
	run := func(length int) func(int) figure {
		return func(round int) figure {
			file := fmt.Sprintf("chain%d-%d/tasks.yaml", length, round)
			write(dir, file, withAgent(chainOf(length, `"Run: echo $BLOOM_TASK > $BLOOM_TASK"`)))
			b.output(dir, "sh", "-c", "git add -A && git commit -qm Plan")
			return b.cpu(dir, b.bloom, "-f", file, "run")
		}
	}
	m := race(3, run(1), run(tasks), func(round int) figure {
		write(dir, fmt.Sprint("line", round), "A line.\n")
		return b.cpu(dir, "sh", "-c", "git status && git add -A && git commit -qm Line")
	})
	const baseline = "`git status`, `add -A` and `commit`"
	compare("a task in a chain of 10, 50,000 files", figure{m[1].value / tasks, m[1].unit}, baseline, m[2], 2)
	compare("the same, for each task after the first", figure{(m[1].value - m[0].value) / (tasks - 1), m[1].unit}, baseline, m[2], 2)
}

// plans measures the commands that look at every plan. Each finished plan has been shipped, and `gc` has never run.
func plans(b *bench) {
	const finished = 150
	plan := withAgent(chainOf(3, "Do the work."))
	fresh, used := b.repo(plan, 0), b.repo(plan, 0)
	for i := range finished {
		write(used, fmt.Sprintf("p%d/tasks.yaml", i), withAgent(independent(1, fmt.Sprintf("Run: touch file%d", i))))
	}
	b.output(used, "sh", "-c", "git add -A && git commit -qm Plans")
	for i := range finished {
		b.output(used, "sh", "-ec", `"$0" -f "$1" run; "$0" -f "$1" ship`, b.bloom, fmt.Sprintf("p%d/tasks.yaml", i))
	}
	for _, dir := range []string{fresh, used} {
		b.output(dir, b.bloom, "-f", "tasks.yaml", "apply")
	}
	for _, name := range []string{"status", "doctor", "gc --dry-run"} {
		in := func(dir string) func(int) figure {
			return func(int) figure {
				return b.once(dir, append([]string{b.bloom, "-f", "tasks.yaml"}, strings.Fields(name)...)...)
			}
		}
		m := race(11, in(fresh), in(used))
		compare("`"+name+"` after 150 finished plans", m[1], "with none", m[0], 3)
	}
}
