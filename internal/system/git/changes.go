package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Clean reports whether the work tree has nothing that is not committed, ignored files aside.
func (r *Repo) Clean(ctx context.Context) (bool, error) {
	out, err := r.Run(ctx, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
	return out == "" && err == nil, err
}

// CommitAll commits whatever is uncommitted, and returns the worktree's commit.
func (w *Worktree) CommitAll(ctx context.Context, message string) (Hash, error) {
	if _, err := w.Run(ctx, "add", "--all"); err != nil {
		return "", err
	}
	args := []string{"commit", "--quiet", "--no-verify", "--no-status", "--untracked-files=no", "--cleanup=whitespace", "--file=-"}
	if _, err := w.run(ctx, call{args: args, stdin: messageOf(message), env: w.IdentityEnv()}); err != nil && !exitedWith(err, 1) {
		return "", err
	} else if failure, failed := errors.AsType[*Error](err); failed && failure.Stderr != "" { // Exit 1 in silence is "nothing to commit".
		return "", err
	}
	return w.Head(ctx)
}

// Snapshot returns a commit of the files as they are, while an agent may be
// working on them. It leaves the index and the branch alone.
func (w *Worktree) Snapshot(ctx context.Context, message string) (Hash, error) {
	head, err := w.Head(ctx)
	if err != nil || w.Merging() {
		return head, err
	}
	index, err := os.ReadFile(filepath.Join(w.GitDir, "index"))
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(w.GitDir, "snapshot")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	copied := filepath.Join(scratch, "index")
	if err := os.WriteFile(copied, index, 0o600); err != nil {
		return "", err
	}
	// Git trusts the entries that are older than the index, so the copy must not look newer.
	if info, err := os.Stat(filepath.Join(w.GitDir, "index")); err == nil {
		_ = os.Chtimes(copied, time.Time{}, info.ModTime())
	}
	env := []string{"GIT_INDEX_FILE=" + copied}
	if _, err := w.run(ctx, call{args: []string{"add", "--all"}, env: env}); err != nil {
		return "", err
	}
	tree, err := w.run(ctx, call{args: []string{"write-tree"}, env: env})
	if err != nil || Hash(tree) == w.Resolve(ctx, string(head)+"^{tree}") {
		return head, err
	}
	return w.CommitTree(ctx, Hash(tree), message, head)
}

// Merging reports whether a merge has stopped here and is yet to be committed.
func (w *Worktree) Merging() bool { return exists(w.GitDir, "MERGE_HEAD") }

// Rebasing reports whether a rebase has stopped here.
func (w *Worktree) Rebasing() bool {
	return exists(w.GitDir, "rebase-merge") || exists(w.GitDir, "rebase-apply")
}

// Merge merges commit in. If that conflicts, the merge is left in progress and its files are returned.
func (w *Worktree) Merge(ctx context.Context, commit Hash, message string) ([]string, error) {
	args := []string{"merge", "--quiet", "--ff", "--commit", "--no-squash", "--no-edit", "--no-verify", "--no-verify-signatures", "--no-autostash", "-m", message, string(commit)}
	_, err := w.run(ctx, call{args: args, env: w.IdentityEnv()})
	if err != nil && w.Merging() {
		return w.Unmerged(ctx)
	}
	return nil, err
}

// Reopen turns files that were committed with their markers back into an unfinished merge with other, an ancestor.
// Our side of each is as in ours.
func (w *Worktree) Reopen(ctx context.Context, ours, other Hash, files []string) error {
	var stages strings.Builder
	for _, file := range files {
		fmt.Fprintf(&stages, "0 %s\t%s\x00", orZero(""), file)
	}
	for i, side := range []string{string(ours), string(other)} {
		out, err := w.Run(ctx, append([]string{"ls-tree", "-z", side, "--"}, files...)...)
		if err != nil {
			return err
		}
		for _, entry := range fields(out) {
			about, file, _ := strings.Cut(entry, "\t")
			if words := strings.Fields(about); words[1] != "tree" {
				fmt.Fprintf(&stages, "%s %s %d\t%s\x00", words[0], words[2], 2+i, file)
			}
		}
	}
	if _, err := w.run(ctx, call{args: []string{"update-index", "-z", "--index-info"}, stdin: strings.NewReader(stages.String())}); err != nil {
		return err
	}
	// Otherwise git would drop the redundant parent, and leave no sign that the merge was concluded.
	if err := os.WriteFile(filepath.Join(w.GitDir, "MERGE_MODE"), []byte("no-ff"), 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(w.GitDir, "MERGE_HEAD"), []byte(other+"\n"), 0o644)
}

// Unmerged lists the files whose conflicts have not been marked as resolved.
func (w *Worktree) Unmerged(ctx context.Context) ([]string, error) {
	out, err := w.Run(ctx, "diff-files", "-z", "--name-only", "--diff-filter=U")
	return slices.Compact(fields(out)), err
}

// Ignored returns those of the paths that git ignores here.
func (w *Worktree) Ignored(ctx context.Context, paths []string) ([]string, error) {
	out, err := w.run(ctx, call{
		args: []string{"check-ignore", "-z", "--stdin"}, stdin: strings.NewReader(strings.Join(paths, "\x00")), env: []string{"GIT_LITERAL_PATHSPECS=0"},
	})
	if exitedWith(err, 1) {
		return nil, nil
	}
	return fields(out), err
}

// SquashWithout returns one commit on top of base that has tip's files, but for a folder that stays as in base.
func (r *Repo) SquashWithout(ctx context.Context, base, tip Hash, dir, message string) (Hash, error) {
	scratch, err := os.MkdirTemp(r.GitDir, "squash")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	// A bare repository has no work tree, which reset wants although it touches none.
	env := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index"), "GIT_WORK_TREE=" + r.Dir()}
	var tree string
	for _, args := range [][]string{{"read-tree", string(tip)}, {"reset", "--quiet", string(base), "--", dir}, {"write-tree"}} {
		if tree, err = r.run(ctx, call{args: args, env: env}); err != nil {
			return "", err
		}
	}
	return r.CommitTree(ctx, Hash(tree), message, base)
}
