package project

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/textfile"
)

func worktreesHome() string {
	home, _ := filepath.Abs(filepath.Join(config.Home(), "worktrees"))
	existing, missing := splitExisting(home)
	return filepath.Join(existing, missing)
}

// WorktreesDir holds the worktrees that Bloom makes for the repository, outside
// both the user's checkout and its git directory.
func (r *Repo) WorktreesDir() string {
	name := strings.TrimSuffix(filepath.Base(strings.TrimSuffix(r.CommonDir, "/.git")), ".git")
	return filepath.Join(worktreesHome(), slug.Of(name)+"-"+slug.Hash(r.CommonDir)[:8])
}

// WorktreeDir is a task's worktree. It is the same for every attempt, since some
// agents can resume a conversation only where it began.
func (r *Repo) WorktreeDir(key ledger.Key) string {
	return filepath.Join(r.WorktreesDir(), slug.Of(key.Plan), slug.Of(key.Task))
}

// SparesDir holds the worktrees that are no task's, in a folder for each runner that starts with its process id.
func (r *Repo) SparesDir() string { return filepath.Join(r.WorktreesDir(), "_spare") }

// Owns reports whether path is one of the worktrees that Bloom makes.
func (r *Repo) Owns(path string) bool {
	return strings.HasPrefix(path, r.WorktreesDir()+string(filepath.Separator))
}

// LeftBehind reports whether a checkout is a worktree that Bloom made before the repository was moved or copied.
func (r *Repo) LeftBehind(c *git.Checkout) bool {
	return !c.Main && strings.HasPrefix(c.Path, worktreesHome()+string(filepath.Separator)) && r.FindWorktree(c.Path) == nil
}

// FullDisk returns the folder of the repository or of its worktrees, if there is no room left in it.
func (r *Repo) FullDisk() string {
	const least = 1 << 20
	worktrees, _ := splitExisting(r.WorktreesDir())
	for _, dir := range []string{r.CommonDir, worktrees} {
		var disk syscall.Statfs_t
		if syscall.Statfs(dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < least {
			return dir
		}
	}
	return ""
}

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

// BinDir returns a folder that holds this binary as `bloom` and nothing else, for an agent's PATH.
func (w *Workspace) BinDir() (string, error) {
	dir := w.Home.DataDir("bin", slug.Hash(Executable())[:8])
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	if err := os.Symlink(Executable(), filepath.Join(dir, "bloom")); err != nil && !os.IsExist(err) {
		return "", err
	}
	return dir, nil
}

// Path is the full path of a plan's file.
func (w *Workspace) Path(file string) string {
	return filepath.Join(w.Home.Dir(), filepath.FromSlash(file))
}

// CLI is the command with which an agent reaches a plan from any folder, quoted for a shell.
func (w *Workspace) CLI(file string) string { return shellquote.Join(Executable(), "-f", w.Path(file)) }
