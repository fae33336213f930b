package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

const (
	// The slots' ports lie below the range from which Linux and macOS hand out ports by themselves.
	firstPort    = 20000
	portsPerSlot = 10
	slotCount    = 1200
	// slotsDir is the same for every user and every TMPDIR, since they all share the machine's ports.
	slotsDir = "/tmp/bloom-slots"
)

// slot is a number that nothing else on the machine has, and with it ten ports.
type slot struct {
	number int
	lock   *os.File
}

func takeSlot() (*slot, error) {
	if os.Mkdir(slotsDir, 0o777) == nil {
		_ = os.Chmod(slotsDir, 0o777|fs.ModeSticky) // If this fails, other users are told so below.
	}
	for number := 1; number <= slotCount; number++ {
		path := filepath.Join(slotsDir, strconv.Itoa(number))
		// Linux refuses to create another user's file in a shared folder, even when it exists.
		lock, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if os.IsNotExist(err) {
			lock, err = os.OpenFile(path, os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o444)
		}
		if os.IsExist(err) || os.IsPermission(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("reserve ports: %w", err)
		}
		s := &slot{number: number, lock: lock}
		if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil && s.portsFree() {
			return s, nil
		}
		s.release()
	}
	return nil, fmt.Errorf("no ten ports in a row are free from %d on, or %s cannot be written", firstPort, slotsDir)
}

func (s *slot) port() int { return firstPort + (s.number-1)*portsPerSlot }

func (s *slot) portsFree() bool {
	// A process that started now would hold the socket, and with it the port, until it had called exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for port := s.port(); port < s.port()+portsPerSlot; port++ {
		socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
		if err == nil {
			err = syscall.Bind(socket, &syscall.SockaddrInet4{Port: port})
			_ = syscall.Close(socket)
		}
		if errors.Is(err, syscall.EADDRINUSE) {
			return false
		}
	}
	return true
}

func (s *slot) variables() []string {
	return []string{"BLOOM_SLOT=" + strconv.Itoa(s.number), "BLOOM_PORT=" + strconv.Itoa(s.port())}
}

func (s *slot) release() { _ = s.lock.Close() }
