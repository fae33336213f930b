package worktree

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// copiedPrefixes are the kinds of ref that a tree gets copies of.
var copiedPrefixes = []string{git.Heads, "refs/tags/", "refs/remotes/"}

func readRefs(repo *git.Repo) (map[string]git.Hash, error) {
	all := map[string]git.Hash{}
	for _, prefix := range copiedPrefixes {
		refs, err := repo.Refs(prefix)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, refs)
	}
	return all, nil
}

func formatRefs(refs map[string]git.Hash) []byte {
	var packed bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		packed.WriteString(string(refs[name]) + " " + name + "\n")
	}
	return packed.Bytes()
}

// copyRefs brings the tree's copies of the user's refs up to date. Those that have been changed in the tree stay.
func (t *Tree) copyRefs() error {
	refs, refsErr := readRefs(t.Origin.Repo)
	changed, changedErr := t.ChangedRefs()
	head, headErr := t.Ref(git.Heads + t.State.Branch)
	if err := errors.Join(refsErr, changedErr, headErr); err != nil {
		return err
	}
	delete(refs, git.Heads+t.State.Branch)
	packed := maps.Clone(refs)
	for _, change := range changed {
		packed[change.Name] = change.New
	}
	if head != "" {
		packed[git.Heads+t.State.Branch] = head
	}
	return errors.Join(os.WriteFile(t.gitFile(refCopies), formatRefs(refs), 0o644), os.WriteFile(t.gitFile("packed-refs"), formatRefs(packed), 0o644))
}

// ChangedRefs returns the refs, other than the task's branch, that have been made or moved in the tree.
func (t *Tree) ChangedRefs() ([]git.RefUpdate, error) {
	content, err := os.ReadFile(t.gitFile(refCopies))
	if os.IsNotExist(err) {
		return nil, nil
	}
	now, refsErr := readRefs(t.Repo)
	if err = errors.Join(err, refsErr); err != nil {
		return nil, err
	}
	copies := map[string]git.Hash{}
	for line := range strings.Lines(string(content)) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		copies[name] = git.Hash(commit)
	}
	var changed []git.RefUpdate
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if now[name] != copies[name] && name != git.Heads+t.State.Branch {
			changed = append(changed, git.RefUpdate{Name: name, Old: copies[name], New: now[name]})
		}
	}
	return changed, nil
}

// Authored returns the commits that `git commit` has made in the tree, by its reflog. Those that were only fetched or merged are not among them.
func (t *Tree) Authored() []git.Hash {
	reflog, _ := os.ReadFile(t.gitFile("logs/HEAD")) // Without it nothing has been committed.
	var commits []git.Hash
	for line := range strings.Lines(string(reflog)) {
		entry, action, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(entry); len(fields) > 1 && strings.HasPrefix(action, "commit") {
			commits = append(commits, git.Hash(fields[1]))
		}
	}
	return commits
}

// Export gives the user's repository the objects, and the large files, that have been made in the tree. It moves no ref.
func (t *Tree) Export() error {
	for _, store := range []string{"objects", "lfs/objects"} {
		var files []string
		err := filepath.WalkDir(t.gitFile(store), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && objectFile.MatchString(entry.Name()) {
				files = append(files, strings.TrimPrefix(path, t.GitDir))
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
		// Git starts to use a pack once it sees the index.
		isIndex := func(name string) bool { return strings.HasSuffix(name, ".idx") }
		indexes := slices.DeleteFunc(slices.Clone(files), func(name string) bool { return !isIndex(name) })
		for _, name := range append(slices.DeleteFunc(files, isIndex), indexes...) {
			if err == nil {
				err = share(t.gitFile(name), filepath.Join(t.Origin.CommonDir, name))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// objectFile matches the names of loose objects, packs and LFS objects, and not those of files that are being written.
var objectFile = regexp.MustCompile(`^([0-9a-f]{38}|[0-9a-f]{64}|pack-[0-9a-f]+\.(pack|idx|promisor))$`)

// share puts a file that never changes at a second path, unless one is there already.
func share(from, to string) error {
	if exists(to) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	if err := os.Link(from, to); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	// The tree is on another file system.
	draft := filepath.Join(filepath.Dir(to), ledger.NewID("tmp_"))
	if err := copyFile(from, draft, 0o444); err != nil {
		return errors.Join(err, os.RemoveAll(draft))
	}
	return os.Rename(draft, to)
}

func copyFile(from, to string, mode fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}

// Fetched reports whether the tree's remote-tracking branches have moved, as they do when an agent fetches.
func (t *Tree) Fetched() (bool, error) {
	changed, err := t.ChangedRefs()
	return slices.ContainsFunc(changed, func(ref git.RefUpdate) bool { return strings.HasPrefix(ref.Name, "refs/remotes/") }), err
}
