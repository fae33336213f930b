package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// lines counts the lines of a file in the scratch home's cache, where guarded agents can write, and removes it.
func (b *bench) lines(name, unit string) figure {
	path := filepath.Join(b.dir, ".cache", name)
	text, err := os.ReadFile(path)
	check(errors.Join(err, os.Remove(path)))
	return figure{float64(bytes.Count(text, []byte("\n"))), unit}
}

// withAgent gives a plan's tasks to the bench agent.
func withAgent(plan string) string { return strings.Replace(plan, "agent: shell", "agent: bench", 1) }

func conflicts(b *bench) {
	const script = `Run: echo >> ~/.cache/turns; sleep 1; if grep -q '^<<<' CHANGES; then sed -i.old '/^[<=>]/d' CHANGES; rm CHANGES.old; else echo $BLOOM_TASK >> CHANGES; fi`
	dir := b.repo(withAgent(independent(10, script)), 0)
	b.output(dir, "sh", "-c", "echo Changes > CHANGES && git add CHANGES && git commit -qm Changes")
	b.output(dir, b.bloom, "run", "--jobs", "10")
	bound("10 tasks that each add a line to one changelog", b.lines("turns", "turns"), 20)
}

// graph is a plan of one-second tasks, each with the positions of those that it depends on.
type graph [][]int

func (g graph) plan() string {
	var plan strings.Builder
	plan.WriteString("defaults: {agent: bench, instructions: 'Run: sleep 1; touch $BLOOM_TASK'}\ntasks:\n")
	for i, needs := range g {
		var ids []string
		for _, need := range needs {
			ids = append(ids, fmt.Sprint("t", need))
		}
		fmt.Fprintf(&plan, "  - {id: t%d, depends_on: [%s]}\n", i, strings.Join(ids, ", "))
	}
	return plan.String()
}

// lowerBound is the fewest tasks in a row that any schedule needs.
func (g graph) lowerBound(jobs int) int {
	depths := make([]int, len(g))
	for i, needs := range g {
		depths[i] = 1
		for _, need := range needs {
			depths[i] = max(depths[i], depths[need]+1)
		}
	}
	return max(slices.Max(depths), (len(g)+jobs-1)/jobs)
}

func order(b *bench) {
	const length = 8
	run := func(g graph, jobs int) figure {
		return b.once(b.repo(g.plan(), 0), b.bloom, "run", "--jobs", fmt.Sprint(jobs))
	}
	alone, mixed := graph{nil}, make(graph, length+1)
	for i := range length - 1 {
		alone, mixed = append(alone, []int{i}), append(mixed, []int{length + i})
	}
	m := race(3, func(int) figure { return run(alone, 2) }, func(int) figure { return run(mixed, 2) })
	compare("a chain of 8 listed after 8 single tasks, `--jobs 2`", m[1], "the chain alone", m[0], 1.1)

	const graphs, size, jobs = 5, 18, 3
	var took, least float64
	for seed := range uint64(graphs) {
		random, g := rand.New(rand.NewPCG(seed, 0)), make(graph, size)
		for i := range g {
			for need := range i {
				if random.IntN(size) < 2 {
					g[i] = append(g[i], need)
				}
			}
		}
		took, least = took+run(g, jobs).value, least+float64(g.lowerBound(jobs))*m[0].value/length
	}
	compare("5 random graphs of 18 tasks, `--jobs 3`", figure{took / graphs, "ms"}, "the lower bound", figure{least / graphs, "ms"}, 1.15)
}

// onClones runs a shared plan on some clones at once. Each fetch and push takes 150 ms more, and adds a line to ~/.cache/trips.
func (b *bench) onClones(plan string, clones, jobs int) figure {
	dir := b.repo(withAgent(plan), 0)
	b.output(dir, "sh", "-ec", `echo 'remote: origin' > bloom.config.yaml; git add -A; git commit -qm Share
		git clone -q --bare . "$PWD.git"; git remote add origin "$PWD.git"; git fetch -q origin; "$0" apply
		for i in $(seq $1); do
			git clone -q "$PWD.git" "$PWD.$i"
			for service in upload receive; do
				git -C "$PWD.$i" config remote.origin.${service}pack "echo $i $service \$(date +%S.%N) >> ~/.cache/trips; sleep 0.15; git $service-pack"
			done
		done`, b.bloom, fmt.Sprint(clones))
	began := time.Now()
	var runners sync.WaitGroup
	for i := range clones {
		runners.Go(func() { b.output(fmt.Sprint(dir, ".", i+1), b.bloom, "run", "--jobs", fmt.Sprint(jobs)) })
	}
	runners.Wait()
	return figure{float64(time.Since(began).Milliseconds()), "ms"}
}

func clones(b *bench) {
	const tasks = 32
	plan := independent(tasks, "Run: sleep 4; touch $BLOOM_TASK")
	var trips []figure
	m := race(3, func(int) figure {
		defer b.lines("trips", "")
		return b.onClones(plan, 1, 16)
	}, func(int) figure {
		took := b.onClones(plan, 8, 2)
		trips = append(trips, figure{b.lines("trips", "").value / tasks, "round trips a task"})
		return took
	})
	work := "32 tasks of 4 s on 8 clones × 2 jobs, 150 ms away"
	compare(work, m[1], "one clone × 16", m[0], 1.5)
	bound(work, race(3, func(round int) figure { return trips[round] })[0], 6)

	together := independent(16, "Run: echo >> ~/.cache/started; until [ $(wc -l < ~/.cache/started) -ge 16 ]; do sleep 0.1; done; touch $BLOOM_TASK")
	together = strings.Replace(together, "defaults: {", "defaults: {verify: ['echo >> ~/.cache/verified; sleep 2'], ", 1)
	bound("16 tasks that end together on 4 clones", race(3, func(int) figure {
		b.onClones(together, 4, 4)
		b.lines("started", "")
		return b.lines("verified", "runs of verify")
	})[0], 3)
}

// crowd runs the real loop in the simulation, since no one machine can run 64 runners at their own pace.
func crowd(*bench) {
	out, err := exec.Command("go", "test", "./internal/run/loop", "-run", "TestACrowdOfRunners", "-v", "-crowd", "64").Output()
	check(err)
	_, logged, _ := strings.Cut(string(out), "minutes alone")
	var alone, together, pushes float64
	_, err = fmt.Sscanf(logged, "%f, minutes together %f, pushes %f", &alone, &together, &pushes)
	check(err)
	const work = "256 tasks of 2 to 8 minutes on 64 simulated runners, 150 ms away"
	compare(work, figure{together, "min"}, "one runner × 64", figure{alone, "min"}, 1.5)
	bound(work, figure{pushes / together, "pushes a minute"}, 6)
}
