package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/ledger"
)

const (
	manyTasks, manyOperations, manyObjects = 10_000, 100_000, 500_000
	commandRounds                          = 41
)

func (b *bench) applied(tasks int) string {
	dir := b.repo(chainOf(tasks, "Do the work that the title names, and test it."), 0)
	b.output(dir, b.bloom, "apply")
	return dir
}

// commands measures what agents and hooks call constantly.
func commands(b *bench) {
	small, large, aged, crowded := b.applied(10), b.applied(manyTasks), b.applied(manyTasks), b.applied(manyTasks)
	b.age(aged)
	b.crowd(crowded)
	for _, argv := range [][]string{{"show", "t5"}, {"next"}, {"note", "t6", "A note"}, {"done", "t0"}} {
		in := func(dir string) func(int) figure {
			return func(int) figure {
				if argv[0] == "done" {
					defer b.output(dir, b.bloom, "todo", "t0")
				}
				return b.once(dir, append([]string{b.bloom}, argv...)...)
			}
		}
		m := race(commandRounds, b.updateRef(large), in(small), in(large), in(aged), in(crowded))
		work := "`" + argv[0] + "` at 10,000 tasks"
		compare(work, m[2], "`git update-ref`", m[0], 10)
		compare(work, m[2], "at 10 tasks", m[1], 2)
		compare(work+", after 100,000 operations", m[3], "fresh", m[2], 2)
		compare(work+", among 500,000 objects", m[4], "fresh", m[2], 2)
	}
}

// age adds notes to every task, and packs the repository as git would have by then.
func (b *bench) age(dir string) {
	store, err := gitstate.Open(dir, gitstate.Options{})
	check(err)
	defer store.Close()
	var ops []gitstate.Op
	for i := range manyOperations {
		task := ledger.Key{Plan: "default", Task: fmt.Sprint("t", i%manyTasks)}
		if ops = append(ops, &ledger.AddNote{Holder: ledger.Holder{Key: task}, Text: fmt.Sprint("Note ", i)}); len(ops) == 2000 {
			check(store.Do(context.Background(), ops...))
			ops = nil
		}
	}
	b.output(dir, "git", "-c", "pack.window=0", "gc", "-q")
}

// crowd adds a branch with many files, and packs the repository.
func (b *bench) crowd(dir string) {
	stream, err := os.Create(filepath.Join(b.dir, "objects.fast-import"))
	check(err)
	w := bufio.NewWriter(stream)
	fmt.Fprint(w, "commit refs/heads/crowd\ncommitter Bench <bench@example.test> 0 +0000\ndata 5\nCrowd\n")
	for i := range manyObjects {
		fmt.Fprintf(w, "M 100644 inline %d/%d/%d\ndata 8\n%08d\n", i/10_000, i/100, i, i)
	}
	check(w.Flush())
	check(stream.Close())
	b.output(dir, "sh", "-c", `git fast-import --quiet < "$0" && git -c pack.window=0 gc -q`, stream.Name())
}

// hook measures what every commit pays.
func hook(b *bench) {
	dir := b.repo(chainOf(10, "true"), 500)
	b.output(dir, b.bloom, "hooks", "install")
	write(dir, "src/new.txt", "Nothing of Bloom's.\n")
	b.output(dir, "git", "add", "src/new.txt")
	// The yardstick runs where no reference-transaction hook slows it.
	m := race(commandRounds, b.updateRef(b.repo("tasks: []", 0)), func(int) figure { return b.once(dir, filepath.Join(dir, ".git/hooks/pre-commit")) })
	compare("the pre-commit hook, with nothing of Bloom's staged", m[1], "`git update-ref`", m[0], 5)
}

// scale measures how reading a plan grows with it. No round finds a cache.
func scale(b *bench) {
	small, large := b.repo(chainOf(manyTasks, "Do the work."), 0), b.repo(chainOf(10*manyTasks, "Do the work."), 0)
	for _, name := range []string{"validate", "apply"} {
		in := func(dir string, measure func(string, ...string) figure) func(int) figure {
			return func(int) figure {
				b.output(dir, "sh", "-c", "rm -rf .git/bloom .git/refs/bloom; git prune")
				return measure(dir, b.bloom, name)
			}
		}
		m := race(5, in(small, b.once), in(large, b.once), in(small, b.peak), in(large, b.peak))
		compare("`"+name+"` at 100,000 tasks", m[1], "at 10,000", m[0], 12)
		compare("`"+name+"` at 100,000 tasks, memory", m[3], "at 10,000", m[2], 12)
	}
}
