package proc

import (
	"iter"
	"os"
	"strings"
)

// Ancestor is a process from which this one descends. What the system hides of it is empty.
type Ancestor struct{ pid int }

// Ancestors yields this process's parent, then that one's, and so on.
func Ancestors() iter.Seq[Ancestor] {
	return func(yield func(Ancestor) bool) {
		for pid := os.Getppid(); pid > 1 && yield(Ancestor{pid}); {
			p, _ := lookup(pid) // A process that has gone has no parent.
			pid = p.parent
		}
	}
}

// Getenv returns a variable as the process was started with it.
func (a Ancestor) Getenv(name string) (value string) {
	for entry := range strings.SplitSeq(string(environment(a.pid)), "\x00") {
		if rest, found := strings.CutPrefix(entry, name+"="); found {
			value = rest
		}
	}
	return value
}

// Args returns the process's command line.
func (a Ancestor) Args() []string { return arguments(a.pid) }
