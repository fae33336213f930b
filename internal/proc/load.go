package proc

import (
	"fmt"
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

// Measure returns the load of pid and its descendants.
func Measure(pid int) (Load, error) {
	table, err := processes(0)
	if err != nil {
		return Load{}, err
	}
	load := Load{At: time.Now()}
	for _, p := range withDescendants(table, func(p process) bool { return p.pid == pid || p.session == pid }) {
		handle := gopsutil.Process{Pid: int32(p.pid)}
		times, err := handle.Times()
		if err != nil || p.zombie {
			continue
		}
		load.Processes++
		load.CPU += time.Duration((times.User + times.System) * float64(time.Second))
		if memory, err := handle.MemoryInfo(); err == nil {
			load.Memory += memory.RSS
		}
	}
	if load.Processes == 0 {
		return Load{}, fmt.Errorf("process %d has ended", pid)
	}
	return load, nil
}

// CPUPercent returns the use of the processor since an earlier measure; 100 is one core.
func (l Load) CPUPercent(earlier Load) float64 {
	elapsed := l.At.Sub(earlier.At)
	if earlier.At.IsZero() || elapsed <= 0 {
		return 0
	}
	return max(0, 100*float64(l.CPU-earlier.CPU)/float64(elapsed))
}
