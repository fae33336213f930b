package proc

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"
)

const zombieState = 5 // SZOMB in sys/proc.h

// processes lists the whole process table, which here is one system call.
func processes(int) ([]process, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	table := make([]process, 0, len(rows))
	for i := range rows {
		if rows[i].Proc.P_pid != 0 {
			table = append(table, fromKernel(&rows[i]))
		}
	}
	return table, nil
}

func lookup(pid int) (process, error) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, err
	}
	return fromKernel(row), nil
}

func fromKernel(row *unix.KinfoProc) process {
	pid := int(row.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return process{
		pid:     pid,
		parent:  int(row.Eproc.Ppid),
		session: session,
		started: row.Proc.P_starttime.Nano() / 1000,
		zombie:  row.Proc.P_stat == zombieState,
	}
}

func environment(pid int) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return data
}

// pidSpace names the range within which a pid means one process, or is "" if unknown.
func pidSpace() string {
	boot, _ := unix.Sysctl("kern.bootsessionuuid")
	return boot
}

// arguments reads what environment does, which starts with their number and the program's path.
func arguments(pid int) []string {
	data := environment(pid)
	if len(data) < 4 {
		return nil
	}
	words := strings.FieldsFunc(string(data[4:]), func(c rune) bool { return c == 0 })
	return words[min(1, len(words)):min(1+int(binary.NativeEndian.Uint32(data)), len(words))]
}
