package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// processes lists the process table. With since set it may leave out
// processes whose pid was handed out before that one.
func processes(since int) ([]process, error) {
	if since > 0 && newestPID() == since { // Nothing has started after it, so there is no need to list /proc.
		if p, err := lookup(since); err == nil {
			return []process{p}, nil
		}
		return nil, nil
	}
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	if since > 0 && newestPID() < since {
		since = 0 // the counter wrapped, or is hidden
	}
	var table []process
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil || pid < since {
			continue
		}
		if p, err := lookup(pid); err == nil {
			table = append(table, p)
		}
	}
	return table, nil
}

func newestPID() int {
	data, _ := os.ReadFile("/proc/loadavg")
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(data[bytes.LastIndexByte(data, ' ')+1:])))
	return pid
}

func lookup(pid int) (process, error) {
	// Plain system calls: os.ReadFile would double their number, for every process on the machine.
	fd, err := syscall.Open("/proc/"+strconv.Itoa(pid)+"/stat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return process{}, err
	}
	defer syscall.Close(fd)
	var buf [1024]byte
	n, err := syscall.Read(fd, buf[:])
	if err != nil {
		return process{}, err
	}
	// The fields follow the command's name, which may hold anything. See proc_pid_stat(5).
	fields := strings.Fields(string(buf[bytes.LastIndexByte(buf[:n], ')')+1 : n]))
	const state, parent, session, threads, started = 0, 1, 3, 17, 19
	if len(fields) <= started {
		return process{}, fmt.Errorf("short status for process %d", pid)
	}
	// A process whose first thread has exited shows as a zombie while the others run on.
	p := process{pid: pid, zombie: fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1"}
	p.parent, _ = strconv.Atoi(fields[parent])
	p.session, _ = strconv.Atoi(fields[session])
	p.started, _ = strconv.ParseInt(fields[started], 10, 64)
	return p, nil
}

func environment(pid int) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return data
}

// pidSpace names the range within which a pid means one process, or is "" if unknown.
func pidSpace() string {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return ""
	}
	namespace, err := os.Readlink("/proc/self/ns/pid")
	if err != nil {
		return ""
	}
	return string(boot) + namespace
}

func arguments(pid int) []string {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	return strings.FieldsFunc(string(data), func(c rune) bool { return c == 0 })
}
