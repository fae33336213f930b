package proc

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"syscall"
	"time"
)

// grace is how long a tree has between SIGTERM and SIGKILL.
var grace = 3 * time.Second

// readEnvironment is a variable so that a test can hide it, as macOS does.
var readEnvironment = environment

const killWait = 10 * time.Second

// process is one row of the system's process table.
type process struct {
	pid, parent int
	session     int
	started     int64 // in the system's own unit; only ever compared
	zombie      bool
	// environment reads the process's variables when it is first called. Only [readTable] sets it.
	environment func() []byte
}

// identity survives the reuse of a pid.
type identity struct {
	pid     int
	started int64
}

// tree finds a command's processes in three ways, since each can be escaped
// alone: by session, by descent, and by a marker in the environment.
type tree struct {
	leader int // 0 when only the marker is known
	began  time.Time
	marker []byte
	member map[identity]bool // false: seen, and without the marker
	roster *roster
	// listed has the members that an earlier process put on the roster.
	listed map[identity]bool
}

func newTree(tag string) *tree {
	t := &tree{marker: []byte(marker(tag)), roster: rosterOf(marker(tag))}
	t.listed = t.roster.read()
	t.member = maps.Clone(t.listed)
	return t
}

// marker puts the tag in the variable's name, so that nested trees keep the outer mark.
func marker(tag string) string {
	sum := sha256.Sum256([]byte(tag))
	return fmt.Sprintf("BLOOM_TREE_%X=1", sum[:10])
}

// EndTagged ends what is left of a tree that was run with the tag, perhaps by
// a process that has since died. It returns once nothing is left.
func EndTagged(tag string) error {
	if tag == "" {
		return nil
	}
	return newTree(tag).end()
}

// watch notes descendants while their line to the leader is unbroken, until
// the leader exits or ctx ends. It reports whether ctx ended first.
func (t *tree) watch(ctx context.Context, exited <-chan struct{}) (cancelled bool) {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		select {
		case <-exited:
			return false
		case <-ctx.Done():
			return true
		case <-time.After(pause):
			_, _ = t.livingAfter(time.Now().Add(-pause / 2)) // end reports a table that cannot be read
		}
	}
}

func (t *tree) interrupt(leader *os.Process, exited <-chan struct{}) {
	_, _ = t.living() // The children are listed first, since they are orphans once their parent has gone.
	_ = leader.Signal(os.Interrupt)
	select {
	case <-exited:
	case <-time.After(grace):
	}
}

func (t *tree) end() error {
	killAt := time.Now().Add(grace)
	asked := map[int]bool{}
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		pids, err := t.living()
		if err != nil {
			return fmt.Errorf("list processes: %w", err)
		}
		overdue := time.Since(killAt)
		var left []int
		for _, pid := range pids {
			var signal syscall.Signal // zero only probes
			if overdue > 0 {
				signal = syscall.SIGKILL
			} else if !asked[pid] {
				signal, asked[pid] = syscall.SIGTERM, true
			}
			// Another user's process (sudo) is beyond reach; waiting would not change that.
			if err := syscall.Kill(pid, signal); !errors.Is(err, syscall.EPERM) || pid == t.leader {
				left = append(left, pid)
			}
		}
		if len(left) == 0 {
			return nil
		}
		if overdue > killWait {
			return fmt.Errorf("processes %v outlived SIGKILL", left)
		}
		time.Sleep(pause)
	}
}

// table returns the rows that may be the tree's, as they were at some time after the given one.
func (t *tree) table(after time.Time) ([]process, error) {
	// Pids cannot have gone full circle in an instant, so only the newest can be ours.
	if time.Since(t.began) < 500*time.Millisecond && len(t.listed) == 0 {
		return readTable(t.leader)
	}
	return lastReading.after(after)
}

func (t *tree) living() ([]int, error) { return t.livingAfter(time.Now()) }

// livingAfter is [tree.living] for a caller that can do with an earlier reading. That must still be newer than the tree's last.
func (t *tree) livingAfter(after time.Time) ([]int, error) {
	table, err := t.table(after)
	if err != nil {
		return nil, err
	}
	member := make(map[identity]bool, len(table))
	sessions := map[int]bool{}
	if t.leader != 0 {
		sessions[t.leader] = true
	}
	for _, p := range table {
		id := identity{p.pid, p.started}
		ours, seen := t.member[id]
		if !seen {
			env := p.environment()
			if len(env) == 0 {
				continue // unreadable, or in mid-exec: look again next time
			}
			ours = bytes.Contains(env, t.marker)
		}
		member[id] = ours
		// A listed member vouches for its session, whose other members may have begun since the list was written.
		if ours && p.session == p.pid || t.listed[id] && p.session > 0 {
			sessions[p.session] = true
		}
	}
	self := os.Getpid()
	var pids []int
	var alive []process
	for _, p := range withDescendants(table, func(p process) bool {
		return member[identity{p.pid, p.started}] || sessions[p.session]
	}) {
		member[identity{p.pid, p.started}] = true
		if !p.zombie && p.pid != self {
			pids, alive = append(pids, p.pid), append(alive, p)
		}
	}
	t.member = member
	t.roster.write(alive)
	return pids, nil
}

func withDescendants(table []process, isRoot func(process) bool) []process {
	var found []process
	children := map[int][]process{}
	for _, p := range table {
		if isRoot(p) {
			found = append(found, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}

// AnyTagged reports whether a process that was run with the tag is still alive.
func AnyTagged(tag string) (bool, error) {
	pids, err := newTree(tag).living()
	return len(pids) > 0, err
}
