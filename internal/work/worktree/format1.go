package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/confined"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/textfile"
)

// linkedState are the parts of a linked worktree's git directory that say what is going on in it.
var linkedState = []string{
	"index", "MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD", "ORIG_HEAD", "rebase-merge", "rebase-apply", "sequencer",
}

// convertLinked gives a git directory of its own to the linked worktree that the first
// release left at path, with its files as they are. It returns nil if there is none.
func (p *Pool) convertLinked(ctx context.Context, origin *repos.Repo, path string) (*Tree, error) {
	linked := origin.FindWorktree(path)
	if linked == nil {
		return nil, nil
	}
	head, err := linked.Head(ctx)
	if err != nil {
		return nil, err
	}
	t := p.treeAt(origin, path)
	t.State.ID, t.State.Prepared = ledger.LinkedTree, true
	for _, checkout := range origin.Checkouts() {
		if checkout.Path == path {
			t.State.Branch = checkout.Branch
		}
	}
	if setup, err := os.ReadFile(filepath.Join(linked.GitDir, "bloom-setup")); err == nil {
		t.State.Setup = git.Fields(string(setup))
	}
	tip, err := origin.Ref(git.Heads + t.State.Branch)
	if err = errors.Join(err, git.RemoveAll(t.GitDir)); err != nil {
		return nil, err
	}
	if err := t.initGitDir(ctx, Checkout{Commit: cmp.Or(tip, head)}); err != nil {
		return nil, err
	}
	// Every commit in a linked worktree moved the branch in the user's repository too, so no person has moved it.
	err = textfile.Replace(origin.BranchNote(t.State.Branch), []byte(tip), 0o644)
	if linked.CurrentBranch() == "" {
		err = errors.Join(err, os.WriteFile(t.gitFile("HEAD"), []byte(head+"\n"), 0o644))
	}
	for _, name := range linkedState {
		from := filepath.Join(linked.GitDir, name)
		if info, statErr := os.Stat(from); statErr == nil && info.IsDir() {
			err = errors.Join(err, os.CopyFS(t.gitFile(name), os.DirFS(from)))
		} else if statErr == nil {
			err = errors.Join(err, t.takeIndex(confined.Dir(linked.GitDir), name, name))
		}
	}
	if err = errors.Join(err, t.absorbSubmodules(linked.GitDir)); err != nil {
		return nil, err
	}
	// The old git directory goes last, so that a crash before this only repeats the conversion.
	if err := errors.Join(t.Recover(), t.noteConflicts(ctx)); err != nil {
		return nil, err
	}
	return t, origin.ForgetWorktree(ctx, path)
}

// absorbSubmodules moves into the tree the git directories that its submodules had under the linked worktree's.
func (t *Tree) absorbSubmodules(linkedGitDir string) error {
	if !exists(filepath.Join(linkedGitDir, "modules")) {
		return nil
	}
	return filepath.WalkDir(t.Top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != ".git" || entry.IsDir() || filepath.Dir(path) == t.Top {
			return err
		}
		repo, err := git.Open(filepath.Dir(path))
		if err != nil || !strings.HasPrefix(repo.GitDir, linkedGitDir) {
			return err
		}
		if err := errors.Join(os.Remove(path), os.CopyFS(path, os.DirFS(repo.GitDir))); err != nil {
			return err
		}
		_, err = t.Origin.Run(context.Background(), "config", "--file", filepath.Join(path, "config"), "core.worktree", repo.Top)
		return err
	})
}

// ReopenMarked turns a commit with conflict markers back into an open merge.
// The tree's files stay, and its branch goes back to the commit beneath the marked one, which never lands.
func (t *Tree) ReopenMarked(ctx context.Context, old ledger.Unresolved, beneath git.Hash) error {
	d, err := t.Draft(ctx)
	if err != nil {
		return err
	}
	defer d.Close()
	var stages strings.Builder
	for _, file := range old.Conflicts {
		marked, markedErr := t.FileID(ctx, old.Marked, file)
		now, nowErr := t.FileID(ctx, cmp.Or(d.Files, d.Parents[0]), file)
		if err := errors.Join(markedErr, nowErr); err != nil {
			return err
		}
		if now != marked { // Somebody has dealt with it.
			continue
		}
		fmt.Fprintf(&stages, "0 %s\t%s\x00", strings.Repeat("0", len(beneath)), file)
		for stage, side := range []git.Hash{old.Unmoved, beneath} {
			if has, err := t.Has(ctx, side); err != nil {
				return err
			} else if !has { // Only the clone that made the marked commit is sure to have the task's side.
				side = old.Marked
			}
			entry, err := t.Run(ctx, "ls-tree", "--format=%(objectmode) %(objectname)", string(side), "--", file)
			if err != nil {
				return err
			}
			if entry != "" {
				fmt.Fprintf(&stages, "%s %d\t%s\x00", entry, 2+stage, file)
			}
		}
	}
	if err := errors.Join(d.Stage(), t.Committed(ledger.Work{Base: beneath, Tip: beneath})); err != nil || stages.Len() == 0 {
		return err
	}
	if _, err := t.Exec(ctx, git.Call{Args: []string{"update-index", "-z", "--index-info"}, Stdin: strings.NewReader(stages.String())}); err != nil {
		return err
	}
	return errors.Join(t.gitFiles().WriteFile("MERGE_HEAD", []byte(beneath+"\n"), 0o644), t.noteConflicts(ctx))
}
