package repos

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/sandbox/relay"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
)

// workHome holds the work trees and checkouts that Bloom makes, for all repositories. It is not hidden,
// because tools such as Express and ESLint treat every file below a folder with a leading dot as hidden too.
func workHome() string {
	home := config.Home()
	if os.Getenv("BLOOM_HOME") == "" && strings.HasPrefix(filepath.Base(home), ".") {
		home = filepath.Join(filepath.Dir(home), "bloom-work")
	}
	return resolved(home)
}

func resolved(path string) string {
	path, _ = filepath.Abs(path)
	existing, missing := SplitExisting(path)
	return filepath.Join(existing, missing)
}

// WorktreesHomes returns the folder for work trees, and then the one in which formats 1 and 2 kept them.
func WorktreesHomes() []string {
	return []string{resolved(filepath.Join(workHome(), "worktrees")), resolved(filepath.Join(config.Home(), "worktrees"))}
}

// Homes returns the folders that hold Bloom's settings and all that it makes outside repositories.
func Homes() []string { return append(WorktreesHomes(), workHome(), resolved(config.Home())) }

// folderName is the repository's name in each of Bloom's folders.
func (r *Repo) folderName() string {
	name := strings.TrimSuffix(filepath.Base(strings.TrimSuffix(r.CommonDir, "/.git")), ".git")
	return slug.Of(name) + "-" + slug.Hash(r.CommonDir)[:8]
}

// WorktreesDir holds the work trees that Bloom makes for the repository, outside both the user's checkout and its git directory.
// A folder of an earlier format may hold work that was never committed, so it stays in use until `bloom gc` has removed it.
func (r *Repo) WorktreesDir() string {
	homes := WorktreesHomes()
	earlier := filepath.Join(homes[1], r.folderName())
	if _, err := os.Stat(earlier); err == nil {
		return earlier
	}
	return filepath.Join(homes[0], r.folderName())
}

// WorktreeDir is a task's worktree. It is the same for every attempt, since some
// agents can resume a conversation only where it began.
func (r *Repo) WorktreeDir(key ledger.Key) string {
	return filepath.Join(r.WorktreesDir(), slug.Of(key.Plan), slug.Of(key.Task))
}

func checkoutsHome() string { return filepath.Join(workHome(), "checkouts") }

// CheckoutsDir holds the checkouts in which people work on the repository's tasks themselves.
func (r *Repo) CheckoutsDir() string {
	return filepath.Join(checkoutsHome(), r.folderName())
}

// CheckoutDir is where `bloom start` puts a task's work.
func (r *Repo) CheckoutDir(key ledger.Key) string {
	return filepath.Join(r.CheckoutsDir(), slug.Of(key.Plan), slug.Of(key.Task))
}

// CheckoutBranch is the branch of that checkout. It is not the task's own, which stays free to be moved or checked out.
func CheckoutBranch(key ledger.Key) string {
	return strings.Replace(plan.TaskBranch(key.Plan, key.Task), "/task/", "/edit/", 1)
}

// SandboxesDir holds what the repository's sandboxes keep from one attempt to the next: their caches, and the tasks' homes.
func (r *Repo) SandboxesDir() string {
	return filepath.Join(resolved(config.Home()), "sandboxes", r.folderName())
}

// SandboxHomes has a folder for each plan, with those of its tasks in it.
func (r *Repo) SandboxHomes() string { return filepath.Join(r.SandboxesDir(), "homes") }

// SandboxHome is a sandboxed task's HOME. It outlives the task's worktree, so that the agent can resume its conversation.
func (r *Repo) SandboxHome(key ledger.Key) string {
	return filepath.Join(r.SandboxHomes(), slug.Of(key.Plan), slug.Of(key.Task))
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

// InWorktreesHome reports whether path is one of the work trees that Bloom makes, for any repository.
func InWorktreesHome(path string) bool {
	return slices.ContainsFunc(WorktreesHomes(), func(home string) bool { return strings.HasPrefix(path, home+string(filepath.Separator)) })
}

// BranchNote is the file that holds the commit at which Bloom last left a task's branch, so that it can tell when a person has moved it.
func (r *Repo) BranchNote(branch string) string { return r.DataDir("branches", slug.Of(branch)) }

// OriginFile, in the git directory of a task's work tree, holds the path of the repository that the task belongs to.
const OriginFile = "bloom-origin"

// Origin returns the user's repository for one of the work trees that Bloom makes, and otherwise repo itself.
func Origin(repo *git.Repo) (*git.Repo, error) {
	madeByBloom := InWorktreesHome(repo.Top) || strings.HasPrefix(repo.Top, checkoutsHome()+string(filepath.Separator))
	if _, forAgent := relay.Find(); forAgent || !madeByBloom { // An agent reaches the user's only through its runner.
		return repo, nil
	}
	if dir, err := os.ReadFile(filepath.Join(repo.GitDir, OriginFile)); err == nil {
		return git.Open(string(dir))
	}
	return git.Open(cmp.Or(repo.MainTop(), repo.CommonDir)) // The tree is a linked worktree.
}

// HookOutputFile holds what a hook said when it last refused a task's work.
func (r *Repo) HookOutputFile(key ledger.Key) string {
	return r.DataDir("hook-output", slug.Of(key.Plan), slug.Of(key.Task))
}
