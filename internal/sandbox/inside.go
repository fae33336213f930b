package sandbox

import (
	"fmt"
	"os"

	"github.com/bloom/action/internal/sandbox/shim"
)

const (
	// bloomInside is where every sandbox has the bloom binary.
	bloomInside   = "/run/bloom-sandbox/bloom"
	shimArgument  = "sandbox-shim"
	probeArgument = "sandbox-probe"
)

// Inside reports whether this process is the bloom of a sandbox. No variable says so, since some agents scrub the environment of their commands.
func Inside() bool {
	mounted, err := os.Stat(bloomInside)
	if err != nil {
		return false
	}
	self, err := os.Stat("/proc/self/exe")
	return err == nil && os.SameFile(mounted, self)
}

// RunHelper runs the shim or the probe, if that is what the bloom of a sandbox has been started as.
func RunHelper(args []string) (exitCode int, isHelper bool) {
	var err error
	switch {
	case len(args) == 1 && args[0] == shimArgument && os.Getpid() == 1:
		err = shim.Serve(os.NewFile(3, "control"))
	case len(args) == 2 && args[0] == probeArgument:
		err = probe(args[1])
	case len(args) == 2 && args[0] == connectArgument:
		err = connect(args[1])
	default:
		return 0, false
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1, true
	}
	return 0, true
}
