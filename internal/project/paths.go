package project

import (
	"os"
	"path/filepath"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/textfile"
)

// LogFile holds the output of one attempt that ran in this clone.
func (w *Workspace) LogFile(key ledger.Key, attempt string) string {
	return w.Home.DataDir("logs", slug.Of(key.Plan), slug.Of(key.Task), slug.Of(attempt)+".log")
}

// CloneID tells this clone from all others, even from one at the same path in another CI job.
func (w *Workspace) CloneID() string {
	path := w.Home.DataDir("clone-id")
	id, _ := os.ReadFile(path)
	if len(id) == 0 {
		id = []byte(ledger.NewID(""))
		// Linking fails if another process was first, and then its id counts.
		draft := path + "-" + string(id)
		if textfile.Replace(draft, id, 0o644) == nil && os.Link(draft, path) != nil {
			if first, _ := os.ReadFile(path); len(first) > 0 {
				id = first
			} else {
				_ = os.Rename(draft, path)
			}
		}
		_ = os.Remove(draft)
	}
	return string(id)
}

// Executable is the full path of the bloom binary.
func Executable() string { return agent.Bloom() }

// Path is the full path of a plan's file.
func (w *Workspace) Path(file string) string {
	return filepath.Join(w.Home.Dir(), filepath.FromSlash(file))
}

// CLI is the command with which an agent reaches a plan from any folder, quoted for a shell.
func (w *Workspace) CLI(file string) string { return shellquote.Join(Executable(), "-f", w.Path(file)) }
