package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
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
	write(dir, ".gitconfig", "[user]\nname = Bench\nemail = bench@example.test\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n")
	return b
}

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

// sample is one process from start to exit.
type sample struct{ time, memory figure }

func (b *bench) once(dir string, argv ...string) sample {
	cmd := b.command(dir, argv...)
	began := time.Now()
	if err := cmd.Run(); err != nil {
		panic(fmt.Sprintf("%v in %s: %v", argv, dir, err))
	}
	return sampleOf(cmd, time.Since(began))
}

func sampleOf(cmd *exec.Cmd, took time.Duration) sample {
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" {
		peak /= 1024
	}
	return sample{figure{float64(took) / float64(time.Millisecond), "ms"}, figure{peak, "MiB"}}
}

// race runs the contestants in turn, round after round, so that all meet the same noise. It returns their medians.
func race(rounds int, contestants ...func(round int) sample) []sample {
	times, memories := make([][]float64, len(contestants)), make([][]float64, len(contestants))
	for round := range rounds {
		for i, run := range contestants {
			s := run(round)
			times[i], memories[i] = append(times[i], s.time.value), append(memories[i], s.memory.value)
		}
	}
	medians := make([]sample, len(contestants))
	for i := range medians {
		slices.Sort(times[i])
		slices.Sort(memories[i])
		medians[i] = sample{figure{times[i][rounds/2], "ms"}, figure{memories[i][rounds/2], "MiB"}}
	}
	return medians
}

// updateRef is the yardstick: one `git update-ref` that moves a ref.
func (b *bench) updateRef(dir string) func(int) sample {
	commits := []string{b.output(dir, "git", "rev-parse", "HEAD"), b.output(dir, "git", "commit-tree", "-m", "Other", "HEAD^{tree}")}
	return func(round int) sample {
		return b.once(dir, "git", "update-ref", "refs/bench/yardstick", commits[round%2])
	}
}
