package proc

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// RunAsInit runs this program again as a child, and returns its exit code. Meanwhile it passes signals on
// and reaps orphans, which is the duty of process 1 in a container that has no init.
// The program itself cannot reap them: it would take the exit codes of the commands that it waits for.
func RunAsInit() (exitCode int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)
	child, err := os.StartProcess(self, os.Args, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			_ = child.Signal(received) // The process may have ended just now.
		}
	}()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, err
		case pid == child.Pid && status.Signaled():
			return 128 + int(status.Signal()), nil
		case pid == child.Pid:
			return status.ExitStatus(), nil
		}
	}
}
