package proc

import (
	"time"

	gopsutil "github.com/shirou/gopsutil/v4/process"
)

// Load is what the living processes of a tree have used.
type Load struct {
	CPU       time.Duration // since they started
	Memory    uint64        // resident bytes
	Processes int
	At        time.Time
}

// Measure returns the load of the tree that was run with the tag, by any process of this machine.
func Measure(tag string) (Load, error) {
	pids, err := newTree(tag).living()
	load := Load{At: time.Now()}
	for _, pid := range pids {
		handle := gopsutil.Process{Pid: int32(pid)}
		times, err := handle.Times()
		if err != nil {
			continue
		}
		load.Processes++
		load.CPU += time.Duration((times.User + times.System) * float64(time.Second))
		if memory, err := handle.MemoryInfo(); err == nil {
			load.Memory += memory.RSS
		}
	}
	return load, err
}

// CPUPercent returns the use of the processor since an earlier measure; 100 is one core.
func (l Load) CPUPercent(earlier Load) float64 {
	elapsed := l.At.Sub(earlier.At)
	if earlier.At.IsZero() || elapsed <= 0 {
		return 0
	}
	return max(0, 100*float64(l.CPU-earlier.CPU)/float64(elapsed))
}
