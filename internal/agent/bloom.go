package agent

import (
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
)

// Bloom is the full path of the binary that agents report through. That is this
// program, unless it is somebody else's that only uses Bloom as a library.
func Bloom() string {
	path, err := os.Executable()
	if info, ok := debug.ReadBuildInfo(); ok && !strings.HasPrefix(info.Path, "github.com/bloom/action/") {
		path, err = exec.LookPath("bloom")
	}
	if err != nil {
		return "bloom"
	}
	return path
}
