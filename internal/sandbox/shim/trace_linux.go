package shim

import "golang.org/x/sys/unix"

// forbidTracing keeps the commands, which run as the same user, out of the shim's memory and open files.
func forbidTracing() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
