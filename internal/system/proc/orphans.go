package proc

import (
	"os"
	"os/exec"
	"syscall"
)

// EndArgument, followed by a tag, asks the program given to [EndOnDeath] to call [EndTagged].
const EndArgument = "end-orphans"

// EndOnDeath sees to it that the tree with the tag is ended if this process dies, even by SIGKILL, before it has called release.
// A shell waits on a pipe for that, since it costs far less to start than the program does.
func EndOnDeath(program, tag string) (release func(), err error) {
	watched, held, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()
	watcher := exec.Command("/bin/sh", "-c", `read -r _ || exec "$0" "$@"`, program, EndArgument, tag)
	watcher.Dir, watcher.Stdin, watcher.SysProcAttr = "/", watched, &syscall.SysProcAttr{Setsid: true}
	if err := watcher.Start(); err != nil {
		held.Close()
		return nil, err
	}
	return func() {
		_, _ = held.WriteString("\n") // If the watcher has gone, there is nothing to call off.
		held.Close()
		_ = watcher.Wait()
	}, nil
}
