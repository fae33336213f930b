package proc

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bloom/action/internal/text/textfile"
)

// A roster is a file that lists the processes of a tree. macOS hides the environment of its
// own programs, the shell among them, so there the marker does not find what a dead runner has left.
type roster struct {
	// path is empty where no roster is needed.
	path   string
	listed []byte
}

func rosterOf(marker string) *roster {
	if !onMacOS {
		return &roster{}
	}
	name := sha256.Sum256([]byte(pidSpace() + marker))
	// On macOS each user has a temporary folder of their own.
	return &roster{path: filepath.Join(os.TempDir(), fmt.Sprintf("bloom-tree-%x", name[:12]))}
}

// read returns the processes that were last listed. Some may have ended.
func (r *roster) read() map[identity]bool {
	members := map[identity]bool{}
	if r.path == "" {
		return members
	}
	r.listed, _ = os.ReadFile(r.path) // A tree that has never run has none.
	for line := range strings.Lines(string(r.listed)) {
		var id identity
		if _, err := fmt.Sscan(line, &id.pid, &id.started); err == nil {
			members[id] = true
		}
	}
	return members
}

// write lists the living members. If that fails, the marker still finds most of them.
func (r *roster) write(members []process) {
	if r.path == "" {
		return
	}
	var list []byte
	for _, p := range members {
		list = fmt.Appendln(list, p.pid, p.started)
	}
	switch {
	case bytes.Equal(list, r.listed):
	case len(list) == 0:
		_ = os.Remove(r.path)
	default:
		_ = textfile.Replace(r.path, list, 0o600)
	}
	r.listed = list
}
