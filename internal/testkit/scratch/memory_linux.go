package scratch

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	memoryDir  = "/dev/shm"
	memoryRoom = 2 << 30
)

// Tests make and delete many thousands of small files, which costs far less in memory than on a disk.
// GOTMPDIR is where t.TempDir and testscript put their folders. Set it to keep them somewhere else.
func init() {
	startedByGoTest := strings.HasSuffix(os.Args[0], ".test") // Under the name bloom, a test binary is the command.
	if startedByGoTest && os.Getenv("GOTMPDIR") == "" && memoryWillDo() {
		_ = os.Setenv("GOTMPDIR", memoryDir)
	}
}

// memoryWillDo reports whether memoryDir has room and can hold programs. In a container it often does neither.
func memoryWillDo() bool {
	var fs unix.Statfs_t
	return unix.Statfs(memoryDir, &fs) == nil && unix.Access(memoryDir, unix.W_OK) == nil &&
		fs.Flags&unix.ST_NOEXEC == 0 && fs.Bavail*uint64(fs.Bsize) >= memoryRoom
}
