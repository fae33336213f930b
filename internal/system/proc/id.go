package proc

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
)

// ID names one process among all machines and all time.
type ID struct {
	// Host is the host's name, then "/" and a digest of its boot and pid namespace.
	Host string `json:"host"`
	PID  int    `json:"pid"`
	// Started tells processes with one pid apart. It is not a date.
	Started int64 `json:"started"`
}

// Self returns the ID of this process.
func Self() ID { return self() }

var self = sync.OnceValue(func() ID {
	id := ID{PID: os.Getpid()}
	id.Host, _ = os.Hostname()
	if space := pidSpace(); space != "" {
		sum := sha256.Sum256([]byte(space))
		id.Host += fmt.Sprintf("/%x", sum[:8])
	}
	if p, err := lookup(id.PID); err == nil {
		id.Started = p.started
	}
	return id
})

// Hostname returns the part of Host that is meant for people.
func (id ID) Hostname() string {
	name, _, _ := strings.Cut(id.Host, "/")
	return name
}

// Local reports whether the process ran where this one can see it: since this boot of this machine,
// and in this pid namespace. The host's name does not count, since a laptop's changes with its network.
func (id ID) Local() bool {
	_, theirs, _ := strings.Cut(id.Host, "/")
	_, ours, _ := strings.Cut(Self().Host, "/")
	return theirs != "" && theirs == ours // The name is no guide, since a Mac's changes with its network.
}

// Dead reports whether the process has certainly ended. For one that is not
// Local the answer is false.
func (id ID) Dead() bool {
	if !id.Local() || id.PID <= 0 {
		return false
	}
	p, err := lookup(id.PID)
	if err != nil {
		// The table may hide other users' processes; a signal does not.
		return errors.Is(syscall.Kill(id.PID, 0), syscall.ESRCH)
	}
	return p.zombie || id.Started != 0 && p.started != id.Started
}
