package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// bench is a scratch home with a bloom built as it is for a release.
type bench struct {
	dir, bloom string
	env        []string
	repos      int
}

func newBench(dir string) *bench {
	b := &bench{dir: dir, bloom: filepath.Join(dir, "bloom")}
	b.env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", b.bloom, "github.com/bloom/action/cmd/bloom")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(build.Run())
	write(dir, ".gitconfig", identity+noHousekeeping)
	write(dir, ".bloom/config.yaml", benchAgent)
	write(dir, ".ssh/config", "") // The guard has more to do in a home that has something to hide.
	write(dir, ".cache/CACHEDIR.TAG", "")
	return b
}

// These are the parts of the user's git configuration. Housekeeping is off so that it disturbs no timing.
const (
	identity       = "[user]\nname = Bench\nemail = bench@example.test\n[init]\ndefaultBranch = main\n"
	noHousekeeping = "[gc]\nauto = 0\n"
)

// benchAgent is prompted and reports as a model's CLI does, and runs the line of its instructions that begins with "Run: ".
const benchAgent = `agents:
  bench:
    command: [sh, -ec, 'eval "$(sed -n "s/^Run: //p")"; bloom done $BLOOM_TASK']
`

func write(dir, name, content string) {
	check(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
}

func (b *bench) command(dir string, argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, b.env
	return cmd
}

func (b *bench) output(dir string, argv ...string) string {
	out, err := b.command(dir, argv...).CombinedOutput()
	if err != nil {
		panic(fmt.Sprintf("%v: %v\n%s", argv, err, out))
	}
	return strings.TrimSpace(string(out))
}

// repo makes a repository with a plan and some other files.
func (b *bench) repo(plan string, files int) string {
	b.repos++
	dir := filepath.Join(b.dir, fmt.Sprint("repo", b.repos))
	write(dir, "tasks.yaml", plan)
	for i := range files {
		write(dir, fmt.Sprintf("src/pkg%d/file%d.txt", i/20, i), strings.Repeat(fmt.Sprintf("line of file %d\n", i), 100))
	}
	b.output(dir, "sh", "-c", "git init -q && git add -A && git commit -qm Start")
	return dir
}

// chainOf is a plan in which each task waits for the one before, so that few are ready.
func chainOf(tasks int, instructions string) string {
	var plan strings.Builder
	plan.WriteString("defaults: {agent: shell}\ntasks:\n")
	for i := range tasks {
		fmt.Fprintf(&plan, "  - id: t%d\n    title: Task number %[1]d\n    instructions: %s\n", i, instructions)
		if i > 0 {
			fmt.Fprintf(&plan, "    depends_on: [t%d]\n", i-1)
		}
	}
	return plan.String()
}

// once times one process from start to exit.
func (b *bench) once(dir string, argv ...string) figure {
	cmd := b.command(dir, argv...)
	began := time.Now()
	if err := cmd.Run(); err != nil {
		panic(fmt.Sprintf("%v in %s: %v", argv, dir, err))
	}
	return figure{float64(time.Since(began)) / float64(time.Millisecond), "ms"}
}

// peakFlag makes this program run a command and print its peak memory. The
// kernel starts a child's count at its parent's size, so the parent must be small.
const peakFlag = "-peak"

func (b *bench) peak(dir string, argv ...string) figure {
	self, err := os.Executable()
	check(err)
	mebibytes, err := strconv.ParseFloat(b.output(dir, append([]string{self, peakFlag}, argv...)...), 64)
	check(err)
	return figure{mebibytes, "MiB"}
}

func printPeak(argv []string) {
	cmd := exec.Command(argv[0], argv[1:]...)
	check(cmd.Run())
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" {
		peak /= 1024
	}
	fmt.Println(peak)
}

// race runs the contestants in turn, round after round, so that all meet the same noise. It returns their medians.
func race(rounds int, contestants ...func(round int) figure) []figure {
	results := make([][]figure, len(contestants))
	for round := range rounds {
		for i, run := range contestants {
			results[i] = append(results[i], run(round))
		}
	}
	medians := make([]figure, len(contestants))
	for i, figures := range results {
		slices.SortFunc(figures, func(a, b figure) int { return cmp.Compare(a.value, b.value) })
		medians[i] = figures[rounds/2]
	}
	return medians
}

// updateRef is the yardstick: one `git update-ref` that moves a ref.
func (b *bench) updateRef(dir string) func(int) figure {
	commits := []string{b.output(dir, "git", "rev-parse", "HEAD"), b.output(dir, "git", "commit-tree", "-m", "Other", "HEAD^{tree}")}
	return func(round int) figure {
		return b.once(dir, "git", "update-ref", "refs/bench/yardstick", commits[round%2])
	}
}
