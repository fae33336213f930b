package gc

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

func (r *repository) sweepWorktrees(ctx context.Context) error {
	for _, checkout := range r.Checkouts() {
		if !r.Owns(checkout.Path) {
			continue
		}
		reason, dead, err := r.judgeWorktree(ctx, checkout.Path)
		if reason != "" {
			r.keep("worktree", checkout.Path, reason)
		} else if dead {
			r.vacated[checkout.Path] = true
			err = r.remove("worktree", checkout.Path, func() error { return r.RemoveWorktree(ctx, checkout.Path) })
		}
		if err != nil {
			return err
		}
	}
	setAside, _ := filepath.Glob(filepath.Join(escapeGlob(r.WorktreesDir()), "*", "*.set-aside-*"))
	for _, path := range setAside {
		r.keep("folder", path, "it was in the way of a worktree")
	}
	if !r.dryRun {
		removeEmpty(r.WorktreesDir(), 2)
	}
	return nil
}

// judgeWorktree returns why a worktree holds unlanded work, or else whether nobody needs it.
func (r *repository) judgeWorktree(ctx context.Context, path string) (reason string, dead bool, err error) {
	if owner, spare := strings.CutPrefix(path, r.SparesDir()+string(filepath.Separator)); spare {
		pid, _, _ := strings.Cut(owner, "-")
		n, err := strconv.Atoi(pid)
		return "", err == nil && errors.Is(syscall.Kill(n, 0), syscall.ESRCH), nil
	}
	tree := r.FindWorktree(path)
	if tree == nil {
		_, err := os.Stat(path)
		return "", os.IsNotExist(err), nil
	}
	head, headErr := tree.Head(ctx)
	clean, cleanErr := tree.Clean(ctx)
	unlanded, err := r.unlanded(ctx, head)
	switch err = errors.Join(headErr, cleanErr, err); {
	case err != nil:
		return "it cannot be read: " + err.Error(), false, nil
	case unlanded[head]:
		return r.whyUnlanded(path), false, nil
	case !clean:
		return "it has uncommitted changes", false, nil
	}
	return "", !r.unfinished(path), nil
}

// removeEmpty removes the empty folders in dir, down to a depth that stays out of worktrees.
func removeEmpty(dir string, depth int) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() && depth > 0 {
			removeEmpty(filepath.Join(dir, entry.Name()), depth-1)
		}
	}
	_ = os.Remove(dir)
}

func escapeGlob(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(path)
}
