package repos

import (
	"path/filepath"
	"strings"
	"syscall"

	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
)

func WorktreesHome() string {
	home, _ := filepath.Abs(filepath.Join(config.Home(), "worktrees"))
	existing, missing := SplitExisting(home)
	return filepath.Join(existing, missing)
}

// WorktreesDir holds the worktrees that Bloom makes for the repository, outside
// both the user's checkout and its git directory.
func (r *Repo) WorktreesDir() string {
	name := strings.TrimSuffix(filepath.Base(strings.TrimSuffix(r.CommonDir, "/.git")), ".git")
	return filepath.Join(WorktreesHome(), slug.Of(name)+"-"+slug.Hash(r.CommonDir)[:8])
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
	return !c.Main && strings.HasPrefix(c.Path, WorktreesHome()+string(filepath.Separator)) && r.FindWorktree(c.Path) == nil
}

// FullDisk returns the folder of the repository or of its worktrees, if there is no room left in it.
func (r *Repo) FullDisk() string {
	const least = 1 << 20
	worktrees, _ := SplitExisting(r.WorktreesDir())
	for _, dir := range []string{r.CommonDir, worktrees} {
		var disk syscall.Statfs_t
		if syscall.Statfs(dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < least {
			return dir
		}
	}
	return ""
}

// SplitExisting parts a path where it stops existing, and resolves the links in the first part.
func SplitExisting(dir string) (existing, missing string) {
	for {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil || dir == filepath.Dir(dir) {
			return resolved, missing
		}
		dir, missing = filepath.Dir(dir), filepath.Join(filepath.Base(dir), missing)
	}
}
