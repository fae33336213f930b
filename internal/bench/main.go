// Command bench measures whole bloom processes beside their baselines in the
// same run, and prints a table of the ratios with their targets.
//
//	go run ./internal/bench [PATTERN]
//
// PATTERN chooses among the groups; docs/performance.md lists them.
package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
)

func main() {
	if len(os.Args) > 2 && os.Args[1] == peakFlag {
		printPeak(os.Args[2:])
		return
	}
	pattern := regexp.MustCompile(append(os.Args[1:], "")[0])
	dir, err := os.MkdirTemp("", "bloom-bench-")
	check(err)
	defer os.RemoveAll(dir)
	b := newBench(dir)
	fmt.Printf("%s/%s, %d cores, %s, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), b.output(dir, "git", "--version"))
	fmt.Println("| Work | Measured | Baseline | Ratio | Target | Holds |\n|---|---|---|---|---|---|")
	for _, group := range []struct {
		name    string
		measure func(*bench)
	}{
		{"commands", commands}, {"hook", hook}, {"chain", chain}, {"parallel", parallel}, {"scale", scale}, {"memory", memory}, {"idle", idle},
		{"conflicts", conflicts}, {"order", order}, {"clones", clones}, {"disk", disk}, {"large", large}, {"plans", plans}, {"sandbox", sandbox},
		{"guard", guard}, {"secrets", secretsCheck}, {"landed", landed}, {"jobs", jobs}, {"checks", checks}, {"notes", notes}, {"crowd", crowd},
	} {
		if pattern.MatchString(group.name) {
			group.measure(b)
		}
	}
}

// check panics, so that the scratch folder is still removed.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

// figure is a measurement with its unit.
type figure struct {
	value float64
	unit  string
}

func (f figure) String() string { return fmt.Sprintf("%.1f %s", f.value, f.unit) }

func compare(work string, measured figure, baselineName string, baseline figure, limit float64) {
	ratio := measured.value / baseline.value
	fmt.Printf("| %s | %v | %v, %s | %.2f× | ≤ %g× | %s |\n", work, measured, baseline, baselineName, ratio, limit, holds(ratio <= limit))
}

func bound(work string, measured figure, limit float64) {
	fmt.Printf("| %s | %v | | | ≤ %g %s | %s |\n", work, measured, limit, measured.unit, holds(measured.value <= limit))
}

func holds(yes bool) string {
	if yes {
		return "yes"
	}
	return "**no**"
}
