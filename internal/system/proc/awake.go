package proc

import (
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strconv"
)

// onMacOS is a variable so that tests can try on Linux what is done there.
var onMacOS = runtime.GOOS == "darwin"

// Awake keeps a Mac from falling asleep while it is idle, and does nothing on other systems. It is not safe for concurrent use.
type Awake struct {
	wanted     bool
	caffeinate *exec.Cmd
}

// Set says whether the machine must stay awake from now on.
func (a *Awake) Set(wanted bool) {
	if !onMacOS || wanted == a.wanted {
		return
	}
	a.wanted = wanted
	if a.caffeinate != nil {
		_ = a.caffeinate.Process.Kill()
		_ = a.caffeinate.Wait()
		a.caffeinate = nil
	}
	if !wanted {
		return
	}
	// With -w it ends when this process does, however that comes about.
	caffeinate := exec.Command("caffeinate", "-i", "-w", strconv.Itoa(os.Getpid()))
	if err := caffeinate.Start(); err != nil {
		slog.Debug("the machine may fall asleep", "error", err)
		return
	}
	a.caffeinate = caffeinate
}
