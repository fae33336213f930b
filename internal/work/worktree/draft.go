package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/confined"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
)

// Draft is what a commit of the tree's files would hold, and what it would leave out.
// Making one changes neither the index nor the branch, so an agent may be at work meanwhile.
type Draft struct {
	// Parents are HEAD and the other sides of a merge that is open.
	Parents []git.Hash
	// Files is the git tree to commit. It is empty if there is nothing to commit.
	Files git.Hash

	// Unmerged has the conflicts that git still lists, and Untouched those of them that are as Bloom handed them over.
	Unmerged, Untouched []string
	// Unpublished has the submodules that hold files or commits which would be lost with the tree.
	Unpublished []string
	// Repositories, Links and Ignored are left out: nested repositories, new links that leave the tree, and new ignored paths.
	Repositories, Links, Ignored []string
	// Leftovers are left out too: the untracked files that tools such as patch leave behind.
	Leftovers []string
	// Prepared has the ignored folders that were there before the agent, which may have added to them.
	Prepared []string

	tree *Tree
	// index is the name of its index in the git directory.
	index string
}

// Draft looks at the tree's files. The caller must close the result.
func (t *Tree) Draft(ctx context.Context) (*Draft, error) {
	head, err := t.Head(ctx)
	if err != nil {
		return nil, err
	}
	if head == "" { // The agent is on an orphan branch, or has deleted its own.
		if head, err = t.Ref(git.Heads + t.State.Branch); err != nil {
			return nil, err
		}
	}
	d := &Draft{Parents: append([]git.Hash{cmp.Or(head, t.State.Base)}, t.MergeHeads()...), tree: t, index: ledger.NewID("index-")}
	if err = t.copyIndex("index", d.index); os.IsNotExist(err) {
		_, err = t.Exec(ctx, git.Call{Args: []string{"read-tree", string(d.Parents[0])}, Env: d.env()})
	}
	if err == nil {
		err = d.stage(ctx)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, t.Export()
}

func (d *Draft) env() []string { return d.tree.indexEnv(d.index) }

// Close discards the draft's index.
func (d *Draft) Close() { _ = d.tree.gitFiles().RemoveAll(d.index) }

// staging sorts the paths that differ from HEAD by what is to be done with them.
type staging struct {
	add, remove []string
	staged      bool
	submodules  map[string]submodule
}

func (d *Draft) stage(ctx context.Context) error {
	t := d.tree
	gitlinks, err := t.readIndex(ctx, d.index)
	if err != nil {
		return err
	}
	entries, statusErr := t.status(ctx, d.env())
	submodules, submodulesErr := submodulesOf(ctx, t.Repo)
	if err := errors.Join(statusErr, submodulesErr); err != nil {
		return err
	}
	s := staging{submodules: map[string]submodule{}}
	for _, submodule := range submodules {
		s.submodules[submodule.path] = submodule
	}
	if err := d.checkGitlinks(ctx, &s, gitlinks); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := d.sort(ctx, &s, entry); err != nil {
			return err
		}
	}
	// The baseline's new files are excluded, so git does not report it when the agent changes one.
	var unchanged []string
	for path, digest := range t.State.Baseline {
		switch now := t.digest(path); {
		case now == digest:
			unchanged = append(unchanged, strings.TrimSuffix(path, "/"))
		case now != "missing" && !strings.HasPrefix(now, "d"):
			s.add = append(s.add, path)
		}
	}
	if len(s.add)+len(s.remove)+len(unchanged) == 0 && !s.staged && len(d.Parents) == 1 {
		return nil
	}
	err = errors.Join(
		t.updateIndex(ctx, d.env(), s.add, "--add", "--remove", "--replace"),
		t.updateIndex(ctx, d.env(), s.remove, "--force-remove"),
		t.resetPaths(ctx, d.env(), t.State.BaselineHead, unchanged))
	if err != nil {
		return err
	}
	// Only a list of additions that are all new is sure to change something.
	certain := len(unchanged)+len(s.remove) == 0 && slices.ContainsFunc(entries, func(e statusEntry) bool { return e.untracked && slices.Contains(s.add, e.path) }) && !s.staged
	return d.writeTree(ctx, certain)
}

func (d *Draft) writeTree(ctx context.Context, differs bool) error {
	files, err := checkedHash(d.tree.Exec(ctx, git.Call{Args: []string{"write-tree"}, Env: d.env()}))
	d.Files = files
	if err != nil || differs || len(d.Parents) > 1 {
		return err
	}
	committed, err := d.tree.TreeOf(ctx, d.Parents[0])
	if committed == d.Files {
		d.Files = ""
	}
	return err
}

// checkGitlinks leaves out the nested repositories that the agent has added, and finds the submodules whose commits would be lost.
func (d *Draft) checkGitlinks(ctx context.Context, s *staging, gitlinks []string) error {
	for _, path := range gitlinks {
		if submodule, declared := s.submodules[path]; declared {
			unpublished, err := d.tree.unpublished(ctx, submodule)
			if err != nil {
				return err
			}
			if unpublished {
				d.Unpublished = append(d.Unpublished, path)
			}
			continue
		}
		inBase, err := d.tree.Origin.FileID(ctx, d.tree.State.Base, path)
		if err != nil {
			return err
		}
		if inBase == "" {
			s.remove, d.Repositories = append(s.remove, path), append(d.Repositories, path)
		}
	}
	return nil
}

func (d *Draft) sort(ctx context.Context, s *staging, entry statusEntry) error {
	t, path := d.tree, strings.TrimSuffix(entry.path, "/")
	baseline, inBaseline := t.State.Baseline[entry.path]
	s.staged = s.staged || entry.staged
	switch {
	case entry.unmerged:
		d.Unmerged, s.add = append(d.Unmerged, path), append(s.add, path)
		if handedOver, ours := t.State.Conflicts[path]; !ours || handedOver == t.digest(path) {
			d.Untouched = append(d.Untouched, path)
		}
	case entry.ignored:
		if !inBaseline && !slices.Contains(t.State.Ignored, entry.path) && !t.isCopied(entry.path) {
			d.Ignored = append(d.Ignored, entry.path)
		} else if path != entry.path {
			d.Prepared = append(d.Prepared, entry.path)
		}
	case inBaseline && baseline == t.digest(entry.path)+entry.submodule, slices.Contains(s.remove, path):
	case entry.added && t.isCopied(entry.path):
		s.remove = append(s.remove, path)
	case entry.untracked && isLeftover(entry.path):
		d.Leftovers = append(d.Leftovers, path)
	case entry.added && t.leavesTree(path):
		s.remove, d.Links = append(s.remove, path), append(d.Links, path)
	case entry.untracked && path != entry.path && s.submodules[path].name == "":
		d.Repositories = append(d.Repositories, path)
	case entry.submodule != "" && exists(filepath.Join(t.Top, path, ".git")):
		return d.sortSubmodule(ctx, s, entry)
	case entry.unstaged:
		s.add = append(s.add, path)
	}
	return nil
}

func (d *Draft) sortSubmodule(ctx context.Context, s *staging, entry statusEntry) error {
	if entry.submodule[2:] != ".." && !slices.Contains(d.Unpublished, entry.path) {
		d.Unpublished = append(d.Unpublished, entry.path)
	}
	head, err := d.tree.submoduleHead(ctx, submodule{path: entry.path})
	// A submodule that is where Bloom put it is merely out of date, as after a merge.
	if head != d.tree.State.Submodules[entry.path] {
		s.add = append(s.add, entry.path)
	}
	return err
}

// leftover matches what patch, merge tools, nohup, editors and crashes leave behind. An agent that wants one of them can add it itself.
var leftover = regexp.MustCompile(`(\.orig|\.rej|[^/]~|(^|/)(nohup\.out|\.DS_Store|\.[^/]+\.sw[op]|core\.\d+|hs_err_pid\d+\.log)|_(BACKUP|BASE|LOCAL|REMOTE)_\d+(\.\w+)?)$`)

func isLeftover(path string) bool {
	return leftover.MatchString(path) && !strings.Contains("/"+path, "/testdata/")
}

func (t *Tree) isCopied(path string) bool {
	return slices.ContainsFunc(t.State.Copied, func(copied string) bool {
		return path == copied || strings.HasSuffix(copied, "/") && strings.HasPrefix(path, copied)
	})
}

// leavesTree reports whether path is a link to somewhere outside the tree, which means nothing in another checkout.
func (t *Tree) leavesTree(path string) bool {
	target, err := t.files().Readlink(path)
	return err == nil && (filepath.IsAbs(target) || !filepath.IsLocal(filepath.Join(filepath.Dir(path), target)))
}

// Restore puts paths back as a commit has them.
func (d *Draft) Restore(ctx context.Context, commit git.Hash, paths []string) error {
	if err := d.tree.resetPaths(ctx, d.env(), commit, paths); err != nil {
		return err
	}
	return errors.Join(d.writeTree(ctx, false), d.tree.Export())
}

// Stage makes the draft's index the tree's, for hooks to see or for [Tree.Committed].
func (d *Draft) Stage() error { return d.tree.copyIndex(d.index, "index") }

// TakeStaged makes the tree's index the draft's, after hooks have changed it.
func (d *Draft) TakeStaged() error { return d.tree.copyIndex("index", d.index) }

// Staged returns the git tree of what the index has now.
func (t *Tree) Staged(ctx context.Context) (git.Hash, error) {
	files, err := checkedHash(t.Run(ctx, "write-tree"))
	return files, cmp.Or(err, t.Export())
}

// Committed moves the tree's branch to a commit of what is staged, which concludes any merge.
func (t *Tree) Committed(w ledger.Work) error {
	errs := []error{t.SetHead(w.Tip)}
	for _, name := range []string{"MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "AUTO_MERGE", "CHERRY_PICK_HEAD", "REVERT_HEAD", "SQUASH_MSG"} {
		errs = append(errs, t.gitFiles().RemoveAll(name))
	}
	t.State.Base, t.State.Conflicts = w.Base, nil
	return errors.Join(append(errs, t.SaveState())...)
}

// Snapshot returns a commit of the files as they are, in the user's repository. During a conflict
// it returns HEAD, since a commit would pass the markers off as a resolution.
func (t *Tree) Snapshot(ctx context.Context, subject string) (git.Hash, error) {
	d, err := t.Draft(ctx)
	if err != nil {
		return "", err
	}
	defer d.Close()
	switch {
	case t.Rebasing():
		return t.Ref(git.Heads + t.State.Branch)
	case d.Files == "" || len(d.Parents) > 1 || len(d.Unmerged) > 0:
		return d.Parents[0], nil
	}
	return d.Snapshot(ctx, subject)
}

// Snapshot commits the draft as it is, conflicts and all. It moves no ref.
func (d *Draft) Snapshot(ctx context.Context, subject string) (git.Hash, error) {
	if d.Files == "" {
		return d.Parents[0], nil
	}
	return d.tree.Origin.Commit(ctx, git.Commit{Tree: d.Files, Parents: d.Parents, Message: words.Line(subject, 100) + "\n\n" + work.SnapshotTrailer})
}

// LeftOutDir is where [Tree.KeepLeftOut] moves the paths of a task that were not committed.
func (t *Tree) LeftOutDir() string {
	within, _ := filepath.Rel(t.Origin.WorktreesDir(), t.Top) // A task's tree is always there.
	return filepath.Join(t.Origin.WorktreesDir(), LeftOut, within, t.State.ID)
}

// LeftOut is the folder, among a repository's trees, that keeps what their tasks did not commit.
const LeftOut = "_left-out"

// KeepLeftOut saves paths that were left out of the work from being removed with the tree.
func (t *Tree) KeepLeftOut(paths []string) error {
	t.Confinement.Stop() // From here on nothing can put a link on the way to a path.
	for _, path := range paths {
		if path = filepath.Clean(path); !t.files().Has(path) {
			continue
		}
		if err := errors.Join(os.MkdirAll(t.LeftOutDir(), 0o777), confined.Dir(t.LeftOutDir()).MkdirAll(filepath.Dir(path))); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(t.Top, path), filepath.Join(t.LeftOutDir(), path)); err != nil {
			return err
		}
	}
	return nil
}
