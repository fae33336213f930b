package guard

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/bloom/action/internal/system/proc"
)

// These are the versions of Landlock that bring what the guard uses.
const (
	abiRename   = 2
	abiTruncate = 3
	abiScopes   = 6
)

// abi returns the version of Landlock to use, or 0. BLOOM_GUARD_ABI lowers it, to try what an older kernel would do.
func abi() int {
	version, err := landlock.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	if limit, err := strconv.Atoi(os.Getenv("BLOOM_GUARD_ABI")); err == nil {
		return min(version, limit)
	}
	return version
}

// Describe says what the guard does on this machine. It starts no process.
func Describe() (Reach, error) {
	version := abi()
	switch {
	case version == 0:
		return Reach{}, errors.New("this kernel has no Landlock, or has it switched off")
	case version < abiRename:
		return Reach{}, errors.New("before Linux 5.19, Landlock forbids moving a file to another folder, which breaks ordinary builds")
	}
	reach := usualReach(fmt.Sprintf("Landlock %d", version))
	reach.add(version >= abiTruncate, "emptying a file with truncate", " (that needs Linux 6.2)")
	reach.add(version >= abiScopes, "signals to your processes", " (that needs Linux 6.12)")
	reach.add(false, "chmod", "")
	return reach, nil
}

// mechanism starts each command from a thread that has put itself under Landlock. A process inherits
// that from the thread which starts it, so no helper program is needed, and the runner stays free.
type mechanism struct {
	mu      sync.Mutex
	ruleset *os.File
	// homeChanged is the time of HOME when the ruleset was made. Rules hold for files and not names, so one that is replaced needs a new rule.
	homeChanged time.Time
	// kept is the thread of a command that lingers. Later commands start from it too, or they could not signal that one.
	kept chan func()
}

func (m *mechanism) confine(a access, spec proc.Spec) proc.Spec {
	spec.Start = func(cmd *exec.Cmd) error { return m.start(a, cmd, spec.Linger) }
	return spec
}

func (m *mechanism) start(a access, cmd *exec.Cmd, lingers bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	thread := m.kept
	if thread == nil {
		if err := m.refresh(a); err != nil {
			return fmt.Errorf("the guard: %w", err)
		}
		thread = make(chan func())
		confined := make(chan error)
		go serveConfined(int(m.ruleset.Fd()), confined, thread)
		if err := <-confined; err != nil {
			return fmt.Errorf("the guard: %w", err)
		}
		if lingers {
			m.kept = thread
		} else {
			defer close(thread)
		}
	}
	started := make(chan error)
	thread <- func() { started <- cmd.Start() }
	return <-started
}

// serveConfined confines its thread, and makes calls there. The thread is never unlocked, so it ends with the goroutine.
func serveConfined(ruleset int, confined chan<- error, calls <-chan func()) {
	runtime.LockOSThread()
	if unix.Gettid() == os.Getpid() { // The main thread stands for the whole runner, which commands could then signal.
		defer runtime.UnlockOSThread()
		elsewhere := make(chan error)
		go serveConfined(ruleset, elsewhere, calls)
		confined <- <-elsewhere
		return
	}
	err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	if err == nil {
		err = landlock.LandlockRestrictSelf(ruleset, 0)
	}
	if confined <- err; err != nil {
		return
	}
	for call := range calls {
		call()
	}
}

func (m *mechanism) refresh(a access) (err error) {
	var changed time.Time
	if home, err := os.Stat(Expand("~")); err == nil {
		changed = home.ModTime()
	}
	if m.ruleset == nil || !changed.Equal(m.homeChanged) {
		m.ruleset.Close()
		m.ruleset, err = newRuleset(a, abi())
		m.homeChanged = changed
	}
	return err
}

func (m *mechanism) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.kept != nil {
		close(m.kept)
	}
	m.ruleset.Close()
	m.ruleset, m.kept = nil, nil
}

const (
	fileRights   = landlock.AccessFSReadFile | landlock.AccessFSWriteFile | landlock.AccessFSTruncate
	folderRights = landlock.AccessFSRemoveDir | landlock.AccessFSRemoveFile | landlock.AccessFSRefer | landlock.AccessFSMakeDir | landlock.AccessFSMakeReg |
		landlock.AccessFSMakeSock | landlock.AccessFSMakeFifo | landlock.AccessFSMakeSym | landlock.AccessFSMakeChar | landlock.AccessFSMakeBlock
)

func newRuleset(a access, version int) (*os.File, error) {
	handled := landlock.RulesetAttr{HandledAccessFS: fileRights | folderRights}
	if version < abiTruncate {
		handled.HandledAccessFS &^= landlock.AccessFSTruncate
	}
	if version >= abiScopes {
		handled.Scoped = landlock.ScopeSignal | landlock.ScopeAbstractUnixSocket
	}
	fd, err := landlock.LandlockCreateRuleset(&handled, 0)
	if err != nil {
		return nil, err
	}
	granted := map[string]bool{}
	for _, path := range a.write {
		granted[path] = true
		grant(fd, path, handled.HandledAccessFS)
	}
	for _, path := range append(visible("/", a.hidden), a.read...) {
		if !granted[path] {
			grant(fd, path, landlock.AccessFSReadFile)
		}
	}
	return os.NewFile(uintptr(fd), "ruleset"), nil
}

// grant adds a rule. A path that has gone, or that cannot have one, stays closed.
func grant(ruleset int, path string, rights uint64) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	rule := landlock.PathBeneathAttr{AllowedAccess: rights, ParentFd: fd}
	if landlock.LandlockAddPathBeneathRule(ruleset, &rule, 0) != nil { // Landlock refuses a folder's rights for a file.
		rule.AllowedAccess &= fileRights
		_ = landlock.LandlockAddPathBeneathRule(ruleset, &rule, 0)
	}
}

// visible returns paths that cover all of dir but what is hidden. Landlock can only allow, so hiding a path means allowing all that is beside it.
func visible(dir string, hidden []string) []string {
	if slices.Contains(hidden, dir) {
		return nil
	}
	prefix := strings.TrimSuffix(dir, "/") + "/"
	var ways []string
	for _, path := range hidden {
		if rest, inside := strings.CutPrefix(path, prefix); inside {
			if name, _, _ := strings.Cut(rest, "/"); !slices.Contains(ways, prefix+name) {
				ways = append(ways, prefix+name)
			}
		}
	}
	if len(ways) == 0 {
		return []string{dir}
	}
	paths := slices.DeleteFunc(entries(dir), func(path string) bool { return slices.Contains(ways, path) })
	for _, way := range ways {
		paths = append(paths, visible(way, hidden)...)
	}
	return paths
}
